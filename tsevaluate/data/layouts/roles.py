"""Which column plays which role: what the user said, then what the names say, then what the values say."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tsevaluate.data.layouts import names
from tsevaluate.data.layouts.names import plain
from tsevaluate.data.reading.options import ReadOptions
from tsevaluate.data.reading.table import Table
from tsevaluate.errors import InputError, listing, unknown

_KINDS = {
    "origin": ("time", "number"),
    "issued": ("time", "number"),
    "vintage": ("time", "number"),
    "horizon": ("number", "text", "other"),
    "actual": ("number", "text"),
    "model": ("text", "number"),
    "level": ("number",),
}


@dataclass
class Roles:
    """Column names by role. `free` holds those that have none yet, in the table's order."""

    free: list[str]
    one: dict[str, str] = field(default_factory=dict)
    many: dict[str, list[str]] = field(default_factory=lambda: {role: [] for role in names.LIST_ROLES})

    def give(self, role: str, column: str) -> None:
        if role in self.many:
            self.many[role].append(column)
        else:
            self.one[role] = column
        if column in self.free:
            self.free.remove(column)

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
        if role in names.LIST_ROLES:
            wanted = [part.strip() for name in wanted for part in ([name] if match(name, columns) else name.split(","))]
        elif len(wanted) != 1:
            raise InputError(f'The role "{role}" takes one column, not {listing(wanted) or "none"}.')
        pairs += [(role, name) for name in wanted]
    return pairs


def stated_roles(table: Table) -> Roles:
    """The roles that the user gave, as far as this table has those columns."""
    roles = Roles(list(table.columns))
    for role, name in requested(table.options, table.columns):
        if column := match(name, table.columns):
            roles.give(role, column)
    return roles


def recognise(table: Table, roles: Roles) -> None:
    """Give the usual names their roles, where the role is open and the values fit it."""
    models = [column for column in roles.free if column in table.options.known_models]

    def take(role: str, spellings: Iterable[str], kinds: tuple[str, ...]) -> None:
        fitting = (column for column in roles.find(spellings) if column not in models and table.kind(column) in kinds)
        if role not in roles.one and (column := next(fitting, None)):
            roles.give(role, column)

    take("time", names.ALIASES["time"], ("time",))
    take("time", [name for name in names.ALIASES["time"] if name != "target"], ("number",))
    if not {"origin", "issued"} & roles.one.keys():
        take("origin", names.ALIASES["origin"], _KINDS["origin"])
    if "origin" not in roles.one:
        take("issued", names.ALIASES["issued"], _KINDS["issued"])
    for role in ("vintage", "horizon", "actual"):
        take(role, names.ALIASES[role], _KINDS[role])
    for role in names.EXTRA_ROLES:
        take(role, [role], ("number", "text", "other"))
    for column in roles.find(["h", "horizon"]):
        roles.give("ignore", column)
    if not roles.many["series"] and (series := roles.find(names.SERIES)):
        roles.give("series", series[0])
    if "time" not in roles.one:
        _time_by_values(table, roles)


def _time_by_values(table: Table, roles: Roles) -> None:
    dated = [column for column in roles.free if table.kind(column) == "time"]
    if len(dated) == 1:
        roles.give("time", dated[0])
    elif "issued" in roles.one and not dated and "horizon" not in roles.one and not table.options.columns:
        roles.one["time"] = roles.one.pop("issued")  # a lone "forecast date" is the date that was forecast
    else:
        raise ask(table, "time", "the time that each value is for", dated or roles.free)


def ask(table: Table, role: str, meaning: str, choices: list[str]) -> InputError:
    """The error for a role that no column clearly has."""
    flag = f"{role}={choices[0] if len(choices) == 1 else 'NAME'}"
    flag = f'"{flag}"' if " " in flag else flag
    return InputError(
        f"{table.name}: which column holds {meaning}? Add --column {flag} "
        f'(in Python, columns={{"{role}": ...}}). The choices are {listing(choices or table.columns, 30)}.'
    )
