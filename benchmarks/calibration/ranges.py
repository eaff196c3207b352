"""How often the statistical models' 80% and 95% ranges hold the actual, on real series.

Their constants were chosen on every second series, by name. These are the others.
"""

import argparse

import tsevaluate as tse
from benchmarks import competitions
from benchmarks.publish import publish, table

MODELS = ["naive2", "ses", "theta", "ets", "arima"]
ORIGINS = {
    competitions.YEARLY: 3,
    competitions.QUARTERLY: 6,
    competitions.MONTHLY: 12,
    competitions.WEEKLY: 26,
    competitions.HOURLY: 12,
    competitions.VN2: 26,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="put the table in docs/backtesting.md")
    options, rows = parser.parse_args(), []
    for data, n_origins in ORIGINS.items():
        made = data.backtest(data.of_series(data.ids[1::2]), MODELS, n_origins, quantiles=[0.025, 0.1, 0.9, 0.975])
        held = {model: own for model, *own in tse.score(made, ["coverage_80", "coverage_95"]).rows()}
        rows.append([data.name, n_origins, *("{:.0%}, {:.0%}".format(*held[model]) for model in MODELS)])
        print(*rows[-1], sep=" | ", flush=True)
    if options.write:
        publish("backtesting.md", "ranges", table(["data", "origins", *(f"`{model}`" for model in MODELS)], rows))


if __name__ == "__main__":
    main()
