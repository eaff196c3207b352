"""How often `compare` accepts a model whose stock costs no less, and how often it accepts one whose stock does."""

import argparse
import zlib
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import optimize, signal

import tsevaluate as tse
from benchmarks.publish import publish, table
from tsevaluate.api.comparing import task_of
from tsevaluate.data.history import History
from tsevaluate.decision.decide import make_estimator
from tsevaluate.decision.judging.gate import apply_gate
from tsevaluate.decision.rules.reading import read_policy

LIMIT = 4.0  # percent of equal models accepted; the nominal rate is 2.5
PAST = 30  # periods of history
ERROR = 0.3  # the standard deviation of a model's log error in the level
TOO_LOW = 0.8  # the candidate's forecast over the level, where it is the bolder model
HALVED, SLIGHT = 0.5, 0.8
POWER_EVERY = 10  # simulations of equal models for each one of a better model
PANELS_TO_TUNE_ON = 1500
TEMPLATE = tse.load(pl.DataFrame({"time": [1, 2, 3], "actual": [1.0, 2, 4], "v1": [2.0, 2, 3]}))


@dataclass(frozen=True)
class Case:
    """Simulated sales around a known level, and two models that miss it alike."""

    name: str
    lead: int = 2
    ratio: float = 19  # of the shortage cost to the holding cost
    origins: int = 26
    series: int = 10
    level: float = 20
    shared: float = 0.5  # of the variance of shocks, and of the models' errors, that all series have in common
    memory: float = 0.5  # of a model's error, from one origin to the next
    unmet: str = "lost"
    pack: float | None = None
    cover: float | None = None
    bolder: bool = False  # the candidate forecasts too low, and the incumbent too high by as much as costs the same

    @property
    def rule(self) -> tse.Inventory:
        return tse.Inventory(self.lead, 1, self.ratio, safety_periods=self.cover, unmet=self.unmet, pack_size=self.pack)

    def draw(self, rng: np.random.Generator, shrink: float = 1, panels: int = 1) -> tse.Forecasts:
        """Several independent panels come as one table. `shrink` scales the candidate's error."""
        count, steps = panels * self.series, self.lead + 1

        def noise(length: int, memory: float = 0) -> np.ndarray:
            common = np.repeat(rng.normal(size=(panels, length)), self.series, axis=0)
            draws = self.shared**0.5 * common + (1 - self.shared) ** 0.5 * rng.normal(size=(count, length))
            draws[:, 1:] *= (1 - memory**2) ** 0.5
            return signal.lfilter([1], [1, -memory], draws)

        level = self.level * rng.lognormal(0, 0.5, (count, 1))
        sales = rng.poisson(level * np.exp(0.3 * noise(PAST + self.origins + steps) - 0.045)).astype(float)
        series, window, step = np.indices((count, self.origins, steps)).reshape(3, -1)
        models = {
            name: (level * np.exp(size * noise(self.origins, self.memory) - size**2 / 2))[series, window]
            for name, size in (("v1", ERROR), ("v2", ERROR * shrink))
        }
        time = PAST + window + step + 1
        return replace(
            TEMPLATE,
            keys=pl.DataFrame({"series": np.arange(count)}),
            series=series,
            origin=PAST + window,
            time=time,
            actual=sales[series, time],
            models=models,
            past=History.of(*np.indices(sales.shape).reshape(2, -1), sales.ravel(), count),
        )


