"""The improvement on part of the rows, such as a horizon or a segment, in its own terms and as a part of the whole."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tsevaluate.decision.results.record import Breakdown, Record, Slice, Value
from tsevaluate.report.blocks import (
    Quantity,
)
from tsevaluate.report.content.phrases import (
    Gain,
    called,
    gain_axis,
    interval_heading,
    lead,
    money_per_unit,
    objective,
    score,
    subject,
)


def overall_gain(record: Record) -> Gain:
    """Parts of the overall gain are put in the same terms as the whole."""
    found = lead(record)
    return Gain.of(found, record) if found else Gain(None, None, None, objective(record).unit)


def part_of_total(record: Record, value: Value, low: Value = None, high: Value = None) -> Gain:
    """A part of the overall improvement: in money where there are costs, and otherwise in the terms of the whole."""
    if (money := money_per_unit(record)) is None:
        return replace(overall_gain(record), value=value, low=low, high=high)
    value, low, high = (None if end is None else end * money for end in (value, low, high))
    return Gain(value, low, high, "money")


def axis_of_total(record: Record, breakdown: Breakdown, name: str) -> Quantity:
    if money_per_unit(record):
        return Quantity(name, "money, over the whole test")
    return gain_axis(record, bool(overall_gain(record).base), breakdown.reference, name)


def part_heading(record: Record) -> str:
    return "Saving" if money_per_unit(record) else "Part of the improvement"


def compared(record: Record, breakdown: Breakdown, verb: str) -> str:
    """The start of a sentence, such as "v2 did better than v1"."""
    return f"{subject(record, breakdown.candidate)} {verb} than {called(record, breakdown.reference)}"


def slice_gain(record: Record, part: Slice, relative: bool) -> Gain:
    return Gain(part.improvement, part.low, part.high, objective(record).unit, part.reference if relative else None)


def is_relative(record: Record, slices: list[Slice]) -> bool:
    return bool(overall_gain(record).base) and all((part.reference or 0) > 0 for part in slices)


def slice_data(fields: Mapping[str, Any], money: Value) -> dict[str, Any]:
    """Other tables have names under `candidate` and `reference`, and these are scores."""
    data = {f"{name}_value" if name in ("candidate", "reference") else name: value for name, value in fields.items()}
    if money and fields["contribution"] is not None:
        data["saving"] = fields["contribution"] * money
    return data


def slice_cells(record: Record, part: Slice, gain: Gain) -> dict[str, str]:
    return {
        "Candidate": score(part.candidate, gain.unit),
        "Reference" if record.incumbent is None else "Incumbent": score(part.reference, gain.unit),
        "Improvement": gain.text,
        interval_heading(record): gain.interval,
    }
