"""`batch`: a record and a report for each forecast version, and one page over them all."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, Unpack

import msgspec

from tsevaluate.api.decision import Decision
from tsevaluate.api.reproducing import as_flags
from tsevaluate.api.scoring import as_list
from tsevaluate.batches.cache import FORMATS, Changes, Format, VersionCache
from tsevaluate.batches.datasets import Dataset, find_datasets
from tsevaluate.batches.judging import Judge
from tsevaluate.batches.monitoring import MonitoredChampion, monitor_champions
from tsevaluate.batches.succession import Succession, retired
from tsevaluate.batches.updating import publish, updating
from tsevaluate.errors import InputError
from tsevaluate.io.writing import PathLike
from tsevaluate.keywords import BatchKeywords
from tsevaluate.parallel.jobs import check_n_jobs, in_processes
from tsevaluate.report.batch_lines import OtherEntry, VersionLine, champions, recommendations
from tsevaluate.report.index import index_page, index_text
from tsevaluate.report.terminal import MOST_LINES
from tsevaluate.spelling import with_keywords
from tsevaluate.stats.inputs import check_choice

T = TypeVar("T")

_WORTH_A_PROCESS = 5_000_000  # bytes of input; below this, starting workers takes longer than the work
_REPORTS_WORTH_A_PROCESS = 6


@dataclass(frozen=True, repr=False)
class Batch:
    """One line for each version, in order, and the folder's `other_entries`, which are no versions."""

    lines: list[VersionLine]
    index: Path
    other_entries: list[OtherEntry] = field(default_factory=list)
    monitored: list[MonitoredChampion] = field(default_factory=list)  # where `monitor` was asked for

    @property
    def champions(self) -> dict[str, str | None]:
        """The model to use, by dataset. None while the champion's file cannot be used."""
        return champions(self.lines)

    @property
    def recommended(self) -> dict[str, str]:
        """The model to use instead, such as a baseline, for the datasets whose champion is clearly beaten."""
        return recommendations(self.lines)

    @property
    def unsettled(self) -> list[VersionLine]:
        """The new versions whose verdict rests on too few origins, or on a guess at their order."""
        return [line for line in self.lines if line.new and line.unsettled]

    @property
    def failures(self) -> list[VersionLine]:
        return [line for line in self.lines if line.error]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": 1,
            "champions": self.champions,
            "recommended": self.recommended,
            "versions": [asdict(line) for line in self.lines],
            "other_entries": [asdict(entry) for entry in self.other_entries],
            "monitored": [asdict(own) for own in self.monitored],
        }

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self.to_dict())).decode() + "\n"

    def to_text(self, width: int = 80, verbose: bool = False) -> str:
        """What the command prints: at most 30 lines, or with `verbose` a line for every version."""
        watched = [(str(own), own.alert) for own in self.monitored]
        room = None if verbose else MOST_LINES - 1  # the command also says where the index is
        return index_text(self.lines, self.other_entries, watched, width=width, room=room)

    def __repr__(self) -> str:
        return self.to_text()


class _Index(msgspec.Struct):
    versions: list[VersionLine]


@dataclass(frozen=True)
class _Report:
    line: VersionLine
    ending: str


@dataclass(frozen=True)
class _Judged:
    lines: list[VersionLine]
    changes: Changes
    reports: list[_Report]  # that have yet to be written
    monitored: list[MonitoredChampion]


def batch(
    source: PathLike,
    output: PathLike,
    *,
    incumbent: str | None = None,
    policy: PathLike | Mapping[str, Any] | None = None,
    formats: Sequence[Format] = ("html",),
    n_jobs: int = -1,
    monitor: bool = False,
    **keywords: Unpack[BatchKeywords],
) -> Batch:
    """Judge every version in a folder or a manifest, and write the results and `index.html` under `output`.

    Parameters
    ----------
    source : path
        A folder of forecast versions, or a TOML manifest that lists them. docs/batch.md describes both.
    output : path
        The folder for records and reports. A run carries on from the last one into the same folder.
    incumbent : str, optional
        The version in use. By default the first, which later runs remember.
    policy : path or mapping, optional
        For every dataset, in place of a `policy.toml` in the folders.
    formats : sequence of str
        The reports to write beside each JSON record: "html", "md", "xlsx" or "csv", or "json" for none.
    n_jobs : int
        Processes to use; -1 for all cores.
    monitor : bool, default False
        Also run `monitor` on each champion. The result's `monitored` has a line for each.
    **keywords
        Those of `compare`, for every dataset.

    Returns
    -------
    Batch
        A line for each version, and each dataset's champion. A bad file fails alone: see `failures`.

    Examples
    --------
    >>> import tempfile, tsevaluate as tse
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     (units := Path(folder, "units")).mkdir()
    ...     tse.simulated_demand()[0].write_csv(units / "sales.csv")
    ...     tse.batch(units, Path(folder, "reports"), incumbent="v1").champions
    {'units/sales': 'v2'}
    """
    source, output, n_jobs = Path(source), Path(output), check_n_jobs(n_jobs)
    options: dict[str, Any] = {
        key: value for key, value in {"incumbent": incumbent, "policy": policy}.items() if value is not None
    }
    options |= keywords
    endings = [check_choice("report format", ending, FORMATS) for ending in as_list(formats)]
    if os.path.isfile(output):
        raise InputError(f"{output} is a file. Name a folder for the output.")
    _refuse_inputs_in(output, [source])
    datasets, others = find_datasets(source, output, options)
    paths = [path for dataset in datasets for path in (*dataset.versions.values(), *map(Path, dataset.files))]
    _refuse_inputs_in(output, paths)
    size = sum(file.stat().st_size for path in paths for file in (path, *path.rglob("*")) if os.path.isfile(file))

    with updating(output) as drafts:
        earlier = _read_index(output / "index.json")
        run = 1 + max((max(line.arrived, line.decided) for line in earlier), default=0)
        command = _command(source, output, options)
        job = partial(
            _judge, output=output, formats=endings, earlier=earlier, run=run, command=command, monitor=monitor
        )
        named = {dataset.name for dataset in datasets}
        gone = dict.fromkeys(line.dataset for line in earlier if line.dataset not in named)
        judged = _each(job, [*datasets, *map(Dataset, gone)], n_jobs if size > _WORTH_A_PROCESS else 1)
        monitored = [champion for own in judged for champion in own.monitored]
        result = Batch([line for own in judged for line in own.lines], output / "index.html", others, monitored)

        changes = {name: content for own in judged for name, content in own.changes.items()}
        changes["index.json"] = result.to_json().encode()
        changes["index.html"] = index_page(result.lines, others).encode()
        for name, content in changes.items():
            if content is not None:
                (drafts / name).parent.mkdir(parents=True, exist_ok=True)
                (drafts / name).write_bytes(content)
        reports = [report for own in judged for report in own.reports]
        draw = partial(_draw, drafts=drafts, output=output)
        _each(draw, reports, n_jobs if len(reports) >= _REPORTS_WORTH_A_PROCESS else 1)
        publish(drafts, output, [name for name, content in changes.items() if content is None])
    return replace(
        result, lines=[replace(line, error=line.error and with_keywords(line.error)) for line in result.lines]
    )


