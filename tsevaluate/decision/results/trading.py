"""What a record holds only for trading signals. Undefined numbers are None."""

from typing import Literal

from msgspec import Struct


class Strategy(Struct, kw_only=True):
    """One signal or baseline, traded. Its curves line up with `TradingEvidence.times` and `.cost_bps`."""

    model: str
    equity: list[float | None]  # after costs, from a starting capital of 1
    drawdown: list[float | None]  # a share, 0 or more: the deepest since the time before
    sharpe_by_cost: list[float | None]
    break_even_bps: float | None  # the one-way cost that takes all the profit; negative if there is none to take
    growth: float | None = None  # compound, for a year where that is known, and otherwise for a period
    growth_low: float | None = None
    growth_high: float | None = None


class AssetReturns(Struct, kw_only=True):
    """A signal's mean net return in excess of cash, split up. Figures are for a year where that is known."""

    model: str
    earned: dict[str, float | None]  # by asset, before costs
    costs: float | None
    volatility: float | None  # of the net return


class Step(Struct, kw_only=True):
    """One step of the promotion gate, for the focus candidate."""

    number: int
    name: str
    status: Literal["pass", "fail", "unsure", "condition"]
    finding: str


class OverfittingDiagnostics(Struct, kw_only=True):
    """How much of the focus candidate's Sharpe ratio the search could explain. None of it decides the verdict."""

    trials: int
    probabilistic_sharpe: float | None
    deflated_sharpe: float | None
    overfitting: float | None  # the probability of backtest overfitting, with four or more candidates
    sentence: str


class TradingEvidence(Struct, kw_only=True):
    periods_per_year: float | None  # None where Sharpe ratios and returns are per period
    times: list[str]  # thinned; the first is the start, where equity is 1
    cost_bps: list[float]  # one-way costs, rising from 0; empty where the returns came ready-made
    charged_bps: float | None  # what the focus candidate paid on average, one way
    strategies: list[Strategy]  # the focus first, then the incumbent, the baselines and the next best candidates
    lead_ends_bps: float | None  # the cost at which the focus stops beating its reference; None if there is none
    cost_sentences: list[str]  # the break-even cost and the end of the lead, in words
    steps: list[Step]  # empty unless the policy asks for the three-step gate
    luck: OverfittingDiagnostics
    assets: list[AssetReturns] = []  # of the focus and then of its reference, where several assets were traded
