"""Is one forecast more accurate than another? Diebold-Mariano, and Clark-West for nested models."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.stats.inputs import Alternative, Sample, check_choice, pair, read, rounding_noise
from tsevaluate.stats.mean import Variance, mean_test
from tsevaluate.stats.results import Difference

Loss: TypeAlias = Literal["squared", "absolute", "precomputed"] | Callable[[np.ndarray], Any]
_LOSSES: dict[str, Callable[[np.ndarray], Any]] = {"squared": np.square, "absolute": np.abs, "precomputed": np.array}


def diebold_mariano(
    err_a: Any,
    err_b: Any,
    h: int = 1,
    *,
    loss: Loss = "squared",
    variance: Variance = "ewc",
    alternative: Alternative = "two-sided",
    alpha: float = 0.05,
) -> Difference:
    """Do two forecasts, each made `h` steps ahead, differ in mean loss? Diebold and Mariano (1995).

    Parameters
    ----------
    err_a, err_b : array-like
        The errors of two forecasts of the same targets, one a period, in time order. 2-D errors are tested column by
        column.
    h : int, default 1
        The forecast horizon. Rows fewer than `h` apart overlap, and the test allows for that.
    loss : {"squared", "absolute", "precomputed"} or function, default "squared"
        A function gets an array of errors. With "precomputed", the inputs are losses already.
    variance : str, default "ewc"
        "ewc" holds its error rate in short samples. The classic choices are "newey-west", "hln" (R's `dm.test`), "hln-
        bartlett", "quadratic-spectral" and "parzen". "subsample" tests every h-th row.
    alternative : {"two-sided", "less", "greater"}, default "two-sided"
        "less" asks whether a is the better.
    alpha : float, default 0.05
        The error rate. An interval covers 1 - `alpha`.

    Returns
    -------
    Difference
        In `estimate`, a's mean loss minus b's, with its interval (`low`, `high`) and `pvalue`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> result = diebold_mariano(rng.normal(size=200), 1.5 * rng.normal(size=200))
    >>> result.high < 0, result.method
    (True, "tsevaluate's adjusted EWC, 15 degrees of freedom")
    """
    gaps, noise = loss_differences(*pair(err_a, err_b, ("err_a", "err_b")), loss)
    result = mean_test(gaps.values, noise, h, variance=variance, alternative=alternative, alpha=alpha)
    return replace(result, subject="mean loss", names=gaps.names)


def loss_differences(a: Sample, b: Sample, loss: Loss) -> tuple[Sample, np.ndarray]:
    """a's loss minus b's in each row, and the size of its rounding noise."""
    if callable(loss):
        losses = [_own_loss(loss, sample.values, name) for name, sample in (("err_a", a), ("err_b", b))]
    else:
        losses = [_LOSSES[check_choice("loss", loss, _LOSSES)](sample.values) for sample in (a, b)]
    noise = rounding_noise(*losses)
    if not np.isfinite(noise).all():
        raise InputError("The losses are too large to square. Divide both inputs by the same number.")
    gaps = np.subtract(losses[0], losses[1], out=None if callable(loss) else losses[0])
    return Sample(gaps, a.names, a.index), noise


def _own_loss(loss: Callable[[np.ndarray], Any], errors: np.ndarray, name: str) -> np.ndarray:
    try:
        values = loss(errors.copy())
    except (TypeError, ValueError) as error:
        raise InputError(
            f"loss failed on {name} ({error}). It gets one array of errors, and returns a loss for each, such as "
            'lambda e: np.maximum(e, 0). If it needs more, work the losses out first and give loss="precomputed".'
        ) from error
    (losses,) = read({f"The loss of {name}": values})
    if losses.values.shape != errors.shape:
        raise InputError(f"loss must return one value for each error: shape {errors.shape}, not {losses.values.shape}.")
    return losses.values


def clark_west(
    err_small: Any, err_large: Any, h: int = 1, *, variance: Variance = "ewc", alpha: float = 0.05
) -> Difference:
    """One-sided test that the larger of two nested models has information that the smaller lacks.

    Fitting useless parameters adds noise to the larger model, and Clark and West (2007) take that noise out of its
    squared error. So a small p-value says that the extra inputs matter, not that the larger model as fitted forecasts
    better: for that, use `diebold_mariano`.

    Parameters
    ----------
    err_small, err_large : array-like
        The errors of the smaller model, and of the larger one that contains it, in time order.
    h : int, default 1
        The forecast horizon. Rows fewer than `h` apart overlap, and the test allows for that.
    variance : str, default "ewc"
        As in `diebold_mariano`.
    alpha : float, default 0.05
        The error rate.

    Returns
    -------
    Difference
        In `estimate`, the smaller model's mean squared error minus the larger's adjusted one, with a one-sided
        `pvalue`.

    Examples
    --------
    >>> import numpy as np
    >>> signal, noise = np.random.default_rng(0).normal(size=(2, 200))
    >>> clark_west(signal + noise, noise).pvalue < 0.001
    True
    """
    small, large = pair(err_small, err_large, ("err_small", "err_large"))
    own, shared = 2 * small.values**2, 2 * small.values * large.values
    noise = rounding_noise(own, shared)
    result = mean_test(own - shared, noise, h, variance=variance, alternative="greater", alpha=alpha)
    note = f"Here a is the smaller model. {result.note}".strip()
    return replace(result, subject="adjusted mean squared error", names=small.names, note=note)
