"""How often verdicts by segment and alerts are wrong, and what combining gains. It goes to docs/next-steps.md.

python -m benchmarks.calibration.next_steps [--only SECTION] [--data FOLDER] [--write]
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import tsevaluate as tse
from benchmarks.calibration.real_panels import RealPanel, real_panels
from benchmarks.publish import publish, table

PAST, RUNS = 52, 52  # weeks before the first run, and weekly runs


def frame(actual: np.ndarray, step: int = 1, **models: np.ndarray) -> tse.Forecasts:
    """From arrays of origins by series by steps ahead."""
    origin, series, ahead = np.indices(actual.shape)
    columns = {"series": series, "origin": origin * step, "time": origin * step + ahead + 1, "actual": actual, **models}
    rows = pl.DataFrame({name: values.transpose(1, 0, 2).ravel() for name, values in columns.items()}, nan_to_null=True)
    roles = {"series": "series", "origin": "origin", "time": "time", "actual": "actual"}
    return tse.load(rows, columns=roles, absent_actuals="unknown", totals="keep")


def filled(blank: tse.Forecasts, actual: np.ndarray, **models: np.ndarray) -> tse.Forecasts:
    """New values on the rows of a table that `frame` made, which is quicker than loading them."""
    at = blank.origin - blank.origins[0], blank.series, blank.horizon - 1
    return replace(blank, actual=actual[at], models={name: own[at] for name, own in models.items()})


def segments(simulations: int) -> str:
    """A segment is one series, the hardest case: nothing averages out within it."""
    rows = []
    for count in (2, 20, 200):
        shares = []
        for origins, heavy in ((12, False), (12, True), (52, False), (52, True)):
            rng, shape = np.random.default_rng([count, origins, heavy]), (origins, count, 1)
            blank, accepted = frame(rng.normal(500, 50, shape), v1=rng.normal(500, 50, shape)), 0
            for _ in range(simulations):
                actual = rng.normal(500, 50, shape)
                errors = rng.standard_t(3, (2, *shape)) if heavy else rng.normal(size=(2, *shape))
                errors += rng.normal(0, 0.5, (2, origins, 1, 1))
                forecasts = filled(blank, actual, v1=actual + errors[0], v2=actual + errors[1])
                found = tse.compare(forecasts, "v1", metric="mae", by="series", baselines=[]).record.by_segment
                accepted += any(line.verdict == "accept" for line in found.segments)
            shares.append(f"{accepted / simulations:.1%}")
        rows.append([count, *shares])
    header = ["Segments", "12 origins", "12, heavy tails", "52 origins", "52, heavy tails"]
    return f"{table(header, rows)}\n\n{simulations:,} simulated tables a cell."


def sound(
    rng: np.random.Generator, series: int, shock: float, memory: float, counts: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Weekly actuals with a yearly season of 30% either way and shared shocks, and a forecast of their mean."""
    weeks = np.arange(PAST + RUNS)[:, None, None]
    mean = rng.lognormal(1 if counts else 4, 0.7, (1, series, 1)) * (
        1 + 0.3 * np.sin(2 * np.pi * (weeks / 52 + rng.random()))
    )
    shocks = rng.normal(0, shock, weeks.shape)
    for week in range(1, len(shocks)):
        shocks[week] = memory * shocks[week - 1] + np.sqrt(1 - memory**2) * shocks[week]
    shocked = mean * np.exp(shocks - shock**2 / 2)
    return rng.poisson(shocked).astype(float) if counts else shocked * rng.normal(1, 0.1, mean.shape), mean


IN_REGIONS = "50 series in 5 regions"
PANELS = {
    IN_REGIONS: (50, 0.05, 0.0, False),
    "50 series, small shocks": (50, 0.03, 0.0, False),
    "50 series, shocks as large as the noise": (50, 0.1, 0.0, False),
    "50 series, lasting shocks": (50, 0.05, 0.6, False),
    "50 series of counts": (50, 0.1, 0.0, True),
    "20 series": (20, 0.05, 0.0, False),
    "10 series": (10, 0.05, 0.0, False),
    "1 series": (1, 0.05, 0.0, False),
}


def until(forecasts: tse.Forecasts, origins: int) -> tse.Forecasts:
    return forecasts.at(np.flatnonzero(forecasts.origin < forecasts.origins[0] + origins))


