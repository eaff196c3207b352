import csv
import html
import re
import zipfile
from html.parser import HTMLParser

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import tsevaluate as tse
from tests.report.cases import MARKUP, case, table
from tsevaluate.report.markdown import escaped
from tsevaluate.report.text import printable

ENDINGS = ["html", "md", "json", "csv", "xlsx"]
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data.replace("\u2060", "")


def words_in(decision, kind, folder):
    """All the text that a reader of this format gets, with its line breaks taken out."""
    if kind == "csv":
        with decision.save(folder / "r.csv").open(encoding="utf-8-sig", newline="") as file:
            text = " ".join(cell for row in csv.reader(file) for cell in row)
    elif kind == "xlsx":
        sheets = pl.read_excel(decision.save(folder / "r.xlsx"), sheet_id=0).values()
        text = " ".join(str(cell) for sheet in sheets for row in sheet.rows() for cell in row)
    elif kind == "terminal":
        text = decision.to_text(verbose=True)
    else:
        sources = {"html": decision.to_html, "notebook": decision._repr_html_}
        text = Page(GITHUB.render(decision.to_markdown()) if kind == "md" else sources[kind]()).text
    return " ".join(text.split())


@pytest.mark.parametrize("kind", ["html", "notebook", "md", "terminal", "csv", "xlsx"])
@pytest.mark.parametrize("name", ["accept", "constrained", "markup", "events", "trading_steps"])
def test_every_output_shows_the_evidence_package(name, kind, tmp_path):
    record, shown = case(name).record, words_in(case(name), kind, tmp_path)
    checks = next(outcome.checks for outcome in record.outcomes if outcome.candidate == record.focus)
    origin, protocol = record.provenance, record.protocol
    wanted = [record.reason, *record.risks, *record.notes, *record.rows.dropped, protocol.test, protocol.last_origin]
    wanted += [origin.data_fingerprint, origin.policy_fingerprint, origin.version, origin.command or ""]
    wanted += [text for check in checks for text in (check.name, check.finding, check.derivation)]
    wanted += [outcome.binding or "" for outcome in record.outcomes] + [line.model for line in record.leaderboard]
    wanted += [record.costs.source, record.costs.owner, record.costs.basis] if record.costs else []
    assert [text for text in wanted if printable(text) not in shown] == []


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_saved_decision_draws_the_same_bytes_again(ending, tmp_path):
    again = tse.Decision.load(case("accept").save(tmp_path / "record.json"))
    first, second = (
        decision.save(tmp_path / f"{at}.{ending}").read_bytes() for at, decision in enumerate([case("accept"), again])
    )
    assert first == second


def test_a_workbook_does_not_carry_the_time_of_writing(tmp_path):
    assert b">2000-01-01T" in zipfile.ZipFile(case("reject").save(tmp_path / "r.xlsx")).read("docProps/core.xml")


@pytest.mark.parametrize("draw", [tse.Decision.to_html, tse.Decision._repr_html_])
def test_names_add_no_element_or_attribute_to_the_page(draw):
    source = draw(case("markup"))
    page, plain = Page(source), Page(draw(case("accept")) + draw(case("forty")))
    assert page.tags <= plain.tags and page.attributes <= plain.attributes
    assert not re.search("[\x1b\u202e]", source)
    assert all(printable(name) in page.text for name in MARKUP)


def test_names_add_no_element_to_markdown():
    page = Page(GITHUB.render(case("markup").to_markdown()))
    assert page.tags <= Page(GITHUB.render(case("accept").to_markdown())).tags - {"code", "pre"}
    assert all(printable(name) in page.text for name in MARKUP)


@settings(max_examples=400)
@given(st.text("ab1 _*`[]()<>!#|~\\&;-+=.:@$\n", min_size=1, max_size=7).filter(str.strip))
def test_any_text_renders_as_itself_in_markdown(text):
    rendered = GITHUB.render(escaped(text)).replace("\u2060", "")
    assert rendered == f"<p>{html.escape(printable(text).strip(), quote=False)}</p>\n"


def test_markdown_mentions_nobody_and_refers_to_no_issue():
    assert not re.search(r"@\w|#\d|:smile:", case("markup").to_markdown())


