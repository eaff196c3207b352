"""A table on its way to being a sheet."""

from dataclasses import dataclass, field

import polars as pl

from tsevaluate.data.layouts import names
from tsevaluate.data.layouts.declared import PLAIN, Layout
from tsevaluate.data.layouts.roles import Roles
from tsevaluate.data.reading.table import Table


@dataclass(eq=False)
class Draft:
    """Some choices need all the tables at once: which hold actuals, what a series is, what each model is called."""

    table: Table
    roles: Roles
    history: bool = False
    layout: Layout = PLAIN
    models: dict[str, str] = field(default_factory=dict)  # by model, the column of its point forecast
    quantiles: dict[str, dict[float, str]] = field(default_factory=dict)  # a model named "" is the table's own
    one_origin: bool = False
    nowcasts: bool = False
    echo: bool = False  # the forecast column bears the name of what it forecasts
    season: int | None = None
    scale_from_first_sale: bool = False

    @property
    def numbers(self) -> list[str]:
        """The numeric columns that have no role yet."""
        known = self.table.options.known_models
        free = self.roles.free
        return [c for c in free if c in known or (self.table.kind(c) == "number" and not names.is_id(c))]

    @property
    def labels(self) -> list[str]:
        """The columns of text or ids that have no role yet."""
        numbers = set(self.numbers)
        free = [c for c in self.roles.free if c not in numbers and self.table.columns[c].null_count() < len(self.table)]
        return [c for c in free if self.table.kind(c) in ("text", "number", "empty" if names.is_id(c) else "text")]

    def add(self, role: str | None, name: str, values: pl.Series) -> str:
        """A new column, under a name that no other has."""
        while name in self.table.columns:
            name += "_"
        self.table.columns[name] = values.alias(name)
        self.roles.free.append(name)
        if role:
            self.roles.give(role, name)
        return name
