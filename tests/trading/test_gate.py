import json
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tsevaluate as tse
from tsevaluate.cli.app import run

N, ASSETS = 500, list("abcd")
DAYS = pd.bdate_range("2021-01-04", periods=N, name="date")
RNG = np.random.default_rng(0)
RETURNS = pd.DataFrame(RNG.normal(0, 0.01, (N, 4)), DAYS, ASSETS)
PRICES = 100 * (1 + RETURNS).cumprod()
NEXT = RETURNS.shift(-1).fillna(0)
OLD, NEW = (edge * NEXT + RNG.normal(0, 0.01, (N, 4)) for edge in (0.02, 0.3))
SIGNALS = {"old": OLD, "new": NEW}
judge = partial(tse.compare_signals, prices=PRICES, incumbent="old", cost_bps=2, n_boot=499)


def sharpe(returns):
    return returns.mean() / returns.std() * 252**0.5


def command(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        run([str(word) for word in words])
    printed = capsys.readouterr()
    return stop.value.code or 0, printed.out + printed.err


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame in {**SIGNALS, "prices": PRICES, "spreads": 0 * PRICES + 3}.items():
        frame.to_csv(f"{name}.csv")


def test_a_better_signal_is_accepted_on_the_figures_of_its_simulation():
    found = judge(SIGNALS, h=3, lag=0).to_dict()
    assert (found["verdict"], found["selected"], found["kind"]) == ("accept", "new", "trading")
    assert found["reason"].startswith("new has a net annual Sharpe ratio") and "bootstrap" in found["protocol"]["test"]
    assert found["protocol"]["overlap"] == 3 and found["rows"]["used"] == N - 1
    for name, forecast in {**SIGNALS, "always_long": 0 * OLD + 1}.items():
        traded = tse.simulate_trading(forecast, prices=PRICES, h=3, cost_bps=2)
        assert found["scores"][name]["sharpe"] == pytest.approx(sharpe(traded.net))
        assert found["scores"][name]["pnl"] == pytest.approx(252 * traded.net.mean())
        drawn = next(own for own in found["trading"]["strategies"] if own["model"] == name)
        assert drawn["equity"][-1] == pytest.approx((1 + traded.net).prod())
        assert max(drawn["drawdown"]) == pytest.approx(found["scores"][name]["max_drawdown"])
    assert found["scores"]["flat"]["sharpe"] == 0 and len(found["trading"]["times"]) == 401


def test_a_more_accurate_signal_that_loses_after_costs_is_rejected():
    found = judge({"old": 0 * OLD + 1, "new": NEW}, cost_bps=40, metric="pnl").to_dict()
    assert found["scores"]["new"]["hit_rate"] > found["scores"]["old"]["hit_rate"] + 0.05
    assert found["verdict"] == "reject" and "net annual return" in found["reason"]


def test_beating_a_bad_incumbent_is_not_enough():
    rising = PRICES.mul(1.002 ** np.arange(N), axis=0)
    decision = judge({"old": 0 * OLD - 1, "new": 0 * OLD + 1}, prices=rising)
    assert decision.verdict == "inconclusive" and "always_long" in decision.reason


def test_identical_signals_are_never_told_apart():
    found = judge({"old": NEW, "new": 7 * NEW}).to_dict()
    assert found["verdict"] == "inconclusive" and found["comparisons"][0]["pvalue"] == 1


def test_a_market_neutral_rule_is_not_held_to_always_long():
    for rule in ("long_short", lambda f: np.sign(f - np.median(f))):
        assert set(judge(SIGNALS, rule=rule).to_dict()["scores"]) == {"old", "new", "flat"}


@pytest.mark.parametrize("metric", ["sharpe", "pnl"])
def test_the_lead_ends_at_the_stated_cost(metric):
    signals = {"old": OLD.rolling(20, min_periods=1).mean(), "new": NEW}
    cost = judge(signals, metric=metric).record.trading.lead_ends_bps
    assert judge(signals, metric=metric, cost_bps=cost).record.comparisons[0].improvement == pytest.approx(0, abs=1e-5)
    slower = judge({"old": OLD, "new": NEXT.rolling(9, min_periods=1).mean()}, metric="pnl").record.trading
    assert slower.lead_ends_bps is None and "never ends" in slower.cost_sentences[1]


def test_the_three_step_gate_passes_a_signal_that_is_better_at_everything():
    decision = judge(SIGNALS, policy="three-step")
    assert decision.verdict == "accept" and [step.status for step in decision.record.trading.steps] == ["pass"] * 3


def test_the_three_step_gate_names_the_step_that_failed():
    big_days_only = OLD.where(NEXT.abs() < 0.015, NEXT).where(NEXT.abs() > 0.0016, -NEXT)
    assert judge({"old": OLD, "new": big_days_only}, trusted="new").verdict == "accept"
    decision = judge({"old": OLD, "new": big_days_only}, trusted="new", policy="three-step")
    assert decision.verdict == "inconclusive" and "does not pass steps 1 and 2" in decision.reason
    costly = judge({"old": 0 * OLD + 1, "new": NEW}, cost_bps=40, policy="three-step")
    assert costly.verdict == "reject" and costly.record.outcomes[0].binding.startswith("step 3")


def test_a_constraint_on_drawdown_or_turnover_binds():
    for metric, limit in (("max_drawdown", 0.001), ("turnover", 20)):
        decision = judge(SIGNALS, constraints=[{"metric": metric, "max": limit}])
        assert decision.verdict == "reject" and metric.removeprefix("max_") in decision.record.outcomes[0].binding


def test_a_signal_that_is_wiped_out_is_rejected_whatever_its_sharpe_ratio():
    returns, foresight = RETURNS["a"] * 10, NEXT["a"].copy()
    returns.iloc[300], foresight.iloc[299] = 1.2, -1
    decision = tse.compare_signals({"old": OLD["a"], "new": foresight}, returns=returns, incumbent="old", n_boot=499)
    assert decision.verdict == "reject" and f"loses all of it at {DAYS[300]:%Y-%m-%d}" in decision.reason


def test_a_late_signal_sets_the_start_and_one_that_stops_is_flat():
    found = judge({"old": OLD, "new": NEW.iloc[100:300]}).to_dict()
    assert found["rows"]["dropped"] == {"before every signal had begun": 100} and found["rows"]["used"] == N - 101
    net = tse.simulate_trading(NEW.iloc[100:300], prices=PRICES, cost_bps=2).net.iloc[100:]
    assert found["scores"]["new"]["sharpe"] == pytest.approx(sharpe(net))


def test_the_policys_dates_also_cut_the_curves():
    record = judge(SIGNALS, since="2022-01-03", until="2022-06-30").record
    assert (record.trading.times[0], record.trading.times[-1]) == ("2021-12-31", "2022-06-30")


def test_the_fingerprint_covers_signals_and_prices_but_not_their_order():
    def fingerprint(signals, prices):
        return judge(signals, prices=prices).record.provenance.data_fingerprint

    dearer = fingerprint(SIGNALS, 2 * PRICES)
    assert len({fingerprint(SIGNALS, PRICES), fingerprint({"old": OLD, "new": 2 * NEW}, PRICES), dearer}) == 3
    assert fingerprint({"new": NEW.iloc[::-1], "old": OLD}, PRICES.iloc[:, ::-1]) == fingerprint(SIGNALS, PRICES)


def test_ready_made_returns_get_the_same_interval():
    nets = {name: tse.simulate_trading(own, prices=PRICES, h=2, cost_bps=2).net for name, own in SIGNALS.items()}
    ready, traded = tse.compare_returns(nets, h=2, incumbent="old", n_boot=499), judge(SIGNALS, h=2)
    assert ready.to_dict()["comparisons"][0] == pytest.approx(traded.to_dict()["comparisons"][0])
    constant = tse.compare_returns({"old": nets["old"], "new": 0 * nets["old"] + 0.1}, incumbent="old", n_boot=499)
    assert constant.verdict == "inconclusive" and "undefined" in constant.reason


def test_a_table_is_traded_only_if_it_says_what_its_dates_and_actuals_are():
    table = pd.DataFrame({"time": DAYS[1:], "actual": RETURNS["a"].values[1:]})
    table = table.assign(old=OLD["a"].values[:-1], new=NEW["a"].values[:-1])
    with pytest.raises(tse.InputError, match="origins or targets"):
        tse.compare(table, metric="sharpe")
    with pytest.raises(tse.InputError, match="day of the decision"):
        tse.compare_signals(table, prices=PRICES["a"])
    with pytest.raises(tse.InputError, match="compare_signals"):
        tse.score(table, "sharpe")
    table = table.assign(origin=DAYS[:-1])
    with pytest.raises(tse.InputError, match=r"actuals.are"):
        tse.compare(table, metric="sharpe")
    expected = judge({name: own["a"] for name, own in SIGNALS.items()}, prices=PRICES["a"]).record.scores["new"]
    for source, market in ((table, {"prices": None, "actuals_are": "returns"}), (table, {}), (tse.load(table), {})):
        assert judge(source, **{"prices": PRICES["a"], **market}).record.scores["new"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "mae"}, 'no trading metric "mae"'),
        ({"metric": "hit_rate"}, "constraint"),
        ({"incumbent": "odl"}, 'Did you mean "old"'),
        ({"incumbent": None, "policy": "three-step"}, "name an incumbent"),
        ({"shortage_cost": 4}, "no meaning"),
        ({"prices": None}, "one of (--)?prices"),
        ({"prices": PRICES[["a", "b"]]}, 'no asset "c"'),
    ],
)
def test_what_cannot_be_judged_is_refused(options, message):
    with pytest.raises(tse.InputError, match=message):
        judge(SIGNALS, **options)


