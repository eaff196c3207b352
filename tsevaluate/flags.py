"""How a setting appears on the command line. A setting is a typed field, and a `Flag` in its annotation is its flag."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints


class Topic(StrEnum):
    """The heading of a flag in the help."""

    RULE = "The rule"
    SCORING = "Costs, scoring and rows"
    STOCK = "Demand: the stock that forecasts would have held"
    READING = "Reading files"
    MARKET = "Trading: the market"
    STRATEGY = "Trading: the strategy"
    ORIGINS = "Origins"
    MODELS = "Models"


@dataclass(frozen=True)
class Flag:
    topic: Topic
    help: str
    metavar: str | None = None  # stands for the value in the help; choices stand for themselves
    name: str | None = None  # by default the field's name, with hyphens
    takes: Any = None  # the type that the flag takes, where that is not the field's
    required: bool = False


@dataclass(frozen=True)
class Setting:
    """A field and its flag.

    >>> season = Setting("season", int | str | None, Flag(Topic.SCORING, "The length of a season."))
    >>> season.name, season.from_text("12"), season.from_text("weeks_in_year")
    ('--season', 12, 'weeks_in_year')
    """

    keyword: str
    annotation: Any
    flag: Flag

    @property
    def name(self) -> str:
        return self.flag.name or "--" + self.keyword.replace("_", "-")

    @property
    def types(self) -> list[Any]:
        return alternatives(self.flag.takes or self.annotation)

    @property
    def choices(self) -> list[str]:
        if any(get_origin(kind) is not Literal for kind in self.types):
            return []
        return [choice for kind in self.types for choice in get_args(kind)]

    @property
    def takes_pairs(self) -> bool:
        """Whether the flag is repeated as KEY=VALUE."""
        return all(get_origin(kind) in (dict, Mapping) for kind in self.types)

    @property
    def typed_as(self) -> Any:
        """The type that the command line parses: bool, int, float, str, or a list for a flag that can be repeated."""
        if self.takes_pairs:
            return list[str]
        for kind in self.types:
            if get_origin(kind) in (tuple, list, Sequence):
                return list[_simplest(alternatives(get_args(kind)[0]))]  # type: ignore[misc]
        return _simplest(self.types)

    def from_text(self, text: str) -> Any:
        """Some flags take a number or else a name: of a column, a file or a period."""
        for number in (int, float):
            if number in self.types:
                with suppress(ValueError):
                    return number(text)
        return text


def _simplest(types: Sequence[Any]) -> type:
    if str in types or any(get_origin(kind) is Literal for kind in types):
        return str
    return next((kind for kind in (float, int, bool) if kind in types), str)


def alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, without None and without their bounds.

    >>> alternatives(Annotated[int, "positive"] | str | None)
    [<class 'int'>, <class 'str'>]
    """
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for part in get_args(annotation) for kind in alternatives(part)]
    return [] if annotation is NoneType else [annotation]


def settings_in(*declarations: Any) -> Iterator[Setting]:
    """The fields of these classes, or the parameters of these functions, that have a flag."""
    for declaring in declarations:
        for keyword, annotation in get_type_hints(declaring, include_extras=True).items():
            for mark in getattr(annotation, "__metadata__", ()):
                if isinstance(mark, Flag):
                    yield Setting(keyword, annotation, mark)
