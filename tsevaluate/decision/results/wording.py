"""Numbers and differences in plain words. The gate's sentences and the reports both use these."""

import math

from tsevaluate.decision.results.record import MetricInfo, Value
from tsevaluate.scoring.metric import Metric


def info(metric: Metric) -> MetricInfo:
    return MetricInfo(
        label=metric.title,
        unit=metric.unit,
        higher_is_better=metric.higher_is_better,
        best=metric.best,
        covers=metric.covers,
        squared=metric.squared,
    )


def known(*values: Value) -> bool:
    return all(value is not None and math.isfinite(value) for value in values)


def number(value: Value, digits: int = 3) -> str:
    """A few significant digits, with all the whole units of a large number.

    >>> number(1234567.8), number(0.012345), number(2.5), number(None)
    ('1,234,568', '0.0123', '2.5', 'undefined')
    """
    if value is None or not known(value):
        return "undefined"
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def percent(share: float) -> str:
    return f"{number(100 * share, 2 if abs(share) < 0.1 else 3)}%"


def figure(value: Value, unit: str, digits: int = 3) -> str:
    """A score as it is shown."""
    if value is None or not known(value):
        return "undefined"
    return number(100 * value if unit == "share" else value, digits) + ("%" if unit in ("share", "percent") else "")


def gap(value: Value, unit: str, base: Value = None) -> str:
    """A difference between scores: as a share of `base` if that is given."""
    if value is None or not known(value):
        return "undefined"
    if base:
        return percent(value / abs(base))
    return figure(value, unit).replace("%", " points")


def signed_gap(value: Value, unit: str, base: Value = None) -> str:
    """A difference with its sign, even where that is a plus."""
    return ("+" if (value or 0) > 0 else "") + gap(value, unit, base)


def at_most_all(high: float, base: Value) -> float:
    """No model removes over 100% of an error, however wide an interval is."""
    return base if base and high > base else high


def a(noun: str) -> str:
    """With its article.

    >>> a("MAE"), a("WIS"), a("excess cost"), a("bias")
    ('an MAE', 'a WIS', 'an excess cost', 'a bias')
    """
    spelled = noun in ("MAE", "MSE", "RMSE", "RMSSE", "sMAPE")
    return f"{'an' if spelled or noun[:1].lower() in 'aeio' else 'a'} {noun}"


def confidence(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}%"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 or noun == 'series' else 's'}"


def joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
