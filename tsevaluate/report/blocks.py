"""What a report is made of. `content` fills these from a record, and each format only lays them out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeVar

from tsevaluate.decision.results.record import Value, Verdict

# The first four judge. The rest tell things apart: the model in question, its reference, the actuals, and others.
Tone = Literal["good", "bad", "unsure", "plain", "focus", "reference", "actual", "muted"]
Style = Literal["solid", "dashed", "dotted", "marked", "bars"]

# Blue, vermilion and amber stay apart under each kind of colour blindness. Shape or text always says the same.
COLOURS: dict[Tone, str] = {
    "good": "#0b63a8",
    "bad": "#c2410c",
    "unsure": "#8a6400",
    "plain": "#4b5866",
    "focus": "#0b63a8",
    "reference": "#d98a00",
    "actual": "#1b2530",
    "muted": "#8b96a1",
}
DARK_COLOURS: dict[Tone, str] = {
    "good": "#6db8f2",
    "bad": "#ff9466",
    "unsure": "#e3bd54",
    "plain": "#b4bfca",
    "focus": "#6db8f2",
    "reference": "#f0a92e",
    "actual": "#eef2f6",
    "muted": "#7f8b97",
}
VERDICT_TONES: dict[Verdict, Tone] = {"accept": "good", "reject": "bad", "inconclusive": "unsure"}
_MOST_LINES = 20  # of a chart that has a line for each model or segment
_MOST_DOTS = 12  # a line with more points than this is drawn without dots
_MOST_POINTS_IN_HALF = 64  # three lines with more than this cannot be told apart in half the width


class Number(str):
    """Text that lines up on the right."""


@dataclass(frozen=True)
class Quantity:
    """What an axis measures. Every axis of numbers is one of these, so no chart can be built without its units."""

    name: str
    unit: str
    suffix: str = ""  # after each tick, such as "%"

    def __post_init__(self) -> None:
        if not (self.name and self.unit):
            raise ValueError(f"An axis needs a name and a unit, and has {self.name!r} and {self.unit!r}.")

    def __str__(self) -> str:
        return f"{self.name} ({self.unit})"


@dataclass(frozen=True)
class Timeline:
    """An axis of dates or numbered periods. A line's x values count 0, 1, 2 along its labels."""

    name: str
    labels: Sequence[str]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Span:
    """An estimate and its interval, on one line of a chart."""

    label: str
    value: Value
    low: Value
    high: Value
    _: KW_ONLY
    text: str  # the estimate, as it is printed beside the line
    detail: str = ""  # and the interval
    tag: str = ""  # in small print after the label
    tone: Tone = "plain"
    hollow: bool = False
    pinned: bool = False  # kept when a long chart is cut short


@dataclass(frozen=True)
class Intervals:
    """A chart with a line for each estimate."""

    axis: Quantity
    spans: Sequence[Span]
    _: KW_ONLY
    marks: Mapping[str, float] = field(default_factory=dict)  # vertical lines, by what they stand for
    most: int = _MOST_LINES  # lines to draw
    to_scale: bool = False  # every line is in view, however small that makes the first


@dataclass(frozen=True)
class Stack:
    """One bar, made of parts that add up."""

    label: str
    parts: Sequence[float]
    text: str
    tag: str = ""
    pinned: bool = False


@dataclass(frozen=True)
class Bars:
    """A chart with a stacked bar on each line."""

    axis: Quantity
    parts: Mapping[str, Tone]
    stacks: Sequence[Stack]
    most: int = _MOST_LINES


@dataclass(frozen=True)
class Line:
    """One line of a plot. It is left out of the key if it has no name."""

    name: str
    x: Sequence[Value]
    y: Sequence[Value]
    tone: Tone
    style: Style = "solid"
    band: tuple[Sequence[Value], Sequence[Value]] | None = None

    @property
    def has_dots(self) -> bool:
        return self.style == "marked" or (len(self.x) <= _MOST_DOTS and self.style != "dotted")


@dataclass(frozen=True)
class Plot:
    """One panel of lines."""

    x: Quantity | Timeline
    y: Quantity
    lines: Sequence[Line]
    _: KW_ONLY
    title: str = ""  # where the name of `y` does not tell it from the other panels
    level: float | None = None  # a horizontal line, always in view
    marks: Mapping[str, float] = field(default_factory=dict)  # vertical lines, by name
    note: str = ""