def test_files_and_a_policy_give_the_verdict_of_frames_and_verify(files, capsys):
    Path("policy.toml").write_text('incumbent = "old"\nn_boot = 499\n[trading]\nh = 3\ncost_bps = 2\n')
    words = ["old.csv", "new.csv", "--prices", "prices.csv", "--policy", "policy.toml", "--spread-bps", "spreads.csv"]
    assert command(capsys, "compare", *words, "--lag", 0, "--report", "a.json", "--report", "a.html")[0] == 0
    saved = json.loads(Path("a.json").read_text())
    assert saved["comparisons"][0] == pytest.approx(judge(SIGNALS, h=3, spread_bps=3).to_dict()["comparisons"][0])
    assert json.loads(command(capsys, *shlex.split(saved["provenance"]["command"])[1:], "--json")[1]) == saved
    assert command(capsys, "verify", "a.json", "old.csv", "new.csv")[0] == 0
    (2 * NEW).to_csv("new.csv")
    status, printed = command(capsys, "verify", "a.json", "old.csv", "new.csv", "--prices", "prices.csv")
    assert status == 3 and "data_fingerprint" in printed


def test_flags_alone_are_reproduced_and_never_overwrite_the_prices(files, capsys):
    words = ["compare", "old.csv", "new.csv", "--prices", "prices.csv", "--incumbent", "old", "--horizon", 2]
    first = json.loads(command(capsys, *words, "--cost-bps", 1, "--policy", "three-step", "--json")[1])
    assert json.loads(command(capsys, *shlex.split(first["provenance"]["command"])[1:], "--json")[1]) == first
    before = Path("prices.csv").read_bytes()
    assert command(capsys, *words, "--report", "prices.csv")[0] == 2 and Path("prices.csv").read_bytes() == before


