"""What a batch's index says of each version and of every other entry, and who that leaves as champion."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tsevaluate.decision.results.record import Record, Value
from tsevaluate.decision.results.wording import figure


@dataclass(frozen=True, kw_only=True)
class VersionLine:
    """One version of one dataset: its verdict, its error, or neither if it is the first champion.

    A version that could not be judged in this run keeps its last verdict, with `out_of_date` set.
    """

    dataset: str
    version: str
    path: str | None = None
    alone: bool = False  # the file holds its own incumbent and candidates
    turn: int = 0  # from 1; versions in no stated order share one
    arrived: int = 0  # the number of the run that first saw it
    decided: int = 0  # and of the run in which its verdict last changed
    new: bool = False  # its verdict counts for --fail-on
    assumed: bool = False  # it is the first champion, though nothing says that it came first
    superseded: bool = False  # it is older than the incumbent that was named
    champion: str | None = None  # after this version
    verdict: str | None = None
    reason: str = ""
    doubt: str | None = None  # what other than chance left the verdict inconclusive, as `Check.doubt` names it
    unsettled: str | None = None  # why the verdict is not enough to pass --fail-on, and what would settle it
    recommended: str | None = None  # the model that its record advises, where that is not the champion
    incumbent: str | None = None
    metric: str = ""
    unit: str = ""
    score: Value = None
    incumbent_score: Value = None
    gain: Value = None  # over the incumbent, in the metric's units
    other_models: tuple[str, ...] = ()  # in its file, which were not judged
    link: str | None = None  # its files below the output folder, without an ending
    reports: tuple[str, ...] = ()  # their endings, beside the record's
    unchanged: bool = False
    out_of_date: bool = False
    removed: bool = False
    error: str | None = None
    crashed: bool = False

    @classmethod
    def of(cls, dataset: str, version: str, record: Record, link: str, unchanged: bool) -> "VersionLine":
        scores = {line.model: line.value for line in record.leaderboard}
        gains = {(own.candidate, own.reference): own.improvement for own in reversed(record.comparisons)}
        champion = record.selected or record.incumbent
        open_cases = (outcome for outcome in record.outcomes if outcome.verdict == record.verdict == "inconclusive")
        return cls(
            dataset=dataset,
            version=version,
            champion=champion,
            verdict=record.verdict,
            reason=record.reason,
            doubt=next((check.doubt for outcome in open_cases for check in outcome.checks if check.doubt), None),
            recommended=None if record.recommended == champion else record.recommended,
            incumbent=record.incumbent,
            metric=record.metrics[record.metric].label,
            unit=record.metrics[record.metric].unit,
            score=scores.get(record.focus),
            incumbent_score=scores.get(record.incumbent or ""),
            gain=gains.get((record.focus, record.incumbent or "")),
            link=link,
            unchanged=unchanged,
        )

    @property
    def group(self) -> str:
        """What it is champion of, or failed to become champion of."""
        return f"{self.dataset}/{self.version}" if self.alone else self.dataset

    @property
    def status(self) -> str:
        if self.error:
            return "failed"
        if self.removed:
            return "removed"
        return "out of date" if self.out_of_date and self.verdict else self.verdict or "first"

    @property
    def finding(self) -> str:
        if self.error:
            return self.error
        if self.removed:
            return "Its file is gone."
        if self.out_of_date and self.verdict:
            return "It cannot be judged again, since the champion that it faced cannot be read."
        if self.assumed:
            return "The champion to begin with, by the alphabet: the names state no order. Name one with --incumbent."
        advice = f"Recommended: {self.recommended}." if self.recommended else None
        return " ".join(filter(None, [self.reason, advice, self.unsettled])) or "The champion to begin with."

    def shown(self, score: Value) -> str:
        return f"{self.metric} {figure(score, self.unit, 4)}" if score is not None else ""


@dataclass(frozen=True)
class OtherEntry:
    """A file or folder that is no version."""

    path: str
    status: Literal["used", "skipped"]
    reason: str


def champions(lines: Sequence[VersionLine]) -> dict[str, str | None]:
    """None where the champion's own file failed or is gone."""
    unusable = {(line.group, line.version) for line in lines if line.error or line.removed}
    found: dict[str, str | None] = {}
    for line in sorted(lines, key=lambda line: line.turn):
        whole_file = line.alone or (line.version == line.dataset and not line.turn)
        lost = (line.group, line.version if whole_file else line.champion) in unusable
        found[line.group] = None if lost else line.champion
    return {line.group: found[line.group] for line in lines}


def recommendations(lines: Sequence[VersionLine]) -> dict[str, str]:
    """The model to use where that is not the champion, by the last such advice since that champion came."""
    standing = champions(lines)
    return {
        line.group: line.recommended
        for line in sorted(lines, key=lambda line: line.turn)
        if line.recommended and not line.out_of_date and line.champion == standing[line.group] != line.recommended
    }
