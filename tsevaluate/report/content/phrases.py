"""Scores and gains as a report words them."""

from collections.abc import Iterable
from dataclasses import dataclass

from tsevaluate.decision.results.record import Comparison, MetricInfo, Protocol, Record, Value
from tsevaluate.decision.results.wording import at_most_all, confidence, figure, gap, known, signed_gap
from tsevaluate.report.blocks import Number, Span, Style, Tone

_LONGEST_NAME = 28
_MEANINGS = {
    "mae": "the average size of the error",
    "mse": "the average squared error",
    "rmse": "the typical error, with large misses counting for more",
    "mape": "the average error as a share of the actual",
    "smape": "the average error as a share of the actual and the forecast",
    "wape": "the total error as a share of the total actual",
    "mase": "the average error, relative to how much each series usually moves",
    "rmsse": "the typical error, relative to how much each series usually moves",
    "bias": "how far the forecast is too high on average",
    "pinball": "the error of the whole forecast range",
    "wis": "the error of the whole forecast range",
    "crps": "the error of the whole forecast range",
    "qlike": "a score for variances that does not favour a low or a high one",
    "brier": "the average squared error of the probabilities",
    "log_loss": "the error of the probabilities, with confident mistakes counting for most",
    "auc": "how often an event is ranked above a non-event",
    "sharpe": "the return for each unit of risk, after costs",
}


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def objective(record: Record) -> MetricInfo:
    return record.metrics[record.metric]


def meaning(record: Record) -> str:
    """A sentence on the objective, for a reader who has not met it."""
    words = _MEANINGS.get(record.metric)
    return f"{capital(objective(record).label)} is {words}." if words else ""


def is_error(record: Record) -> bool:
    return "error" in _MEANINGS.get(record.metric, "")


def called(record: Record, model: str) -> str:
    """A long name is given in full in the verdict and the tables, and by its role in our own sentences."""
    if len(model) <= _LONGEST_NAME:
        return model
    return {record.focus: "the candidate", record.incumbent: "the incumbent"}.get(model, model)


def step_of(protocol: Protocol) -> str:
    """To follow a count of steps. An integer calendar has no unit to name."""
    return "" if protocol.step == "step" else f" (step: {protocol.step})"


def direction(metric: MetricInfo) -> str:
    if metric.best is not None:
        return f"nearer to {figure(metric.best, metric.unit)} is better"
    return "higher is better" if metric.higher_is_better else "lower is better"


def unit_of(record: Record) -> str:
    """What the objective is measured in, for an axis."""
    unit = objective(record).unit
    if unit == "data":
        return "squared units of the actuals" if record.metric == "mse" else "units of the actuals"
    if unit == "money":
        return "money per record" if record.kind == "events" else "money per series and period"
    return "percent" if suffix(unit) else "a plain number"


def gain_unit(record: Record, relative: bool) -> str:
    """What an improvement in the objective is measured in."""
    if relative:
        return f"% of the reference's {objective(record).label}"
    if objective(record).unit == "ratio":
        return f"points of {objective(record).label}"
    return "percentage points" if suffix(objective(record).unit) else unit_of(record)


def gain_axis(record: Record, relative: bool) -> str:
    return f"Improvement in {objective(record).label} ({gain_unit(record, relative)})"


def money_per_unit(record: Record) -> Value:
    """The money over the whole test that one unit of the objective stands for. None unless the objective is a cost."""
    found = lead(record)
    if found is None or found.total is None or not found.improvement:
        return None
    return found.total / found.improvement


def interval_heading(record: Record) -> str:
    return f"{confidence(record.protocol.alpha)} interval"


def lead(record: Record) -> Comparison | None:
    """The comparison that the verdict speaks of: with the incumbent, or else with the hardest baseline."""
    own = [found for found in record.comparisons if found.candidate == record.focus and known(found.improvement)]
    if record.incumbent:
        return next((found for found in own if found.reference == record.incumbent), None)
    return min(own, key=lambda found: found.improvement or 0, default=None)


def drawn_models(record: Record, models: Iterable[str]) -> dict[str, tuple[Tone, Style]]:
    """The few models that one chart has room for. Each differs from the rest in both colour and line."""
    found, present = lead(record), list(models)
    looks: dict[str, tuple[Tone, Style]] = {record.focus: ("focus", "solid")}
    if found:
        looks[found.reference] = ("reference", "dashed")
    spare: list[tuple[Tone, Style]] = [("actual", "dotted"), ("muted", "solid")]
    looks |= zip((model for model in present if model not in looks), spare, strict=False)
    return {model: look for model, look in looks.items() if model in present}


def digits(values: list[Value]) -> int:
    """Enough significant digits to tell the leading scores apart."""
    leading = {value for value in values[:5] if value is not None}
    return next((count for count in (3, 4, 5) if len({f"{v:.{count}g}" for v in leading}) == len(leading)), 3)


def score(value: Value, unit: str, significant: int = 3) -> Number:
    """With its trailing zeros, so that a column reads evenly.

    >>> score(2.5, "data"), score(0.2, "share"), score(1200, "money")
    ('2.50', '20.0%', '1,200')
    """
    shown = (value or 0) * (100 if unit == "share" else 1)
    if not 1e-4 <= abs(shown) < 10 ** (significant - 1):
        return Number(figure(value, unit, significant))
    return Number(f"{shown:#,.{significant}g}".rstrip(".") + suffix(unit))


def placed(value: Value, unit: str) -> Value:
    """Where a score lies on a chart's axis."""
    return None if value is None else value * (100 if unit == "share" else 1)


def suffix(unit: str) -> str:
    return "%" if unit in ("share", "percent") else ""


@dataclass(frozen=True)
class Gain:
    """An improvement and its interval: as a share of `base` if there is one, or else in the metric's units."""

    value: Value
    low: Value
    high: Value
    unit: str
    base: Value = None

    def __post_init__(self) -> None:
        if self.high is not None:
            object.__setattr__(self, "high", at_most_all(self.high, self.base))

    @classmethod
    def of(cls, found: Comparison, record: Record, relative: bool = True) -> "Gain":
        base = found.reference_value if found.relative and relative else None
        return cls(found.improvement, found.low, found.high, objective(record).unit, base)

    def signed(self, value: Value) -> Number:
        return Number(signed_gap(value, self.unit, self.base))

    def worded(self, value: Value) -> str:
        """Such as "12% better"."""
        if not value:
            return "no different"
        return f"{gap(abs(value), self.unit, self.base)} {'better' if value > 0 else 'worse'}"

    def placed(self, value: Value) -> Value:
        return 100 * value / abs(self.base) if self.base and value is not None else placed(value, self.unit)

    @property
    def suffix(self) -> str:
        return "%" if self.base else ""

    @property
    def text(self) -> Number:
        return self.signed(self.value)

    @property
    def interval(self) -> Number:
        return Number(f"{self.signed(self.low)} to {self.signed(self.high)}" if known(self.low, self.high) else "")

    @property
    def tone(self) -> Tone:
        return "good" if (self.low or 0) > 0 else "bad" if (self.high or 0) < 0 else "plain"

    def span(self, label: str, tag: str = "", tone: Tone | None = None, pinned: bool = False) -> Span:
        tone = tone or self.tone
        return Span(
            label,
            *map(self.placed, (self.value, self.low, self.high)),
            text=self.text,
            detail=self.interval,
            tag=tag,
            tone=tone,
            hollow=tone not in ("good", "bad"),
            pinned=pinned,
        )
