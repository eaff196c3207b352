"""How often the gate promotes a simulated signal that has no edge over the incumbent, and one that has."""

import math
import sys
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.signal import lfilter

import tsevaluate as tse
from benchmarks.calibration.command import main
from benchmarks.publish import table
from tsevaluate.api.comparing import task_of
from tsevaluate.decision.decide import make_estimator
from tsevaluate.decision.judging.gate import apply_gate
from tsevaluate.decision.rules.reading import read_policy
from tsevaluate.stats.influence import sharpe_ratio

LIMIT, YEAR, COST_BPS, N_BOOT = 4.0, 252, 1.0, 499
USUAL_SKILL, BETTER_SKILL = 0.4, 0.8  # a signal's correlation with the expected return
HORIZONS = (1, 5, 21)


@dataclass(frozen=True)
class Cell:
    name: str
    years: int = 5
    tried: int = 1
    assets: int = 1
    metric: str = "sharpe"
    promotion: str | None = None
    effort: float = 1.0  # the share of the simulations that it gets


CELLS = (
    Cell("one candidate"),
    Cell("one candidate, one year", years=1),
    Cell("one candidate, on PnL", metric="pnl", effort=0.5),
    Cell("ten assets with a common factor", assets=10, effort=0.5),
    Cell("three-step gate", promotion="three-step", effort=0.5),
    Cell("best of 100", tried=100, effort=0.5),
)


def persistent(rng: np.random.Generator, shape: tuple[int, ...], memory: float) -> np.ndarray:
    """AR(1) along the last axis, with variance 1 from the start."""
    shocks = rng.standard_normal(shape)
    shocks[..., 1:] *= math.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks)


def market(rng: np.random.Generator, n: int, assets: int, h: int, skills: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """Returns with fat tails and clustered volatility, and signals that see their mean through noise of their own."""
    memory = 1 - 1 / (2 * h)

    def by_asset(draws: np.ndarray) -> np.ndarray:
        return (draws[..., :1, :] + draws[..., 1:, :]) / math.sqrt(2) if assets > 1 else draws

    width = assets + (assets > 1)
    expected = by_asset(persistent(rng, (width, n), memory))
    shocks = by_asset(rng.standard_t(5, (width, n))) * math.sqrt(3 / 5)
    volatility = 0.01 * np.exp(0.35 * persistent(rng, (n,), 0.98) - 0.35**2)
    returns = 0.0025 * np.pad(expected[:, :-1], [(0, 0), (1, 0)]) + volatility * shocks
    skill, noise = np.reshape(skills, (-1, 1, 1)), by_asset(persistent(rng, (len(skills), width, n), memory))
    return returns.T, (skill * expected + np.sqrt(1 - skill**2) * noise).transpose(0, 2, 1)


def promoted(cell: Cell, h: int, skill: float, seed: int) -> tuple[bool, bool]:
    """By the gate, short of drawing up its record; and by a plain z-test of the best candidate's Sharpe ratio."""
    rng = np.random.default_rng([CELLS.index(cell), h, int(100 * skill), seed])
    skills = [USUAL_SKILL, skill, *[USUAL_SKILL] * (cell.tried - 1)]
    returns, signals = market(rng, cell.years * YEAR, cell.assets, h, skills)
    trading = {"h": h, "cost_bps": COST_BPS, "periods_per_year": YEAR, "promotion": cell.promotion}
    policy = read_policy(incumbent="0", metric=cell.metric, n_boot=N_BOOT, seed=seed, trading=trading)
    with task_of(dict(enumerate(signals)), policy, {"returns": returns}, {}) as subject:
        estimator, net = make_estimator(subject, policy)[0], subject.parts.head.table.models
        # None is accepted without clearing the incumbent, and most runs can stop there.
        leads = estimator.estimates(estimator.plan.objective, estimator.plan.candidates, "0")
        gate_result = apply_gate(estimator, subject, {}) if any(found.low > 0 for found in leads.values()) else None
    best = max(leads, key=lambda name: leads[name].estimate)
    gap = sharpe_ratio(net[best][:, None]) - sharpe_ratio(net["0"][:, None])
    plain = gap.estimate[0] > 1.96 * gap.influence.std() / math.sqrt(len(gap.influence))
    selected = gate_result.focus.candidate if gate_result and gate_result.verdict == "accept" else None
    return selected is not None if skill == USUAL_SKILL else selected == "1", bool(plain)


@cache
def true_sharpes(assets: int, h: int) -> list[float]:
    returns, signals = market(np.random.default_rng(0), 1000 * YEAR, assets, h, [USUAL_SKILL, BETTER_SKILL])
    traded = (tse.simulate_trading(own, returns, h=h, cost_bps=COST_BPS, periods_per_year=YEAR) for own in signals)
    return [tse.performance(own, metrics="sharpe")["sharpe"] for own in traded]


@cache
def rates(cell: Cell, h: int, skill: float, runs: int) -> np.ndarray:
    return 100 * np.mean([promoted(cell, h, skill, seed) for seed in range(runs)], axis=0)


def report(simulations: int) -> str:
    rows, misses = [], []
    for cell in CELLS:
        for h in HORIZONS:
            runs = round(simulations * cell.effort)
            (false, plain), power = rates(cell, h, USUAL_SKILL, runs), rates(cell, h, BETTER_SKILL, runs // 5)[0]
            error, sharpes = math.sqrt(false * (100 - false) / runs), true_sharpes(cell.assets, h)
            found = [f"{false:.1f} ± {error:.1f}", f"{plain:.1f}", "{:.1f} to {:.1f}".format(*sharpes), f"{power:.0f}"]
            rows.append([cell.name, h, f"{runs:,}", *found])
            print(*rows[-1], sep=" | ", file=sys.stderr)
            misses += [f"{cell.name} at h = {h}"] * bool(false > LIMIT)
    header = ["case", "h", "runs", "false promotions %", "by a z-test %", "true Sharpe, with an edge", "power %"]
    return (
        f"{table(header, rows)}\n\n± is one simulation error. Power is from a fifth as many runs, so its error is up "
        f"to {50 / math.sqrt(simulations / 10):.0f} points. Above {LIMIT:g}%: {'; '.join(misses) or 'none'}."
    )


if __name__ == "__main__":
    main(__doc__, {"trading": report}, 1000)
