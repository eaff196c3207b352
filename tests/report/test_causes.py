"""Finding the cause: which series are named, what the tables hold, and what is drawn. The data are simulated."""

import re

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import tsevaluate as tse
from tests.report.cases import NAMES, case, portfolio, table
from tsevaluate.cli.app import app
from tsevaluate.report.content.outline import outline

ITEMS = [f"item {k:02}" for k in range(40)]
COSTS = {"shortage_cost": 4, "excess_cost": 1, "forecasts_are": "orders"}


def exhibit(decision, name):
    return next(found for found in outline(decision.record).exhibits if found.name == name)


@pytest.fixture(scope="module")
def mixed():
    """v2 gains much on most items, loses on five, and is steadily a little worse on one that never sells."""
    frame, unsold = table({"v1": 20, "v2": 2, "noisy": 24}, ITEMS, origins=12, h=1), pl.col("series") == ITEMS[0]
    frame = frame.with_columns(v2=pl.when(pl.col("series").is_in(ITEMS[1:6])).then("noisy").otherwise("v2"))
    quiet = {"actual": 0.0, "v1": 0.0, "v2": 0.01 + pl.col("time") / 1e4}
    return frame.drop("noisy").with_columns(**{c: pl.when(unsold).then(v).otherwise(c) for c, v in quiet.items()})


def savings_by_loop(frame, column):
    saved = {}
    for row in frame.iter_rows(named=True):
        old, new = (max(4 * (row["actual"] - row[m]), row[m] - row["actual"]) for m in ("v1", "v2"))
        saved[row[column]] = saved.get(row[column], 0) + old - new
    return dict(sorted(saved.items(), key=lambda item: item[1]))


@pytest.mark.parametrize("column", ["series", "region"])
def test_the_table_holds_every_segment_with_its_money_worst_first(mixed, column):
    found = tse.compare(mixed, "v1", **COSTS).table("segments").filter(column=column)
    expected = savings_by_loop(mixed, column)
    assert found["label"].to_list() == list(expected)
    assert found["saving"].to_list() == pytest.approx(list(expected.values()))


def test_the_series_that_are_drawn_are_those_that_lose_most(mixed):
    decision = tse.compare(mixed, "v1", **COSTS)
    losers = [name for name, saving in savings_by_loop(mixed, "series").items() if saving < 0]
    assert decision.table("drivers")["series"].to_list() == losers[:4]
    assert losers[0] != ITEMS[0] and "the 28 left out" in exhibit(decision, "segments:series").caption


@pytest.mark.parametrize("options", [{"metric": "rmse"}, {"metric": "wape"}, {"independent_series": True}])
def test_contributions_add_up_to_the_overall_improvement(mixed, options):
    decision = tse.compare(mixed, "v1", **options)
    series = decision.table("segments").filter(column="series")
    overall = decision.table("comparisons").filter(reference="v1")["improvement"].item()
    assert len(series) == len(ITEMS) and series["contribution"].sum() == pytest.approx(overall)


def test_a_series_is_drawn_with_its_earlier_history_and_its_ranges():
    frame = table({"v1": 4, "v2": 8}, origins=12, h=1)
    frame = frame.with_columns(
        (pl.col(m) + 50 * (q - 0.5)).alias(f"{m}-q{q}") for m in ("v1", "v2") for q in (0.1, 0.9)
    )
    history = pl.DataFrame([{"series": name, "time": t, "actual": 90.0 + t} for name in "abcd" for t in range(-5, 1)])
    values = tse.compare(frame, "v1", metric="mae", history=history).table("driver_values").filter(series="a")
    own = frame.filter(series="a")
    assert values["actual"].to_list() == [85, 86, 87, 88, 89, 90, *own["actual"]]
    assert values["candidate_high"].to_list() == [None] * 6 + own["v2-q0.9"].to_list()


def test_a_long_series_is_drawn_where_its_loss_lies():
    frame = table({"v1": 4, "v2": 4}, origins=300, h=1)
    broken = (pl.col("series") == "c") & pl.col("time").is_between(20, 30)
    driver = tse.compare(frame.with_columns(v2=pl.col("v2") + 90 * broken), "v1").record.breakdown.drivers[0]
    drawn = {time for time, value in zip(driver.times, driver.candidate, strict=True) if value is not None}
    assert driver.series == "c" and {"20", "30"} <= drawn and driver.periods_left_out == 300 - len(drawn)


def test_columns_that_split_the_rows_alike_are_shown_once():
    frame = table({"v1": 5, "v2": 4}).with_columns(
        area="area " + pl.col("region"),
        label="the " + pl.col("series"),
        half="late " + pl.col("series").gt("b").cast(pl.String),
    )
    found = tse.compare(frame, "v1", columns={"series": "series"}).record.breakdown.segments
    assert {own.column: own.same_as for own in found} == {"region": ["area"], "half": [], "series": ["label"]}


