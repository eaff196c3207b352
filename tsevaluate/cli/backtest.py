"""`tsevaluate backtest`."""

import shlex
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tsevaluate.cli.options import Flags, grouped
from tsevaluate.cli.output import say
from tsevaluate.cli.reading import Reading
from tsevaluate.errors import InputError, LeftOutWarning

_USUAL_MODELS = ("naive", "seasonal_naive", "mean")
_FAILURES_SHOWN = 10


@dataclass(frozen=True)
class Splitting(Flags):
    title = "Origins"

    h: Annotated[int, Option("--horizon", help="How many steps to forecast from each origin.")]
    step: Annotated[
        str | None,
        Option(metavar="S", help="Steps between origins, or a period such as month. The horizon by default."),
    ] = None
    n_origins: Annotated[int | None, Option("--origins", metavar="N", help="Up to 12 by default.")] = None
    origins: Annotated[list[str] | None, Option("--origin", metavar="DATE", help="An origin. Repeatable.")] = None
    window: Annotated[int | None, Option(metavar="STEPS", help="Show models only this much history.")] = None
    gap: Annotated[int | None, Option(metavar="STEPS", help="Steps between an origin and its first target.")] = None
    min_history: Annotated[int | None, Option(metavar="STEPS", help="The history that a series needs.")] = None
    refit: Annotated[int | None, Option(metavar="K", help="Fit at every K-th origin.")] = None
    align: Annotated[
        str | None, Option(metavar="panel|series", help="Count back from the last date, or from each series' own.")
    ] = None


@dataclass(frozen=True)
class Running(Flags):
    title = "Models"

    quantiles: Annotated[list[float] | None, Option("--quantile", metavar="LEVEL", help="Repeatable.")] = None
    season: Annotated[str | None, Option(metavar="STEPS", help="The length of a season, if not the calendar's.")] = None
    known_covariates: Annotated[
        list[str] | None, Option("--known", metavar="COLUMN", help="A covariate known in advance. Repeatable.")
    ] = None
    past_covariates: Annotated[
        list[str] | None, Option("--past", metavar="COLUMN", help="A covariate cut at the origin. Repeatable.")
    ] = None
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column of numbers to copy to the output. Repeatable.")
    ] = None
    fill: Annotated[str | None, Option(metavar="last|nan", help="What models see in a gap.")] = None
    target: Annotated[str | None, Option(metavar="value|variance", help="variance squares a history of returns.")] = (
        None
    )
    n_jobs: Annotated[int | None, Option("--jobs", metavar="N", help="Processes to use; -1 is one a core.")] = None
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="The time that one fit may take, after which it fails.")
    ] = None
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on.")] = None


@grouped
def backtest(
    *,
    history: Annotated[list[str], Argument(metavar="HISTORY...", help="Files of actuals.")],
    output: Annotated[str, Option(metavar="FILE", help="The table to write: .parquet, or .csv.")],
    models: Annotated[
        list[str] | None,
        Option("--model", metavar="NAME", help="A baseline, ets, arima, theta, garch or module:function. Repeatable."),
    ] = None,
    splitting: Splitting,
    running: Running,
    reading: Reading,
) -> None:
    """Forecast a history from past origins, and write the table that compare judges.

    After an interrupt, the same command resumes. Name a model with --model LABEL=NAME.
    """
    from tsevaluate.api import backtesting
    from tsevaluate.api.reproducing import as_flags
    from tsevaluate.backtesting.saved import check_output, save
    from tsevaluate.backtesting.splits import RollingOrigin
    from tsevaluate.data.codes import dense
    from tsevaluate.io.sources import files_in
    from tsevaluate.scoring.baselines import BASELINES

    inputs, splits = files_in(history), RollingOrigin(**splitting.keywords())
    check_output(output, inputs)
    chosen = _models(models or _USUAL_MODELS)
    quick = all(isinstance(model, str) and model in BASELINES for model in chosen.values())
    progress = Path(output).with_name(f".{Path(output).name}.resume")
    if not quick and progress.exists():
        say(f"Resuming where code and data are unchanged. To start over, delete {progress}.", err=True)
    with warnings.catch_warnings(action="ignore", category=LeftOutWarning):  # the notes follow
        keywords = running.keywords() | reading.keywords()
        table = backtesting.backtest(history, chosen, splits, resume=None if quick else progress, **keywords)
    whole = save(table, output, inputs)
    if not quick:
        progress.unlink(missing_ok=True)
    say(*table.notes, err=True)
    if len(table.failures) > 1:  # a note names the first
        say(*(f'  "{failure.model}", {failure}' for failure in table.failures[:_FAILURES_SHOWN]), err=True)
    rows = f"{len(table):,} rows: {len(dense(table.series)[0]):,} series, {len(table.origins):,} origins"
    say(f"Wrote {output} ({rows}){', with the history inside' if whole else ''}. Next:")
    following: dict[str, Any] = {"incumbent": next(iter(chosen))} if len(chosen) > 1 else {}
    is_csv, read_as = Path(output).suffix.lower() == ".csv", reading.keywords()
    if not whole and not table.variances:  # else the returns in the history are not these actuals
        following |= {"history": history, **read_as}
    if is_csv and table.variances:
        following |= {"metric": "qlike", "absent_actuals": read_as.get("absent_actuals")}
    if is_csv and running.keep:
        following["columns"] = {**following.get("columns", {}), "models": ",".join(chosen)}
    flags = as_flags(following | {"season": running.season})
    say(f"  {shlex.join(['tsevaluate', 'compare', output, *flags])}")


def _models(given: Sequence[str]) -> dict[str, Any]:
    from tsevaluate.backtesting.model_files import ModelFile, load_model

    chosen, files = dict[str, Any](), dict[str, ModelFile]()
    for text in given:
        label, _, model = text.rpartition("=")
        label = label or model.rpartition(":")[2]
        if label in chosen:
            raise InputError(f'Two models are called "{label}". Name one otherwise, with --model LABEL={model}.')
        chosen[label] = load_model(model, files) if ":" in model else model
    return chosen