def test_ordinary_names_and_times_are_left_readable_in_markdown():
    assert escaped("seasonal_naive at 2026-01-05 10:30:00: -3.5%") == "seasonal_naive at 2026-01-05 10:30:00: -3.5%"


def test_no_cell_of_a_csv_starts_a_formula(tmp_path):
    with case("markup").save(tmp_path / "r.csv").open(encoding="utf-8-sig", newline="") as file:
        texts = [cell for row in csv.reader(file) for cell in row if not re.fullmatch(r"-[\d.e-]+", cell)]
    assert "'=1+1" in texts
    assert [text for text in texts if text.startswith(tuple("=+-@\t\r"))] == []


def test_a_workbook_holds_names_as_text_and_scores_as_numbers(tmp_path):
    path = case("markup").save(tmp_path / "r.xlsx")
    with zipfile.ZipFile(path) as book:
        assert not any(re.search(b"<f>|<hyperlink", book.read(name)) for name in book.namelist())
    values = dict(pl.read_excel(path, sheet_name="leaderboard").select("model", "value").rows())
    assert values["=1+1"] == pytest.approx(case("markup").record.scores["=1+1"]["cost"], rel=1e-12)


def test_one_table_saves_as_a_plain_csv(tmp_path):
    saved = pl.read_csv(case("accept").save(tmp_path / "r.csv", table="segments"))
    assert saved.equals(case("accept").table("segments"))


def test_the_whole_csv_reads_as_one_table_with_its_numbers(tmp_path):
    saved = pd.read_csv(case("accept").save(tmp_path / "r.csv"))
    assert pl.read_csv(tmp_path / "r.csv", infer_schema_length=None).schema["improvement"] == pl.Float64
    assert list(saved["table"].unique()) == list(case("accept").tables())
    values = saved.loc[saved["table"] == "leaderboard", "value"]
    assert list(values) == pytest.approx([line.value for line in case("accept").record.leaderboard])


def test_tables_hold_every_comparison_and_check_once():
    record, tables = case("forty").record, case("forty").tables()
    pairs = tables["comparisons"].select("candidate", "reference").rows()
    assert sorted(pairs) == sorted((found.candidate, found.reference) for found in record.comparisons)
    assert len(tables["criteria"]) == sum(len(outcome.checks) for outcome in record.outcomes)


def test_tables_come_back_in_the_callers_kind():
    frame = table({"v1": 5, "v2": 4})
    assert isinstance(tse.compare(frame, "v1").table(), pl.DataFrame)
    assert isinstance(tse.compare(frame.to_pandas(), "v1").table(), pd.DataFrame)
    assert isinstance(tse.compare(tse.load(frame.to_pandas()), "v1").table(), pd.DataFrame)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [("r.htlm", {}, "Did you mean"), ("r.csv", {"table": "score"}, '"scores"'), ("r.md", {"table": "scores"}, ".csv")],
)
def test_a_wrong_format_or_table_is_refused_and_nothing_is_written(name, options, message, tmp_path):
    with pytest.raises(tse.InputError, match=message):
        case("reject").save(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_report_never_overwrites_its_input(tmp_path):
    table({"v1": 5, "v2": 4}).write_csv(path := tmp_path / "forecasts.csv")
    before = path.read_bytes()
    with pytest.raises(tse.InputError, match="one of the inputs"):
        tse.compare(path, "v1").save(path)
    assert path.read_bytes() == before


def test_a_report_stays_small_with_500_models():
    decision = tse.compare(table({f"gradient_boosting_{k}": 4 + k / 99 for k in range(500)}), "gradient_boosting_400")
    assert len(decision.to_html().encode()) < 1_500_000
    assert len(decision.to_markdown()) < 65_536
    assert len(str(decision).splitlines()) <= 30
    assert re.search("gradient_boosting_400 +incumbent", str(decision))


def test_a_report_stays_small_with_30000_series():
    decision = tse.compare(table({"v1": 5, "v2": 4}, [f"item {k}" for k in range(30_000)], origins=6, h=1), "v1")
    assert len(decision.to_html().encode()) < 150_000
    assert decision.table("segments").filter(column="series")["label"].n_unique() == 30_000
    assert len(decision.to_json()) < 200 * 30_000
