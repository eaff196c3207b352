"""A table with the roles that its columns have been given so far. Each step of `steps` adds to it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.roles import Roles, requested
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.table import Table


@dataclass(frozen=True)
class Layout:
    """How a tool arranges its tables. The name is for display."""

    name: str
    signature: tuple[str, ...] = ()  # a table that has all these columns is in this layout
    roles: Mapping[str, str] = field(default_factory=dict)
    one_origin: bool = False  # with no origins and no actuals, the table is one forecast of each series
    nowcasts: bool = False  # rows for periods that were already over are part of the format
    unnamed_model: bool = False  # the forecast column is made by reshaping, so the file names the model
    read_whole: bool = False  # it cannot be read in parts
    may_hold_fit: bool = False  # fitted values may stand among the forecasts
    prepare: Callable[[Table, Roles], None] | None = None


PLAIN = Layout("a row for each time")


@dataclass(eq=False)
class RoleAssignment:
    """One table and its roles so far. It stays open because some roles depend on the other tables."""

    table: Table
    roles: Roles
    history: bool = False
    layout: Layout = PLAIN
    models: dict[str, str] = field(default_factory=dict)  # by model, the column of its point forecast
    quantiles: dict[str, dict[float, str]] = field(default_factory=dict)  # a model named "" is the table's own
    one_origin: bool = False
    nowcasts: bool = False
    named_as_actuals: bool = False  # the forecast column bears the name of what it forecasts
    season: int | None = None
    scale_from_first_sale: bool = False
    empty_here: set[str] = field(default_factory=set)  # columns that only the table's other pieces have numbers in
    empty_columns: list[str] = field(default_factory=list)  # columns that no table has values in
    outcomes: list[str] = field(default_factory=list)  # columns such as `sales`, set aside for their names alone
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

    def guessed(self, role: str) -> str | None:
        """The column that has this role, unless the user gave it the role."""
        column = self.roles.one.get(role)
        return None if column is None or self.is_stated(column) else column

    def is_stated(self, column: str) -> bool:
        """Whether the user said what this column is, by a role or by using it in a setting."""
        options = self.table.options
        said = [*options.not_models, *(name for _, name in requested(options, self.table.columns))]
        return names.plain(column) in map(names.plain, said)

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
