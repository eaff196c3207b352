"""`analyze_signal` against a plain loop, and against alphalens where that is installed."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import tsevaluate as tse
from tsevaluate.trading.cross_section import Ranks

SECTORS = {f"a{i:02}": "xyz"[i % 3] for i in range(12)}


def market(seed=0, days=90):
    rng = np.random.default_rng(seed)
    labels = pd.bdate_range("2020-01-01", periods=days, name="date"), pd.Index(list(SECTORS), name="asset")
    returns, signal, exposure = (pd.DataFrame(own, *labels) for own in rng.normal(0, 0.01, (3, days, len(SECTORS))))
    return 100 * (1 + returns).cumprod(), signal, exposure


def by_loop(signal, prices, h, lag=0, regressors=None):
    ic, means, filled = {}, {}, prices.ffill()
    for row in range(len(prices) - h - lag):
        own = signal.iloc[row].where(prices.iloc[row + lag].notna()).dropna()
        later = (filled.iloc[row + lag + h] / filled.iloc[row + lag] - 1)[own.index]
        if regressors:
            X = regressors(row).loc[own.index].to_numpy(float)
            own, later = (each - X @ np.linalg.lstsq(X, each)[0] for each in (own, later))
        ic[prices.index[row]] = stats.spearmanr(own, later).statistic
        means[prices.index[row]] = later.groupby(pd.qcut(own, 4, labels=False)).mean()
    return pd.Series(ic), pd.DataFrame(means).T


@pytest.mark.parametrize(("h", "lag"), [(1, 0), (5, 0), (3, 2)])
def test_ic_and_quantile_returns_match_a_loop_with_listings_and_delistings(h, lag):
    prices, signal, _ = market()
    prices.iloc[:20, 0] = prices.iloc[60:, 1] = signal.iloc[30:40, 2] = np.nan
    found = tse.analyze_signal(signal, prices=prices, horizons=h, quantiles=4, lag=lag)
    ic, means = by_loop(signal, prices, h, lag)
    pd.testing.assert_series_equal(found.ic[h], ic, check_names=False, check_freq=False, check_index_type=False)
    assert found.quantile_returns[h].tolist() == pytest.approx(means.mean().tolist())
    assert found.summary.loc[h, "spread"] == pytest.approx((means[3] - means[0]).mean())
    assert 0 < found.left_out < 0.06


def test_neutralising_is_a_regression_on_each_date():
    prices, signal, exposure = market(1)
    fixed, dummies = pd.Series(np.arange(12.0) ** 2, list(SECTORS)), pd.get_dummies(pd.Series(SECTORS))
    found = tse.analyze_signal(
        signal, prices=prices, horizons=2, groups=SECTORS, group_neutral=True, exposures={"a": exposure, "b": fixed}
    )
    ic, _ = by_loop(signal, prices, 2, regressors=lambda row: dummies.assign(a=exposure.iloc[row], b=fixed))
    assert found.ic[2].tolist() == pytest.approx(ic.tolist())


def test_each_group_has_the_ic_of_its_own_assets():
    prices, signal, _ = market(2)
    found = tse.analyze_signal(signal, prices=prices, horizons=2, groups=pd.Series(SECTORS))
    own = [asset for asset, sector in SECTORS.items() if sector == "y"]
    assert found.by_group.loc[("y", 2), "ic"] == pytest.approx(by_loop(signal[own], prices[own], 2)[0].mean())


@pytest.mark.parametrize(
    ("top", "line", "encoding"),
    [
        ("", "{};{}\r\n", "cp1252"),
        ("", "{}\t{}\r\n", "utf-16"),
        ("Sectors in 2020\n\n", ' {}, "{}",,\n\n', "utf-8-sig"),
    ],
)
def test_a_file_of_groups_reads_the_same_however_it_was_saved(tmp_path, top, line, encoding):
    prices, signal, _ = market(2)
    sectors = {asset: {"x": "Énergie", "y": "Santé", "z": "Bâtiment"}[own] for asset, own in SECTORS.items()}
    text = top + "".join(line.format(*pair) for pair in [("asset", "sector"), *sectors.items()])
    (tmp_path / "sectors.csv").write_bytes(text.encode(encoding))
    found, expected = (
        tse.analyze_signal(signal, prices=prices, horizons=2, groups=own).by_group
        for own in (tmp_path / "sectors.csv", sectors)
    )
    pd.testing.assert_frame_equal(found, expected)


def test_a_file_of_groups_with_two_columns_of_one_name_is_refused(tmp_path):
    prices, signal, _ = market(2)
    lines = ["asset,sector,sector", *(f"{asset},{own},other" for asset, own in SECTORS.items())]
    (tmp_path / "sectors.csv").write_text("\n".join(lines))
    with pytest.raises(tse.InputError, match='more than one column named "sector"'):
        tse.analyze_signal(signal, prices=prices, horizons=2, groups=tmp_path / "sectors.csv")


def test_the_layout_of_the_tables_changes_nothing(tmp_path):
    prices, signal, exposure = market(3)
    settings = {"horizons": (1, 5), "group_neutral": True}
    wide = tse.analyze_signal(signal, prices=prices, groups=SECTORS, exposures=exposure, **settings)
    long = signal.stack().rename("score").reset_index().sample(frac=1, random_state=0)
    long["sector"] = long["asset"].map(SECTORS)
    pd.Series(SECTORS, name="sector").rename_axis("asset").to_csv(tmp_path / "sectors.csv")
    for own, groups in [
        (long, "sector"),
        (long.assign(sector=long["sector"].map(ord)), "sector"),
        (pl.from_pandas(long), "sector"),
        (signal.stack(), str(tmp_path / "sectors.csv")),
        (signal, long.set_index(["date", "asset"])["sector"].rename_axis([None, None])),
        (signal.iloc[::-1, ::-1], list(SECTORS.values())),
    ]:
        found = tse.analyze_signal(
            own, returns=prices.pct_change()[1:], groups=groups, exposures=exposure.stack(), **settings
        )
        assert list(found.summary["ic"]) == pytest.approx(wide.summary["ic"].tolist())
        assert isinstance(found.ic, pl.DataFrame) == isinstance(own, pl.DataFrame)


def test_turnover_is_the_share_of_new_names_at_the_ends():
    prices, signal, _ = market()
    steady = signal * 0 + np.arange(12)
    flipping = steady.mul((-1) ** np.arange(len(signal)), axis=0)
    turnover = [
        tse.analyze_signal(own, prices=prices, horizons=(1, 2)).summary["turnover"] for own in (steady, flipping)
    ]
    assert [own.tolist() for own in turnover] == [[0, 0], [1, 0]]


def test_a_signal_of_two_values_has_a_spread_between_them():
    prices, signal, _ = market()
    flag = signal * 0 + (np.arange(12) > 0)
    later = prices.pct_change().iloc[1:]
    found = tse.analyze_signal(flag, prices=prices, horizons=1)
    assert found.summary.loc[1, "spread"] == pytest.approx((later.iloc[:, 1:].mean(axis=1) - later.iloc[:, 0]).mean())


def test_overlap_widens_the_interval_only_where_dates_overlap():
    prices, signal, _ = market(4, days=1500)
    steady = signal * 0 + np.arange(12)
    widths = [
        tse.analyze_signal(own, prices=prices, horizons=20).summary.eval("ic_high - ic_low").item()
        for own in (steady, steady.iloc[::20])
    ]
    assert 0.6 < widths[0] / widths[1] < 1.3  # twenty times the dates, and hardly more evidence


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([np.nan, -1.0, 0.0, 2.0, 3.5]), min_size=1, max_size=12))
def test_ties_share_their_mean_rank(values):
    ranks = pd.Series(values).rank()
    assert Ranks.of(np.array([values])).centred()[0].tolist() == (2 * (ranks - ranks.mean())).fillna(0).tolist()


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(20, 70), st.integers(1, 5))
def test_no_later_price_or_signal_changes_an_earlier_ic(cut, h):
    (prices, signal, _), (other_prices, other_signal, _) = market(), market(9)
    before = tse.analyze_signal(signal, prices=prices, horizons=h).ic[: cut - h]
    prices.iloc[cut:], signal.iloc[cut - h :] = other_prices.iloc[cut:], other_signal.iloc[cut - h :]
    prices.iloc[cut:, 0] = np.nan
    pd.testing.assert_frame_equal(tse.analyze_signal(signal, prices=prices, horizons=h).ic[: cut - h], before)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"horizons": 0}, "horizon must be a whole number"),
        ({"horizons": (1, 500)}, "too soon for the horizon 500"),
        ({"quantiles": 20}, "too few for 20 quantiles"),
        ({"group_neutral": True}, "Give groups"),
        ({"groups": {"a00": "x"}}, 'column "a01".*no group'),
        ({"groups": "sector"}, 'no .* "sector"'),
        ({"exposures": market()[1]}, "once it is neutralised"),
        ({"exposures": pd.Series(SECTORS)}, "Give labels as groups"),
    ],
)
def test_what_cannot_be_analysed_is_refused(options, words):
    prices, signal, _ = market()
    with pytest.raises(tse.InputError, match=words):
        tse.analyze_signal(signal, prices=prices, **options)


@pytest.mark.filterwarnings("ignore")
def test_ic_quantile_returns_and_turnover_match_alphalens_on_twenty_stocks():
    alphalens = pytest.importorskip("alphalens")
    prices = pytest.importorskip("skfolio.datasets").load_sp500_dataset().loc["2015":]
    signal = (prices.shift(21) / prices.shift(252) - 1).iloc[252:-21]
    data = alphalens.utils.get_clean_factor_and_forward_returns(
        signal.stack(), prices, periods=(1, 5, 21), filter_zscore=None
    )
    found, peer = tse.analyze_signal(signal, prices=prices), alphalens.performance
    np.testing.assert_allclose(found.ic, peer.factor_information_coefficient(data).dropna(), atol=1e-12)
    np.testing.assert_allclose(
        found.quantile_returns, peer.mean_return_by_quantile(data, demeaned=False)[0], atol=1e-12
    )
    turnover = [peer.quantile_turnover(data["factor_quantile"], quantile, 5).mean() for quantile in (1, 5)]
    assert found.summary.loc[5, "turnover"] == pytest.approx(np.mean(turnover))
