"""Columns that hold a model's quantiles or the ends of its intervals, by the names that tools give them."""

import re
from collections.abc import Sequence

from tsevaluate.errors import InputError, listing
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.readers.numbers import read_numbers

_OWNER, _NUMBER = r"(?:(?P<owner>.*?)[-_ .]+)??", r"(?P<number>\d+(?:[.,]\d+)?(?:e-\d+)?)"
_SIDE = r"(?P<side>lo|hi|low|high|lower|upper|lwr|upr)(?:[_ ]?bound)?"
_SINGLE_PRECISION = 2**-22  # relative error, with room for a sum or a product
_STRAY_CROSSINGS = 0.1  # of the rows; ends that were fitted apart from their model cross it now and then
_PATTERNS = (
    rf"{_OWNER}{_SIDE}[-_ .]*{_NUMBER}%?",  # Naive-lo-80
    rf"{_OWNER}{_NUMBER}%?[-_ ]+{_SIDE}",  # 0.8 lower
    rf"{_OWNER}{_SIDE}",  # yhat_lower
    rf"{_OWNER}(?P<mark>quantile|ql|q|p)[-_ ]?{_NUMBER}",  # north_q0.100, p90
    rf"{_OWNER}{_NUMBER}(?P<mark>%)",
    r"(?:(?P<owner>.*) )?(?P<number>0[.,]\d+)",  # 0.1
    r"(?P<owner>.*)-(?P<mark>median)",
)


def find_quantile_columns(assignment: RoleAssignment) -> None:
    table, roles, coverage = assignment.table, assignment.roles, assignment.table.options.interval_width
    free = dict.fromkeys(column for column in assignment.numbers if column not in assignment.known)
    stated = [*roles.many["models"], *assignment.known, *roles.columns("forecast")]
    free = dict.fromkeys(column for column in free if not _is_variant(assignment, column, [*stated, *free]))
    quantiles, unclear = find_quantiles([*stated, *free], coverage)
    for owner, levels in quantiles.items():
        levels = {level: column for level, column in levels.items() if column in free}
        roles.ignore(levels.values())
        if levels and (not roles.has("models") or owner in ("", *stated)):
            assignment.quantiles[owner] = levels
    if unclear := [column for column in unclear if column in free]:
        roles.ignore(unclear)
        unclear = [column for column in unclear if column.startswith(tuple(stated))] or unclear
        table.notes.append(
            f"Left out {listing(unclear, 4)}: an interval needs its level, as with --interval-width 0.8."
        )


def _is_variant(assignment: RoleAssignment, column: str, columns: list[str]) -> bool:
    """Whether `v2_high` is a model beside `v2`. An interval has two ends, and they keep to their sides of it."""
    match = re.fullmatch(r"(?P<owner>.+?)[-_ .]+(?P<side>low|high)", column, re.IGNORECASE)
    if not match or assignment.table.options.interval_width is not None or match["owner"] not in columns:
        return False
    is_low = match["side"].lower() == "low"
    if plain(f"{match['owner']} {'high' if is_low else 'low'}") not in map(plain, columns):
        return True
    if match["owner"] not in assignment.table.columns:
        return False
    end, middle = (read_numbers(assignment.table, name).to_numpy() for name in (column, match["owner"]))
    return bool((end > middle if is_low else end < middle).mean() > _STRAY_CROSSINGS)


def refuse_unused_width(assignments: list[RoleAssignment]) -> None:
    if not assignments or assignments[0].table.options.interval_width is None:
        return
    if not any(lacks_level(column) for assignment in assignments for column in assignment.quantile_columns):
        files = listing((assignment.table.name for assignment in assignments), 3)
        raise InputError(
            f"Nothing in {files} has a use for --interval-width, which is "
            "for columns such as yhat_lower and yhat_upper. Leave it out."
        )


def find_quantiles(columns: Sequence[str], coverage: float | None) -> tuple[dict[str, dict[float, str]], list[str]]:
    """The columns by owner and level, and the interval ends whose level is unknown. A bare level's owner is "".

    >>> find_quantiles(["ets", "ets-lo-80", "ets-hi-80", "ar_p1", "ar_p2", "ets_upper"], None)
    ({'ets': {0.1: 'ets-lo-80', 0.9: 'ets-hi-80'}}, ['ets_upper'])
    """
    points = {plain(column): column for column in columns}
    found: dict[str, dict[float, str]] = {}
    unclear, doubtful = [], set()
    for column in columns:
        matches = (re.fullmatch(pattern, column, re.IGNORECASE) for pattern in _PATTERNS)
        if not (match := next(filter(None, matches), None)):
            continue
        parts = {key: value for key, value in match.groupdict().items() if value}
        owner = parts.get("owner", "")
        owner = points.get(plain(owner), owner)
        if "side" in parts and "number" not in parts and coverage is None:
            if owner in columns or not owner:
                unclear.append(column)
        elif "side" in parts and "number" not in parts and owner and owner not in columns:
            continue  # speed_high is no end of an interval
        elif (level := _level(parts, coverage)) and level not in found.get(owner, ()):
            found.setdefault(owner, {})[level] = column
            if "side" not in parts and not re.search(r"(?i)(q|ql|quantile)[-_ ]?\d+[.,e]|-median$", column):
                doubtful.add(owner)
    return {
        o: levels for o, levels in found.items() if o not in doubtful or _are_quantiles(o, levels, columns)
    }, unclear


def _are_quantiles(owner: str, levels: dict[float, str], columns: Sequence[str]) -> bool:
    """Models may be called "ar_p2" and "ses 0.3". Quantiles reach to both sides of the median, or have a model."""
    first = levels[min(levels)]
    if min(levels) < 0.5 < max(levels):
        return True
    if not owner:
        return bool(re.match("0[.,]", first))
    return owner in columns and min(levels) >= 0.5 and " 0" not in first


def _level(parts: dict[str, str], coverage: float | None) -> float | None:
    if parts.get("mark", "").lower() == "median":
        return 0.5
    number = float(parts["number"].replace(",", ".")) if "number" in parts else coverage or 0.0
    if re.fullmatch(r"0\d+", parts.get("number", "")):  # q025
        number = float("0." + parts["number"])
    elif number >= 1 or parts.get("mark") == "%":
        number /= 1000 if number > 100 and number.is_integer() else 100  # q975
    if not 0 < number < 1:
        return None
    if "side" in parts:
        number = (1 - number) / 2 if parts["side"][0] in "lL" else (1 + number) / 2
    return exact_level(number)


def exact_level(level: float) -> float:
    """The level that was meant, where it has passed through single precision.

    >>> exact_level(0.8999999761581421), exact_level(1 / 3)
    (0.9, 0.333333333)
    """
    return round(level, 6 if abs(round(level, 6) - level) < _SINGLE_PRECISION * level else 9)


def lacks_level(column: str) -> bool:
    """Whether this end of an interval leaves unsaid what the interval covers."""
    return bool(re.fullmatch(_OWNER + _SIDE, column, re.IGNORECASE))
