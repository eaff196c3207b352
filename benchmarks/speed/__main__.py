"""Run the speed benchmarks: `python -m benchmarks.speed [TOPIC...] [--match TEXT] [--write]`."""

import argparse
import compileall
import importlib
import pkgutil
from collections.abc import Iterator

import tsevaluate
from benchmarks import speed
from benchmarks.publish import publish, table

HEADER = ("feature", "data", "ours", "peer", "peer's time", "ratio", "goal")


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def measure(case: speed.Case) -> Iterator[tuple[str, ...]]:
    ours = speed.seconds(case.ours, case.once)
    shown = duration(ours) + (f", {case.memory():,.0f} MB" if case.memory else "")
    if not case.peers:
        yield case.feature, case.data, shown, "", "", "", case.remark() if case.remark else ""
    for name, job in case.peers.items():
        theirs = speed.seconds(job, case.once)
        goal = case.goals.get(name)
        outcome = "" if goal is None else f"{goal:g}x" + ("" if theirs / ours >= goal else " **missed**")
        if case.remark:
            outcome = f"{outcome}; {case.remark()}"
        yield case.feature, case.data, shown, name, duration(theirs), f"{theirs / ours:,.2f}x", outcome


def main() -> None:
    topics = [module.name for module in pkgutil.iter_modules(speed.__path__) if not module.name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", default=topics)
    parser.add_argument("--match", default="", help="run only cases whose feature or data holds this text")
    parser.add_argument("--write", action="store_true", help="put the tables in docs/benchmarks.md")
    options = parser.parse_args()
    compileall.compile_dir(tsevaluate.__path__[0], quiet=1)  # as installing it does, and did for the peers
    for topic in options.topics:
        rows = []
        for case in importlib.import_module(f"benchmarks.speed.{topic}").cases():
            if options.match in f"{case.feature} {case.data}":
                for row in measure(case):
                    print(" | ".join(row), flush=True)
                    rows.append(row)
        if options.write and not options.match:
            publish("benchmarks.md", topic, table(HEADER, rows))


if __name__ == "__main__":
    main()
