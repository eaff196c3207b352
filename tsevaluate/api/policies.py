"""Start a policy from a table."""

import os
from pathlib import Path
from typing import Any

from tsevaluate.api.loading import as_forecasts
from tsevaluate.data.writing import PathLike, write_whole
from tsevaluate.decision.template import models_of, policy_text
from tsevaluate.errors import InputError


def write_policy(
    forecasts: Any, path: PathLike, *, incumbent: str | None = None, scheduled: bool = False, **loading: Any
) -> Path:
    """Write a commented policy that suits a table. One for a `scheduled` job has a standing review on."""
    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and was left as it is. Name another file with --output.")
    table = as_forecasts(forecasts, loading)
    models = models_of(table)
    incumbent = incumbent or models[0]
    table.require({incumbent} - set(models))
    return write_whole(path, policy_text(table, incumbent, scheduled))
