import json
import re

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import tsevaluate as tse
from tsevaluate.api import parts as opening
from tsevaluate.cli.app import app
from tsevaluate.decision.results.stock import ServiceCurve
from tsevaluate.domains.demand.stock_findings import DEVIATIONS, stock_saved
from tsevaluate.scoring import parts

STOCK = tse.Inventory(lead_time=2, holding_cost=0.2, shortage_cost=1, order_cost=0.5)


@pytest.fixture(scope="module")
def weekly():
    """Simulated sales around a moving level, which v2 knows better than v1."""
    rng = np.random.default_rng(0)
    level = rng.uniform(20, 60, (12, 1)) * np.exp(rng.normal(0, 0.25, (12, 64)))
    sales = rng.poisson(level).astype(float)
    weeks = pl.Series(np.datetime64("2024-01-01") + 7 * np.arange(64).astype("m8[D]"))
    item, window, step = np.indices((12, 40, 4)).reshape(3, -1)
    time = 20 + window + step
    table = pl.DataFrame({"series": [f"s{i:02d}" for i in item], "origin": weeks[19 + window], "time": weeks[time]})
    models = {name: level[item, time] * rng.lognormal(0, size, len(item)) for name, size in (("v1", 0.3), ("v2", 0.05))}
    each, week = np.indices(sales.shape).reshape(2, -1)
    history = pl.DataFrame({"series": [f"s{i:02d}" for i in each], "time": weeks[week], "actual": sales.ravel()})
    return table.with_columns(actual=sales[item, time], **models, supplier_weeks=item % 3), history


def test_compare_gives_vn2s_published_score(data):
    stock = tse.Inventory(2, 0.2, 1, safety_periods=1, pack_size=1, start=data / "vn2_start.csv")
    record = tse.compare(data / "vn2_benchmark.parquet", history=data / "vn2_sales.parquet", inventory=stock).record
    assert record.stock.savings[0].candidate == pytest.approx(4334.0) and record.stock.periods == 6
    assert record.scores["benchmark"]["cost"] * record.rows.used == pytest.approx(4334.0)


@pytest.mark.parametrize("started", [False, True])
@pytest.mark.parametrize("rule", [{}, {"lead_time": "supplier_weeks", "unmet": "backorder", "pack_size": 60}])
def test_the_saving_is_the_difference_of_the_simulated_costs(weekly, rule, started):
    table, history = weekly
    start = table.select("series", on_hand=50, due_1=30).unique() if started else None
    stock = tse.Inventory(**{**vars(STOCK), **rule, "start": start})
    decision = tse.compare(table, "v1", history=history, inventory=stock)
    costs = tse.simulate_inventory(table, stock, history)
    saving = costs.filter(model="v1")["cost"].sum() - costs.filter(model="v2")["cost"].sum()
    total, *split = decision.record.stock.savings
    assert total.low < saving < total.high
    assert [decision.record.comparisons[0].total, total.saving, sum(part.saving for part in split)] == pytest.approx(
        [saving] * 3
    )
    assert decision.record.rows.read == table.height
    assert tse.verify(decision, table, history=history) == []


def test_the_report_gives_the_year_the_curve_and_the_way_of_costing(weekly, tmp_path):
    table, history = weekly
    decision = tse.compare(table, "v1", history=history, inventory=STOCK)
    page = decision.save(tmp_path / "stock.html").read_text()
    yearly = re.search(r"a saving of ([\d,]+) a year", page)[1].replace(",", "")
    assert float(yearly) == pytest.approx(decision.record.comparisons[0].total * 52 / 40, abs=1)
    assert re.search(r"v2 needs about [\d.]+% less stock", page) and "goods that keep" in page
    by_row = tse.compare(table, "v1", shortage_cost=1, excess_cost=1).save(tmp_path / "row.html").read_text()
    assert "goods that perish" in by_row