def test_a_decision_with_its_own_rule_verifies_only_with_that_rule():
    decision = judge(SIGNALS, rule=np.sign)
    assert tse.verify(decision, SIGNALS, prices=PRICES, rule=np.sign) == []
    with pytest.raises(tse.InputError, match="rule="):
        tse.verify(decision, SIGNALS, prices=PRICES)


def test_the_demo_trades_archs_index_data(tmp_path, capsys):
    from arch.data import nasdaq

    np.testing.assert_allclose(tse.index_prices()["nasdaq"], nasdaq.load()["Adj Close"])
    status, printed = command(capsys, "demo", "trading", "--report", tmp_path / "demo.html")
    assert status == 0 and "breaks even" in printed and "rawdown" in (tmp_path / "demo.html").read_text()


def test_the_decision_says_how_often_a_signal_had_no_forecast():
    said = json.dumps(judge({"old": OLD[:30], "new": NEW}).to_dict())
    assert f"old has no forecast on {N - 31} of the {N - 1} dates" in said and "2021-02-12" in said
    assert "has no forecast" not in json.dumps(judge(SIGNALS).to_dict())


def test_a_file_of_returns_in_percent_is_judged_and_verified(files, capsys):
    (100 * RETURNS[["a", "b"]]).to_csv("percent.csv")
    words = "compare", "percent.csv", "--signals-are", "returns", "--incumbent", "a", "--report", "r.json"
    assert "--returns-in" in command(capsys, *words)[1]
    command(capsys, *words, "--returns-in", "percent")
    assert json.loads(Path("r.json").read_text())["scores"]["a"]["pnl"] == pytest.approx(252 * RETURNS["a"].mean())
    assert command(capsys, "verify", "r.json", "percent.csv")[0] == 0


def test_a_file_of_one_assets_prices_asks_for_the_column_to_trade(files, capsys):
    PRICES.set_axis(["Open", "High", "Low", "Close"], axis=1).to_csv("quotes.csv")
    assert "actual=Close" in command(capsys, "compare", "old.csv", "--prices", "quotes.csv")[1]


def test_a_policy_may_describe_a_signal_that_was_not_given():
    assert judge(SIGNALS, models={"retired": {"latency": 3}}).selected == "new"