def test_a_chosen_series_is_drawn_and_leaves_the_verdict_alone(mixed):
    decision = tse.compare(mixed, "v1", series=ITEMS[30])
    assert decision.reason == tse.compare(mixed, "v1").reason and tse.verify(decision, mixed) == []
    assert (
        decision.table("series_values")["candidate_value"].to_list() == mixed.filter(series=ITEMS[30])["v2"].to_list()
    )
    assert ITEMS[30] in str(decision) and ITEMS[30] in decision.to_html()


def test_plot_draws_the_forecasts_of_the_horizon_asked_for():
    frame = table({"v1": 5, "v2": 4})
    (panel,) = tse.plot(frame, "b", models="v2", horizon=2).axes
    drawn, own = panel.lines[1].get_ydata(), frame.filter(pl.col("time") - pl.col("origin") == 2, series="b")
    assert list(drawn[~np.isnan(drawn)]) == own["v2"].to_list()


@pytest.mark.parametrize("draw", [tse.plot, lambda frame, series: tse.compare(frame, "v1", series=series)])
def test_an_unknown_series_is_refused_by_name(mixed, draw):
    with pytest.raises(tse.InputError, match=r'no series "item07"\. Did you mean "item 07"'):
        draw(mixed, "item07")


def test_the_commands_draw_a_chosen_series(mixed, tmp_path):
    mixed.write_csv(source := tmp_path / "f.csv")
    for command, *flags in (
        ["plot", "--output", str(tmp_path / "p.png")],
        ["compare", "--incumbent", "v1", "--report", str(tmp_path / "r.html")],
    ):
        assert CliRunner().invoke(app, [command, str(source), "--series", ITEMS[30], *flags]).exit_code == 0
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert "The series that you chose" in (tmp_path / "r.html").read_text("utf-8")


def test_each_model_gets_a_sentence_on_its_ranges():
    texts = dict(case("quantiles").table("ranges").rows())
    assert texts.keys() == case("quantiles").record.scores.keys()
    assert "ranges are too narrow" in texts["v1"] and "ranges hold" in texts["v2"]


@pytest.mark.parametrize("name", ["reject", "inconclusive"])
def test_an_interval_has_the_same_signs_in_the_sentence_and_the_table(name):
    assert exhibit(case(name), "comparisons").rows[0].shown["95% interval"] in case(name).reason


def test_the_total_saving_can_be_worked_out_from_the_page():
    caption = exhibit(case("inconclusive"), "comparisons").caption.replace(",", "")
    old, new, count, total = map(float, re.search(r"\((\S+) - (\S+)\) x (\S+) = (\S+)\.$", caption).groups())
    assert count == 4 * 12 * 3 and (old - new) * count == pytest.approx(total, rel=0.005)


@pytest.mark.parametrize("origins", [2, 3, 4, 6])
def test_a_model_with_many_times_the_error_is_never_said_to_be_perhaps_best(origins):
    decision = tse.compare(table({"v1": 0.3, "v2": 0.25}, origins=origins, h=1), "v1")
    marked = {row.data["model"] for row in exhibit(decision, "leaderboard").rows if row.shown["May be best"]}
    assert marked <= {"v1", "v2"} and bool(marked) == (origins >= 4)


def test_the_first_screen_gives_the_weights_of_a_recommended_combination():
    decision = tse.compare(table({"v1": 5, "v2": 5, "v3": 5}), "v1", combine=True)
    first_screen = decision.to_html().partition("<nav")[0]
    for model, weight in decision.weights.select("model", "weight").rows():
        assert f"{100 * weight:.3g}% of {model}" in first_screen


def test_a_chosen_asset_is_drawn_with_its_positions_and_what_they_earned():
    held, prices = portfolio()
    last = case("weights").table("series_values").row(-1, named=True)
    gold = prices["gold"]
    assert (last["growth"], last["new_position"]) == pytest.approx((gold[-1] / gold[0], 0.1))
    assert last["old_earned"] == pytest.approx(0.5 * gold.pct_change().sum())
    assert tse.verify(case("weights"), held, prices=prices) == []


def test_plot_draws_an_asset_or_a_signal_and_refuses_any_other_name():
    held, prices = portfolio()
    growth, position, _, account = tse.plot(held, ["gold", "new"], prices=prices, rule="positions", periods=50).axes
    assert growth.lines[0].get_ydata()[-1] == pytest.approx(100 * prices["gold"][-1] / prices["gold"][-51])
    assert [line.get_ydata()[-1] for line in position.lines[:2]] == pytest.approx([50, 10])
    assert account.get_title(loc="left") == "new"
    with pytest.raises(tse.InputError, match=r'no series "gld"\. Did you mean "gold"'):
        tse.plot(held, "gld", prices=prices, rule="positions")


