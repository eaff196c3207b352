"""The page over a batch: verdicts and scores by version, and which version is champion."""

from collections.abc import Sequence
from dataclasses import dataclass

from tsevaluate.decision.record import Record, Value
from tsevaluate.decision.wording import figure, plural
from tsevaluate.report.text import printable


@dataclass(frozen=True, kw_only=True)
class Line:
    """One version of one dataset: its verdict, its error, or neither if it is the first champion."""

    dataset: str
    version: str
    alone: bool = False  # the file holds its own incumbent and candidates
    champion: str | None = None  # after this version
    verdict: str | None = None
    reason: str = ""
    incumbent: str | None = None
    metric: str = ""
    unit: str = ""
    score: Value = None
    incumbent_score: Value = None
    link: str | None = None  # its files below the output folder, without an ending
    unchanged: bool = False
    error: str | None = None
    crashed: bool = False

    @classmethod
    def of(cls, dataset: str, version: str, record: Record, link: str, unchanged: bool) -> "Line":
        scores = {line.model: line.value for line in record.leaderboard}
        return cls(
            dataset=dataset,
            version=version,
            champion=record.selected or record.incumbent,
            verdict=record.verdict,
            reason=record.reason,
            incumbent=record.incumbent,
            metric=record.metrics[record.metric].label,
            unit=record.metrics[record.metric].unit,
            score=scores.get(record.focus),
            incumbent_score=scores.get(record.incumbent or ""),
            link=link,
            unchanged=unchanged,
        )

    @property
    def group(self) -> str:
        """What it is champion of, or failed to become champion of."""
        return f"{self.dataset}/{self.version}" if self.alone else self.dataset

    @property
    def status(self) -> str:
        return "failed" if self.error else self.verdict or "first"

    @property
    def finding(self) -> str:
        return self.error or self.reason or "The champion to begin with."

    def shown(self, score: Value) -> str:
        return f"{self.metric} {figure(score, self.unit, 4)}" if score is not None else ""


def champions(lines: Sequence[Line]) -> dict[str, str | None]:
    judged = sorted(lines, key=lambda line: line.verdict is not None)  # a first champion may stand anywhere
    return {line.group: line.champion for line in judged if not line.error}


def _summary(lines: Sequence[Line]) -> str:
    failed, unchanged = sum(bool(line.error) for line in lines), sum(line.unchanged for line in lines)
    return f"{plural(len(lines), 'version')}: {failed:,} failed, {unchanged:,} unchanged since the last run."


def index_text(lines: Sequence[Line]) -> str:
    rows = [f"{line.status.upper():<13}{line.dataset}/{line.version}: {line.finding}" for line in lines]
    rows += ["", *(f"Champion of {group}: {model or 'none'}" for group, model in champions(lines).items())]
    return "\n".join(map(printable, [*rows, _summary(lines)]))


def index_page(lines: Sequence[Line], formats: Sequence[str]) -> str:
    from tsevaluate.report.html import environment

    datasets: dict[str, list[Line]] = {}
    for line in lines:
        datasets.setdefault(line.dataset, []).append(line)
    return (
        environment()
        .get_template("index.html")
        .render(
            datasets=datasets,
            champions=champions(lines),
            failures=[line for line in lines if line.error],
            formats=list(dict.fromkeys([*formats, "json"])),
        )
    )
