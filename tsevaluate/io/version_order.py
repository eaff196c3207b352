"""The order that the names of versions state. Where they state none, none is made up."""

import calendar
import datetime
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import groupby, pairwise

from natsort import natsorted, ns


class _Kind(IntEnum):
    """Of a part of a name. Those up to NUMBER stand in this order: v2-rc1, v2, v2-final, v2b, v2.1."""

    PRE_RELEASE = 0
    END = 1
    POST_RELEASE = 2
    LETTER = 3
    NUMBER = 4
    DATE = 5
    WORD = 6


_Part = tuple[_Kind, int, str]
_PRE_RELEASES = ("dev", "draft", "alpha", "beta", "pre", "rc")
_POST_RELEASES = ("final", "post", "patch", "fix", "fixed", "hotfix")
_FILLERS = ("v", "ver", "version", "t", "z")  # the last two as in 20240105T0300Z
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {"sept": 9} | {
    spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3])
}
_MOST_MONTHS_APART = 5  # with no year, November and January could be either way round
_HASH = r"(?<![a-z\d])(?:(?=[a-f\d]*\d)(?=[a-f\d]*[a-f])[a-f\d]{6,}|\d{7})(?![a-z\d])"
_MONTH, _YEAR, _GAP = rf"(?<![a-z])(?:{'|'.join(_MONTHS)})(?![a-z])", r"(?:19|20)\d\d", "[-_. ]"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
# Each way to write a date, with the orders in which its fields can be read: (y)ear, (m)onth, (d)ay.
_DATES = [
    (re.compile(rf"(?<!\d){pattern}(?!\d)"), readings.split())
    for pattern, readings in (
        (rf"({_YEAR}){_GAP}?({_MONTH}){_GAP}?({_DAY})", "ymd"),
        (rf"({_YEAR}){_GAP}?({_MONTH})", "ym"),
        (rf"(?<![a-z])({_DAY}){_GAP}?({_MONTH}){_GAP}?({_YEAR}|\d\d)", "dmy"),
        (rf"({_MONTH}){_GAP}?({_DAY}),?{_GAP}({_YEAR})", "mdy"),
        (rf"({_MONTH}){_GAP}?({_YEAR})", "my"),
        (rf"({_MONTH}){_GAP}?({_DAY})", "my md"),
        (rf"(?<![a-z])({_DAY}){_GAP}?({_MONTH})", "ym dm"),
        (rf"({_MONTH})", "m"),
        (rf"({_YEAR}){_GAP}(\d\d?){_GAP}(\d\d?)", "ymd"),
        (rf"(\d\d?){_GAP}(\d\d?){_GAP}({_YEAR})", "dmy mdy"),
        (rf"({_YEAR})([01]\d)(\d\d)", "ymd"),
        (rf"(\d\d)(\d\d)({_YEAR})", "dmy mdy"),
        (rf"(?<!v)(\d\d){_GAP}(\d\d){_GAP}(\d\d)", "ymd dmy mdy"),
        (rf"(?<![a-z])(\d\d?){_GAP}({_YEAR})", "my"),
    )
]
_YEAR_LAST = re.compile(rf"(?<![a-z])((?:q|h|w|wk|week){_GAP}?\d\d?){_GAP}({_YEAR})(?!\d)")
_CLOCK = re.compile(r"^[-_ t](\d\d)[-:.]?(\d\d)(?:[-:.]?(\d\d))?(?![\da-f])")
_TWELVE_HOUR = re.compile(r"\d[-_ ]?[ap]m(?![a-z])", re.IGNORECASE)
_TIMESTAMP = re.compile(rf"(?<!\d)({_YEAR}[01]\d[0-3]\d)(\d{{4}}|\d{{6}})(?!\d)")


def is_numbered(name: str) -> bool:
    """Whether a name plainly is a version's, as v2 and model_version_3 are."""
    return re.fullmatch(r"(.*[-_ ])?(v|ver|version)[-_. ]?\d.*", name, re.IGNORECASE) is not None


def is_date(name: str) -> bool:
    """Whether a name is a month or a day of a stated year, and nothing else but a time."""
    text = _TIMESTAMP.sub(r"\1-\2", name.casefold())
    if re.fullmatch(rf"{_YEAR}{_GAP}(0?[1-9]|1[0-2])", text):
        return True
    if not (found := _find_date(text)):
        return False
    match, readings = found
    is_whole = match.start() == 0 and re.fullmatch(r"[-_.: tz\d]*", text[match.end() :]) is not None
    return is_whole and any("y" in fields and _date(match, fields) for fields in readings)


def alphabetical(names: Iterable[str]) -> list[str]:
    """Sorted by name, with v2 before v10. For display, and where any fixed order will do."""
    return natsorted(sorted(names), alg=ns.IGNORECASE)


def in_order(names: Iterable[str]) -> list[list[str]]:
    """Oldest first. Names that state no order among themselves share a list.

    >>> in_order(["v10", "V3", "v2.0.1", "v2", "v2-rc1"])
    [['v2-rc1'], ['v2'], ['v2.0.1'], ['V3'], ['v10']]
    >>> in_order(["v1", "v2-arima", "v2-ets"])
    [['v1'], ['v2-arima', 'v2-ets']]
    """
    names = alphabetical(names)
    orders = [_sorted(reading, 0) for reading in _readings(names)]
    return orders[0] if all(order == orders[0] for order in orders) else [names]


