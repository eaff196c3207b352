"""The evidence package: everything that a verdict rests on, as versioned data. Undefined numbers are None."""

import math
import re
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from tsevaluate.decision.results.events import EventEvidence
from tsevaluate.decision.results.series import ForecastRange, SeriesValues
from tsevaluate.decision.results.stock import StockEvidence
from tsevaluate.decision.results.trading import TradingEvidence
from tsevaluate.errors import InputError

FORMAT = 1
Verdict = Literal["accept", "reject", "inconclusive"]
Status = Literal["pass", "fail", "unsure", "condition"]  # "condition": a near miss that the policy lets through
Value = float | None
_LIST_OF_NUMBERS = re.compile(rb"\[\n[-+.0-9eEnul, \n]+\]")  # no text matches, since JSON escapes its line breaks


class Entry(Struct, kw_only=True):
    pass


class MetricInfo(Entry, kw_only=True):
    label: str
    unit: str  # "data", "percent" (already times 100), "share" (0 to 1), "ratio" or "money" (for one row)
    higher_is_better: bool = False
    best: Value = None
    covers: Literal["range", "quantile"] | None = None  # for a coverage: a central range, or all below a quantile
    squared: bool = False  # it is in squared units of the actuals


class RowCounts(Entry, kw_only=True):
    """`read` is `used` plus all that were `dropped`. A row is one series, origin and time."""

    read: int
    used: int
    dropped: dict[str, int]
    censored: int = 0


class Standing(Entry, kw_only=True):
    """One line of the leaderboard, best first."""

    model: str
    role: Literal["incumbent", "candidate", "baseline"]
    value: Value
    low: Value
    high: Value
    rows: int
    partial: bool  # scored on fewer rows than the others
    in_confidence_set: bool  # cannot be ruled out as the best


class Comparison(Entry, kw_only=True):
    """A candidate's gain on one reference, in the metric's units. Positive favours the candidate."""

    candidate: str
    reference: str
    metric: str
    improvement: Value
    low: Value
    high: Value
    pvalue: Value  # adjusted for the number of candidates
    reference_value: Value  # on the same rows
    relative: bool  # whether it makes sense as a share of `reference_value`
    total: Value  # for money: over the whole test, each period counted once
    rows: int
    partial: bool


class Check(Entry, kw_only=True):
    """One criterion, applied to one candidate."""

    name: str  # the rule, in words
    kind: Literal["constraint", "objective", "baseline", "evidence"]
    status: Status
    finding: str  # what was found, as a clause
    derivation: str = ""  # where the bar comes from
    metric: str | None = None
    estimate: Value = None
    low: Value = None
    high: Value = None
    limit: Value = None
    step: int | None = None  # of the three-step promotion gate for trading signals
    # Of some checks on evidence: what other than chance leaves the result open.
    doubt: Literal["look-ahead", "skipped rows", "blanks", "recent break", "share splits"] | None = None


class Outcome(Entry, kw_only=True):
    candidate: str
    verdict: Verdict
    reason: str
    binding: str | None  # the name of the check that kept it from being accepted
    checks: list[Check]


class Protocol(Entry, kw_only=True):
    series: int
    origins: int
    first_origin: str
    last_origin: str
    step: str
    horizons: tuple[int, int]
    unit: str  # of evidence: "origin", "series", or a column's name
    overlap: int
    test: str
    alpha: float
    simultaneous: int  # the number of candidates that the intervals hold for together
    standing: bool
    n_boot: int | None
    seed: int | None


class Costs(Entry, kw_only=True):
    rates: dict[str, float | str]
    source: str
    owner: str
    basis: str  # a sentence on what was costed


class Outlook(Entry, kw_only=True):
    """What it would take to settle an inconclusive verdict."""

    detectable: Value  # the true difference that this much data shows four times in five
    more_origins: int | None  # that would settle it, if the gain so far is real
    sentence: str
    how: str = ""  # the call or the option that gives more evidence, for whoever runs the test


class Selection(Entry, kw_only=True):
    """The focus's improvement, corrected for its having been chosen as the best of several."""

    candidates: int
    improvement: Value
    sentence: str


class Slice(Entry, kw_only=True):
    """The focus candidate against its reference, on some of the rows."""

    label: str
    rows: int
    candidate: Value
    reference: Value
    improvement: Value
    low: Value = None
    high: Value = None
    pvalue: Value = None  # adjusted to control false discoveries
    contribution: Value = None  # to the overall improvement, where that is a sum over rows


class SliceColumns(Entry, kw_only=True):
    """Many slices, in the order of their labels. A list for each field is far smaller than a `Slice` for each."""

    label: list[str]
    rows: list[int]
    candidate: list[Value]
    reference: list[Value]
    improvement: list[Value]
    low: list[Value]
    high: list[Value]
    pvalue: list[Value]
    contribution: list[Value]


class Window(Entry, kw_only=True):
    """One origin, or a run of them where there are many."""

    label: str  # the last origin
    origins: int
    improvement: Value
    cumulative: Value  # ends at the overall improvement


class Segments(Entry, kw_only=True):
    column: str
    tested: int
    worse: int  # significantly
    slices: list[Slice]  # those that cost the most in the objective, worst first
    every: SliceColumns | None = None  # records from before 0.3.0 have only `slices`
    same_as: list[str] = []  # other columns that split the rows in the same way


class Driver(Entry, kw_only=True):
    """One of the series on which the candidate does worst, with its values as in `SeriesValues`."""

    series: str
    contribution: Value  # to the overall improvement
    times: list[str]
    actual: list[Value]
    candidate: list[Value]
    reference: list[Value]
    ranges: dict[str, ForecastRange] = {}
    periods_left_out: int = 0


