"""Find the header in the first rows of a grid: below any titles, and on one row or several."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from tsevaluate.errors import InputError
from tsevaluate.io import limits
from tsevaluate.io.readers.spellings import Kind, kind_of

HEAD_ROWS = 120  # the header is looked for in this many rows
LOOKED_AT = 40  # columns; the rest of a very wide table adds nothing
_DATA_RUN = 3  # rows like data, one after another, show that the header lies above
_REMARK_CELLS = 8  # a line that starts like a remark is data after all if any of its next so many cells is a number
_FEWEST_VOTES = 5  # the lower half of a column, and at least so many cells, tell what it holds


@dataclass(frozen=True)
class Header:
    names: list[str]  # a blank one is ""
    cells: list[str]  # the main row as it stands, to know it when it comes again
    row: int  # the main row, counted from 0
    start: int  # the first row of data


def find_header(rows: Sequence[Sequence[str]], name: str) -> Header:
    """The header is the row that least resembles the data below it.

    >>> find_header([["Sales"], [], ["day", "units"], ["2024-01-01", "5"]], "sales.csv")
    Header(names=['day', 'units'], cells=['day', 'units'], row=2, start=3)
    """
    width = max(map(len, rows), default=0)
    limits.COLUMNS.check(width, name)
    cells = [[*(cell.strip() for cell in row), *[""] * (width - len(row))] for row in rows]
    filled = [at for at, row in enumerate(cells) if any(row) and not _is_remark(row)]
    if not filled:
        raise InputError(f"{name} is empty. Check the export that made it.")
    grid = _Grid.of(cells, filled)
    is_data = cache(lambda place: grid.is_data(filled[place]))
    places = range(len(filled))
    run = next(
        (i for i in places if all(map(is_data, places[i : i + _DATA_RUN])) and grid.is_wide(filled[i])), len(filled)
    )
    scores = [grid.labels(at) for at in filled[: run + 1]]
    best = scores.index(max(scores))
    while best + 1 < len(scores) and scores[best + 1] == scores[best]:
        if is_data(best + 1) and not _counts_years(cells[filled[best + 1]]):
            break
        best += 1
    main = filled[best]
    if is_data(best) and not _may_name_columns(cells[main]):
        raise InputError(f"{name} has no header: row {main + 1} holds data. Add a first row that names the columns.")
    below = best + 1
    while below < len(filled) and grid.continues_header(filled[below]):
        below += 1
    above = best
    while above and filled[above - 1] == filled[above] - 1 and any(cells[filled[above - 1]][1:]):
        above -= 1
    names = _names([cells[at] for at in filled[above:below]], best - above)
    return Header(names, cells[main], main, filled[below] if below < len(filled) else len(rows))


def _is_remark(row: Sequence[str]) -> bool:
    return bool(re.match(r"# |```|sep=", row[0])) and not any(
        kind_of(cell) == "number" for cell in row[1 : 1 + _REMARK_CELLS]
    )


def _counts_years(row: Sequence[str]) -> bool:
    """Whether the row's numbers are years in a run. They look like data, but are a header."""
    numbers = [cell for cell in row[:LOOKED_AT] if kind_of(cell) == "number"]
    if len(numbers) < 2 or not all(re.fullmatch("(19|20)[0-9][0-9]", cell) for cell in numbers):
        return False
    return {int(later) - int(earlier) for earlier, later in pairwise(numbers)} in ({1}, {-1})


def _may_name_columns(row: Sequence[str]) -> bool:
    """Numbers can be names too: years across the top, or quantile levels."""
    kinds = [kind_of(cell) for cell in row[:LOOKED_AT] if cell]
    numbers = [cell for cell, kind in zip(filter(None, row), kinds, strict=False) if kind == "number"]
    ordered = len(set(numbers)) == len(numbers) and all(re.fullmatch(r"\d+|0[.,]\d+", cell) for cell in numbers)
    return ordered and (kinds.count("time") != 1 or not numbers) and (len(numbers) != 1 or "time" not in kinds)


