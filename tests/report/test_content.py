import html
import re

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from tests.report.cases import NAMES, case, monitoring, portfolio
from tsevaluate.decision.results.wording import number, percent
from tsevaluate.report import axes
from tsevaluate.report.blocks import Intervals, Plots, Quantity, Row, Span, Timeline, fewer
from tsevaluate.report.content.monitoring import monitoring_outline
from tsevaluate.report.content.outline import outline
from tsevaluate.report.content.phrases import Gain, digits, score


def answers(name):
    return [(answer.short, answer.detail) for answer in outline(case(name).record).summary.answers]


def exhibit(name, key):
    return next(found for found in outline(case(name).record).exhibits if found.key == key)


def test_the_saving_is_the_difference_in_cost_with_each_period_counted_once():
    record = case("accept").record
    days = 7 * (record.protocol.origins - 1) + 14  # weekly origins, each forecasting 14 days
    saving = (record.scores["v1"]["cost"] - record.scores["v2"]["cost"]) * record.protocol.series * days
    assert answers("accept")[0][0] == f"Saves {number(saving)}"
    assert exhibit("accept", "windows").chart.panels[0].lines[0].y[-1] == pytest.approx(saving)


def test_a_saving_that_could_be_chance_is_not_promised():
    (much, _), (sure, detail), _ = answers("inconclusive")
    assert much.startswith("May save") and sure == "Could be chance"
    assert "from a loss of" in detail


def test_a_worse_model_is_called_worse():
    scores = case("reject").record.scores
    (much, _), (sure, _), _ = answers("reject")
    assert much == f"{100 * (scores['v2']['mae'] / scores['v1']['mae'] - 1):.1f}% more error"
    assert sure == "Clearly worse"


def test_a_better_model_that_breaks_a_limit_names_the_limit():
    _, (sure, _), (why, detail) = answers("constrained")
    assert (sure, why) == ("Clearly better", "Breaks a limit")
    assert "latency_ms at most 50" in detail


def test_the_policys_bar_is_drawn_where_it_lies():
    assert outline(case("constrained").record).summary.cards[0].chart.marks["the policy's bar"] == pytest.approx(5)


def test_one_origin_has_no_gauge_and_no_confidence_set():
    report = outline(case("one_origin").record)
    assert report.summary.cards[0].chart is None
    assert "May be best" not in exhibit("one_origin", "leaderboard").headings


def test_only_a_segment_that_survives_the_correction_is_marked():
    forecasts = tse.simulated_demand()[0]
    worse = pl.when(pl.col("region") == "west").then(pl.col("v1") * 1.5).otherwise("v2")
    report = outline(tse.compare(forecasts.with_columns(v2=worse), "v1", ["v2"]).record)
    spans = next(own for own in report.exhibits if own.key == "segments").chart.spans
    assert [span.label for span in spans if span.tone == "bad"] == ["west"]


def test_narrow_ranges_fall_below_the_diagonal():
    lines = {line.name: line for line in exhibit("quantiles", "coverage").chart.panels[0].lines}
    assert list(lines["v1"].x) == pytest.approx([50, 80, 90])
    assert all(held < claimed - 15 for claimed, held in zip(lines["v1"].x, lines["v1"].y, strict=True))
    assert lines["v2"].y == pytest.approx([50, 80, 90], abs=8)


@pytest.mark.parametrize("name", NAMES)
def test_drawing_leaves_the_record_as_it_was(name):
    decision = case(name)
    before = msgspec.json.encode(decision.record)
    assert decision.to_html() and decision.to_markdown() and decision.tables() and str(decision)
    assert msgspec.json.encode(decision.record) == before


def test_no_gain_is_shown_above_the_whole_error():
    assert Gain(5, -1, 21, "data", base=10).interval == "-10% to +100%"
    assert Gain(5, -1, 21, "data").interval == "-1 to +21"


def test_close_scores_get_the_digits_that_tell_them_apart():
    values = [1.6671, 1.6684, 3.0]
    assert [score(value, "data", digits(values)) for value in values] == ["1.667", "1.668", "3.000"]


def test_a_cut_table_keeps_its_pinned_rows_and_counts_the_rest():
    rows, rest = fewer([Row({}, {"at": at}, pinned=at == 8) for at in range(10)], 3)
    assert [row.data["at"] for row in rows] == [0, 1, 2, 8]
    assert rest.startswith("6 more")


@given(st.lists(st.floats(-1e100, 1e100) | st.floats(-5, 5) | st.none(), max_size=5))
def test_an_axis_holds_its_values_and_has_a_few_distinct_ticks(values):
    axis = axes.numeric(values)
    assert all(axis.holds(value) for value in values if value is not None)
    assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 7


def test_a_hopeless_baseline_does_not_squeeze_the_models_together():
    spans = [Span("a", 1, 0.9, 1.1, text="", tone="focus"), Span("naive", 900, 800, 1000, text="", tone="muted")]
    assert axes.of_spans(Intervals(Quantity("MAE", "units"), spans), spans).high < 2


