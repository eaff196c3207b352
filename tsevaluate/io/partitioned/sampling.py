"""Work out from a sample what the columns of a large source are, so that all its parts are read in one way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from tsevaluate.errors import InputError, listing
from tsevaluate.io.layouts.names import ALIASES, plain
from tsevaluate.io.layouts.samples import may_hold_samples
from tsevaluate.io.layouts.steps import to_role_tables
from tsevaluate.io.partitioned.pieces import FILE, Inventory, Piece, Rows, Stack, stacked
from tsevaluate.io.partitioned.workers import Workers
from tsevaluate.io.readers.table import Table
from tsevaluate.io.role_table import RoleTable

T = TypeVar("T")

SAMPLE_CELLS = 3_000_000  # at a billion rows, a column that tells series apart still shows in about a hundred pairs
_FEWEST_ROWS = 50  # of each stack in each piece


@dataclass(frozen=True)
class InferredSchema:
    """How to read a part. Stacks that turned out to hold the same things are merged `into` the first of them."""

    files: Sequence[str]
    into: Sequence[int]
    stacks: dict[int, Stack]
    keys: dict[int, list[str]]
    stand_ins: Rows  # for a stack that a part lacks: what a table is depends on those beside it
    name: str
    models: list[str]
    notes: list[str]

    def read(self, rows: Rows, use: Callable[[list[RoleTable]], T]) -> T:
        """Call `use` on the role tables of these rows."""
        absent = {self.stacks[stack].blank.name for stack in self.stacks.keys() - rows.keys()}

        def checked(role_tables: list[RoleTable]) -> T:
            for role_table in role_tables:
                if strange := [model for model in role_table.models if model not in self.models]:
                    raise InputError(
                        f"{role_table.name}: {listing(strange)} looks like a forecast for some series and not for "
                        "others. Name the models with --column models=A,B."
                    )
            return use([role_table for role_table in role_tables if role_table.name not in absent])

        return _read(self.stand_ins | rows, self.stacks, self.files, checked)


def understand(inventory: Inventory, workers: Workers) -> InferredSchema | None:
    """The schema, from a sample of every piece. None where the rows cannot be split by series and read in parts."""
    options = inventory.stacks[0].blank.options
    stated = (options.columns or {}).get("model")
    labels = [*ALIASES["model"], *([plain(stated)] if isinstance(stated, str) else [])]
    job = partial(_sample, min(1, SAMPLE_CELLS / inventory.cells), labels)
    sample = stacked(workers.map(job, [[piece] for piece in inventory.pieces]))
    if any(may_hold_samples(frame.columns, options) for frame in sample.values()):
        return None
    role_tables = _read(sample, dict(enumerate(inventory.stacks)), inventory.names, lambda role_tables: role_tables)
    by_name: dict[str, list[RoleTable]] = {}
    for role_table in role_tables:
        by_name.setdefault(role_table.name, []).append(role_table)
    firsts: dict[str, int] = {}
    into, keys, is_history = [], {}, {}
    for at, stack in enumerate(inventory.stacks):
        own = by_name.get(stack.blank.name)
        if not own or own[0].read_whole:
            return None
        if not own[0].keys or not own[0].keys.keys() <= set(sample[at].columns):
            return None
        content = [(role_table.roles, role_table.is_history, _models(role_table, long=False)) for role_table in own]
        by_label = stack.blank.label if stack.blank.labelled or own[0].level is not None else None
        into.append(
            firsts.setdefault(repr([sample[at].schema, content, by_label, stack.blank.typed_by_hand and at]), at)
        )
        keys[into[-1]], is_history[into[-1]] = list(own[0].keys), all(role_table.is_history for role_table in own)
    if all(is_history.values()):
        return None
    # One part may hold a single store, or no value yet in some column. It must be read as the others are.
    series = list(dict.fromkeys(key for own in keys.values() for key in own))
    others = [
        column
        for role_table in role_tables
        if not role_table.is_history
        for column in role_table.roles["other numbers"]
    ]
    columns = {**(options.columns or {}), "series": series}
    options = replace(options, columns=columns, not_models=[*options.not_models, *others], models_settled=True)
    stacks = {}
    for at in keys:
        stack, table = inventory.stacks[at], inventory.stacks[at].table(sample[at])
        kinds = {column: table.kind(column) for column in table.columns}
        stacks[at] = replace(stack, blank=replace(stack.blank, options=options, kinds=kinds))
    files = [name for name, at in zip(inventory.names, inventory.stack_of, strict=True) if not is_history[into[at]]]
    return InferredSchema(
        inventory.names,
        into,
        stacks,
        keys,
        stand_ins={at: sample[at].head(_FEWEST_ROWS) for at in stacks},
        name=files[0] + (f" and {len(files) - 1:,} more" if len(files) > 1 else ""),
        models=list(dict.fromkeys(model for role_table in role_tables for model in _models(role_table, long=True))),
        notes=[note for role_table in role_tables for note in role_table.notes],
    )


def _models(role_table: RoleTable, long: bool) -> list[str]:
    named = role_table.model.unique(maintain_order=True).drop_nulls() if long and role_table.model is not None else ()
    return [*role_table.models, *role_table.quantiles, *map(str, named)]


def _sample(share: float, labels: Sequence[str], piece: Piece) -> Rows:
    """Random rows, with the first value of each column and the first row of each model."""
    rng, sample = np.random.default_rng([piece.ranges[0].file, piece.ranges[0].start]), {}
    for stack, frame in piece.read().items():
        rows = [rng.choice(len(frame), min(len(frame), round(share * len(frame)) + _FEWEST_ROWS), replace=False)]
        for column in frame:
            if plain(column.name) in labels:
                rows.append(column.arg_unique().to_numpy())
            elif column.has_nulls():
                rows.append(column.is_not_null().arg_true().head(1).to_numpy())
        sample[stack] = frame[np.unique(np.concatenate(rows))]
    return sample


def _read(rows: Rows, stacks: dict[int, Stack], files: Sequence[str], use: Callable[[list[RoleTable]], T]) -> T:
    """A stack is read as one table, which is fast. After a fault it is read file by file, to name file and row."""

    def attempt(tables_of: Callable[[Stack, pl.DataFrame], list[Table]]) -> T:
        found: tuple[list[Table], list[Table]] = [], []
        for at, frame in rows.items():
            found[stacks[at].history].extend(tables_of(stacks[at], frame))
        return use(to_role_tables(*found, complete=True))

    try:
        return attempt(lambda stack, frame: [stack.table(frame)])
    except InputError as error:
        fault = error
    attempt(lambda stack, frame: [stack.table(own, files[own[FILE][0]]) for own in frame.partition_by(FILE)])
    raise fault
