"""The rules that were applied, and what became of each candidate."""

from collections.abc import Iterator

from msgspec.structs import asdict

from tsevaluate.decision.results.record import Record, Status
from tsevaluate.report.blocks import VERDICT_TONES, Exhibit, Row, Tone
from tsevaluate.report.content.phrases import called, some_of
from tsevaluate.report.content.summary import focus_outcome

_MOST_SHOWN_WHOLE, _LEADERS = 10, 6  # candidates; a longer list shows its leaders, and folds the rest away
_RESULTS: dict[Status, tuple[str, Tone]] = {
    "pass": ("Pass", "good"),
    "fail": ("Fail", "bad"),
    "unsure": ("Unsure", "unsure"),
    "condition": ("Near miss", "unsure"),
}


def criteria(record: Record) -> Iterator[Exhibit]:
    rows, explained = [], ""
    for check in focus_outcome(record).checks:
        result, tone = _RESULTS[check.status]
        basis = "" if check.derivation == explained else check.derivation  # the baselines share one
        shown = {"Result": result, "Criterion": check.name, "Finding": f"It {check.finding}.", "Basis": basis}
        rows.append(Row(shown, {"model": record.focus, **asdict(check)}, tone))
        explained = check.derivation
    yield Exhibit("criteria", f"Checks on {called(record, record.focus)}", rows, form="checklist")
    if len(record.outcomes) > 1:
        yield _candidates(record)
        others = [outcome for outcome in record.outcomes if outcome.candidate != record.focus]
        rows = [Row({}, {"model": other.candidate, **asdict(check)}) for other in others for check in other.checks]
        yield Exhibit("criteria", "", rows, form="data")


def _candidates(record: Record) -> Exhibit:
    ranks = {line.model: position for position, line in enumerate(record.leaderboard)}
    ranks[record.focus], order = -1, ("accept", "inconclusive", "reject")
    rows = [
        Row(
            {
                "Result": "Selected" if outcome.candidate == record.selected else outcome.verdict.capitalize(),
                "Candidate": outcome.candidate,
                "Finding": "It" + outcome.reason.removeprefix(outcome.candidate),
                "Binding check": f'It has not passed the check "{outcome.binding}".'
                if outcome.binding and outcome.binding not in outcome.reason
                else "",
            },
            {
                "model": outcome.candidate,
                "verdict": outcome.verdict,
                "binding": outcome.binding,
                "text": outcome.reason,
            },
            VERDICT_TONES[outcome.verdict],
            pinned=outcome.candidate == record.focus,
        )
        for outcome in sorted(
            record.outcomes, key=lambda o: (order.index(o.verdict), ranks.get(o.candidate, len(ranks)))
        )
    ]
    caption, at_once = (" ".join(_held_back(rows)), _LEADERS) if len(rows) > _MOST_SHOWN_WHOLE else ("", None)
    return Exhibit("candidates", "Every candidate", rows, form="checklist", caption=caption, at_once=at_once)


def _held_back(rows: list[Row]) -> Iterator[str]:
    """Which check stopped which candidates, where they are too many to read one by one."""
    stopped: dict[str, list[str]] = {}
    for row in rows:
        if row.data["binding"]:
            stopped.setdefault(row.data["binding"], []).append(row.data["model"])
    for binding, models in stopped.items():
        yield f'The check "{binding}" holds back {some_of(models, 5)}.'
