"""Open a source in memory or, where it is too large for that, as parts of whole series."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from tsevaluate.api.loading import as_backtested, as_forecasts, is_pandas, join_options, read_options
from tsevaluate.api.settings import OF_COMPARE, OF_LOAD
from tsevaluate.backtesting import saved
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError
from tsevaluate.io.partitioned.partitions import Partitions, partition
from tsevaluate.io.partitioned.pieces import take_inventory
from tsevaluate.io.partitioned.sampling import understand
from tsevaluate.io.partitioned.workers import Workers, workers_on
from tsevaluate.io.readers.columnar import parquet_shape
from tsevaluate.io.sources import files_in
from tsevaluate.parallel.threads import in_threads
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.parts import Parts
from tsevaluate.scoring.settings import Settings
from tsevaluate.scoring.totals import prepare

T = TypeVar("T")

# A cell is one row of one column. docs/scale.md explains these sizes.
MEMORY_CELLS = 100_000_000  # of Parquet; more than this is scored a part at a time
MOST_CELLS_AT_ONCE = 300_000_000  # for what cannot be done in parts
PART_CELLS = 8_000_000


@contextmanager
def opened(
    source: Any,
    loading: Mapping[str, Any],
    cluster: Any,
    needs_all_rows: Callable[[Forecasts | None], str | None],
    **hints: Sequence[str],
) -> Iterator[Forecasts | Partitions]:
    """The source as one table, or in parts if it is large or a cluster is given.

    `needs_all_rows` names any work that cannot be done series by series. It is asked twice: with None before any row
    is read, and then with the first part.
    """
    if of_trading := [OF_COMPARE[key].name for key in loading if key in OF_COMPARE and key not in OF_LOAD]:
        raise InputError(
            f"{of_trading[0]} is for trading signals, and no market was given. Add --prices, or leave it out."
        )
    files = [] if isinstance(source, Forecasts) else files_in([source, loading.get("history")])
    cells = sum(rows * columns for rows, columns in in_threads(parquet_shape, files))
    if cells > (MEMORY_CELLS if cluster is None else 0):
        if not (obstacle := needs_all_rows(None)):
            with workers_on(cluster) as workers:
                parts = _partitioned(source, loading, hints, workers)
                obstacle = needs_all_rows(parts.part(0)) if parts else "A table with no series column"
                if parts and not obstacle:
                    yield parts
                    return
        if cells > MOST_CELLS_AT_ONCE:
            rest = " with the rest" if len(files) > 1 else ""
            raise InputError(
                f"{obstacle} needs all rows in memory at once, and {files[0]}{rest} has "
                f"{cells:,} cells, past the limit of {MOST_CELLS_AT_ONCE:,}. Give fewer dates or columns, or where "
                "there is the memory for it, read the table with tse.load() first."
            )
    yield as_forecasts(source, loading, **hints)


def _partitioned(
    source: Any, loading: Mapping[str, Any], hints: Mapping[str, Any], workers: Workers
) -> Partitions | None:
    """What `load` does, a part at a time."""
    joining, backtests, history = join_options(loading), saved.saved_in(source), loading.get("history")
    options = saved.with_roles(read_options(loading, **hints), backtests)
    inventory = take_inventory(source, saved.histories(backtests) if history is None else history, options, PART_CELLS)
    if not (understood := understand(inventory, workers)):
        return None
    parts = partition(inventory, understood, workers, as_backtested(joining, backtests))
    return replace(parts, blank=replace(saved.restored(parts.blank, backtests), pandas=is_pandas(source)))


@dataclass(frozen=True)
class _Overall:
    """Facts about the whole table that no single part can know."""

    uneven_cost: bool
    longest_horizon: int


@dataclass(frozen=True)
class _PartsOnWorkers:
    """Runs a job on each part, where that part is kept, with the models and settings chosen on `head`."""

    head: ScoringContext
    partitions: Partitions

    def map(self, job: Callable[[ScoringContext], T], only: Sequence[int] | None = None) -> list[T]:
        head = self.head
        return (self.partitions if only is None else self.partitions.some(only)).map(
            partial(_run, job, head.models, head.settings, [*head.baselines.values()], head.whole)
        )


def context_parts(partitions: Partitions, ready: Callable[[Forecasts], ScoringContext]) -> Parts:
    """`ready` chooses the models and baselines on one part, and its choice holds for all."""
    found = partitions.map(partial(_overall, ready))
    uneven = [own.uneven_cost for own in found]
    whole = _Overall(any(uneven), max(own.longest_horizon for own in found))
    # An uneven cost brings another baseline, so the choice is made on a part that has one, if any does.
    head = ready(partitions.part(uneven.index(any(uneven))))
    return _PartsOnWorkers(replace(head, whole=whole), partitions)


def _overall(ready: Callable[[Forecasts], ScoringContext], table: Forecasts) -> _Overall:
    part = ready(table)
    return _Overall(part.has("shortage_cost") and part.has("excess_cost") and part.uneven_cost, part.longest_horizon)


def _run(
    job: Callable[[ScoringContext], T],
    models: Sequence[str],
    settings: Settings,
    rules: Sequence[str],
    whole: Any,
    table: Forecasts,
) -> T:
    return job(replace(prepare(table, models, settings, rules), whole=whole))
