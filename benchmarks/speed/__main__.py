"""Run the speed benchmarks: `python -m benchmarks.speed [TOPIC...] [--match TEXT] [--write]`."""

import argparse
import compileall
import importlib
import pkgutil

import tsevaluate
from benchmarks import speed
from benchmarks.publish import publish, table

HEADER = ("job", "data", "ours", "speed against the peer", "goal")
SHORTEST_PUBLISHED = 0.01  # seconds; nobody waits for a quicker job


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def ratio(times: float) -> str:
    return f"{times:,.0f}" if times >= 10 else f"{times:.1f}" if times >= 1 else f"{times:.2f}"


def measure(case: speed.Case) -> tuple[float, tuple[str, ...]]:
    """Our seconds, and the case's row of the table."""
    ours = speed.seconds(case.ours, case.once)
    shown = duration(ours) + (f", {case.memory():,.0f} MB" if case.memory else "")
    ratios = {name: speed.seconds(job, case.once) / ours for name, job in case.peers.items()}
    peers = "; ".join(f"{ratio(times)}x {name}" for name, times in ratios.items())
    goals = [
        f"{case.goals[name]:g}x" + ("" if times >= case.goals[name] else " **missed**")
        for name, times in ratios.items()
        if name in case.goals
    ]
    remarks = [case.remark()] if case.remark else []
    return ours, (case.feature, case.data, shown, peers, "; ".join([*goals, *remarks]))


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
                seconds, row = measure(case)
                print(" | ".join(row), flush=True)
                if seconds >= SHORTEST_PUBLISHED:
                    rows.append(row)
        if options.write and not options.match:
            publish("benchmarks.md", topic, table(HEADER, rows))


if __name__ == "__main__":
    main()
