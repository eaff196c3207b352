"""The command line that every calibration benchmark shares."""

import argparse
from collections.abc import Callable, Mapping

from benchmarks.publish import publish


def main(
    description: str | None, reports: Mapping[str, Callable[[int], str]], simulations: int, page: str = "calibration.md"
) -> None:
    """Print each report. `reports` are keyed by their section of the docs, and take the number of simulations."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", choices=reports)
    parser.add_argument("--simulations", type=int, default=simulations)
    parser.add_argument("--write", action="store_true", help=f"put the tables in docs/{page}")
    options = parser.parse_args()
    for section in [options.only] if options.only else reports:
        print(markdown := reports[section](options.simulations), flush=True)
        if options.write:
            publish(page, section, markdown)
