"""`tsevaluate backtest`."""

import shlex
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tsevaluate.cli.options import HistoryLoading, Running, Splitting, grouped
from tsevaluate.cli.output import say
from tsevaluate.errors import InputError, LeftOutWarning

if TYPE_CHECKING:
    from tsevaluate.data.forecasts import Forecasts

_USUAL_MODELS = ("naive", "seasonal_naive", "mean")
_FAILURES_SHOWN = 10


@grouped
def backtest(
    *,
    history: Annotated[list[str], Argument(metavar="HISTORY...", help="Files of actuals.")],
    output: Annotated[str, Option(metavar="FILE", help="The table to write: .parquet, or .csv.")],
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="NAME",
            help="A baseline such as theta, or ets, arima, garch or module:function. Repeatable.",
        ),
    ] = None,
    splitting: Splitting,
    running: Running,
    reading: HistoryLoading,
) -> None:
    """Forecast a history from past origins, and write the table that compare judges.

    After an interrupt, the same command resumes. Name a model with --model LABEL=NAME.
    """
    from tsevaluate.api import backtesting
    from tsevaluate.backtesting.saved import check_output, save
    from tsevaluate.backtesting.splits import RollingOrigin
    from tsevaluate.data.codes import dense
    from tsevaluate.io.sources import files_in
    from tsevaluate.scoring.baselines import BASELINES

    inputs, splits = files_in(history), RollingOrigin(**splitting)
    check_output(output, inputs)
    chosen = _models(models or _USUAL_MODELS)
    # Baselines are so quick that their progress is not worth saving.
    quick = all(isinstance(model, str) and model in BASELINES for model in chosen.values())
    progress = Path(output).with_name(f".{Path(output).name}.resume")
    if not quick and progress.exists():
        say(f"Resuming where code and data are unchanged. To start over, delete {progress}.", err=True)
    with warnings.catch_warnings(action="ignore", category=LeftOutWarning):  # the notes follow
        keywords = running | reading
        table = backtesting.backtest(history, chosen, splits, resume=None if quick else progress, **keywords)
    holds_history = save(table, output, inputs)
    if not quick:
        progress.unlink(missing_ok=True)
    say(*table.notes, err=True)
    if len(table.failures) > 1:  # a note names the first
        say(*(f'  "{failure.model}", {failure}' for failure in table.failures[:_FAILURES_SHOWN]), err=True)
    rows = f"{len(table):,} rows: {len(dense(table.series)[0]):,} series, {len(table.origins):,} origins"
    say(f"Wrote {output} ({rows}){', with the history inside' if holds_history else ''}. Next:")
    say(f"  {_compare_command(table, output, list(chosen), None if holds_history else history, reading, running)}")


def _compare_command(
    table: "Forecasts",
    output: str,
    models: list[str],
    history: list[str] | None,
    reading: dict[str, Any],
    running: dict[str, Any],
) -> str:
    """The command that judges the written table. It restates what the file cannot hold, such as a CSV's history."""
    from tsevaluate.api.reproducing import as_flags

    keywords: dict[str, Any] = {"incumbent": models[0]} if len(models) > 1 else {}
    is_csv = Path(output).suffix.lower() == ".csv"
    if history and not table.variances:  # the history of a variance holds returns, which are not these actuals
        keywords |= {"history": history, **reading, "vintage": None}  # the output has its own actuals
    if is_csv and table.variances:
        keywords |= {"metric": "qlike", "absent_actuals": reading.get("absent_actuals")}
    if is_csv and "keep" in running:
        keywords["columns"] = {**keywords.get("columns", {}), "models": ",".join(models)}
    return shlex.join(["tsevaluate", "compare", output, *as_flags(keywords | {"season": running.get("season")})])


def _models(given: Sequence[str]) -> dict[str, Any]:
    """The models by label, from flags of the form [LABEL=]NAME or [LABEL=]module:function."""
    from tsevaluate.backtesting.model_files import ModelFile, load_model

    chosen, files = dict[str, Any](), dict[str, ModelFile]()
    for text in given:
        label, _, model = text.rpartition("=")
        label = label or model.rpartition(":")[2]
        if label in chosen:
            raise InputError(f'Two models are called "{label}". Name one otherwise, with --model LABEL={model}.')
        chosen[label] = load_model(model, files) if ":" in model else model
    return chosen