@dataclass(frozen=True)
class _Grid:
    cells: list[list[str]]
    kinds: list[list[Kind]]
    usual: dict[int, Kind]  # what each column mostly holds

    @classmethod
    def of(cls, cells: list[list[str]], filled: list[int]) -> "_Grid":
        kinds = [list(map(kind_of, row[:LOOKED_AT])) for row in cells]
        body = [at for at in filled[1:] if sum(map(bool, cells[at])) > 1] or filled[1:] or filled
        usual: dict[int, Kind] = {}
        for column in range(len(kinds[0])):
            seen = [kinds[at][column] for at in reversed(body) if kinds[at][column] != "empty"]
            if seen:
                usual[column] = Counter(seen[: max(_FEWEST_VOTES, len(seen) // 2)]).most_common(1)[0][0]
        return cls(cells, kinds, usual)

    def is_wide(self, at: int) -> bool:
        return 2 * sum(bool(self.cells[at][column]) for column in self.usual) > len(self.usual)

    def is_data(self, at: int) -> bool:
        typed = [(self.kinds[at][column], kind) for column, kind in self.usual.items() if kind != "text"]
        fitting = sum(own == kind for own, kind in typed)
        return self._has_key(at) and 2 * fitting > sum(own != "empty" for own, _ in typed)

    def continues_header(self, at: int) -> bool:
        """A row of units, or a further level of names. A first row of data with a fault in it is neither."""
        typed = [(self.kinds[at][column], kind) for column, kind in self.usual.items() if kind != "text"]
        return bool(typed) and not (self._has_key(at) and any(own == kind for own, kind in typed))

    def _has_key(self, at: int) -> bool:
        keys = [column for column, kind in self.usual.items() if kind != "number" or column == min(self.usual)]
        return any(self.cells[at][column] for column in keys)

    def labels(self, at: int) -> int:
        """How many different names the row could give."""
        row, kinds = self.cells[at], self.kinds[at]
        odd = [c for c, kind in enumerate(kinds) if kind == "text" or kind not in ("empty", self.usual.get(c))]
        return len({row[column] for column in odd if row[column][0] not in "(["})


def _names(rows: list[list[str]], main: int) -> list[str]:
    """The main row's cells, with the other rows' where those are needed to tell columns apart."""
    own = [cell for cell in rows[main] if cell]
    unnamed = [column for column, cell in enumerate(rows[main]) if not cell and any(row[column] for row in rows)]
    lead = next((column for column, cell in enumerate(rows[-1]) if not cell), 0)
    index_row = len(rows) > 1 and lead > 0 and not any(rows[-1][lead:])  # as pandas writes the names of an index
    if index_row and (len(rows) > 2 or unnamed):
        return [*rows[-1][:lead], *join_levels(list(zip(*rows[:-1], strict=True))[lead:])]
    if len(rows) == 1 or (len(set(own)) == len(own) and not unnamed):
        return rows[main]
    levels = [_carry_right(row) if at < main else row for at, row in enumerate(rows)]
    joined = join_levels(list(zip(*levels, strict=True)))
    repeated = Counter(rows[main])
    return [cell if cell and repeated[cell] == 1 else full for cell, full in zip(rows[main], joined, strict=True)]


def _carry_right(row: list[str]) -> list[str]:
    """Fill each blank from its left, since a merged cell holds its text in its first column only."""
    carried = [""]
    for cell in row:
        carried.append(cell or carried[-1])
    return carried[1:]


def join_levels(columns: Sequence[Sequence[str]]) -> list[str]:
    """One name for each column of a header with several levels. A word that all of them share says nothing.

    >>> join_levels([("sales", "0.1"), ("sales", "0.9")])
    ['0.1', '0.9']
    """
    levels = list(zip(*columns, strict=True))
    telling = [level for level in levels if len(set(level) - {""}) > 1 or kind_of(max(level)) == "number"]
    return [" ".join(filter(None, parts)) for parts in zip(*(telling or levels[:1]), strict=True)]
