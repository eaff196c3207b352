"""Which columns a breakdown splits the rows by."""

import numpy as np
from msgspec.structs import astuple

from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.rules.policy import Policy


def segment_columns(table: Forecasts, policy: Policy) -> list[str]:
    """The columns of text, the parts of a key, and the columns of codes, such as a department's number.

    A column that the policy reads as a cost, a weight or a setting of stock is no code.
    """
    keys = table.keys.columns if table.keys.width > 1 else []
    settings = [*astuple(policy.objective), *(astuple(policy.inventory) if policy.inventory else ())]
    numbers = [name for name, column in table.extras.items() if column.dtype.is_numeric()]
    codes = [name for name in numbers if name == policy.by or (name not in settings and _is_code(table, name))]
    return [*table.text_columns, *keys, *codes]


def _is_code(table: Forecasts, name: str) -> bool:
    """Whether each series has one whole number in this column, or none."""
    values, of_series = table.extras[name].to_numpy(), np.zeros(table.n_series)
    of_series[table.series] = values
    is_whole = np.array_equal(of_series, of_series.round(), equal_nan=True)
    return is_whole and np.array_equal(of_series[table.series], values, equal_nan=True)
