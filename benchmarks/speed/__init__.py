"""Side-by-side timings. Each module here is a topic, and yields its `Case`s from `cases()`."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    """One job, done by us and by each peer."""

    feature: str
    data: str
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]] = field(default_factory=dict)
    goals: dict[str, float] = field(default_factory=dict)  # the least peer time over our time, by peer
    memory: Callable[[], float] | None = None  # peak megabytes, usually from `peak_megabytes`
    once: bool = False  # time a single run: for long jobs with nothing to warm up
    remark: Callable[[], str] | None = None  # asked for once the jobs have run, such as for their errors


def seconds(job: Callable[[], object], once: bool = False) -> float:
    """The best of two to seven runs. The first may import or compile, and any may wait for fresh memory."""
    times: list[float] = []
    while len(times) < (1 if once else 2) or (not once and len(times) < 7 and sum(times) < 2):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*arguments: object) -> Callable[[], object]:
    """A job that runs our command line. A verdict of any kind counts as success."""

    def run() -> None:
        done = subprocess.run([sys.executable, "-m", "tsevaluate", *map(str, arguments)], capture_output=True)
        if done.returncode not in (0, 3, 4):
            raise RuntimeError(done.stderr.decode())

    return run


def python(code: str) -> Callable[[], str]:
    """A job that runs code in a fresh interpreter, and returns what it printed."""
    return lambda: subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def peak_megabytes(code: str) -> float:
    """The most memory that a fresh interpreter holds while it runs the code (Linux)."""
    status = python(f"{code}\nprint(open('/proc/self/status').read())")()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024
