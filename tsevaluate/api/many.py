"""Tests of many forecasts at once, on arrays of losses or on a `Forecasts` and a metric."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

from tsevaluate.errors import InputError
from tsevaluate.keywords import ManyModelKeywords, ScoringKeywords
from tsevaluate.stats import confidence_set, ranks, superiority

if TYPE_CHECKING:
    from tsevaluate.scoring.catalogue import MetricLike


def superior_predictive_ability(
    benchmark: Any,
    losses: Any,
    *,
    h: int = 1,
    alpha: float = 0.05,
    n_boot: int = 9999,
    seed: int = 0,
    block_length: float | None = None,
    metric: "MetricLike | None" = None,
    models: Sequence[str] | None = None,
    **scoring: Unpack[ManyModelKeywords],
) -> superiority.Superiority:
    """Does any model beat the benchmark, and which? Hansen (2005), with the step-down of Romano and Wolf (2005).

    Parameters
    ----------
    benchmark : array or str
        The benchmark's losses, one a period. With a table, its name.
    losses : array, frame, mapping or Forecasts
        The models' losses, a column each. A table gives the losses by origin, and their overlap.
    h : int, default 1
        The forecast horizon, over which losses overlap. A table gives its own.
    alpha : float, default 0.05
        The error rate, over all the models together.
    n_boot : int, default 9999
        The number of bootstrap replicates.
    seed : int, default 0
        Fixes the replicates.
    block_length : float, optional
        The length of the bootstrap's blocks, in periods. By default it is chosen from the losses.
    metric : str, Metric or function, optional
        For a table: the loss. By default, the one that `compare` would choose.
    models : sequence of str, optional
        For a table: the models to test. By default, all of them.
    **scoring
        For a table: the keywords of `compare` that choose and score rows.

    Returns
    -------
    Superiority
        The p-value that no model beats the benchmark, and in `better` the models that do.

    Examples
    --------
    >>> import tsevaluate as tse
    >>> table = tse.load(tse.simulated_demand()[0])
    >>> tse.superior_predictive_ability("v1", table, metric="mae", n_boot=999).better
    ['v2']
    """
    if _is_table(benchmark):
        benchmark, losses = losses, benchmark
    if _is_table(losses, {"metric": metric, "models": models, **scoring}):
        from tsevaluate.api.origins import losses_by_origin

        if not isinstance(benchmark, str):
            raise InputError("With a Forecasts table, the benchmark is the name of a model or a baseline.")
        losses, overlap = losses_by_origin(losses, benchmark, metric, models, scoring)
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
    metric: "MetricLike | None" = None,
    models: Sequence[str] | None = None,
    **scoring: Unpack[ManyModelKeywords],
) -> confidence_set.ConfidenceSet:
    """Which models might be the best? Hansen, Lunde and Nason (2011).

    Parameters
    ----------
    losses : array, frame, mapping or Forecasts
        A row for each period and a column for each model. A table gives the losses by origin, and their overlap.
    h : int, default 1
        The forecast horizon, over which losses overlap. A table gives its own.
    alpha : float, default 0.05
        The error rate, over all the models together.
    n_boot : int, default 9999
        The number of bootstrap replicates.
    seed : int, default 0
        Fixes the replicates.
    block_length : float, optional
        The length of the bootstrap's blocks, in periods. By default it is chosen from the losses.
    metric : str, Metric or function, optional
        For a table: the loss. By default, the one that `compare` would choose.
    models : sequence of str, optional
        For a table: the models to test. By default, all of them.
    **scoring
        For a table: the keywords of `compare` that choose and score rows.

    Returns
    -------
    ConfidenceSet
        `included` names the models that cannot be told from the best.

    Examples
    --------
    >>> import tsevaluate as tse
    >>> tse.model_confidence_set(tse.load(tse.simulated_demand()[0]), metric="mae", n_boot=999).included
    ['v2']
    """
    if _is_table(losses, {"metric": metric, "models": models, **scoring}):
        from tsevaluate.api.origins import losses_by_origin

        losses, overlap = losses_by_origin(losses, None, metric, models, scoring)
        h = max(h, overlap)
    draws: dict[str, Any] = {"n_boot": n_boot, "seed": seed, "block_length": block_length}
    return confidence_set.model_confidence_set(losses, h=h, alpha=alpha, **draws)


def friedman(
    losses: Any,
    *,
    alpha: float = 0.05,
    metric: "MetricLike | None" = None,
    models: Sequence[str] | None = None,
    **scoring: Unpack[ScoringKeywords],
) -> ranks.Ranking:
    """Rank methods within each of many independent series. Friedman (1937), with Nemenyi's (1963) distance.

    Parameters
    ----------
    losses : array, frame, mapping or Forecasts
        A row for each series and a column for each method. A table gives the losses by series.
    alpha : float, default 0.05
        The error rate, over all pairs of methods.
    metric : str, Metric or function, optional
        For a table: the loss. By default, MAE.
    models : sequence of str, optional
        For a table: the models to test. By default, all of them.
    **scoring
        For a table: the keywords of `score` that choose and score rows.

    Returns
    -------
    Ranking
        The mean ranks and their test. `leaders` names the methods that cannot be told from the best.

    Examples
    --------
    >>> import tsevaluate as tse
    >>> tse.friedman(tse.load(tse.simulated_demand()[0]), metric="smape").leaders[0]
    'v2'
    """
    if _is_table(losses, {"metric": metric, "models": models, **scoring}):
        from tsevaluate.api.origins import losses_by_series

        losses = losses_by_series(losses, "mae" if metric is None else metric, models, scoring)
    return ranks.friedman(losses, alpha=alpha)


def _is_table(value: Any, scoring: dict[str, Any] | None = None) -> bool:
    """Whether it is a `Forecasts`. If not, the `scoring` keywords are refused.

    It goes by the type's name, so that a script with only arrays never imports polars.
    """
    is_table = type(value).__module__ == "tsevaluate.data.forecasts"
    given = [keyword for keyword, own in (scoring or {}).items() if own is not None]
    if given and not is_table:
        raise InputError(f"{given[0]}= applies only to a table from tse.load(), and these are plain losses.")
    return is_table
