"""What a user can say about a source when the source does not say it itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from tsevaluate.errors import InputError, unknown

_SEPARATOR_WORDS = {"\\t": "\t", "tab": "\t", "space": " "}
_DATES = ("dmy", "mdy", "ymd", "excel", "steps")


@dataclass(frozen=True)
class ReadOptions:
    """Everything is optional. Reading asks for an option by name when it needs one.

    >>> ReadOptions(columns={"actual": "Real price"}, decimal=",", dates="dmy").decimal
    ','
    """

    columns: Mapping[str, str | Sequence[str]] | None = None  # role to column name
    sheet: str | None = None  # in a workbook: a name, a number counted from 1, or several with commas between
    separator: str | None = None  # between the fields of a line
    decimal: str | None = None  # "." or ","
    dates: str | None = None  # "dmy", "mdy", "ymd", "excel" (serial numbers), "steps", or a strftime format
    timezone: str | None = None  # the zone of clock times that state none
    encoding: str | None = None
    interval_width: float | None = None  # what intervals cover where their columns do not say, such as 0.8
    known_models: Sequence[str] = ()  # columns that are forecasts if they are there, whatever their names suggest
    only_known_models: bool = False  # the user named all the models, so no other column is one
    models_settled: bool = False  # a sample of the source was screened: `not_models` holds all that is no forecast
    not_models: Sequence[str] = ()  # numeric columns that are no forecasts if they are there

    def __post_init__(self) -> None:
        if self.separator in _SEPARATOR_WORDS:
            object.__setattr__(self, "separator", _SEPARATOR_WORDS[str(self.separator)])
        if self.timezone is not None:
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
