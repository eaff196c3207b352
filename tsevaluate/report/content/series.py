"""Single series, drawn with their history, forecasts and ranges, or with the positions that were held in them."""

from collections.abc import Iterator, Mapping, Sequence

from tsevaluate.decision.results.series import SeriesValues
from tsevaluate.decision.results.wording import joined, plural
from tsevaluate.report.blocks import Exhibit, Line, Plot, Plots, Quantity, Row, Style, Timeline, Tone
from tsevaluate.report.content.kinds import VALUES

Look = tuple[Tone, Style]
_GROWTH = Quantity("Its own growth", "from 100")
_POSITION = Quantity("Position held", "% of the account", "%")
_EARNED = Quantity("Earned so far, before costs", "% of the account, added up", "%")


def series_plot(values: SeriesValues, title: str, looks: Mapping[str, Look], y: Quantity = VALUES) -> Plot:
    x = range(len(values.times))
    lines = [Line("actual", x, values.actual, "actual")]
    for model, look in looks.items():
        found = values.ranges.get(model)
        lines.append(Line(model, x, values.forecasts[model], *look, band=(found.low, found.high) if found else None))
    left_out = f"Not drawn: {plural(values.periods_left_out, 'other period')}." if values.periods_left_out else ""
    return Plot(Timeline("Period", values.times), y, lines, title=title, note=left_out)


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


def holdings_exhibits(drawn: Sequence[SeriesValues], looks: Mapping[str, Look]) -> Iterator[Exhibit]:
    """The values of some traded assets or whole strategies, for spreadsheets, and then their chart."""
    columns = {"positions": "position", "earned": "earned"}
    rows = []
    for values in drawn:
        for at, time in enumerate(values.times):
            held = {
                f"{model}_{name}": own[at]
                for key, name in columns.items()
                for model, own in getattr(values, key).items()
            }
            rows.append(Row({}, {"series": values.series, "time": time, "growth": values.actual[at], **held}))
    yield Exhibit("series_values", "", rows, form="data")
    yield Exhibit(
        "series",
        "The series that you chose",
        [Row({}, {"label": values.series}) for values in drawn],
        form="data",
        chart=holdings_plots(drawn, looks),
    )


def holdings_plots(drawn: Sequence[SeriesValues], looks: Mapping[str, Look]) -> Plots:
    """For each asset: its own growth, the position that each signal held in it, and what that earned."""

    def in_percent(by_model: Mapping[str, Sequence[float | None]]) -> list[Line]:
        own = {model: [share and 100 * share for share in shares] for model, shares in by_model.items()}
        return [Line(model, range(len(own[model])), own[model], *look) for model, look in looks.items() if model in own]

    panels = []
    for values in drawn:
        dates = Timeline("Date", values.times)
        growth = Line("", range(len(values.times)), [worth and 100 * worth for worth in values.actual], "actual")
        panels.append(Plot(dates, _GROWTH, [growth], title=values.series, level=100))
        if values.positions:
            panels.append(Plot(dates, _POSITION, in_percent(values.positions), title=values.series, level=0))
            panels.append(Plot(dates, _EARNED, in_percent(values.earned), title=values.series, level=0))
    return Plots(panels, one_below_another=True)
