"""`tsevaluate inspect`."""

import json
from dataclasses import replace

import typer

from tsevaluate.cli.options import Files, Json, Loading, grouped
from tsevaluate.errors import InputError


@grouped
def inspect(*, files: Files, as_json: Json = False, loading: Loading) -> None:
    """Show how files were understood: roles, models, calendar, origins, horizons, gaps and dropped rows."""
    from tsevaluate.api import inspecting
    from tsevaluate.report.inspection import inspection_text
    from tsevaluate.spelling import with_flags

    seen = inspecting.inspect(files, **loading)
    seen = replace(seen, problem=seen.problem and with_flags(seen.problem))
    typer.echo(json.dumps(seen.to_dict()) if as_json else inspection_text(seen.sources, seen.table, seen.notes))
    if seen.problem:
        raise InputError(seen.problem)
