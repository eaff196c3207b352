"""Which columns tell one series from another, where no name says so: text, ids or whole numbers."""

from itertools import combinations

import numpy as np
import polars as pl

from tsevaluate.errors import InputError, listing
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.columns.excerpt import row_hashes
from tsevaluate.io.layouts.columns.origins import counts_origins
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.layouts.roles import flag

ROW_ROLES = ("time", "origin", "issued", "horizon", "model", "level", "vintage")
_FIRST_ROWS = 200  # rows
_ROWS = 100_000  # of a longer table, only the rows of a few times are looked at
_TIMES = 4
_FEWEST_DRAWS = 5  # of a forecast; fewer are likelier to be duplicates
_MOST_COLUMNS, _MOST_KEYS = 8, 3
_FULL = 0.75  # of all pairs of series and time
_ROWS_TO_REPEAT = 5000  # an id that repeats within them is no number of the row
_ROWS_FOR_TIMES = 10_000  # from all along a long table, whose times stand for its own
_FEW_REPEATS = 0.1  # of the rows; fewer are duplicates, and no sign of another key
_STRAY_DUPLICATES = 0.01  # of the repeats, that a true key may leave
# A column tells rows apart by more than luck if chance would have left this many repeats, and so many times more.
_FEWEST_BY_CHANCE, _MORE_BY_CHANCE = 10, 20


def find_series(assignments: list[RoleAssignment]) -> None:
    """The fewest columns that make rows unique. What one table needs, every table that has it uses."""
    open_assignments = [assignment for assignment in assignments if not assignment.roles.has("series")]
    pieces: dict[object, list[RoleAssignment]] = {}
    for assignment in open_assignments:  # a folder of partitions is one table
        pieces.setdefault((assignment.table.label, assignment.history, *label_candidates(assignment)), []).append(
            assignment
        )
    needed = {plain(column): column for group in pieces.values() for column in _fewest_keys(group)}
    stated = [plain(column) for assignment in assignments for column in assignment.roles.many["series"]]
    for assignment in open_assignments:
        for column in assignment.roles.find(dict.fromkeys([*stated, *needed])):
            assignment.roles.give("series", column)
    if len({len(assignment.roles.many["series"]) for assignment in assignments}) > 1:
        _drop_constant_keys(assignments)
    keys = open_assignments[0].roles.many["series"] if open_assignments else []
    if len(keys) > 1 or (keys and not names.is_id(keys[0])):
        open_assignments[0].table.notes.append(f"Series are told apart by {listing(keys)} (see --column series=NAME).")


def label_candidates(assignment: RoleAssignment) -> list[str]:
    # A column of seeds tells apart the runs of one experiment.
    seeds = [column for column in assignment.roles.find(["seed"]) if column in assignment.numbers]
    return [column for column in assignment.labels if plain(column) not in names.REMARKS] + seeds


def _fewest_keys(group: list[RoleAssignment]) -> list[str]:
    columns = label_candidates(group[0])
    if not columns:
        return []
    head = group[0].table.columns[columns[0]].head(_ROWS_TO_REPEAT)
    if len(columns) == 1 and names.is_id(columns[0]) and head.n_unique() < len(head):
        return columns

    def hashed(assignment: RoleAssignment) -> pl.DataFrame:
        base = [assignment.table.columns[column] for column in assignment.roles.columns(*ROW_ROLES)]
        rows = pl.DataFrame({str(at): own for at, own in enumerate(base) if own.dtype != pl.Object}).hash_rows()
        labels = [assignment.table.labels(column) for column in columns]
        return pl.DataFrame({"": rows} | {c: _hash(own, len(group)) for c, own in zip(columns, labels, strict=True)})

    frame = pl.concat(map(hashed, group))
    counts = {column.name: column.n_unique() for column in frame}
    # A column that is different on every row numbers the rows. As a key, it would hide every duplicate.
    columns = [c for c in columns if counts[c] > 1 and (counts[c] < frame.height or counts[""] == 1)]
    ids = [column for column in columns if names.is_id(column)]
    if counts[""] == frame.height:
        return ids[:1]

    def distinct(keys: list[str]) -> int:
        return pl.DataFrame([frame[key] for key in ["", *keys]]).hash_rows().n_unique()

    most = distinct(columns)
    for column in [*(c for c in columns[::-1] if c not in ids), *ids[::-1]]:
        fewer = [key for key in columns if key != column]
        if (distinct(fewer) if fewer else counts[""]) == most:
            columns = fewer
    return columns


def _hash(labels: pl.Series, pieces: int) -> pl.Series:
    return (labels.cast(pl.String) if pieces > 1 else labels).hash()


def _drop_constant_keys(assignments: list[RoleAssignment]) -> None:
    """Drop a key that has one value and that some table lacks."""
    shared = set.intersection(*({plain(key) for key in assignment.roles.many["series"]} for assignment in assignments))
    values: dict[str, set[object]] = {}
    for assignment in assignments:
        for key in assignment.roles.many["series"]:
            if plain(key) not in shared:
                values.setdefault(plain(key), set()).update(assignment.table.text(key).unique().head(2))
    constant = {key for key, own in values.items() if len(own) < 2}
    for assignment in assignments:
        assignment.roles.many["series"] = [key for key in assignment.roles.many["series"] if plain(key) not in constant]


