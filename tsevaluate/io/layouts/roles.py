"""Which column plays which role: what the user said, and then what the names say."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.table import Table

ORIGIN_ROLES = ("origin", "issued", "horizon", "vintage")  # the roles that say when a forecast was made
_WHEN = ("time", "number")
_KINDS = {
    "vintage": _WHEN,
    "horizon": ("number", "text", "other"),
    "actual": ("number", "empty"),
    **dict.fromkeys(names.EXTRA_ROLES, ("number", "text")),
    "weight": ("number",),  # "heavy" and "250 g" describe a product
}
_ONE_USE = ("series", "time", "origin", "issued", "actual", "model", "forecast", "models")
_LABEL_ROLES = ("series", "segment", "model", "group")


@dataclass
class Roles:
    """Column names by role. `free` holds those that have none yet, in the table's order."""

    free: list[str]
    one: dict[str, str] = field(default_factory=dict)
    many: dict[str, list[str]] = field(default_factory=lambda: {role: [] for role in names.LIST_ROLES})
    time_parts: list[str] = field(default_factory=list)  # the columns that the user or the layout gave as the time
    joined_in_time: list[str] = field(default_factory=list)  # the columns that the time was put together from

    def give(self, role: str, column: str) -> None:
        if role in self.many:
            self.many[role].append(column)
        else:
            self.one[role] = column
        if column in self.free:
            self.free.remove(column)

    def ignore(self, columns: Iterable[str]) -> None:
        for column in columns:
            self.give("ignore", column)

    def move(self, role: str, other: str) -> None:
        self.one[other] = self.one.pop(role)

    def has(self, *roles: str) -> bool:
        """Whether any of these roles is filled."""
        return any(role in self.one or self.many.get(role) for role in roles)

    def columns(self, *roles: str) -> list[str]:
        """The columns that fill these roles, in the order of the roles."""
        return [
            column for role in roles for column in ([self.one[role]] if role in self.one else self.many.get(role, ()))
        ]

    def find(self, spellings: Iterable[str]) -> list[str]:
        """The free columns that go by these names, in the order of the names."""
        spelled = {plain(column): column for column in reversed(self.free)}
        return [spelled[name] for name in spellings if name in spelled]


def match(name: str, columns: Iterable[str]) -> str | None:
    """The column that the user means, give or take case and spaces."""
    columns = list(columns)
    if name in columns:
        return name
    near = [column for column in columns if plain(column) == plain(name)]
    return near[0] if len(near) == 1 else None


def requested(options: ReadOptions, columns: Iterable[str]) -> list[tuple[str, str]]:
    """The user's mapping as pairs of role and name. Commas separate names, unless a column has them in its own."""
    columns = list(columns)
    pairs = []
    for role, given in (options.columns or {}).items():
        if role not in names.ROLES:
            raise unknown("column role", role, names.ROLES)
        wanted = [str(name) for name in given] if isinstance(given, list | tuple) else [str(given)]
        if role in (*names.LIST_ROLES, "time"):
            wanted = [part.strip() for name in wanted for part in ([name] if match(name, columns) else name.split(","))]
        if role not in names.LIST_ROLES and (not wanted or (len(wanted) > 1 and role != "time")):
            raise InputError(f'The role "{role}" takes one column, not {listing(wanted) or "none"}.')
        pairs += [(role, name) for name in wanted]
    return pairs


def stated_roles(table: Table) -> Roles:
    """The roles that the user gave, as far as this table has those columns."""
    roles = Roles(list(table.columns))
    pairs = requested(table.options, table.columns)
    times = [match(name, table.columns) for role, name in pairs if role == "time"]
    if len(times) > 1:
        pairs = [(role, name) for role, name in pairs if role != "time"]
        roles.time_parts = [column for column in times if column] if all(times) else []
        roles.ignore(roles.time_parts)
    for role, name in pairs:
        if column := match(name, table.columns):
            if column not in roles.free and role in _ONE_USE and (other := _use_of(roles, column)):
                raise InputError(f'Column "{column}" cannot be both {other} and {role}. Give it one role.')
            roles.give(role, column)
    return roles


def _use_of(roles: Roles, column: str) -> str | None:
    return next((role for role in _ONE_USE if column in roles.columns(role)), None)


def holds_labels(name: str, options: ReadOptions) -> bool:
    """Whether digits in a column of this name are ids, to be kept as they are written."""
    stated = any(role in _LABEL_ROLES and plain(own) == plain(name) for role, own in requested(options, [name]))
    return stated or names.is_id(name) or plain(name) in (*names.ALIASES["model"], "group", "output_type_id")


def take(table: Table, roles: Roles, role: str, spellings: Iterable[str], kinds: tuple[str, ...]) -> None:
    """Give an open role to the first column that has one of these names and fitting values."""
    if not roles.has(role):
        for column in roles.find(spellings):
            if column not in table.options.known_models and table.kind(column) in kinds:
                return roles.give(role, column)


def recognise(table: Table, roles: Roles) -> None:
    """Give the usual names their roles."""
    take(table, roles, "time", names.ALIASES["time"], ("time",))
    for role in ("origin", "issued"):
        if not roles.has("origin", "issued"):
            take(table, roles, role, names.ALIASES[role], _WHEN)
    if roles.has("origin") and roles.has("issued"):
        raise InputError("Name an origin column or an issued column, not both: one follows from the other.")
    for role, kinds in _KINDS.items():
        take(table, roles, role, names.ALIASES.get(role, [role]), kinds)
    take(table, roles, "actual", ("actual", "actuals", "y"), ("text",))  # so plain a name outweighs words in its cells
    roles.ignore(roles.find(["h", "horizon"]))
    if not roles.has("series") and (series := roles.find(names.SERIES)):
        roles.give("series", series[0])


def flag(role: str, column: str) -> str:
    """The option that gives a column a role."""
    return f'--column "{role}={column}"' if " " in column else f"--column {role}={column}"


def ask(table: Table, role: str, meaning: str, choices: list[str]) -> InputError:
    """The error for a role that no column clearly has."""
    remedy = flag(role, choices[0] if len(choices) == 1 else "NAME")
    return InputError(
        f"{table.name}: which column holds {meaning}? Add {remedy}. "
        f"The choices are {listing(choices or table.columns, 30)}."
    )