class CostRatio(Entry, kw_only=True):
    """The comparison with the incumbent, had a unit short cost `ratio` times a unit over."""

    ratio: float
    improvement: Value
    low: Value
    high: Value
    reference_value: Value
    verdict: Verdict


class Breakdown(Entry, kw_only=True):
    candidate: str
    reference: str
    windows: list[Window] = []
    horizons: list[Slice] = []
    segments: list[Segments] = []
    drivers: list[Driver] = []
    cost_ratios: list[CostRatio] = []
    horizons_left_out: int = 0  # where there are so many that `horizons` has only evenly spaced ones
    columns_left_out: list[str] = []  # of segments, where a large table has too many


class SegmentVerdict(Entry, kw_only=True):
    """The best candidate against the reference, in one segment."""

    label: str
    verdict: Verdict
    recommended: str
    candidate: str
    improvement: Value
    low: Value
    high: Value
    base: Value  # the reference's score, where the improvement makes sense as a share of it
    rows: int
    obstacle: str  # what kept a sure gain from being accepted, as a clause


class SegmentVerdicts(Entry, kw_only=True):
    column: str
    reference: str
    candidate: str  # the one that the next two are about
    everywhere: Verdict  # that it is better in every segment
    on_average: Verdict
    segments: list[SegmentVerdict]


class Combined(Entry, kw_only=True):
    """A combination that was tried, against the best single model."""

    name: str
    method: str
    members: list[str]
    by: str | None
    best_single: str
    wins: bool
    improvement: Value
    low: Value
    high: Value
    base: Value
    shown: bool = False  # it is the recommended combination, or else the best, and has its weights here
    segments: list[str] = []
    weights: list[list[float]] = []  # from now on: by segment, then by member


class Lock(Entry, kw_only=True):
    date: str
    fingerprint: str
    changed: bool
    outcomes_after: int | None  # None on an integer calendar
    sentence: str


class Provenance(Entry, kw_only=True):
    version: str
    data_fingerprint: str
    policy_fingerprint: str
    lock: Lock | None = None
    loading: dict[str, Any] = {}  # the keywords that the files were read with
    command: str | None = None


class Record(Entry, kw_only=True):
    """A verdict and its evidence."""

    format: int = FORMAT
    verdict: Verdict
    selected: str | None
    reason: str
    headline: str  # what to do, in a few words
    kind: Literal["forecasts", "events", "trading"]
    incumbent: str | None
    focus: str  # the candidate that the reason speaks of
    metric: str
    why_metric: str
    rows: RowCounts
    metrics: dict[str, MetricInfo]
    scores: dict[str, dict[str, Value]]
    leaderboard: list[Standing]
    comparisons: list[Comparison]
    outcomes: list[Outcome]
    outlook: Outlook | None
    costs: Costs | None
    protocol: Protocol
    risks: list[str]
    notes: list[str]
    breakdown: Breakdown | None
    policy: dict[str, Any]
    provenance: Provenance
    rivals: list[Comparison] = []  # the focus against each other candidate, which stands as the `reference`
    recommended: str | None = None  # the model to use from now on: a candidate, the incumbent or a baseline
    advice: str = ""  # why, where that is to switch to a model that was not accepted
    selection: Selection | None = None
    chosen_series: list[SeriesValues] = []  # that the user asked to see
    events: EventEvidence | None = None
    trading: TradingEvidence | None = None
    stock: StockEvidence | None = None
    by_segment: SegmentVerdicts | None = None
    combinations: list[Combined] = []


def _builtin(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else str(value)


def to_json(record: Entry) -> str:
    """Strict JSON: NaN and infinities become null. A list of numbers takes one line."""
    indented = msgspec.json.format(msgspec.json.encode(record, enc_hook=_builtin), indent=2)
    return _LIST_OF_NUMBERS.sub(lambda found: found[0].translate(None, b" \n"), indented).decode() + "\n"


def as_saved(record: Record) -> Record:
    """The record as it would be after saving and loading.

    The figures of every series do not pass through JSON, which saves a fifth of a verdict on many short series.
    """
    segments = record.breakdown.segments if record.breakdown else []
    if record.breakdown:
        rest = [replace(own, every=None) for own in segments]
        record = replace(record, breakdown=replace(record.breakdown, segments=rest))
    saved = msgspec.json.decode(msgspec.json.encode(record, enc_hook=_builtin), type=Record)
    for own, before in zip(saved.breakdown.segments if saved.breakdown else [], segments, strict=True):
        own.every = before.every and _without_nan(before.every)
    return saved


def _without_nan(columns: SliceColumns) -> SliceColumns:
    figures = {name: own for name, own in asdict(columns).items() if name != "label" and not math.isfinite(sum(own))}
    return replace(columns, **{name: [x if math.isfinite(x) else None for x in own] for name, own in figures.items()})


def from_json(text: str, name: str = "The record") -> Record:
    try:
        data = msgspec.json.decode(text)
        if isinstance(data, dict) and data.get("format", FORMAT) != FORMAT:
            raise InputError(
                f"{name} is in format {data['format']}, and this release reads {FORMAT}. Upgrade tsevaluate."
            )
        if isinstance(data, dict):  # before 0.3.0, the advice followed the verdict
            data.setdefault("recommended", data.get("selected") or data.get("incumbent"))
        record = msgspec.convert(data, Record)
        for name, metric in record.metrics.items():  # and these metrics were known only by their names
            if metric.covers is None and name.startswith("coverage_") and metric.best is not None:
                metric.covers = "range"
            metric.squared |= name == "mse"
        return record
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(
            f"{name} is not a decision record: {error}. Give a file that `compare` wrote as JSON."
        ) from None


def schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Record)}
