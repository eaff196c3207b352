"""Tests of many forecasts at once, on arrays of losses or on a `Forecasts` and a metric."""

from typing import Any

from tsevaluate.errors import InputError
from tsevaluate.stats import confidence_set, ranks, superiority


def superior_predictive_ability(
    benchmark: Any,
    losses: Any,
    *,
    h: int = 1,
    alpha: float = 0.05,
    n_boot: int = 9999,
    seed: int = 0,
    block_length: float | None = None,
    **scoring: Any,
) -> superiority.Superiority:
    """Does any model beat the benchmark, and which? Hansen (2005), with the step-down of Romano and Wolf (2005).

    Give the benchmark's losses, one a period, and the models', one column each. Or give the benchmark's name and a
    `Forecasts`, with `metric=`, `models=` and `compare`'s keywords: the table then gives the origins and their overlap.

    >>> import tsevaluate as tse
    >>> table = tse.load(tse.simulated_demand()[0])
    >>> tse.superior_predictive_ability("v1", table, metric="mae", n_boot=999).better
    ['v2']
    """
    if _is_table(benchmark):
        benchmark, losses = losses, benchmark
    if _is_table(losses, scoring):
        from tsevaluate.api.origins import losses_by_origin

        if not isinstance(benchmark, str):
            raise InputError("With a Forecasts table, the benchmark is the name of a model or a baseline.")
        losses, overlap = losses_by_origin(losses, benchmark, **scoring)
        benchmark, h = losses.pop(benchmark), max(h, overlap)
    draws: dict[str, Any] = {"n_boot": n_boot, "seed": seed, "block_length": block_length}
    return superiority.superior_predictive_ability(benchmark, losses, h=h, alpha=alpha, **draws)


def model_confidence_set(
    losses: Any,
    *,
    h: int = 1,
    alpha: float = 0.05,
    n_boot: int = 9999,
    seed: int = 0,
    block_length: float | None = None,
    **scoring: Any,
) -> confidence_set.ConfidenceSet:
    """Which models might be the best? Hansen, Lunde and Nason (2011).

    Give losses, one row a period and one column a model. Or give a `Forecasts`, with `metric=`, `models=` and
    `compare`'s keywords.

    >>> import tsevaluate as tse
    >>> tse.model_confidence_set(tse.load(tse.simulated_demand()[0]), metric="mae", n_boot=999).included
    ['v2']
    """
    if _is_table(losses, scoring):
        from tsevaluate.api.origins import losses_by_origin

        losses, overlap = losses_by_origin(losses, None, **scoring)
        h = max(h, overlap)
    draws: dict[str, Any] = {"n_boot": n_boot, "seed": seed, "block_length": block_length}
    return confidence_set.model_confidence_set(losses, h=h, alpha=alpha, **draws)


def friedman(losses: Any, *, alpha: float = 0.05, **scoring: Any) -> ranks.Ranking:
    """Rank methods within each of many independent series. Friedman (1937), with Nemenyi's (1963) distance.

    Give losses, one row a series and one column a method. Or give a `Forecasts`, with `metric=`, `models=` and
    `score`'s keywords.

    >>> import tsevaluate as tse
    >>> tse.friedman(tse.load(tse.simulated_demand()[0]), metric="smape").leaders[0]
    'v2'
    """
    if _is_table(losses, scoring):
        from tsevaluate.api.origins import losses_by_series

        losses = losses_by_series(losses, **scoring)
    return ranks.friedman(losses, alpha=alpha)


def _is_table(value: Any, scoring: dict[str, Any] | None = None) -> bool:
    """Told by the type's name, so that a script with only arrays never imports polars."""
    is_table = type(value).__module__ == "tsevaluate.data.forecasts"
    if scoring and not is_table:
        raise InputError(f"{next(iter(scoring))}= applies only to a table from tse.load(), and these are plain losses.")
    return is_table
