"""How a source was understood, as lines of text."""

from collections.abc import Iterator, Sequence

from tsevaluate.errors import listing
from tsevaluate.io.outline import SourceOutline, TableOutline
from tsevaluate.report.text import printable

_MOST_SOURCES, _MOST_MODELS = 8, 40
_Line = tuple[str, str]


def inspection_text(sources: Sequence[SourceOutline], table: TableOutline | None, notes: Sequence[str]) -> str:
    blocks = [
        _block(
            f"{source.name}: {source.rows:,} rows of {source.holds} (layout: {source.layout})",
            [(role, listing(columns)) for role, columns in source.roles.items()],
        )
        for source in _some(sources)
    ]
    if len(sources) > len(blocks):
        blocks.append(f"And {len(sources) - len(blocks):,} more files. The JSON form lists them all.")
    if table:
        blocks.append(_block("As one table", list(_table_lines(table))))
    if notes:
        blocks.append("\n".join(["Notes", *(f"  {printable(note)}" for note in notes)]))
    return "\n\n".join(blocks)


def _some(sources: Sequence[SourceOutline]) -> list[SourceOutline]:
    kinds = ([source for source in sources if source.holds == holds] for holds in ("forecasts", "actuals"))
    return [source for kind in kinds for source in kind[:_MOST_SOURCES]]


def _block(title: str, lines: Sequence[_Line]) -> str:
    return "\n".join(map(printable, [title, *(f"  {label:<13} {text}" for label, text in lines)]))


def _table_lines(table: TableOutline) -> Iterator[_Line]:
    waiting = f", {table.rows_without_actual:,} with no actual" if table.rows_without_actual else ""
    yield "rows", f"{table.rows:,}{waiting}"
    yield "series", f"{table.series:,}"
    season = f"a season of {table.season}" if table.season > 1 else "no season"
    yield "calendar", f"{table.times[0]} to {table.times[1]} by {table.step}, with {season}"
    if table.origin_range and table.horizons:
        assumed = "" if table.stated_origins else " (not stated: --horizon sets how far they lie before each time)"
        yield "origins", f"{table.origins:,}, from {table.origin_range[0]} to {table.origin_range[1]}{assumed}"
        yield "horizons", " to ".join(map(str, dict.fromkeys(table.horizons)))
    yield "gaps", f"{table.gaps:,} steps with no actual, the first at {table.first_gap}" if table.gaps else "none"
    for at, model in enumerate(table.models[:_MOST_MODELS]):
        levels = model.quantiles
        spread = f", {len(levels)} quantiles from {min(levels):g} to {max(levels):g}" if levels else ""
        yield "" if at else "models", f'"{model.name}": {model.rows:,} rows{spread}'
    if len(table.models) > _MOST_MODELS:
        yield "", f"and {len(table.models) - _MOST_MODELS:,} more"
    for at, (reason, count) in enumerate(table.dropped.items()):
        yield "" if at else "dropped", f"{count:,} rows: {reason}"
    if table.models and not table.dropped:
        yield "dropped", "none"