def test_the_stock_saved_gives_the_incumbents_fill_rate_when_it_is_really_taken_away(weekly):
    table, history = weekly

    def run(level):
        stock = tse.Inventory(service_level=level)
        return tse.compare(table, "v1", history=history, inventory=stock, baselines=[]).record

    record = run(0.8)
    tried = [run(level).scores["v2"] for level in (0.3, 0.4, 0.5, 0.6, 0.7, 0.8)]
    wanted = record.scores["v1"]
    needed = np.interp(wanted["fill_rate"], *([own[name] for own in tried] for name in ("fill_rate", "average_stock")))
    assert tried[0]["fill_rate"] < wanted["fill_rate"] < tried[-1]["fill_rate"]
    assert record.stock.stock_saved == pytest.approx(1 - needed / wanted["average_stock"], abs=0.03)


def test_no_stock_saving_is_claimed_beyond_the_curve():
    low, high = (
        ServiceCurve(model="m", average_stock=[*range(1, len(DEVIATIONS) + 1)], fill_rate=[fill] * len(DEVIATIONS))
        for fill in (0.5, 0.9)
    )
    assert stock_saved(low, high) is None


@pytest.mark.parametrize(
    ("constraint", "verdict"),
    [
        ({"metric": "fill_rate", "min": 0.9}, "accept"),
        ({"metric": "fill_rate", "min": 0.9999}, "reject"),
        ({"metric": "stockout_rate", "max": 0.01}, "reject"),
        ({"metric": "average_stock", "max": 2}, "reject"),
        ({"metric": "average_stock", "max_worse": 0.05, "each": "abc"}, "accept"),
    ],
)
def test_constraints_limit_service_and_stock(weekly, constraint, verdict):
    table, history = weekly
    assert tse.compare(table, "v1", history=history, inventory=STOCK, constraints=[constraint]).verdict == verdict


@pytest.mark.parametrize("attitude", [{"risk_aversion": 1}, {"tail": 0.2}])
def test_a_risk_averse_objective_scores_stock_above_its_mean_cost(weekly, attitude):
    record = tse.compare(weekly[0], "v1", history=weekly[1], inventory=STOCK, **attitude).record
    assert record.scores["v1"][record.metric] > record.scores["v1"]["cost"]


def test_a_gain_that_rests_on_empty_shelves_is_not_accepted(weekly):
    table = weekly[0]
    empty = pl.col("series") < "s06"
    table = table.with_columns(
        pl.when(empty).then(pl.col("actual") / 4).otherwise("actual").alias("actual"),
        v2=pl.when(empty).then(pl.col("v2") / 4).otherwise(pl.col("v1") * 1.15),
        in_stock=~empty,
    )
    keywords = {"lead_time": 1, "holding_cost": 0.2, "shortage_cost": 1, "safety_periods": 0.2, "baselines": []}
    assert tse.compare(table, "v1", "v2", **keywords).verdict == "accept"
    marked = tse.compare(table, "v1", "v2", **keywords, in_stock="in_stock")
    assert marked.verdict == "inconclusive" and marked.record.rows.censored == 6 * 40


def test_a_candidate_cannot_win_by_leaving_origins_blank(weekly):
    table, history = weekly
    skipping = table.with_columns(v2=pl.when(pl.col("origin").dt.month() != 9).then("v2"))
    decision = tse.compare(skipping, "v1", history=history, inventory=STOCK)
    assert decision.verdict == "inconclusive" and "skips" in decision.reason


