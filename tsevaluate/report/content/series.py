"""Single series, drawn with their history, forecasts and ranges."""

from collections.abc import Iterator, Mapping, Sequence

from tsevaluate.decision.results.series import SeriesValues
from tsevaluate.decision.results.wording import joined, plural
from tsevaluate.report.blocks import Line, Plot, Row, Style, Tone

Look = tuple[Tone, Style]


def series_plot(values: SeriesValues, title: str, looks: Mapping[str, Look]) -> Plot:
    x = range(len(values.times))
    lines = [Line("actual", x, values.actual, "actual")]
    for model, look in looks.items():
        found = values.ranges.get(model)
        lines.append(Line(model, x, values.forecasts[model], *look, band=(found.low, found.high) if found else None))
    left_out = f"Not drawn: {plural(values.periods_left_out, 'other period')}." if values.periods_left_out else ""
    return Plot(title, lines, x_axis="Period", y_axis="units of the actuals", x_labels=values.times, note=left_out)


def ranges_legend(drawn: Sequence[SeriesValues]) -> str:
    """What the bands stand for, if there are any."""
    levels = dict.fromkeys(found.levels for values in drawn for found in values.ranges.values())
    spans = [f"{100 * low:g}% to the {100 * high:g}%" for low, high in levels]
    return f"A band runs from the {joined(spans)} quantile." if spans else ""


def value_rows(values: SeriesValues, columns: Mapping[str, str]) -> Iterator[Row]:
    """For spreadsheets. `columns` gives the start of each model's column names."""
    table: dict[str, Sequence[object]] = {"time": values.times, "actual": values.actual}
    for model, name in columns.items():
        table[f"{name}_value"] = values.forecasts[model]
        if found := values.ranges.get(model):
            table |= {f"{name}_low": found.low, f"{name}_high": found.high}
    for cells in zip(*table.values(), strict=True):
        yield Row({}, {"series": values.series, **dict(zip(table, cells, strict=True))})
