import numpy as np
import pytest
from arch.bootstrap import optimal_block_length
from hypothesis import given
from hypothesis import strategies as st

from tsevaluate.stats import resampling
from tsevaluate.stats.block_length import automatic_length, politis_white
from tsevaluate.stats.confidence_set import elimination, range_exceedances
from tsevaluate.stats.resampling import Draws, resampled_sums, studentized, sum_covariance, sum_deviation

any_draws = st.integers(6, 60).flatmap(
    lambda n: st.builds(Draws, st.just(n), st.floats(1, n), st.integers(1, 40), st.integers(0, 99), st.booleans())
)


def centred_noise(n, columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(n + 1, columns))
    values = values[1:] + 0.7 * values[:-1]
    return values - values.mean(axis=0)


def plain_blocks(draws):
    """Each replicate as a list of blocks of row numbers."""
    return [
        [[(start + step) % draws.n for step in range(length)] for start, length in zip(*row, strict=True)]
        for chunk in draws.blocks()
        for row in zip(*chunk, strict=True)
    ]


def plain_t(values, blocks):
    sample = values[[row for block in blocks for row in block]]
    variance = sum((values[block] - sample.mean()).sum() ** 2 for block in blocks)
    return sample.sum() / np.sqrt(variance if variance >= resampling.NO_VARIANCE else 1)


@given(any_draws, st.integers(1, 3))
def test_the_fast_resampler_equals_a_plain_loop_on_the_same_draws(draws, columns):
    values = centred_noise(draws.n, columns)
    expected = [[plain_t(column, blocks) for column in values.T] for blocks in plain_blocks(draws)]
    np.testing.assert_allclose(studentized(values, draws), expected, rtol=1e-7, atol=1e-10)


@given(any_draws)
def test_indices_spell_out_the_same_blocks(draws):
    expected = [[row for block in blocks for row in block] for blocks in plain_blocks(draws)]
    assert np.shape(expected) == (draws.n_boot, draws.n)
    assert np.concatenate(list(draws.indices())).tolist() == expected


def test_iid_sums_weigh_every_column_by_the_same_multinomial_counts():
    values, draws = centred_noise(50, 3), Draws(50, 1.0, 20_000, 0)
    counts = resampled_sums(np.eye(50), draws)
    assert (counts.sum(axis=1) == 50).all()
    np.testing.assert_allclose(np.cov(counts.T), np.eye(50) - 1 / 50, atol=0.1)
    np.testing.assert_allclose(resampled_sums(values, draws), counts @ values, atol=1e-12)


def test_sharing_counts_between_iid_replicates_leaves_the_simulation_error_binomial_on_sorted_data():
    values = np.sort(centred_noise(200, 1), axis=0)
    level = 1.5 * np.linalg.norm(values)
    shares = [np.mean(resampled_sums(values, Draws(200, 1.0, 1999, seed)) > level) for seed in range(300)]
    assert np.std(shares) == pytest.approx(np.sqrt(np.mean(shares) * (1 - np.mean(shares)) / 1999), rel=0.15)


