"""Start a policy from a table."""

import os
from pathlib import Path
from typing import Any, Unpack

from tsevaluate.api.loading import as_forecasts
from tsevaluate.domains.policy_template import models_of, policy_text
from tsevaluate.errors import InputError
from tsevaluate.io.version_order import in_order
from tsevaluate.io.writing import PathLike, write_whole
from tsevaluate.keywords import LoadKeywords


def write_policy(
    forecasts: Any,
    path: PathLike,
    *,
    incumbent: str | None = None,
    scheduled: bool = False,
    **loading: Unpack[LoadKeywords],
) -> Path:
    """Write a commented policy that suits a table. One for a `scheduled` job has a standing review on."""
    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and was left as it is. Name another file with --output.")
    table = as_forecasts(forecasts, loading)
    models = models_of(table)
    incumbent = incumbent or _oldest(models)
    table.require({incumbent} - set(models))
    return write_whole(path, policy_text(table, incumbent, scheduled))


def _oldest(models: list[str]) -> str:
    """The first version, going by names as a batch does. Where names give no order, the first in the table."""
    return min(in_order(models)[0], key=models.index)