def test_flags_a_policy_and_keywords_agree_and_the_command_reproduces(weekly, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weekly[0].write_csv("f.csv")
    weekly[0].select("series", on_hand=50).unique().write_csv("start.csv")
    keys = 'lead_time = "supplier_weeks"\nholding_cost = 0.2\nshortage_cost = 1\nstart = "start.csv"'
    (tmp_path / "p.toml").write_text(f'incumbent = "v1"\n[inventory]\n{keys}\n')
    decision = tse.compare("f.csv", "v1", inventory=tse.Inventory("supplier_weeks", 0.2, 1, start="start.csv"))
    assert tse.compare("f.csv", policy="p.toml").record.scores == decision.record.scores
    printed = CliRunner().invoke(app, [*decision.record.provenance.command.split()[1:], "--json"]).stdout
    assert json.loads(printed)["scores"] == decision.record.scores
    with pytest.raises(tse.InputError, match="one of the inputs"):
        decision.save("start.csv")


@pytest.mark.parametrize("where", ["threads", "disk", "dask"])
def test_parts_give_the_same_record(weekly, tmp_path, monkeypatch, where):
    table, history = weekly
    table.write_parquet(tmp_path / "f.parquet")
    history.write_parquet(tmp_path / "h.parquet")
    start = table.select("series", on_hand=pl.col("supplier_weeks") * 40).unique()
    keywords = {"history": tmp_path / "h.parquet", "inventory": tse.Inventory("supplier_weeks", start=start)}
    whole = tse.compare(tmp_path / "f.parquet", "v1", **keywords).record
    monkeypatch.setattr(parts, "PART_ROWS", 500)
    monkeypatch.setattr(opening, "PART_CELLS", 4000)
    if where == "disk":
        monkeypatch.setattr(opening, "MEMORY_CELLS", 10)
    if where == "dask":
        settings = {"processes": False, "n_workers": 1, "dashboard_address": None, "host": "127.0.0.1"}
        settings["protocol"] = "tcp://"
        with pytest.importorskip("distributed").Client(**settings) as client:
            split = tse.compare(tmp_path / "f.parquet", "v1", cluster=client, **keywords).record
    else:
        split = tse.compare(tmp_path / "f.parquet", "v1", **keywords).record
    assert split.provenance.data_fingerprint == whole.provenance.data_fingerprint and split.rows == whole.rows
    assert split.scores["v2"] == pytest.approx(whole.scores["v2"])
    figures = [(own.stock.stock_saved, own.stock.savings[0].low) for own in (split, whole)]
    assert figures[0] == pytest.approx(figures[1])


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"holding_cost": 1, "shortage_cost": 2}, "lead.time"),
        ({"inventory": STOCK, "excess_cost": 1}, "excess_cost"),
        ({"inventory": STOCK, "forecasts_are": "orders"}, "forecasts_are"),
        ({"inventory": STOCK, "metric": "wis"}, "quantiles"),
        ({"inventory": STOCK, "holding_cost": -1}, "holding_cost must be"),
        ({"inventory": STOCK, "lead_time": 4}, 'series "s00"'),
    ],
)
def test_settings_that_cannot_apply_are_refused(weekly, keywords, words):
    with pytest.raises(tse.InputError, match=words):
        tse.compare(weekly[0], "v1", **keywords)


def test_orders_that_could_have_no_safety_stock_do_not_favour_a_high_forecast():
    item, origin = np.indices((200, 7)).reshape(2, -1)
    sales = np.random.default_rng(0).poisson(20, len(item))
    table = pl.DataFrame({"series": item, "origin": origin, "time": origin + 1, "actual": sales})
    table = table.with_columns(exact=20.0, high=23.0)
    stock = tse.Inventory(0, 0.2, 3, order_cost=0.5, start={"series": np.arange(200), "on_hand": np.zeros(200)})
    columns = {"models": ["exact", "high"]}
    total = tse.compare(table, "exact", inventory=stock, columns=columns).record.stock.savings[0]
    costs = tse.simulate_inventory(table, stock, columns=columns).filter(pl.col("time") > 4)
    assert total.reference == pytest.approx(costs.filter(model="exact")["cost"].sum())
    assert total.candidate == pytest.approx(costs.filter(model="high")["cost"].sum()) and total.saving < 0


def test_a_whole_number_of_periods_may_be_a_float(weekly):
    scores = [tse.compare(weekly[0], "v1", inventory=tse.Inventory(lead)).record.scores for lead in (1, 1.0)]
    assert scores[0] == scores[1]


def test_a_lead_time_may_be_in_a_column_whose_name_suggests_a_horizon(weekly):
    scores = [
        tse.compare(weekly[0].rename({"supplier_weeks": name}), "v1", inventory=tse.Inventory(name)).record.scores
        for name in ("supplier_weeks", "lead")
    ]
    assert scores[0] == scores[1]


def test_a_column_named_after_a_key_that_the_rule_does_not_name_is_no_model_and_is_noted(weekly):
    record = tse.compare(weekly[0].with_columns(pack_size=36), "v1", inventory=STOCK).record
    assert "pack_size" not in record.scores and any('"pack_size" is not used' in note for note in record.notes)