def find_number_keys(assignments: list[RoleAssignment]) -> None:
    """Mark the whole-number columns that tell series apart as labels, in every table that has them."""
    keys: set[str] = set()
    seen = set()
    for assignment in assignments:
        shape = (assignment.history, *assignment.table.columns)
        if shape not in seen and not assignment.roles.has("series"):
            seen.add(shape)
            keys.update(map(names.plain, _keys_of(assignment)))
    for assignment in assignments:
        for column in assignment.roles.find(keys):
            if column in assignment.numbers and column not in assignment.known:
                assignment.table.kinds[column] = "text"


def _keys_of(assignment: RoleAssignment) -> tuple[str, ...]:
    """Of the sets of columns that make rows unique, the one that makes the fewest series."""
    whole = [column for column in assignment.numbers if _holds_whole_numbers(assignment, column)]
    if not whole or not assignment.roles.has("time"):
        return ()
    rows = _rows_of_some_times(assignment)
    when, labels = (
        row_hashes(assignment, own, rows)
        for own in (assignment.roles.columns(*ROW_ROLES), label_candidates(assignment))
    )
    base = _combined(when, labels)
    n_repeats = len(rows) - base.n_unique()
    if n_repeats < _FEW_REPEATS * len(rows):
        return ()
    if _share_their_actuals(assignment, base, rows):
        _refuse_unnamed_draws(assignment, whole, base, rows)
        return ()
    whole = [column for column in whole if not names.says_repeat(column)]
    cells = {
        column: row_hashes(assignment, [column], rows) for column in whole if not counts_origins(assignment, column)
    }
    counts = {column: own.n_unique() for column, own in cells.items()}
    varying = sorted((c for c in cells if 1 < counts[c] <= len(rows) / 2), key=counts.__getitem__)[:_MOST_COLUMNS]
    for size in range(1, _MOST_KEYS + 1):
        found = {}
        for keys in combinations(varying, size):
            series = _combined(labels, *(cells[key] for key in keys))
            if _tells_apart(series, when, n_repeats):
                found[keys] = series.n_unique()
        if found:
            return min(found, key=found.__getitem__)
    return ()


def _refuse_unnamed_draws(assignment: RoleAssignment, whole: list[str], base: pl.Series, rows: np.ndarray) -> None:
    """Many rows with the same keys and actual, which one column numbers, may be draws of one forecast."""
    if assignment.history or len(rows) < _FEWEST_DRAWS * base.n_unique():
        return
    for column in whole:
        if _combined(base, row_hashes(assignment, [column], rows)).n_unique() == len(rows):
            raise InputError(
                f'{assignment.table.name}: many rows have the same keys and actual, and differ in "{column}". '
                f"If it numbers the draws of a forecast, add {flag('sample', column)}. If not, give it the role "
                "model, origin or horizon."
            )


def _holds_whole_numbers(assignment: RoleAssignment, column: str) -> bool:
    cells = assignment.table.columns[column]
    if column in assignment.known or cells.dtype == pl.Boolean:
        return False
    head = cells.head(_FIRST_ROWS)
    head = head if head.dtype.is_numeric() else head.cast(pl.String).str.strip_chars()
    values = head.cast(pl.Float64, strict=False).to_numpy()
    return bool((values == values.round()).all())


def _rows_of_some_times(assignment: RoleAssignment) -> np.ndarray:
    time = assignment.table.columns[assignment.roles.one["time"]]
    if len(time) <= _ROWS or time.dtype == pl.Object:
        return np.arange(min(len(time), _ROWS))
    distinct = time.gather_every(len(time) // _ROWS_FOR_TIMES + 1).unique(maintain_order=True)
    n_times = max(_TIMES, len(distinct) * _ROWS // len(time))
    return time.is_in(distinct.head(n_times).implode()).arg_true().to_numpy()


def _combined(*hashes: pl.Series) -> pl.Series:
    return pl.DataFrame({str(at): own for at, own in enumerate(hashes)}).hash_rows()


def _share_their_actuals(assignment: RoleAssignment, base: pl.Series, rows: np.ndarray) -> bool:
    """Whether rows with the same keys have the same actual, as runs or versions of one series do."""
    actual = assignment.roles.columns("actual")
    return bool(actual) and _combined(base, row_hashes(assignment, actual, rows)).n_unique() == base.n_unique()


def _tells_apart(series: pl.Series, when: pl.Series, n_repeats: int) -> bool:
    """Whether these series make nearly all rows unique. The few duplicates left are refused later.

    Amounts can tell rows apart by chance, but only with many more values than there are rows at one time.
    """
    n_rows, n_series, n_times = len(series), series.n_unique(), when.n_unique()
    n_left = n_rows - _combined(series, when).n_unique()
    if n_left > _STRAY_DUPLICATES * n_repeats or n_series > n_rows / 2:
        return False
    pairs_by_time, pairs_by_series = (
        float((own * (own - 1) / 2).sum()) for own in (c.unique_counts().cast(pl.Float64) for c in (when, series))
    )
    left_by_chance = pairs_by_time * pairs_by_series / (n_rows * (n_rows - 1) / 2)
    is_no_accident = left_by_chance >= _FEWEST_BY_CHANCE + _MORE_BY_CHANCE * n_left
    return n_rows >= _FULL * n_series * n_times or is_no_accident
