import io
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from rich.cells import cell_len

import tsevaluate as tse
from tests.report.cases import NAMES, case, monitoring, table
from tsevaluate.batches.run import Batch
from tsevaluate.report.batch_lines import VersionLine
from tsevaluate.report.terminal import show_decision, show_scores
from tsevaluate.report.text import printable


class Stream(io.TextIOWrapper):
    def __init__(self, encoding, terminal):
        super().__init__(io.BytesIO(), encoding=encoding, write_through=True)
        self.isatty = lambda: terminal


@pytest.fixture
def shown(monkeypatch):
    def run(show, *arguments, encoding="utf-8", terminal=False):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream := Stream(encoding, terminal))
            patch.setenv("COLUMNS", "80")
            patch.setenv("TERM", "xterm")
            show(*arguments)
        return stream.buffer.getvalue().decode(encoding)

    return run


def test_the_verdict_comes_first_then_the_leaderboard_then_what_was_left_out(shown):
    decision = case("accept")
    text = shown(show_decision, decision.record, True)
    assert text.splitlines()[0] == f"ACCEPT: {decision.reason}"
    assert text.index("95% interval  ") < text.index("left out:") < text.index("Checks on")
    assert text == decision.to_text(verbose=True) + "\n"
    assert shown(show_decision, decision.record) == f"{decision}\n"


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("terminal", [False, True])
def test_the_advice_the_leaderboard_and_the_risks_take_at_most_30_lines(shown, name, terminal):
    record = case(name).record
    text = re.sub(r"\x1b\[[\d;]*m", "", shown(show_decision, record, terminal=terminal))  # without its colours
    assert len(text.splitlines()) <= 30
    assert "Models by" in text and ("Risks that remain" in text) == bool(record.risks)
    assert text.count("\n  Model ") == 1  # one table, not split by its columns


@pytest.mark.parametrize("name", ["stock_by_series", "segments", "combination", "quantiles", "trading_forty"])
def test_no_other_table_crowds_out_a_risk_or_a_leading_model(name):
    record, lines = case(name).record, str(case(name)).splitlines()
    text = " ".join(" ".join(lines).split())
    assert sum(max(1, -(-len(line) // 80)) for line in lines) <= 30
    assert [risk for risk in record.risks if risk not in text] == []
    assert all(any(line.startswith(f"  {own.model} ") for line in lines) for own in record.leaderboard[:4])


@pytest.mark.parametrize(
    "name", [name for name in NAMES if name not in ("long", "markup", "events_markup", "trading_reject")]
)
def test_the_rest_is_ascii_and_fits_80_columns(name):
    _, *lines = case(name).to_text(verbose=True).splitlines()
    assert [line for line in lines if len(line) > 80 or not line.isascii()] == []


def test_an_inconclusive_verdict_shows_the_gain_in_each_window():
    decision = case("inconclusive")
    text = " ".join(decision.to_text(verbose=True).split())
    listed = text.partition("The gain in each: ")[2].partition(". ")[0].split(", ")
    assert [gain[0] == "+" for gain in listed] == [w.improvement > 0 for w in decision.record.breakdown.windows]


def test_long_names_are_whole_and_their_figures_still_fit():
    lines = case("long").to_text(verbose=True).splitlines()
    for standing in case("long").record.leaderboard[:3]:
        assert standing.role.replace("candidate", "") in lines[lines.index(f"  {standing.model}") + 1]
    assert all(len(line) <= 80 for line in lines if "incumbent  " in line)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "utf-8"])
@pytest.mark.parametrize("terminal", [False, True])
def test_names_stay_text_in_any_encoding(shown, encoding, terminal):
    text = shown(show_decision, case("markup").record, True, encoding=encoding, terminal=terminal)
    assert "[red]rich[/red] :smile:" in text and printable("esc\x1b[2J") in text
    assert "\x1b[2J" not in text and ("\x1b[1" in text) == terminal
    assert "模型".encode(encoding, "backslashreplace").decode(encoding) in text


def test_scores_line_up_beside_wide_characters_and_no_row_is_dropped(shown):
    names = ["模型", *(f"item {k}" for k in range(99))]
    frame = pl.DataFrame({"series": names, "model": "v1", "mae": [float("nan"), *map(float, range(99))]})
    *lines, _, note = shown(show_scores, frame, ["A note."]).splitlines()
    assert len(lines) == 101 and len({cell_len(line) for line in lines}) == 1
    assert lines[1].endswith("undefined") and note == "A note."


def test_a_verdict_imports_nothing_heavy_and_its_page_needs_no_matplotlib(tmp_path):
    table({"v1": 5, "v2": 3}).write_csv(tmp_path / "f.csv")
    command = [sys.executable, "-X", "importtime", "-m", "tsevaluate", "compare", "f.csv", "--incumbent", "v1"]
    for flags, absent in (([], {"jinja2"}), (["--report", "r.html"], set())):
        done = subprocess.run([*command, *flags], cwd=tmp_path, capture_output=True, text=True, check=True)
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "polars" in imported and not imported & {"matplotlib", "pandas", "xlsxwriter", *absent}


def test_an_alert_takes_at_most_30_lines_and_verbose_gives_the_rest():
    short, whole = str(monitoring()), monitoring().to_text(verbose=True)
    assert len(short.splitlines()) <= 30 < len(whole.splitlines()) and "Error, by region" in short


def test_an_alert_names_the_column_that_confines_the_trouble():
    frame = table({"v1": 3}, [f"{k:02}" for k in range(60)], origins=40, h=1).drop("region")
    number = pl.col("series").cast(int)
    frame = frame.with_columns(store=pl.format("s{}", number // 10), brand=pl.format("b{}", number % 10))
    broken = (pl.col("origin") >= 30) & (pl.col("brand") == "b3")
    error = (pl.col("v1") - pl.col("actual")) * pl.when(broken).then(20).otherwise(1)
    found = tse.monitor(frame.with_columns(v1=pl.col("actual") + error), "v1")
    assert "store" in found.exceptions["column"]
    assert str(found).partition("Error, by ")[2].startswith("brand")
    assert "Brand b3" in found.to_html().partition("<nav")[0]


def test_a_batch_of_many_versions_keeps_what_is_urgent_and_counts_the_rest():
    def version(number, **fields):
        return VersionLine(dataset="d", version=f"v{number}", turn=number, champion="v1", new=True, **fields)

    lines = [version(1), version(2, error="It is empty."), version(3, verdict="reject", reason="It is worse.")]
    lines += [version(k, verdict="inconclusive", reason="It could be chance. " * 5) for k in range(4, 104)]
    batch = Batch(lines, Path("index.html"))
    short, whole = repr(batch), batch.to_text(verbose=True)
    assert sum(max(1, -(-len(line) // 80)) for line in short.splitlines()) < 30
    assert all(text in short for text in ("d/v2: It is empty.", "d/v3: It is worse.", "d/v103:", "Champion of d: v1"))
    assert f"inconclusive ({100 - short.count('INCONCLUSIVE')})" in short and whole.count("INCONCLUSIVE") == 100
