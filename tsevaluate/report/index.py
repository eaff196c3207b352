"""The page over a batch: verdicts and scores by version, and which version is champion."""

from collections import Counter
from collections.abc import Sequence

from tsevaluate.decision.results.wording import plural
from tsevaluate.report.batch_lines import OtherEntry, VersionLine, champions, recommendations
from tsevaluate.report.text import printable


def _summary(lines: Sequence[VersionLine]) -> str:
    failed, unchanged = sum(bool(line.error) for line in lines), sum(line.unchanged for line in lines)
    return f"{plural(len(lines), 'version')}: {failed:,} failed, {unchanged:,} unchanged since the last run."


def index_text(lines: Sequence[VersionLine], others: Sequence[OtherEntry]) -> str:
    rows = [f"{line.status.upper():<13}{line.dataset}/{line.version}: {line.finding}" for line in lines]
    rows += [f"{'SKIPPED':<13}{entry.path}: {entry.reason}" for entry in others if entry.status == "skipped"]
    rows += ["", *(f"Champion of {group}: {model or 'none'}" for group, model in champions(lines).items())]
    rows += [f"Recommended for {group}: {model}" for group, model in recommendations(lines).items()]
    return "\n".join(map(printable, [*rows, _summary(lines)]))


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