def is_guessed(names: Iterable[str]) -> bool:
    """Whether their order rests on a number that need not count versions: an hour, a week of no year, a setting.

    >>> is_guessed(["w52", "w01"]), is_guessed(["run_9am", "run_1pm"]), is_guessed(["lgbm_100", "lgbm_500"])
    (True, True, True)
    >>> is_guessed(["v1", "v10"]), is_guessed(["run_1", "run_2"]), is_guessed(["build_101", "build_117"])
    (False, False, False)
    """
    rounds = in_order(names)
    parts = _readings([name for tied in rounds for name in tied])[0]
    for (earlier, *_), (later, *_) in pairwise(rounds):
        for at, (one, other) in enumerate(zip(parts[earlier], parts[later], strict=False)):
            if one == other:
                continue
            if one[0] == other[0] == _Kind.NUMBER:
                is_marked = is_numbered(later) or any(kind != _Kind.WORD for kind, _, _ in parts[later][:at])
                counts_up = other[1] == one[1] + 1 or other[1] < 2 * one[1]
                if _TWELVE_HOUR.search(earlier + " " + later) or not (is_marked or counts_up):
                    return True
            break
    return False


def _readings(names: list[str]) -> list[dict[str, list[_Part]]]:
    """The parts of every name, for each way of reading their dates that fits them all."""
    texts = {name: _YEAR_LAST.sub(r"\2-\1", _TIMESTAMP.sub(r"\1-\2", name.casefold())) for name in names}
    dated = {name: found for name, text in texts.items() if (found := _find_date(text))}
    readings = []
    for choice in range(max((len(fields) for _, fields in dated.values()), default=0)):
        fields = {name: own[min(choice, len(own) - 1)] for name, (_, own) in dated.items()}
        dates = {name: date for name, (match, _) in dated.items() if (date := _date(match, fields[name]))}
        yearless = [date.month for name, date in dates.items() if "y" not in fields[name]]
        if len(dates) < len(dated) or 0 < len(yearless) < len(dates):
            continue
        if not yearless or max(yearless) - min(yearless) <= _MOST_MONTHS_APART:
            reading = {name: list(_parts(text)) for name, text in texts.items()}
            for name, (match, _) in dated.items():
                before, after = texts[name][: match.start()], texts[name][match.end() :]
                after = _CLOCK.sub(lambda clock: "-".join(["", *clock.groups("0"), ""]), after)
                reading[name] = [*_parts(before), (_Kind.DATE, dates[name].toordinal(), ""), *_parts(after)]
            readings.append(reading)
    return readings or [{name: list(_parts(text)) for name, text in texts.items()}]


def _find_date(text: str) -> tuple[re.Match[str], list[str]] | None:
    return next(((match, fields) for pattern, fields in _DATES if (match := pattern.search(text))), None)


def _date(match: re.Match[str], fields: str) -> datetime.date | None:
    numbers = (_MONTHS.get(text) or int(text.rstrip("stndrh")) for text in match.groups())
    value = {"y": 2000, "d": 1} | dict(zip(fields, numbers, strict=True))
    year = value["y"] + 2000 if value["y"] < 100 else value["y"]
    if 1 <= value["m"] <= 12 and 1 <= value["d"] <= calendar.monthrange(year, value["m"])[1]:
        return datetime.date(year, value["m"], value["d"])
    return None


def _parts(text: str) -> Iterator[_Part]:
    for match in re.finditer(rf"(?P<hash>{_HASH})|(?P<number>\d+)|[^\W\d_]+", text):
        word = match[0]
        if match["number"]:
            yield _Kind.NUMBER, int(word), ""
        elif word in _PRE_RELEASES:
            yield _Kind.PRE_RELEASE, _PRE_RELEASES.index(word), ""
        elif word in _POST_RELEASES:
            yield _Kind.POST_RELEASE, 0, ""
        elif word in _FILLERS:
            continue
        elif len(word) == 1 and text[: match.start()][-1:].isdigit() and not text[match.end() :][:1].isdigit():
            yield _Kind.LETTER, ord(word), ""
        else:
            yield _Kind.WORD, 0, word


def _sorted(parts: dict[str, list[_Part]], depth: int) -> list[list[str]]:
    """Names that agree in their first `depth` parts, by the next one."""

    def part(name: str) -> _Part:
        return parts[name][depth] if depth < len(parts[name]) else (_Kind.END, 0, "")

    seen = set(map(part, parts))
    kinds = {kind for kind, _, _ in seen}
    unlike = _Kind.WORD in kinds or {_Kind.DATE, _Kind.NUMBER} <= kinds
    if len(parts) == 1 or kinds == {_Kind.END} or (len(seen) > 1 and unlike):
        return [list(parts)]
    alike = ({name: parts[name] for name in names} for _, names in groupby(sorted(parts, key=part), key=part))
    return [tied for group in alike for tied in _sorted(group, depth + 1)]
