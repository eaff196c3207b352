"""The result of sktime's `evaluate(return_data=True)`: a row for each fold, with whole series in its cells."""

import sys
from typing import Any

from tsevaluate.errors import InputError
from tsevaluate.io.readers.frames import read_frame
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.table import Table

_FOLDS_LOOKED_AT = 1000  # failed folds hold no series, so the first alone does not tell


def holds_folds(source: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(source, pandas.DataFrame) and {"cutoff", "y_test"} <= set(source.columns)):
        return False
    return any(isinstance(cell, pandas.Series | pandas.DataFrame) for cell in source["y_test"].head(_FOLDS_LOOKED_AT))


def read_folds(result: Any, name: str, options: ReadOptions) -> list[Table]:
    """The forecasts with their actuals, and the training data as a history."""
    import pandas as pd

    made = [column for column in result.columns if str(column).startswith("y_pred")]
    if unread := [column for column in made if column.startswith(("y_pred_proba", "y_pred_var"))]:
        raise InputError(
            f'{name}: column "{unread[0]}" holds no points or quantiles. Drop it, or evaluate with PinballLoss.'
        )
    folds, pasts = [], []
    for fold in result.to_dict("records"):
        if not _is_filled(fold["y_test"]):
            continue
        variables = list(pd.DataFrame(fold["y_test"]).columns)
        forecasts: dict[tuple[object, str], Any] = {}
        for column in made:
            forecasts |= _forecasts(fold[column], variables) if _is_filled(fold[column]) else {}
        for variable, actual in pd.DataFrame(fold["y_test"]).items():
            own = {kind: values for (owner, kind), values in forecasts.items() if owner == variable}
            rows = _rows({"actual": actual, **own}, variable if len(variables) > 1 else None)
            folds.append(rows.assign(origin=fold["cutoff"], **({"model": fold["model"]} if "model" in fold else {})))
        for variable, actual in pd.DataFrame(fold["y_train"]).items() if _is_filled(fold.get("y_train")) else ():
            pasts.append(_rows({"actual": actual}, variable if len(variables) > 1 else None))
    tables = [read_frame(pd.concat(folds, ignore_index=True), name, options)]
    if pasts:
        past = pd.concat(pasts, ignore_index=True).drop_duplicates(ignore_index=True)
        tables.append(read_frame(past, f"y_train in {name}", options))
        tables[-1].is_history = True
    return tables


def _is_filled(cell: Any) -> bool:
    """A fold whose model failed has NA in place of its series."""
    return hasattr(cell, "iloc")


def _forecasts(cell: Any, variables: list[Any]) -> dict[tuple[object, str], Any]:
    """By variable and column name. Quantiles are headed (variable, level), and intervals (variable, coverage, side)."""
    frame = cell.to_frame() if cell.ndim == 1 else cell
    found = {}
    for head, values in frame.items():
        variable, *rest = head if frame.columns.nlevels > 1 else (head,)
        kind = "forecast"
        if len(rest) == 1:
            kind = f"forecast-q{rest[0]:.9f}"
        elif rest:
            kind = f"forecast-{rest[1]}-{rest[0]:.9f}"
        found[variable if len(variables) > 1 else variables[0], kind] = values
    return found


def _rows(columns: dict[str, Any], variable: object) -> Any:
    """The index becomes columns, named as reading would name them in a history that is passed beside the folds."""
    import pandas as pd

    frame = pd.DataFrame(columns)
    keys = [f"column {at}" if key is None else key for at, key in enumerate(frame.index.names[:-1], 1)]
    frame = frame.rename_axis([*keys, "time"]).reset_index().astype(dict.fromkeys(keys, str))
    if variable is not None:
        frame["variable" if keys else "series"] = str(variable)
    return frame
