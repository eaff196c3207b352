"""How numbers, times and missing values are written. Python runs the patterns on samples, and polars on columns."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

from tsevaluate.data.calendar import Period

Kind = Literal["empty", "number", "time", "text", "other"]

MISSING = frozenset(
    ("", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>", "\\n", ".", "..", "...", "-", "--", "–", "—")
) | frozenset(("#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "$-", "$ -"))
ONLY_TOTAL = r"(?i)^\W*((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt(ergebnis|summe)?)\W*$"
TOTAL = ONLY_TOTAL + r"|^total\b|\stotal$"
WEEK_WORD = "(?i)week|woche|wk|kw|semaine|semana"  # in a column's name
QUARTER_WORD = "(?i)quart|qtr|trimest"
EPIWEEK_WORD = "(?i)(?<![a-z])(epi|mmwr)"
FISCAL_WORD = "(?i)(?<![a-z])(fisc|financial|fin[ _]|fy|retail|accounting|posting)"
# The two ends of a range. Without spaces, a hyphen after a clock time starts a UTC offset.
RANGE = r"^(?P<start>.*?[0-9].*?)(?: \([a-z]+\))?(?: (?:-|to|bis) | ?(?:[–—]|\.\.) ?)(?P<end>.*[0-9].*)$"
ISO_RANGE = "^(?P<start>[0-9]{4}-[0-9]{2}-[0-9]{2}[^/]*)/(?P<end>[0-9]{4}-[0-9]{2}-[0-9]{2}[^/]*)$"
_DATE_WITHOUT_HYPHENS = "[0-9]{1,4}[./][0-9]{1,2}[./][0-9]{2,4}"
_TIGHT_RANGE = f"^(?P<start>{_DATE_WITHOUT_HYPHENS})-(?P<end>{_DATE_WITHOUT_HYPHENS})$"
_INTERVAL = r"^[\[(](?P<start>[^,]+), ?(?P<end>[^,]+)[\])]$"  # as pandas and PostgreSQL write one

_CODES = "usd|eur|gbp|chf|jpy|cny|cad|aud|nzd|inr|brl|mxn|sek|nok|dkk|pln|czk|zar|kr\\.?|zł|kč"
CURRENCY = rf"(?:(?:us|ca|au|nz|hk|[acr])?\$|[€£¥₹₩₽₺₪]|{_CODES})"
_EXPONENT = "(?:e[+-]?[0-9]+)?"


@cache
def numeral(mark: str) -> str:
    """Unsigned digits with this decimal mark, grouped in thousands or in the Indian way, or not at all."""
    thousands = "|".join(f"(?:[{signs}][0-9]{{3}})+" for signs in ("," if mark == "." else ".", " ", "'’"))
    grouped = f"[1-9][0-9]{{0,2}}(?:{thousands})"
    if mark == ".":
        grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    return f"(?:(?:{grouped}|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}"


@cache
def amount(mark: str) -> str:
    """A numeral with whatever may stand around it: a sign before or after, brackets, a currency, a percent sign."""
    digits = numeral(mark)
    before, after = f"(?:{CURRENCY} ?)?", f"(?: ?(?:%|{CURRENCY}))?"
    signed = f"[+−–-]? ?{before}{digits}{after}|{before}[+−–-] ?{digits}{after}|{before}{digits}-{after}"
    return rf"^(?:{signed}|{before}\( ?{before}{digits}{after}\){after}|[+-]?inf(?:inity)?)$"


DOTTED_MONTH = re.compile(r"(0[1-9]|1[0-2])\.(19|20)[0-9]{2}")
TWO_WAYS = "^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"  # 1.234 is a fraction or a thousand
_FRACTION = re.compile(r"-?([0-9]+)([.,])([0-9]+)")


@dataclass(frozen=True)
class Spelling:
    """One way to write a time. Groups `a` and `b` are a day and a month in an order that is still open."""

    pattern: str
    period: Period | None = None


_Y, _YY = "(?P<y>[0-9]{4})", "'?(?P<y>[0-9]{4}|[0-9]{2})"
_M, _D, _WORD = "(?P<m>[0-9]{1,2})", r"(?P<d>[0-9]{1,2})(?:st|nd|rd|th|er)?\.?", r"(?P<word>[a-zäéûç]{3,10})\.?"
_GAP, _Q, _W = "(?: de |[-/._:, ]{0,3})", "(?P<q>[1-4])", "(?P<w>[0-9]{1,2})"
_WEEK_OF = "(?:(?:w/[ce]|week (?:of|ending|commencing|beginning|starting)):? )?"
_WEEKDAY = _WEEK_OF + r"(?:[a-z]{2,10}\.?,? )?"
_WEEK, _QUARTER = "(?:w|wk|kw|cw|week|woche|semaine|semana)[ .-]?", "(?:q|t|k|qtr|quarter) ?"
_EPIWEEK, _PERIOD, _N = "(?:ew|epi ?week|mmwr)[ .-]?", "(?:f?p|per|period)[ .-]?", "(?P<n>[0-9]{1,3})"
_FISCAL_YEAR = f"fy ?{_YY}(?:[-/][0-9]{{2}}(?:[0-9]{{2}})?)?"  # 2023/24 goes by its first year
_TWO_YEARS = f"{_YY}[-/–](?:[0-9]{{2}}|[0-9]{{4}})"
SPLIT_YEAR = Spelling(f"^(?:fy ?)?{_YY}[-/–](?P<next>[0-9]{{2}}|[0-9]{{4}})$", "fiscal year")  # 2012/13
_PART, _HALF = "(?:[.,](?P<part>[0-9]+))?", " ?(?P<half>am|pm)?"
_ZONE = " ?(?P<zone>z|utc|gmt|ces?t|[ecmp][sd]t|bst)? ?(?P<offset>[+-][0-9]{2}(?::?[0-9]{2})?)?"
_MINUTE, _SECOND = "(?P<minute>[0-9]{2})", "(?P<second>[0-9]{2})"
_CLOCK = f"(?:(?:t|,? |_)(?P<hour>[0-9]{{1,2}})(?::{_MINUTE})?(?::{_SECOND}{_PART})?{_HALF}{_ZONE})?"
SPELLINGS = (
    Spelling(f"^{_WEEK_OF}{_Y}[-/.年] ?{_M}[-/.月] ?{_D}日?{_CLOCK}$"),
    Spelling(f"^{_WEEKDAY}(?P<a>[0-9]{{1,2}})(?P<gap>[-/.]) ?(?P<b>[0-9]{{1,2}})[-/.] ?{_YY}{_CLOCK}$"),
    Spelling(f"^{_Y}(?:[-/._:年]|[- ]?m){_M}月?$", "month"),
    Spelling(f"^m?{_M}[-/.]{_Y}$", "month"),
    Spelling(f"^m{_M} {_Y}$", "month"),
    Spelling(f"^{_Y}{_GAP}{_WORD}$", "month"),
    Spelling(f"^{_WORD}{_GAP}{_YY}$", "month"),
    Spelling(f"^(?P<y>[0-9]{{2}})-{_WORD}$", "month"),
    Spelling(f"^{_WEEKDAY}{_D}{_GAP}{_WORD}{_GAP}{_YY}{_CLOCK}$"),
    Spelling(f"^{_WEEKDAY}{_WORD}{_GAP}{_D}[-/, ]+{_YY}{_CLOCK}$"),
    Spelling(f"^{_Y}{_GAP}{_WORD}{_GAP}{_D}{_CLOCK}$"),
    Spelling(f"^(?:fy ?)?{_YY}{_GAP}{_QUARTER}{_Q}$", "quarter"),
    Spelling(f"^{_QUARTER}{_Q}{_GAP}(?:fy ?)?{_YY}$", "quarter"),
    Spelling(f"^(?:fy ?)?{_TWO_YEARS}{_GAP}{_QUARTER}{_Q}$", "fiscal quarter"),
    Spelling(f"^{_QUARTER}{_Q}{_GAP}(?:fy ?)?{_TWO_YEARS}$", "fiscal quarter"),
    Spelling(f"^{_Q}q{_GAP}{_YY}$", "quarter"),
    Spelling(f"^{_Y}{_GAP}{_WEEK}{_W}$", "week"),
    Spelling(f"^{_WEEK}{_W}[-/._, ]+{_YY}$", "week"),
    Spelling(f"^{_Y}{_GAP}s(?P<w>[0-9]{{2}})$", "week"),  # semaine, semana; S1 is a half year
    Spelling(f"^s(?P<w>[0-9]{{2}})[-/._, ]+{_Y}$", "week"),
    Spelling(f"^{_Y}-w{_W}-(?P<weekday>[1-7])$"),
    Spelling(f"^{_Y}{_GAP}{_EPIWEEK}{_W}$", "epiweek"),
    Spelling(f"^{_EPIWEEK}{_W}[-/._, ]+{_YY}$", "epiweek"),
    Spelling(f"^{_FISCAL_YEAR}{_GAP}(?:{_PERIOD}|m){_N}$", "fiscal period"),
    Spelling(f"^{_Y}{_GAP}{_PERIOD}{_N}$", "fiscal period"),
    Spelling(f"^{_PERIOD}{_N}{_GAP}{_FISCAL_YEAR}$", "fiscal period"),
    Spelling(f"^{_PERIOD}{_N}[-/._, ]+{_YY}$", "fiscal period"),
    Spelling(f"^{_Y}/(?P<n>0[01][0-9])$", "fiscal period"),
    Spelling(f"^{_FISCAL_YEAR}{_GAP}f?{_WEEK}{_N}$", "fiscal week"),
    Spelling(f"^f?{_WEEK}{_N}{_GAP}{_FISCAL_YEAR}$", "fiscal week"),
    Spelling(f"^fy ?{_YY}[-/._ ](?P<n>0[1-9]|1[0-3])$", "fiscal period"),
    Spelling(f"^{_Y}{_GAP}[hs](?P<semester>[12])$"),
    Spelling(f"^[hs](?P<semester>[12])[-/ ]{_Y}$"),
    Spelling(f"^(?P<semester>[12])h ?{_YY}$"),
    Spelling(f"^[fc]y ?{_YY}$", "year"),
    Spelling(f"^fy ?{_TWO_YEARS}$", "fiscal year"),
    Spelling("^(?P<y>(?:19|20)[0-9]{2})[-/–](?:19|20)[0-9]{2}$", "fiscal year"),
    Spelling(
        f"^{_Y}(?P<m>[0-9]{{2}})(?P<d>[0-9]{{2}})[t ](?P<hour>[0-9]{{2}}):?{_MINUTE}"
        f"(?::?{_SECOND}{_PART})?{_HALF}{_ZONE}$"
    ),
)
ZONES = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "est": -5, "edt": -4, "cst": -6, "cdt": -5}
ZONES |= {"mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_MONTHS = (
    "january januar jänner janvier enero gennaio januari janeiro",
    "february februar février fevrier febrero febbraio februari fevereiro",
    "march märz mrz maerz mars marzo maart mrt março",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
)


@cache
def months() -> dict[str, int]:
    """Month names in the main West European languages, and their abbreviations."""
    names = [(name, number) for number, line in enumerate(_MONTHS, 1) for name in line.split()]
    return {name[:end]: number for name, number in names for end in range(3, len(name) + 1) if name[:end] != "jui"}


def tidy(cell: str) -> str:
    """A cell in the form that the patterns expect."""
    return " ".join(unicodedata.normalize("NFKC", cell[:200]).lower().split())


def spelling_of(cell: str) -> Spelling | None:
    for spelling in SPELLINGS:
        if (found := re.match(spelling.pattern, cell)) and found.groupdict().get("word", "may") in months():
            return spelling
    return None


def range_pattern(cell: str) -> str | None:
    """The pattern that splits a tidy cell, if it is a range of times.

    >>> range_pattern("13.01.2023 00:00 - 01:00") == RANGE, range_pattern("10 - 20")
    (True, None)
    """
    for pattern in (RANGE, ISO_RANGE, _TIGHT_RANGE, _INTERVAL):
        found = re.match(pattern, cell)
        start = spelling_of(found["start"]) if found else None
        if found and start and not start.period and re.search("[0-9][-/.:][0-9]|[0-9]{4}", found["end"]):
            return pattern
    return None


def marks_of(cell: str) -> set[str]:
    """The decimal marks under which a tidy cell is a number.

    >>> marks_of("1.234,5"), sorted(marks_of("1.234")), marks_of("about 3")
    ({','}, [',', '.'], set())
    """
    if cell.isdecimal():
        return {".", ","}
    if fraction := _FRACTION.fullmatch(cell):  # by far the most common, so spared the long patterns
        whole, mark, decimals = fraction.groups()
        return {".", ","} if len(decimals) == 3 and len(whole) <= 3 and whole[0] != "0" else {mark}
    if not re.search("^[^0-9]{0,6}[0-9][0-9.,'’ e+-]*[^0-9]{0,6}$|inf", cell) or re.search("[0-9]-[0-9]", cell):
        return set()
    if re.match("[a-z]", cell) and not re.match(f"{CURRENCY}|inf", cell):
        return set()
    return {mark for mark in ".," if re.match(amount(mark), cell)}


@lru_cache(maxsize=8192)  # rows repeat their ids and dates, and so do the files of a folder or a batch
def kind_of(cell: str) -> Kind:
    """What one cell looks like.

    >>> [kind_of(cell) for cell in ("$1,200", "Q3 2024", "#N/A", "north")]
    ['number', 'time', 'empty', 'text']
    """
    cell = tidy(cell)
    if cell in MISSING:
        return "empty"
    if marks_of(cell):
        return "number"
    return "time" if re.search("[0-9].*[0-9]", cell) and (spelling_of(cell) or range_pattern(cell)) else "text"
