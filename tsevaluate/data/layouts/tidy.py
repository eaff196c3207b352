"""Tables with a row for each time."""

import polars as pl

from tsevaluate.data.layouts import names
from tsevaluate.data.layouts.roles import ask, recognise, stated_roles
from tsevaluate.data.reading.table import Table
from tsevaluate.data.sheet import Sheet
from tsevaluate.errors import listing


def tidy_sheet(table: Table, history: bool) -> Sheet:
    roles = stated_roles(table)
    recognise(table, roles)
    one, options = roles.one, table.options
    if not history and (model := roles.find(names.ALIASES["model"])) and roles.find(names.FORECAST):
        roles.give("model", one.get("model", model[0]))
    if "model" in one:
        for role, spellings in (("forecast", names.FORECAST), ("level", names.ALIASES["level"])):
            if role not in one and (found := roles.find(spellings)):
                roles.give(role, found[0])
    numeric = [c for c in roles.free if table.kind(c) == "number" and not names.is_id(c)]
    if "actual" not in one and (history or "vintage" in one):
        if len(numeric) != 1:
            raise ask(table, "actual", "the actual values", numeric)
        roles.give("actual", numeric.pop())
    models = roles.many["models"] or [
        c for c in numeric if c in options.known_models or not (names.is_no_forecast(c) or c in options.not_models)
    ]
    if "forecast" in one and "model" not in one:
        models = [one["forecast"], *models]
    if history or "model" in one:
        models = []
    labels = [c for c in roles.free if c not in numeric and table.kind(c) != "time"]
    keys = roles.many["series"]
    if not keys and labels:
        base = [one[r] for r in ("time", "origin", "issued", "horizon", "model", "level", "vintage") if r in one]
        frame = pl.DataFrame(table.columns)
        keys, most = list(labels), frame.n_unique(base + labels)
        for column in reversed(labels):
            if frame.n_unique(base + [k for k in keys if k != column]) == most:
                keys.remove(column)
        if keys:
            table.notes.append(f"Series are told apart by {listing(keys)}.")
    time, period = table.times(one["time"])
    made = one.get("origin") or one.get("issued")
    extras = {c: table.text(c) for c in labels + roles.many["segment"] if c not in keys}
    extras |= {c: table.numbers(c) for c in numeric if c not in models}
    extras |= {r: (table.text if r == "group" else table.numbers)(one[r]) for r in names.EXTRA_ROLES if r in one}
    long = "model" in one and not history
    return Sheet(
        table.name,
        time,
        {key: table.columns[key] for key in keys},
        period,
        origin=table.times(made)[0] if made else None,
        horizon=table.numbers(one["horizon"]).cast(pl.Int64) if "horizon" in one and not made else None,
        issued="issued" in one,
        actual=table.numbers(one["actual"]) if "actual" in one else None,
        vintage=table.times(one["vintage"])[0] if "vintage" in one else None,
        models={c: table.numbers(c) for c in models},
        model=table.text(one["model"]) if long else None,
        forecast=table.numbers(one["forecast"]) if long else None,
        level=table.numbers(one["level"]) if long and "level" in one else None,
        extras=extras,
        lines=table.lines,
        notes=tuple(table.notes),
    )