def test_the_commands_draw_a_chosen_asset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    held, prices = portfolio()
    for name, frame in {**held, "prices": prices}.items():
        frame.write_csv(f"{name}.csv")
    shared = ["old.csv", "new.csv", "--prices", "prices.csv", "--rule", "positions", "--series", "gold"]
    for command in (["plot", "--output", "p.png"], ["compare", "--fail-on", "never", "--report", "r.html"]):
        assert CliRunner().invoke(app, [*command, *shared]).exit_code == 0
    assert (tmp_path / "p.png").exists() and "Position held" in (tmp_path / "r.html").read_text("utf-8")


def test_each_asset_has_the_return_that_its_weight_earned():
    _, prices = portfolio()
    found = case("weights").table("assets").filter(asset="gold").row(0, named=True)
    a_year = prices["gold"].pct_change().mean() * case("weights").record.trading.periods_per_year
    assert (found["candidate_return"], found["reference_return"]) == pytest.approx((0.1 * a_year, 0.5 * a_year))


@pytest.mark.parametrize("metric", ["sharpe", "pnl"])
@pytest.mark.parametrize("incumbent", ["old", "always_long", "flat"])
def test_the_assets_and_the_costs_add_up_to_the_improvement(metric, incumbent):
    rng, names = np.random.default_rng(1), [f"asset {k}" for k in range(15)]
    days = pl.date_range(pl.date(2020, 1, 1), pl.date(2020, 12, 31), eager=True)
    returns, old, new = (
        pl.DataFrame(values, names).with_columns(date=days) for values in rng.normal(0, 0.01, (3, len(days), 15))
    )
    signals = {"old": old.gather_every(5), "new": new[20:].gather_every(5)}
    options = {"cost_bps": 5, "risk_free_per_year": 0.05, "lag": 1, "n_boot": 199, "metric": metric}
    decision = tse.compare_signals(signals, returns=returns, incumbent=incumbent, candidates="new", **options)
    found = decision.table("assets")
    overall = decision.table("comparisons").filter(reference=incumbent)["improvement"].item()
    assert set(found["asset"]) == {*names, "(costs)"} and found["contribution"][:-1].is_sorted()
    assert found["contribution"].sum() == pytest.approx(overall)
    assert "the 3 left out" in exhibit(decision, "assets").caption


def test_a_capital_with_no_volume_starts_the_account():
    held, prices = portfolio()
    sized = tse.compare_signals(held, prices=prices, rule="positions", incumbent="old", n_boot=999, capital=1e6)
    assert "turned 1,000,000 into" in sized.to_html() and sized.reason == case("weights").reason


def test_advice_to_use_a_baseline_says_what_that_saves():
    history = table({}, origins=12, h=1).select("series", pl.col("time") - 12, "actual")
    decision = tse.compare(table({"v1": 80, "v2": 80}, h=1), "v1", history=history, shortage_cost=1, excess_cost=1)
    totals = {row.data["model"]: row.shown["Total cost"] for row in exhibit(decision, "leaderboard").rows}
    old, new = (float(totals[model].replace(",", "")) for model in ("v1", decision.recommended))
    saved = re.search(r"it would have saved ([\d,]+)", outline(decision.record).summary.reason)[1]
    assert float(saved.replace(",", "")) == pytest.approx(old - new, abs=1)


@pytest.mark.parametrize("name", NAMES)
def test_a_risk_needs_no_knowledge_of_flags_or_origins(name):
    assert [risk for risk in case(name).record.risks if re.search(r"--\w|\borigins?\b", risk)] == []


@pytest.mark.parametrize("by", [None, "department"])
def test_a_column_of_codes_is_a_segment_and_a_cost_or_a_price_is_not(mixed, by):
    number = pl.col("series").str.slice(-2).cast(int)
    frame = mixed.with_columns(department=number % 3 + 1, margin=number % 5 + 2, price=pl.col("time") % 4)
    decision = tse.compare(frame.drop("margin"), "v1", "v2", **COSTS, by=by)
    found, expected = decision.table("segments"), savings_by_loop(frame, "department")
    assert set(found["column"]) == {"series", "region", "department"}
    saved = dict(found.filter(column="department").select("label", "saving").rows())
    assert saved == pytest.approx({str(code): saving for code, saving in expected.items()})
    assert by is None or set(decision.segments["segment"]) == saved.keys()
    by_margin = tse.compare(frame, "v1", "v2", **COSTS | {"shortage_cost": "margin"})
    assert "margin" not in by_margin.table("segments")["column"]


def test_the_page_counts_the_horizons_that_it_leaves_out():
    found = exhibit(tse.compare(table({"v1": 5, "v2": 4}, origins=4, h=336), "v1"), "horizons")
    assert f"the {336 - len(found.rows)} others are left out" in found.caption


def test_advice_to_use_a_baseline_names_the_safety_stock_that_it_was_given():
    history = table({}, origins=12, h=1).select("series", pl.col("time") - 12, "actual")
    decision = tse.compare(table({"v1": 80, "v2": 80}, h=1), "v1", history=history, **COSTS)
    assert f"The {decision.recommended} baseline, with a safety stock" in str(decision)
