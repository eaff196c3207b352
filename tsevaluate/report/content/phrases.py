"""Scores and gains as a report words them."""

from collections.abc import Iterable
from dataclasses import dataclass

from tsevaluate.decision.results.record import Comparison, MetricInfo, Record, Value
from tsevaluate.decision.results.wording import at_most_all, confidence, figure, gap, joined, known, number, signed_gap
from tsevaluate.report.blocks import Number, Quantity, Span, Style, Tone
from tsevaluate.report.content.kinds import USUAL_ROW, wording_of

FORECAST_DATE = "Forecast date (origin)"
_LONGEST_NAME = 28  # characters; a longer one would crowd our sentences


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def objective(record: Record) -> MetricInfo:
    return record.metrics[record.metric]


def called(record: Record, model: str) -> str:
    """A long name is given in full in the verdict and the tables, and by its role in our own sentences."""
    if len(model) <= _LONGEST_NAME:
        return model
    return {record.focus: "the candidate", record.incumbent: "the incumbent"}.get(model, model)


def subject(record: Record, model: str) -> str:
    """`called`, at the start of a sentence. A name keeps its own spelling."""
    name = called(record, model)
    return name if name == model else capital(name)


def direction(metric: MetricInfo) -> str:
    """Such as "lower is better"."""
    if metric.best is not None:
        return f"nearer to {figure(metric.best, metric.unit)} is better"
    return "higher is better" if metric.higher_is_better else "lower is better"


def unit_of(metric: MetricInfo, row: str = USUAL_ROW) -> str:
    """What a score is measured in."""
    if metric.unit == "data":
        return "squared units of the actuals" if metric.squared else "units of the actuals"
    if metric.unit == "money":
        return f"money per {row}"
    return "percent" if suffix(metric.unit) else "a ratio, with no unit"


def score_axis(metric: MetricInfo, row: str = USUAL_ROW) -> Quantity:
    return Quantity(capital(metric.label), f"{unit_of(metric, row)}; {direction(metric)}", suffix(metric.unit))


def gain_axis(record: Record, relative: bool, reference: str | None = None, name: str = "Improvement") -> Quantity:
    """For an improvement in the objective. With no `reference`, each line of the chart names its own."""
    metric = objective(record)
    if relative:
        whose = called(record, reference) if reference else "the other model"
        return Quantity(name, f"% of {whose}'s {metric.label}", "%")
    if metric.unit == "ratio":
        return Quantity(name, f"points of {metric.label}")
    unit = "percentage points" if suffix(metric.unit) else unit_of(metric, wording_of(record).row)
    return Quantity(name, f"{metric.label}, in {unit}")


def money_per_unit(record: Record) -> Value:
    """The money over the whole test that one unit of the objective stands for. None unless the objective is a cost."""
    found = lead(record)
    if found is None or found.total is None or not found.improvement:
        return None
    return found.total / found.improvement


def interval_heading(record: Record) -> str:
    return f"{confidence(record.protocol.alpha)} interval"


def saving_or_loss(amount: float) -> str:
    """So that no sentence speaks of a negative saving.

    >>> saving_or_loss(1200), saving_or_loss(-35)
    ('a saving of 1,200', 'a loss of 35')
    """
    return f"a {'saving' if amount >= 0 else 'loss'} of {number(abs(amount))}"


def money_range(low: float, high: float) -> str:
    """An interval on a saving, in words.

    >>> money_range(2, 5), money_range(-5, -2), money_range(-2, 5)
    ('a saving of 2 to 5', 'a loss of 2 to 5', 'from a loss of 2 to a saving of 5')
    """
    if low < 0 < high:
        return f"from {saving_or_loss(low)} to {saving_or_loss(high)}"
    least, most = sorted((abs(low), abs(high)))
    return f"a {'saving' if low >= 0 else 'loss'} of {number(least)} to {number(most)}"


def some_of(names: list[str], most: int = 3) -> str:
    """The first few names, and a count of the rest.

    >>> some_of(list("abcd")), some_of(list("abcde"))
    ('a, b, c and d', 'a, b, c and 2 more')
    """
    return joined(names if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"])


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
    """What follows a score with this unit."""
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
        """Where an improvement lies on a chart's axis."""
        return 100 * value / abs(self.base) if self.base and value is not None else placed(value, self.unit)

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
