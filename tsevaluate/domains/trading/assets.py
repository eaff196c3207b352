"""What each asset earned for a signal and for its reference, which shows where their difference came from."""

import numpy as np

from tsevaluate.decision.results.trading import AssetReturns
from tsevaluate.trading.market import Market
from tsevaluate.trading.strategies import StrategySet


def asset_names(market: Market) -> dict[str, int]:
    """Each asset's column. Those that came with no name are numbered from 0, and a lone one is "market"."""
    count = market.returns.shape[1]
    return market.grid.positions or ({"market": 0} if count == 1 else {str(at): at for at in range(count)})


def asset_returns(strategies: StrategySet, model: str, rows: np.ndarray) -> AssetReturns:
    """Over these rows of the market. Costs are what the assets' parts leave of the net return."""
    market, pnl = strategies.market, strategies.pnls[model]
    periods, weights = market.periods_per_year or 1, strategies.weights(model)
    share = np.zeros(len(weights))  # of each row in the mean, so that no rows need copying
    share[rows] = periods / len(rows)
    earned = np.einsum("t,ta,ta->a", share, weights, market.returns) - (share * pnl.interest) @ weights
    return AssetReturns(
        model=model,
        earned={name: float(earned[column]) for name, column in sorted(asset_names(market).items())},
        costs=float(earned.sum() - share @ pnl.net),
        volatility=float(np.sqrt(periods) * pnl.net[rows].std(ddof=1)),
    )
