"""A table on its way to being a sheet."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.declared import PLAIN, Layout
from tsevaluate.io.layouts.roles import Roles
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.table import Table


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
    empty: set[str] = field(default_factory=set)  # columns that only the table's other pieces have numbers in
    _values: dict[str, pl.Series] = field(default_factory=dict, init=False)

    @property
    def known(self) -> Sequence[str]:
        """The names that the user gave as models."""
        return self.table.options.known_models

    @property
    def numbers(self) -> list[str]:
        """The numeric columns that have no role yet."""
        known, kind = set(self.known), self.table.kind
        return [c for c in self.roles.free if c in known or (kind(c) == "number" and not names.is_id(c))]

    @property
    def plausible(self) -> list[str]:
        """Those of `numbers` that may be forecasts, to judge by their names."""
        known, unwanted = set(self.known), set(map(names.plain, self.table.options.not_models))
        return [c for c in self.numbers if c in known or not (names.is_no_forecast(c) or names.plain(c) in unwanted)]

    @property
    def labels(self) -> list[str]:
        """The columns of text or ids that have no role yet."""
        table, numbers = self.table, set(self.numbers)
        free = [c for c in self.roles.free if c not in numbers and table.columns[c].null_count() < len(table)]
        return [c for c in free if table.kind(c) in ("text", "number") or (table.kind(c) == "empty" and names.is_id(c))]

    @property
    def quantile_columns(self) -> list[str]:
        return [column for levels in self.quantiles.values() for column in levels.values()]

    def values(self, column: str) -> pl.Series:
        """A column as numbers, read once. Ask only when the table's rows are final."""
        if column not in self._values:
            self._values[column] = read_numbers(self.table, column)
        return self._values[column]

    def is_named(self, column: str) -> bool:
        """Whether the user named this column as a model: itself, by way of its file, or as a training run."""
        label = self.table.label
        by_file = label in self.known and names.plain(column) in names.FORECAST
        model = names.model_of_run(column)
        as_run = model in self.known and model not in self.table.columns
        return column in self.known or f"{label} {column}" in self.known or by_file or as_run

    def drop_model(self, column: str) -> None:
        """Make a model's column one of the table's other numbers."""
        del self.models[column]
        self.roles.many["ignore"].remove(column)
        self.roles.free.append(column)
        self.rule_out([column])

    def add(self, role: str | None, name: str, values: pl.Series) -> str:
        """A new column, under a name that no other has."""
        while name in self.table.columns:
            name += "_"
        self.table.columns[name] = values.alias(name)
        self.roles.free.append(name)
        if role:
            self.roles.give(role, name)
        return name

    def rule_out(self, columns: Iterable[str]) -> None:
        """These columns are no forecasts, unless the user named them."""
        options = self.table.options
        self.table.options = replace(options, not_models=[*options.not_models, *columns])
