import numpy as np
import pytest

from tsevaluate.trading import look_ahead
from tsevaluate.trading.look_ahead import LaterReturns


@pytest.mark.parametrize("cells", [1, 4000, 10**6])
def test_each_leak_is_found_whichever_signals_and_assets_it_is_measured_with(monkeypatch, cells):
    monkeypatch.setattr(look_ahead, "_BATCH_CELLS", cells)
    rng = np.random.default_rng(0)
    returns, honest, noise = rng.uniform(-0.01, 0.01, (3, 400, 7))  # bounded, so that nothing is clipped
    one_asset = honest.copy()
    one_asset[:-1, 5] = returns[1:, 5] + noise[1:, 5] / 2
    with_blanks = np.where(rng.random(returns.shape) < 0.02, np.nan, np.roll(returns, -9, axis=0))
    later = LaterReturns(returns, np.ones(returns.shape, bool), 1)
    found = later.leaks({"honest": honest, "with blanks": with_blanks, "one asset": one_asset})

    assert found["honest"] is None
    assert found["with blanks"].asset is None
    assert found["with blanks"].first == found["with blanks"].last in (7, 8, 9)  # its last three values are tried
    assert (found["one asset"].first, found["one asset"].last, found["one asset"].asset) == (1, 1, 5)
    assert found["one asset"].correlation == pytest.approx(np.corrcoef(one_asset[:-1, 5], returns[1:, 5])[0, 1])