@dataclass(frozen=True)
class Plots:
    """A chart of one or more panels. They share one key."""

    panels: Sequence[Plot]
    one_below_another: bool = False  # so that their dates line up

    @property
    def key(self) -> list[Line]:
        """One line for each name."""
        return list({line.name: line for plot in self.panels for line in plot.lines if line.name}.values())

    @property
    def is_wide(self) -> bool:
        """Whether each panel needs the whole width."""
        return self.one_below_another or any(
            isinstance(plot.x, Timeline) and len(plot.x.labels) > _MOST_POINTS_IN_HALF and len(plot.lines) > 2
            for plot in self.panels
        )


Chart = Intervals | Bars | Plots


@dataclass(frozen=True)
class Row:
    """`shown` is for people, by heading. `data` is the same row unrounded, for spreadsheets and frames."""

    shown: Mapping[str, str]
    data: Mapping[str, Any]
    tone: Tone = "plain"
    pinned: bool = False  # kept when a long table is cut short


@dataclass(frozen=True)
class Exhibit:
    """A table, and the chart of it if there is one. The form "data" has rows for spreadsheets only."""

    key: str
    title: str
    rows: Sequence[Row]
    _: KW_ONLY
    form: Literal["table", "checklist", "facts", "list", "command", "data"] = "table"
    caption: str = ""  # what it shows
    legend: str = ""  # how to read the chart
    chart: Chart | None = None
    at_once: int | None = None  # rows to show before the rest are folded away or counted
    part: str = ""  # tells apart the exhibits that share a key
    all_rows: Callable[[], list[Mapping[str, Any]]] | None = None  # for spreadsheets, where `rows` are only some

    def whole_table(self) -> list[Mapping[str, Any]]:
        return self.all_rows() if self.all_rows else [row.data for row in self.rows]

    @property
    def name(self) -> str:
        return f"{self.key}:{self.part}" if self.part else self.key

    @property
    def headings(self) -> list[str]:
        """Of the columns that hold something."""
        return [heading for heading in self.rows[0].shown if any(row.shown[heading] for row in self.rows)]

    @property
    def longest_name(self) -> int:
        return max(len(next(iter(row.shown.values()))) for row in self.rows)

    def is_numeric(self, heading: str) -> bool:
        return any(isinstance(row.shown[heading], Number) for row in self.rows)


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    exhibits: Sequence[Exhibit]


@dataclass(frozen=True)
class Answer:
    question: str
    short: str
    detail: str


@dataclass(frozen=True)
class Card:
    """A box on the first screen: a few questions with their answers, above a chart."""

    answers: Sequence[Answer]
    chart: Intervals | Plots | None = None
    in_brief: str = ""  # what a terminal prints in its place


@dataclass(frozen=True)
class Summary:
    """The first screen."""

    title: str
    status: str  # the word on the badge, such as "Accept"
    tone: Tone
    headline: str
    reason: str
    cards: Sequence[Card]
    outlook: str  # what would settle an inconclusive verdict
    risks: Exhibit
    scope: str  # what was tested

    @property
    def answers(self) -> list[Answer]:
        return [answer for card in self.cards for answer in card.answers]


@dataclass(frozen=True)
class Report:
    summary: Summary
    sections: Sequence[Section]

    @property
    def exhibits(self) -> list[Exhibit]:
        return [exhibit for section in self.sections for exhibit in section.exhibits]


T = TypeVar("T", Row, Span, Stack)


def fewer(items: Sequence[T], most: int) -> tuple[list[T], str]:
    """The first items and the pinned ones, and a sentence on any that were cut."""
    kept = [item for position, item in enumerate(items) if position < most or item.pinned]
    rest = len(items) - len(kept)
    return kept, f"{rest:,} more {'is' if rest == 1 else 'are'} in the .xlsx and .csv reports." if rest else ""


def facts(key: str, title: str, details: Mapping[str, str | None]) -> Exhibit:
    """A list of named details, without those that are empty."""
    rows = [Row({"Item": item, "Detail": text}, {"item": item, "text": text}) for item, text in details.items() if text]
    return Exhibit(key, title, rows, form="facts")


def sentences(key: str, title: str, texts: Sequence[str]) -> Exhibit:
    return Exhibit(key, title, [Row({"Text": text}, {"text": text}) for text in texts], form="list")
