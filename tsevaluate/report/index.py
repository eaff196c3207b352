"""The page over a batch: verdicts and scores by version, and which version is champion."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from rich.cells import cell_len

from tsevaluate.decision.results.wording import plural
from tsevaluate.report.batch_lines import OtherEntry, VersionLine, champions, recommendations
from tsevaluate.report.text import printable

_ALWAYS, _FAULT, _DECIDED, _STANDING, _NEW, _OLD = range(6)  # the order in which lines get room in a terminal
_FEW_DATASETS = 8  # the champions of more would crowd out the verdicts
_LINES_ON_THE_REST = 2


def _summary(lines: Sequence[VersionLine]) -> str:
    failed, unchanged = sum(bool(line.error) for line in lines), sum(line.unchanged for line in lines)
    return f"{plural(len(lines), 'version')}: {failed:,} failed, {unchanged:,} unchanged since the last run."


@dataclass(frozen=True, eq=False)
class _TextLine:
    text: str
    kind: str  # what it is counted as, if it is left out
    urgency: int


def index_text(
    lines: Sequence[VersionLine],
    others: Sequence[OtherEntry],
    watched: Sequence[tuple[str, bool | None]] = (),
    *,
    width: int = 80,
    room: int | None = None,
) -> str:
    """A line for each version and each champion, or the most urgent that fit in `room` lines of this width.

    `watched` has a sentence on each monitored champion, and whether that is an alert.
    """
    versions = [
        _TextLine(
            f"{line.status.upper():<13}{line.dataset}/{line.version}: {line.finding}", line.status, _urgency(line)
        )
        for line in lines
    ]
    versions += [
        _TextLine(f"{'SKIPPED':<13}{entry.path}: {entry.reason}", "skipped", _NEW)
        for entry in others
        if entry.status == "skipped"
    ]
    in_use = champions(lines)
    urgency = _ALWAYS if len(in_use) <= _FEW_DATASETS else _STANDING
    standing = [
        _TextLine(f"Champion of {group}: {model or 'none'}", "champion", urgency) for group, model in in_use.items()
    ]
    standing += [
        _TextLine(f"Recommended for {group}: {model}", "recommended", _DECIDED)
        for group, model in recommendations(lines).items()
    ]
    monitored = [
        _TextLine(text, "alert" if alert else "monitored", _FAULT if alert else _NEW) for text, alert in watched
    ]
    gap, summary = (_TextLine(text, "", _ALWAYS) for text in ("", _summary(lines)))
    every = [*versions, gap, *standing, summary, *monitored]
    return "\n".join(map(printable, _most_urgent(every, width, room)))


def _urgency(line: VersionLine) -> int:
    if line.error or line.out_of_date:
        return _FAULT
    if line.new and (line.verdict in ("accept", "reject") or line.doubt or line.unsettled):
        return _DECIDED
    return _NEW if line.new else _OLD


def _most_urgent(lines: Sequence[_TextLine], width: int, room: int | None) -> list[str]:
    """In their own order, with a count of those that are left out. Of equally urgent lines, the later ones stay."""
    ranked = sorted(lines, key=lambda line: -line.urgency)[::-1]
    heights = list(accumulate(max(1, math.ceil(cell_len(printable(line.text)) / width)) for line in ranked))
    if room is None or heights[-1] <= room:
        return [line.text for line in lines]
    kept = set(ranked[: bisect_right(heights, room - _LINES_ON_THE_REST)])
    counts = Counter(line.kind for line in lines if line not in kept)
    rest = ", ".join(f"{kind} ({count:,})" for kind, count in counts.most_common())
    return [*(line.text for line in lines if line in kept), f"Not shown: {rest}. --verbose lists them all."]


def index_page(lines: Sequence[VersionLine], others: Sequence[OtherEntry]) -> str:
    from tsevaluate.report.html import environment

    numbered = list(enumerate(lines, 1))  # for links within the page
    datasets: dict[str, list[tuple[int, VersionLine]]] = {}
    first_of: dict[str, int] = {}
    for number, line in numbered:
        datasets.setdefault(line.dataset, []).append((number, line))
        first_of.setdefault(line.group, number)
    return (
        environment()
        .get_template("index.html")
        .render(
            datasets=datasets,
            champions=champions(lines),
            recommended=recommendations(lines),
            first_of=first_of,
            versions=Counter(line.group for line in lines),
            failed=Counter(line.group for line in lines if line.error),
            failures=[(number, line) for number, line in numbered if line.error],
            others=others,
        )
    )