SMOOTH, SLOW = Case("smooth"), Case("intermittent", level=0.3)
SHARED, ONE = Case("shocks 90% shared", shared=0.9), Case("one series", series=1, origins=52)
CASES = [
    *(replace(SMOOTH, lead=lead) for lead in (0, 2, 8)),
    replace(SMOOTH, ratio=1),
    replace(SMOOTH, name="30 series, nothing shared", series=30, shared=0, ratio=5),
    replace(SMOOTH, origins=6),
    replace(SMOOTH, name="smooth, backorders", unmet="backorder", lead=4, origins=52),
    replace(SMOOTH, name="smooth, 1 period of cover", cover=1, ratio=5, origins=12),
    *(replace(SLOW, lead=lead) for lead in (0, 2, 8)),
    replace(SLOW, origins=12),
    replace(SLOW, name="intermittent, packs of 3", pack=3, lead=1, origins=52),
    replace(SLOW, name="intermittent, one series", series=1, origins=52),
    *(replace(SHARED, lead=lead) for lead in (0, 4)),
    replace(SHARED, name="shocks 90% shared, AR(0.8) errors", memory=0.8),
    replace(ONE, lead=1),
    replace(SMOOTH, lead=1, ratio=4, origins=104),
    replace(SHARED, lead=8, origins=104),
    *(
        replace(case, name=f"{case.name}, bolder candidate", bolder=True)
        for case in (replace(SMOOTH, lead=0), SMOOTH, replace(SHARED, lead=1), replace(SLOW, lead=1), ONE)
    ),
]


def scaled(forecasts: tse.Forecasts, **factors: float) -> tse.Forecasts:
    return replace(forecasts, models={name: forecasts.models[name] * factor for name, factor in factors.items()})


def as_costly(case: Case, rng: np.random.Generator) -> float:
    """The factor above the cheapest one at which a model's expected cost equals its cost at `TOO_LOW`."""
    forecasts = case.draw(rng, panels=PANELS_TO_TUNE_ON)

    def cost(factor: float) -> float:
        return tse.simulate_inventory(scaled(forecasts, v1=factor), case.rule)["cost"].mean()

    bold = cost(TOO_LOW)
    cheapest = min(np.linspace(TOO_LOW + 0.02, 1, 3), key=cost)
    return optimize.brentq(lambda factor: cost(factor) - bold, cheapest, 3, xtol=0.002)


def accepted(case: Case, shrink: float, simulations: int, seed: int = 0) -> float:
    """The percentage accepted by the gate of `compare`. No baseline takes part, as that could only lower it."""
    rng = np.random.default_rng([zlib.crc32(repr(case).encode()), seed])
    factors = {"v1": as_costly(case, rng), "v2": TOO_LOW} if case.bolder else {"v1": 1, "v2": 1}
    policy, count = read_policy(incumbent="v1", candidates="v2", baselines=[], inventory=case.rule), 0
    for _ in range(simulations):
        with task_of(scaled(case.draw(rng, shrink), **factors), policy, {}, {}) as task:
            count += apply_gate(make_estimator(task, policy)[0], task, {}).verdict == "accept"
    return 100 * count / simulations


def power(case: Case, shrink: float, simulations: int) -> str:
    if case.bolder:
        return ""
    costs = tse.simulate_inventory(case.draw(np.random.default_rng(0), shrink, panels=200), case.rule)
    old, new = (costs.filter(model=model)["cost"].mean() for model in ("v1", "v2"))
    return f"{accepted(case, shrink, simulations // POWER_EVERY):.0f} (saves {1 - new / old:.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=1000)
    parser.add_argument("--write", action="store_true", help="put the table in docs/stock.md")
    options, rows, rates = parser.parse_args(), [], []
    for case in CASES:
        rates.append(accepted(case, 1, options.simulations))
        gains = [power(case, shrink, options.simulations) for shrink in (HALVED, SLIGHT)]
        rows.append([case.name, case.lead, f"{case.ratio:g}:1", case.origins, f"**{rates[-1]:.1f}**", *gains])
        print(*rows[-1], sep=" | ", flush=True)
    header = ["case", "lead time", "costs", "origins", "equal model accepted %", "power %, error halved", "20% less"]
    summary = (
        f"Each rate is from {options.simulations:,} simulations, and each power from "
        f"{options.simulations // POWER_EVERY:,}. The mean rate is {np.mean(rates):.1f}%, and the highest "
        f"{max(rates):.1f}%. {sum(rate > LIMIT for rate in rates)} of {len(rates)} are above the limit of {LIMIT:g}%."
    )
    print(summary)
    if options.write:
        publish("stock.md", "calibration", f"{summary}\n\n{table(header, rows)}")


if __name__ == "__main__":
    main()
