"""What a record holds only where stock was simulated. Undefined numbers are None."""

from typing import Literal

from msgspec import Struct


class Saving(Struct, kw_only=True):
    """The focus candidate against its reference, over the whole test. Positive favours the candidate."""

    part: Literal["total", "holding", "shortage", "ordering"]
    candidate: float | None  # what each paid
    reference: float | None
    saving: float | None
    low: float | None
    high: float | None


class ServiceCurve(Struct, kw_only=True):
    """One model, with less and more safety stock. Its lists line up with `StockEvidence.deviations`."""

    model: str
    average_stock: list[float | None]  # of a series, at a period's end
    fill_rate: list[float | None]


class StockEvidence(Struct, kw_only=True):
    reference: str
    periods: int  # that were costed
    periods_per_year: float | None  # None where times are not dates
    savings: list[Saving]
    deviations: list[float]  # standard deviations of a model's errors that are added to its safety stock
    curves: list[ServiceCurve]  # the focus first, then the reference and the next best candidates
    stock_saved: float | None  # the share of the reference's stock that the focus can do without, at the same fill rate
