"""Verdicts on simulated event forecasts: false accepts, power, and how often a fitted threshold passes its limit."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri

import tsevaluate as tse
from benchmarks.calibration.command import main
from benchmarks.publish import table
from tsevaluate.decision.decide import make_estimator
from tsevaluate.decision.judging.gate import apply_gate
from tsevaluate.decision.rules.reading import read_policy
from tsevaluate.domains.events.task import event_task

DAYS, SEPARATION = 100, 2.0  # a separation of 2 is an AUC of 0.92
COSTS = {"miss_cost": 19.0, "false_alarm_cost": 1.0}


@dataclass(frozen=True)
class World:
    """Records on consecutive days. `shock` moves all of a day's scores together."""

    rows: int
    rate: float
    shock: float = 0.0

    def __str__(self) -> str:
        return f"{self.rows:,} records, {self.rows * self.rate:g} events" + ", daily shocks" * bool(self.shock)

    def outcomes(self, rng: np.random.Generator) -> np.ndarray:
        return (rng.random(self.rows) < self.rate).astype(float)

    def chances(self, rng: np.random.Generator, actual: np.ndarray, separation: float = SEPARATION) -> np.ndarray:
        shocks = self.shock * np.repeat(rng.normal(size=DAYS), self.rows // DAYS)
        signal = separation * actual + rng.normal(size=self.rows) + shocks
        return expit(logit(self.rate) + separation * (signal - separation / 2))


@cache
def _blank(rows: int) -> tse.Forecasts:
    day, record = np.divmod(np.arange(rows), rows // DAYS)
    return tse.load(pl.DataFrame({"series": record, "time": day, "actual": 0.0, "old": 0.0, "new": 0.0}))


def _outcome(actual: np.ndarray, old: np.ndarray, new: np.ndarray, **keys: object):
    """The gate's ruling on the candidate, without the rest of the record."""
    forecasts = replace(_blank(len(actual)), actual=actual, models={"old": old, "new": new})
    policy = read_policy(incumbent="old", **keys)
    subject = event_task(forecasts, policy, {})
    return apply_gate(make_estimator(subject, policy)[0], subject, {}).focus


def probabilities(world: World, gain: float, keys: dict, rng: np.random.Generator) -> bool:
    actual = world.outcomes(rng)
    old, new = world.chances(rng, actual), world.chances(rng, actual, SEPARATION + gain)
    return _outcome(actual, old, new, **keys).verdict == "accept"


def decisions(world: World, old: float, new: float, rng: np.random.Generator) -> bool:
    """Two recalls at the same expected cost: the model that misses more raises fewer false alarms."""
    actual, draw = world.outcomes(rng), rng.random((2, world.rows))
    saved = (old - new) * world.rate * COSTS["miss_cost"] / (1 - world.rate)
    flags = [
        (own < np.where(actual, recall, alarms)).astype(float)
        for own, recall, alarms in zip(draw, (old, new), (0.01 + max(saved, 0), 0.01 + max(-saved, 0)), strict=True)
    ]
    return _outcome(actual, *flags, baselines=[], **COSTS).verdict == "accept"


def passes(world: World, limit: dict, costs: dict, at_limit: bool, rng: np.random.Generator) -> bool:
    actual = world.outcomes(rng)
    new, early = world.chances(rng, actual), np.arange(world.rows) < world.rows // 2
    keys = {"constraints": [limit], "development_until": DAYS // 2 - 1, **costs}
    if at_limit:
        kind, level = (0, 1 - limit["max"]) if "max" in limit else (1, 1 - limit["min"])
        keys["threshold"] = float(np.quantile(new[early & (actual == kind)], level))
    return _outcome(actual, 0 * new, new, **keys).checks[0].status == "pass"


Cell = tuple[str, World, Callable[[np.random.Generator], bool]]


def false_accepts() -> Iterator[Cell]:
    for world in (World(2000, 0.005), World(2000, 0.0125), World(4000, 0.025, shock=0.3)):
        calm = replace(world, shock=0.0)  # shocks move scores, and ready-made decisions have none
        yield "decisions, both with 70% recall", calm, partial(decisions, calm, 0.7, 0.7)
        yield "decisions, 80% recall against 98%", calm, partial(decisions, calm, 0.98, 0.8)
        yield "decisions, 95% recall against 100%", calm, partial(decisions, calm, 1.0, 0.95)
        yield "decisions, 90% recall against 60%", calm, partial(decisions, calm, 0.6, 0.9)
        for metric in ("brier", "log_loss", "auc"):
            yield metric, world, partial(probabilities, world, 0.0, {"metric": metric})
    world = World(4000, 0.025)
    yield "cost at fitted thresholds", world, partial(probabilities, world, 0.0, COSTS)


def power() -> Iterator[Cell]:
    for world in (World(2000, 0.0125), World(4000, 0.025), World(20_000, 0.02)):
        for metric in ("brier", "auc"):
            yield metric, world, partial(probabilities, world, 0.5, {"metric": metric})
        if world.rows > 2000:
            yield "cost at fitted thresholds", world, partial(probabilities, world, 0.5, COSTS)


def pass_rates(at_limit: bool) -> Iterator[Cell]:
    alarms, recall = {"metric": "false_positive_rate", "max": 0.04}, {"metric": "recall", "min": 0.8}
    for world in (World(2000, 0.05), World(20_000, 0.02), World(20_000, 0.02, shock=0.3)):
        for name, limit, miss in (("false-positive rate at most 4%", alarms, 200), ("recall at least 80%", recall, 2)):
            yield name, world, partial(passes, world, limit, {"miss_cost": miss, "false_alarm_cost": 1}, at_limit)


def _rate(trial: Callable[[np.random.Generator], bool], runs: int) -> float:
    return float(np.mean([trial(np.random.default_rng([seed, 6])) for seed in range(runs)]))


def _shown(rate: float, runs: int) -> str:
    return f"{rate:.1%} ± {100 * math.sqrt(rate * (1 - rate) / runs):.1f}"


def report(runs: int) -> str:
    fewer = runs // 5
    most = 0.025 + float(ndtri(0.975)) * math.sqrt(0.025 * 0.975 / runs)

    def measured(cells: Iterator[Cell], runs: int) -> Iterator[tuple[str, World, float]]:
        for name, world, trial in cells:
            rate = _rate(trial, runs)
            print(f"{name}, {world}: {rate:.1%}", file=sys.stderr)
            yield name, world, rate

    equal = [(n, w, _shown(r, runs), "missed" * (r > most)) for n, w, r in measured(false_accepts(), runs)]
    better = [(n, w, _shown(r, fewer)) for n, w, r in measured(power(), fewer)]
    pairs = zip(measured(pass_rates(False), fewer), measured(pass_rates(True), fewer), strict=True)
    fitted = [(n, w, _shown(r, fewer), _shown(at, fewer), "missed" * (r < 0.85)) for (n, w, r), (_, _, at) in pairs]
    sections = [
        f"An equal candidate, accepted ({runs:,} simulations a row; the goal is 2.5%):",
        table(["judged on", "data", "accepted", ""], equal),
        f"A candidate with an AUC of 0.96 against 0.92, accepted ({fewer:,} simulations a row):",
        table(["judged on", "data", "accepted"], better),
        f"A threshold passes its limit in the second half of the data ({fewer:,} simulations a row; the goal is 85%):",
        table(["limit", "data", "as fitted", "if set at the limit", ""], fitted),
    ]
    return "\n\n".join(sections)


if __name__ == "__main__":
    main(__doc__, {"events": report}, 1000)
