"""The settings that every bootstrap test takes, and the fields that report them."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsevaluate.stats import inputs
from tsevaluate.stats.block_length import FEWEST_OBSERVATIONS, FEWEST_WINDOWS, automatic_length, checked_length
from tsevaluate.stats.intervals import allowed_exceedances
from tsevaluate.stats.resampling import Draws
from tsevaluate.stats.results import Sentence

# Tests of many models work in single precision, since only the replicates' ranks matter. Ties count against the sample.
SINGLE_PRECISION_TIES = 1 - 1e-5


def checked_settings(n: int, h: Any, alpha: Any, n_boot: Any, seed: Any) -> tuple[int, float, int, int]:
    """`h`, `alpha`, `n_boot` and `seed`, for n observations."""
    h = inputs.check_h(h, n, least=FEWEST_OBSERVATIONS, windows=FEWEST_WINDOWS)
    alpha, n_boot = inputs.check_alpha(alpha), inputs.check_n_boot(n_boot)
    allowed_exceedances(alpha, n_boot)
    return h, alpha, n_boot, inputs.check_count("seed", seed, 0)


def field_draws(influence: np.ndarray, h: int, block_length: float | None, n_boot: int, seed: int) -> Draws:
    """The even blocks that a whole field of models shares."""
    n = len(influence)
    length = automatic_length(influence, h, jointly=True) if block_length is None else checked_length(block_length, n)
    return Draws(n, length, n_boot, seed, even=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class FieldResult(Sentence):
    """A test of a whole field of models. Arrays have one entry a model, in the order of `names`."""

    names: tuple[Hashable, ...]  # column names, or positions for a bare array
    pvalues: np.ndarray  # adjusted for the whole field
    method: str
    n: int
    h: int
    alpha: float
    block_length: float
    n_boot: int
    seed: int

    def _how(self) -> str:
        return f"Method: {self.method}; {self.n:,} observations."