def test_results_do_not_depend_on_how_the_work_is_chunked(monkeypatch):
    values, draws = centred_noise(200, 5), Draws(200, 6.0, 99, 0)
    expected = studentized(values, draws), sum_covariance(values, draws)
    monkeypatch.setattr(resampling, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(resampling, "WIDEST_BATCH", 2)
    np.testing.assert_allclose(studentized(values, draws), expected[0])
    np.testing.assert_allclose(sum_covariance(values, draws), expected[1])


def test_stationary_draws_start_anywhere_and_break_once_in_a_block_length():
    rows = np.concatenate(list(Draws(50, 5.0, 40_000, 0).indices()))
    breaks = (np.diff(rows) % 50 != 1).mean(axis=0)
    np.testing.assert_allclose(breaks, 0.2 * 49 / 50, atol=0.03)
    np.testing.assert_allclose(np.bincount(rows.ravel()) / 40_000, 1, atol=0.03)


@pytest.mark.parametrize(("n", "length", "even"), [(40, 1.0, False), (41, 6.5, False), (40, 6.5, True)])
def test_the_closed_form_covariance_is_that_of_the_replicates(n, length, even):
    values, draws = centred_noise(n, 3), Draws(n, length, 60_000, 0, even)
    simulated = np.cov(np.concatenate([values[rows].sum(axis=1) for rows in draws.indices()]).T)
    np.testing.assert_allclose(sum_covariance(values, draws), simulated, atol=0.03 * simulated.max())
    np.testing.assert_allclose(sum_deviation(values, draws) ** 2, sum_covariance(values, draws).diagonal())


def test_sharing_cuts_between_replicates_leaves_the_simulation_error_of_a_pvalue_binomial():
    values = centred_noise(120, 1)
    shares = [np.mean(np.abs(studentized(values, Draws(120, 8.0, 1999, seed))) > 2.2) for seed in range(300)]
    binomial = np.sqrt(np.mean(shares) * (1 - np.mean(shares)) / 1999)
    assert np.std(shares) == pytest.approx(binomial, rel=0.15)


@pytest.mark.parametrize("closeness", [1, 1e-4])
def test_the_range_statistic_equals_a_plain_loop_over_pairs(closeness, monkeypatch):
    monkeypatch.setattr("tsevaluate.stats.confidence_set.MODELS_A_STEP", 2)
    values, draws = centred_noise(60, 6), Draws(60, 5.0, 200, 0, even=True)
    values[:, 1] = values[:, 0] + closeness * values[:, 1]
    levels, covariance = np.array([3.0, 2.5, 2.0, 1.5, 1.0]), sum_covariance(values, draws)
    expected = np.zeros(5)
    for blocks in plain_blocks(draws):
        gaps = [[(values[:, i] - values[:, j]) / closeness for j in range(i + 1, 6)] for i in range(5)]
        rows = [max(abs(plain_t(gap, blocks)) for gap in later) for later in gaps]
        expected += [max(rows[step:]) >= levels[step] for step in range(5)]
    sizes = np.add.outer(covariance.diagonal(), covariance.diagonal())
    found = range_exceedances(values, np.arange(6), sizes - 2 * covariance, sizes, levels, draws)
    assert found.tolist() == expected.tolist()


@given(st.integers(2, 12), st.integers(0, 999))
def test_elimination_drops_the_model_with_the_largest_statistic_against_those_left(models, seed):
    rng = np.random.default_rng(seed)
    means, errors = rng.normal(size=models), rng.uniform(0.1, 1, (models, models))
    statistics = np.subtract.outer(means, means) / (errors + errors.T)
    left = list(range(models))
    for dropped, largest in zip(*elimination(statistics), strict=False):
        assert (largest, dropped) == max((statistics[i, j], i) for i in left for j in left)
        left.remove(dropped)
    assert left == [means.argmin()]


def test_politis_white_matches_r_and_arch_on_real_data(data, reference):
    import pandas as pd

    for record in reference("block_length"):
        path, columns = data / record["file"], record["columns"]
        frame = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
        for key, value in record["filter"].items():
            frame = frame[(frame["time"].dt.hour if key == "hour" else frame[key]) == value]
        frame = frame[list(columns.values())].dropna().set_axis(list(columns), axis=1)
        if "power" in record["args"]:
            losses = frame[["forecast_1", "forecast_2"]].sub(frame["actual"], axis=0).abs() ** record["args"]["power"]
            series = losses["forecast_1"] - losses["forecast_2"]
        else:
            series = frame["y"].pct_change().dropna() if record["args"] else frame["y"]
        assert len(series) == record["result"]["n"]
        assert politis_white(series.to_numpy()[:, None])[0] == pytest.approx(record["result"]["stationary"], rel=1e-9)


def test_politis_white_matches_arch_on_many_columns_at_once():
    values = np.column_stack([centred_noise(3000, 4), centred_noise(3000, 1).cumsum(axis=0)])
    np.testing.assert_allclose(politis_white(values), optimal_block_length(values)["stationary"], rtol=1e-9)


def test_the_automatic_length_is_never_below_the_cube_root_of_n_or_the_overlap():
    noise = np.random.default_rng(0).normal(size=(1000, 1))
    assert politis_white(noise)[0] < 2
    assert automatic_length(noise, 1) == pytest.approx(10)
    assert automatic_length(noise, 20) >= 30


@pytest.mark.parametrize("h", [1, 2, 7])
def test_the_share_kept_is_the_variance_of_a_moving_averages_block_sum_per_row(h):
    covariances = np.maximum(0, 1 - np.abs(np.subtract.outer(np.arange(20), np.arange(20))) / h)
    assert Draws(100, 20, 99, 0, even=True).share_kept(h) == pytest.approx(covariances.sum() / 20 / h)
