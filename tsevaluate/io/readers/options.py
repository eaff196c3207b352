"""What a user can say about a source when the source does not say it itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from tsevaluate.errors import InputError, unknown
from tsevaluate.flags import Flag, Topic

_SEPARATOR_WORDS = {"\\t": "\t", "tab": "\t", "space": " "}
_DATES = ("dmy", "mdy", "ymd", "excel", "steps")


@dataclass(frozen=True)
class ReadOptions:
    """Everything is optional. Reading asks for an option by name when it needs one.

    >>> ReadOptions(columns={"actual": "Real price"}, decimal=",", dates="dmy").decimal
    ','
    """

    columns: Annotated[
        Mapping[str, str | Sequence[str]] | None,
        Flag(Topic.READING, "A column's role, such as actual=Sales.", "ROLE=NAME", name="--column"),
    ] = None
    sheet: Annotated[
        str | None, Flag(Topic.READING, "The sheet of a workbook: its name, its number from 1, or several: A,B.")
    ] = None
    separator: Annotated[str | None, Flag(Topic.READING, "What stands between the fields of a line.")] = None
    decimal: Annotated[Literal[".", ","] | None, Flag(Topic.READING, "The decimal mark: . or ,", takes=str)] = None
    dates: Annotated[str | None, Flag(Topic.READING, "dmy, mdy, ymd, excel, steps, or a format such as %d/%m/%Y.")] = (
        None
    )
    timezone: Annotated[str | None, Flag(Topic.READING, "The zone of times that state none.")] = None
    encoding: Annotated[str | None, Flag(Topic.READING, "The text encoding.")] = None
    interval_width: Annotated[
        float | None, Flag(Topic.READING, "What intervals cover where their columns do not say, such as 0.8.")
    ] = None
    # The fields without a flag are no keywords either: they follow from the other arguments of a call.
    known_models: Sequence[str] = ()  # columns that are forecasts if they are there, whatever their names suggest
    only_known_models: bool = False  # the user named all the models, so no other column is one
    models_settled: bool = False  # a sample of the source was screened: `not_models` holds all that is no forecast
    not_models: Sequence[str] = ()  # numeric columns that are no forecasts if they are there

    def __post_init__(self) -> None:
        if self.separator in _SEPARATOR_WORDS:
            object.__setattr__(self, "separator", _SEPARATOR_WORDS[str(self.separator)])
        if self.timezone is not None:
            import polars as pl  # the command line imports this module to start

            try:
                pl.Series([0], dtype=pl.Datetime("us")).dt.replace_time_zone(self.timezone)
            except (pl.exceptions.PolarsError, TypeError):
                raise InputError(
                    f'There is no time zone "{self.timezone}". Use a name such as Europe/Berlin.'
                ) from None
        if self.separator is not None and not (len(self.separator) == 1 and self.separator in "\t ,;:|^~"):
            raise unknown("separator", self.separator, [",", ";", "|", ":", "^", "~", "tab", "space"])
        if not isinstance(self.columns or {}, Mapping):
            raise InputError('columns must map each role to a name, as in columns={"actual": "Sales"}.')
        width = self.interval_width
        if width is not None and not (isinstance(width, int | float) and 0 < width < 1):
            raise InputError(f"The interval width must lie between 0 and 1, such as 0.8 for 80%, not {width!r}.")
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal mark", self.decimal, [".", ","])
        if self.dates not in (None, *_DATES) and not self.date_format:
            raise unknown("way to read dates", self.dates, [*_DATES, "a format such as %d/%m/%Y"])

    @property
    def date_format(self) -> str | None:
        return self.dates if "%" in str(self.dates) else None
