"""`batch`: a record and a report for each forecast version, and one page over them all."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tsevaluate.api.batch.datasets import find_datasets
from tsevaluate.api.batch.judging import judge_dataset
from tsevaluate.api.batch.shelf import FORMATS
from tsevaluate.api.decision import Decision
from tsevaluate.api.scoring import as_list
from tsevaluate.backtesting.processes import check_n_jobs, in_processes
from tsevaluate.data.writing import PathLike, write_whole
from tsevaluate.errors import InputError
from tsevaluate.report.index import Line, champions, index_page, index_text
from tsevaluate.stats.inputs import check_choice

T = TypeVar("T")

_WORTH_A_PROCESS = 5_000_000  # bytes of input; below this, starting workers takes longer than the work
_REPORTS_WORTH_A_PROCESS = 6


@dataclass(frozen=True, repr=False)
class Batch:
    """One line for each version, in order."""

    lines: list[Line]
    index: Path

    @property
    def champions(self) -> dict[str, str | None]:
        """The model to use, by dataset."""
        return champions(self.lines)

    @property
    def failures(self) -> list[Line]:
        return [line for line in self.lines if line.error]

    def to_dict(self) -> dict[str, Any]:
        return {"format": 1, "champions": self.champions, "versions": [asdict(line) for line in self.lines]}

    def __repr__(self) -> str:
        return index_text(self.lines)


def batch(
    source: PathLike, output: PathLike, *, formats: Sequence[str] = ("html",), n_jobs: int = -1, **options: Any
) -> Batch:
    """Judge every version in a folder or a manifest, and write the results and `index.html` under `output`.

    A JSON record is always written, and a report in each of `formats`. `options` are `compare`'s. A bad file fails
    alone: see `failures`. docs/batch.md describes folders and manifests.

    >>> import tempfile, tsevaluate as tse
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     (units := Path(folder, "units")).mkdir()
    ...     tse.simulated_demand()[0].write_csv(units / "sales.csv")
    ...     tse.batch(units, Path(folder, "reports"), incumbent="v1").champions
    {'units/sales': 'v2'}
    """
    output, n_jobs = Path(output), check_n_jobs(n_jobs)
    formats = [check_choice("report format", ending, FORMATS) for ending in as_list(formats)]
    if output.exists() and not output.is_dir():
        raise InputError(f"{output} is a file. Name a folder for the output.")
    _refuse_inputs_in(output, [source])
    datasets = find_datasets(os.fspath(source), output, options)
    paths = [path for dataset in datasets for path in (*dataset.versions.values(), *dataset.files)]
    _refuse_inputs_in(output, paths)
    large = sum(os.path.getsize(path) for path in paths if os.path.isfile(path)) > _WORTH_A_PROCESS
    judged = _each(partial(judge_dataset, output=output, formats=formats), datasets, n_jobs if large else 1)
    lines = [line for own in judged for line in own]

    reports = [output / f"{line.link}.{ending}" for line in lines if line.link for ending in formats]
    reports = [path for path in reports if not path.exists()]
    _each(_draw, reports, n_jobs if len(reports) >= _REPORTS_WORTH_A_PROCESS else 1)
    result = Batch(lines, output / "index.html")
    write_whole(output / "index.json", msgspec.json.format(msgspec.json.encode(result.to_dict())).decode() + "\n")
    write_whole(result.index, index_page(lines, formats))
    return result


def _refuse_inputs_in(output: Path, inputs: Sequence[PathLike]) -> None:
    for path in inputs:
        if Path(path).resolve().is_relative_to(output.resolve()):
            raise InputError(f"The output folder, {output}, holds the input {path}. Name a folder of its own.")


def _draw(report: Path) -> None:
    Decision.load(report.with_suffix(".json")).save(report)


def _each(job: Callable[[Any], T], items: Sequence[Any], n_jobs: int) -> list[T]:
    return list(in_processes(job, items, n_jobs if len(items) > 1 else 1))
