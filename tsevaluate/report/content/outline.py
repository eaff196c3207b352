"""The sections of a report, in order."""

from collections.abc import Callable, Iterator

from tsevaluate.decision.results.record import Record
from tsevaluate.report.blocks import Exhibit, Report, Section
from tsevaluate.report.content.costs import costs
from tsevaluate.report.content.criteria import criteria
from tsevaluate.report.content.events import events
from tsevaluate.report.content.evidence import evidence
from tsevaluate.report.content.next_steps import next_steps
from tsevaluate.report.content.over_time import over_time
from tsevaluate.report.content.reliability import reliability
from tsevaluate.report.content.standings import improvements, standings
from tsevaluate.report.content.stock import stock
from tsevaluate.report.content.summary import summary
from tsevaluate.report.content.trading import trading
from tsevaluate.report.content.weak_spots import weak_spots

_SECTIONS: dict[str, Callable[[Record], Iterator[Exhibit]]] = {
    "Criteria": criteria,
    "Leaderboard": standings,
    "Improvement": improvements,
    "What to do next": next_steps,
    "Stock": stock,
    "Events": events,
    "Trading": trading,
    "Over time": over_time,
    "Where it gets worse": weak_spots,
    "Costs": costs,
    "Reliability": reliability,
    "Evidence": evidence,
}


def outline(record: Record) -> Report:
    """Sections and exhibits that do not apply are left out."""
    sections = [
        Section(title.lower().replace(" ", "-"), title, exhibits)
        for title, fill in _SECTIONS.items()
        if (exhibits := [exhibit for exhibit in fill(record) if exhibit.rows])
    ]
    return Report(summary(record), sections)