def _refuse_inputs_in(output: Path, inputs: Sequence[Path]) -> None:
    for path in inputs:
        if Path(os.path.realpath(path)).is_relative_to(os.path.realpath(output)):
            raise InputError(f"The output folder, {output}, holds the input {path}. Name a folder of its own.")


def _read_index(path: Path) -> list[VersionLine]:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Index).versions if path.exists() else []
    except msgspec.DecodeError as error:
        raise InputError(
            f"{path} is not a batch's index: {error}. Restore it, or delete it to start the history afresh."
        ) from None


def _command(source: Path, output: Path, options: Mapping[str, Any]) -> str | None:
    """None where an option has no spelling on the command line, as a frame has not."""
    listed = (own.values() if key == "columns" and own else [own] for key, own in options.items())
    given = [value for own in listed for value in own]
    values = [item for value in given for item in (value if isinstance(value, list | tuple) else [value])]
    if not all(isinstance(value, str | int | float | os.PathLike | None) for value in values):
        return None
    return shlex.join(["tsevaluate", "batch", str(source), "--output", str(output), *as_flags(options)])


def _judge(
    dataset: Dataset,
    output: Path,
    formats: list[str],
    earlier: list[VersionLine],
    run: int,
    command: str | None,
    monitor: bool,
) -> _Judged:
    before = {line.version: line for line in earlier if line.dataset == dataset.name}
    judge = Judge(dataset, output, command)
    if dataset.versions or dataset.files or dataset.fault:
        lines = Succession(judge, before, run).lines()
    else:
        lines = [retired(line) for line in before.values() if line.link or line.champion == line.version]
    reports = []
    for at, line in enumerate(lines):
        if line.link:
            cache = judge.cache(line.version)
            lines[at], lacking = _with_reports(line, before.get(line.version), cache, formats)
            reports += [_Report(line, ending) for ending in lacking]
    changes = {name: content for cache in judge.caches.values() for name, content in cache.changes.items()}
    monitored, files = monitor_champions(judge, lines, formats) if monitor else ([], {})
    return _Judged(lines, changes | files, reports, monitored)


def _with_reports(
    line: VersionLine, before: VersionLine | None, cache: VersionCache, formats: list[str]
) -> tuple[VersionLine, list[str]]:
    """The line with the formats that it links to, and those among them that have to be written."""
    if line.out_of_date and cache.last_record() is None:
        return replace(line, link=None, reports=()), []
    if before and before.out_of_date != line.out_of_date:  # a report says whether it is out of date
        formats = [*formats, *cache.reports]
        cache.remove_reports()
    lacking = cache.request_reports(formats)
    return replace(line, reports=tuple(cache.reports)), lacking


def _draw(report: _Report, drafts: Path, output: Path) -> None:
    from tsevaluate.report.html import page
    from tsevaluate.report.markdown import markdown

    record, path = f"{report.line.link}.json", drafts / f"{report.line.link}.{report.ending}"
    decision = Decision.load(drafts / record if (drafts / record).exists() else output / record)
    path.parent.mkdir(parents=True, exist_ok=True)
    if render := {"html": page, "md": markdown}.get(report.ending):
        path.write_bytes(render(decision.record, report.line).encode())
    else:
        decision.save(path)


def _each(job: Callable[[Any], T], items: Sequence[Any], n_jobs: int) -> list[T]:
    return list(in_processes(job, items, n_jobs if len(items) > 1 else 1))
