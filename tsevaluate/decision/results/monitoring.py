"""What `monitor` found, as versioned data. Undefined numbers are None."""

from typing import Literal

from tsevaluate.decision.results.record import FORMAT, Entry, MetricInfo, Value

Subject = Literal["error", "bias", "coverage", "forecasts stopped", "actuals stopped"]
STOPPAGES: dict[Subject, str] = {"forecasts stopped": "forecasts", "actuals stopped": "actuals"}  # and what stopped


class Watch(Entry, kw_only=True):
    """One thing that is watched. In a "hard spell" it has got worse, but so has the naive baseline."""

    subject: Subject
    status: Literal["alert", "hard spell", "steady"]
    finding: str
    since: str | None = None  # an origin
    part: str = ""  # that changed, if not the whole, such as "where region is north"
    before: Value = None
    after: Value = None
    pvalue: Value = None  # allows for all that is watched, and for every re-run


class Exceptional(Entry, kw_only=True):
    """A series or a segment behind an alert."""

    column: str  # "series", or the column of segments
    label: str
    subject: Subject
    since: str
    volume: Value  # the total of its actuals at a usual origin
    excess: Value = None  # its loss since then beyond the usual, in units or in money
    before: Value = None
    after: Value = None
    pvalue: Value = None  # adjusted to control false discoveries


class OriginScore(Entry, kw_only=True):
    origin: str
    score: Value
    baseline: Value  # None where the baseline is not scored by this metric


class MonitorRecord(Entry, kw_only=True):
    format: int = FORMAT
    model: str
    alert: bool
    since: str | None
    headline: str
    reason: str
    metric: MetricInfo
    baseline: str | None
    alpha: float
    series: int
    watches: list[Watch]
    exceptions: list[Exceptional]
    origins: list[OriginScore]
    notes: list[str]
    version: str