def test_a_reliability_chart_gives_the_count_behind_each_dot():
    record = case("events").record
    bins = next(curve.bins for curve in record.events.reliability if curve.model == record.focus)
    panel = exhibit("events", "reliability").chart.panels[0]
    assert panel.lines[1].y == pytest.approx([100 * part.events / part.rows for part in bins])
    assert sum(int(count.replace(",", "")) for count in panel.note.partition(": ")[2].split(" · ")) == record.rows.used


def test_the_deepest_drawn_fall_is_the_maximum_drawdown():
    record = case("trading_accept").record
    falls = exhibit("trading_accept", "equity").chart.panels[1].lines[0]
    assert -min(falls.y) == pytest.approx(100 * record.scores[falls.name]["max_drawdown"])


@pytest.mark.parametrize("name", [*NAMES, "monitoring"])
def test_every_axis_on_the_page_has_its_unit(name):
    result = monitoring() if name == "monitoring" else case(name)
    report = (monitoring_outline if name == "monitoring" else outline)(result.record)
    charts = [own.chart for own in (*report.summary.cards, *report.exhibits) if own.chart]
    titles = [
        axis
        for chart in charts
        for axis in (
            [a for plot in chart.panels for a in (plot.x, plot.y)] if isinstance(chart, Plots) else [chart.axis]
        )
    ]
    assert titles and all(isinstance(axis, Quantity | Timeline) for axis in titles)
    page = html.unescape(result.to_html())
    assert [axis for axis in titles if isinstance(axis, Quantity) and f"({axis.unit})" not in page] == []


def test_an_axis_cannot_be_made_without_a_unit():
    with pytest.raises(ValueError, match="needs a name and a unit"):
        Quantity("MAE", "")


@pytest.mark.parametrize("name", NAMES)
def test_the_answers_and_the_outlook_hold_no_code_and_no_negative_saving(name):
    summary = outline(case(name).record).summary
    text = " ".join([*(answer.detail for answer in summary.answers), summary.outlook, summary.scope])
    assert not re.search(r"tse\.|--[a-z]|saving (is|of) -", text)


def test_the_call_that_gives_more_origins_is_in_the_evidence():
    first_screen, _, rest = case("one_origin").to_html().partition("<nav")
    assert "tse.backtest" in rest and "tse.backtest" not in first_screen


def test_a_portfolios_first_screen_gives_what_a_plain_loop_earns_and_its_worst_fall():
    held, prices = portfolio()
    worth, peak, fall = 100, 100, 0
    for moves in prices.select(pl.col("stocks", "bonds", "gold").pct_change()).rows()[1:]:
        worth *= 1 + np.dot([0.6, 0.3, 0.1], moves)
        peak = max(peak, worth)
        fall = max(fall, 1 - worth / peak)
    card = outline(case("weights").record).summary.cards[0]
    earned, fell = card.answers[:2]
    assert f"new turned 100 into {worth:.0f}" in earned.detail and fell.short == percent(fall)
    assert earned.short == f"+{percent((worth / 100) ** (365 / (len(prices) - 1)) - 1)} a year"
    assert card.chart.panels[0].lines[0].y[-1] == pytest.approx(worth)
    traded = tse.simulate_trading(held["new"], prices=prices, rule="positions")
    own = case("weights").record.trading.strategies[0]
    assert (own.growth_low, own.growth_high) == pytest.approx(tse.performance(traded).interval("growth"))


def test_the_stock_cards_savings_add_up_to_the_total():
    details = " ".join(answer.detail for answer in outline(case("stock").record).summary.cards[1].answers)
    parts = [
        float(size.replace(",", "")) * (1 if word == "saving" else -1)
        for word, size in re.findall(r"a (saving|loss) of ([\d,.]+\d)", details)
    ]
    assert len(parts) == 2 and sum(parts) == pytest.approx(case("stock").record.comparisons[0].total, rel=0.01)


def test_an_event_reviews_first_screen_counts_catches_as_its_recall_does():
    record = case("events").record
    caught, total = map(int, outline(record).summary.cards[1].answers[0].short.split(" of "))
    assert total == record.events.events and caught / total == pytest.approx(record.scores[record.focus]["recall"])


def test_an_alerts_first_screen_says_how_much_since_when_and_where():
    much, since, where = monitoring_outline(monitoring().record).summary.answers
    assert much.short.startswith("Up ") and (since.short, where.short) == ("32", "Region item 00")


def test_a_baseline_that_is_recommended_is_explained():
    walk = np.random.default_rng(0).normal(size=(3, 200))
    frame = pl.DataFrame({"time": range(200), "actual": walk[0].cumsum()})
    decision = tse.compare(
        frame.with_columns(v1=pl.col("actual") + 4 * walk[1], v2=pl.col("actual") + 4 * walk[2]), "v1", h=1
    )
    assert decision.recommended == "naive" and "naive repeats the last actual" in " ".join(str(decision).split())