def monitoring(simulations: int) -> str:
    rows, years = [], max(1, simulations // 10)
    for name, settings in PANELS.items():
        rng = np.random.default_rng(list(name.encode()))
        actual, mean = sound(rng, *settings)
        blank, alarms, caught, hard = frame(actual, v1=mean), 0, 0, 0
        if name == IN_REGIONS:
            blank = replace(blank, extras={"region": pl.Series("region", blank.series % 5).cast(pl.String)})
        for _ in range(years):
            actual, mean = sound(rng, *settings)
            forecasts = filled(blank, actual, v1=mean)
            alarms += any(tse.monitor(until(forecasts, PAST + run + 1), "v1").alert for run in range(RUNS))
        for _ in range(trials := simulations // 4):
            actual, mean = sound(rng, *settings)
            start = rng.integers(PAST, PAST + RUNS - 4)
            extra = (np.arange(len(actual)) >= start)[:, None, None] * (mean - actual)
            broken = filled(blank, actual, v1=mean + extra)
            caught += any(tse.monitor(until(broken, start + count), "v1").alert for count in (3, 2))
            hard += tse.monitor(until(filled(blank, actual - extra, v1=mean), start + 4), "v1").alert
        rows.append([name, f"{alarms} of {years}", f"{caught / trials:.0%}", f"{hard / trials:.0%}"])
    header = [
        "Simulated panel",
        "Years with a false alarm",
        "Doubled error caught by the third origin",
        "Alert in a hard month",
    ]
    return f"{table(header, rows)}\n\nThe last two columns rest on {simulations // 4} panels each."


def _loaded(panel: RealPanel, methods: list[str]) -> tse.Forecasts:
    """Where an actual is unknown, so is the forecast."""
    return frame(panel.actual, panel.step, **{name: panel.actual + panel.errors[name] for name in methods})


def alerts(folder: Path) -> str:
    rows = []
    for panel in real_panels(folder):
        method = "LEAR Ensemble" if "LEAR Ensemble" in panel.errors else "half seasonal"
        forecasts = _loaded(panel, [method])
        ends = forecasts.origins[19:]
        found = [tse.monitor(forecasts.at(np.flatnonzero(forecasts.origin <= end)), method) for end in ends]
        subjects = sorted({own.subject for run in found for own in run.record.watches if own.status == "alert"})
        hard = sum(not run.alert and any(own.status == "hard spell" for own in run.record.watches) for run in found)
        rows.append([panel.name, len(found), sum(run.alert for run in found), hard, ", ".join(subjects)])
    return table(["Panel", "Runs", "With an alert", "With a hard spell", "Alerts on"], rows)


def _contests(folder: Path) -> Iterator[tuple[str, tse.Forecasts]]:
    for panel in real_panels(folder):
        if panel.name.split(",")[0] in ("M3 monthly", "M3 quarterly", "VN2", "orange juice") and "," not in panel.name:
            yield panel.name, _loaded(panel, ["slow smoothing", "fast smoothing", "median of 8", "seasonal mean"])
        elif panel.name.startswith("electricity"):
            yield panel.name, _loaded(panel, ["DNN 1", "DNN 4", "LEAR 56", "LEAR 1456"])


def gains(folder: Path) -> str:
    ways = [
        ("mean", None),
        ("median", None),
        ("weighted", None),
        ("best", None),
        ("best", "series"),
        ("best", "horizon"),
    ]
    rows = []
    for name, forecasts in _contests(folder):
        errors = {model: np.nanmean(np.abs(own - forecasts.actual)) for model, own in forecasts.models.items()}
        best, cells = min(errors, key=errors.__getitem__), []
        for method, by in ways:
            combined = tse.combine(forecasts, None, method, by, metric=None if method in ("mean", "median") else "mae")
            cells.append(
                f"{1 - np.nanmean(np.abs(combined.models['combined'] - forecasts.actual)) / errors[best]:+.1%}"
            )
        advice = tse.compare(forecasts, best, metric="mae", combine=True).recommended
        rows.append([name, best, *cells, advice])
    names = [f"{method} by {by}" if by else method for method, by in ways]
    return table(["Panel", "Best single model", *names, "`--combine` recommends"], rows)


def ensembles(folder: Path) -> str:
    rows = []
    for market in ("NP", "PJM", "BE", "FR", "DE"):
        forecasts = tse.load(folder / f"epf_{market}.parquet", columns={"actual": "Real price"})
        gaps = []
        for family in ("DNN", "LEAR"):
            members = [model for model in forecasts.models if model.startswith(family) and "Ensemble" not in model]
            models = tse.combine(forecasts, members).models
            gaps.append(f"{np.abs(models['combined'] - models[f'{family} Ensemble']).max():.1g}")
        rows.append([market, *gaps])
    return table(["Market", "Largest difference from DNN Ensemble", "From LEAR Ensemble"], rows)


def main() -> None:
    simulated, real = (
        {"segments": segments, "monitoring": monitoring},
        {"alerts": alerts, "gains": gains, "ensembles": ensembles},
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[*simulated, *real])
    parser.add_argument("--simulations", type=int, default=400)
    parser.add_argument("--data", type=Path, help="the folder of real panels, as for benchmarks.calibration.real")
    parser.add_argument("--write", action="store_true", help="put the tables in docs/next-steps.md")
    options = parser.parse_args()
    for section in [options.only] if options.only else [*simulated, *(real if options.data else ())]:
        markdown = simulated[section](options.simulations) if section in simulated else real[section](options.data)
        print(markdown, flush=True)
        if options.write:
            publish("next-steps.md", section, markdown)


if __name__ == "__main__":
    main()
