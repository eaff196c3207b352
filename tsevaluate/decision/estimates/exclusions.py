"""The reasons for which one test leaves out rows that another uses. Sums are kept apart by them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Lacks:
    """The rows that a model has no forecast on."""

    model: str


@dataclass(frozen=True)
class Outside:
    """The rows that a criterion does not apply to. The objective is criterion 0."""

    criterion: int


@dataclass(frozen=True)
class Censored:
    """The rows whose actual a stockout cut short."""


Exclusion = Lacks | Outside | Censored
