"""What stands in for a blank forecast of a quantity, when the gate asks whether blanks could have changed a result."""

import numpy as np

from tsevaluate.decision.judging.blanks import absolute_errors, series_mean
from tsevaluate.decision.judging.task import Guess
from tsevaluate.scoring.context import ScoringContext

_BAD_GUESS = 2.0  # a blank that is filled against a model counts as at least this many times its series' worst error
_GOOD_GUESS = 0.5  # one that is filled in its favour, as this many times the mean error


def guess_quantities(context: ScoringContext, guess: Guess) -> np.ndarray:
    """What the model might have forecast on each row. In a series that it lacks, the rival's error sets the scale."""
    table, own, rivals = context.table, absolute_errors(context, guess.model), absolute_errors(context, guess.rival)
    if guess.badly:
        worst = np.zeros(table.n_series)
        np.maximum.at(worst, table.series, np.nan_to_num(own))
        size = np.fmax(_BAD_GUESS * np.fmax(worst[table.series], rivals), guess.ratio * series_mean(context, rivals))
    else:
        mean = series_mean(context, own)
        size = _GOOD_GUESS * np.where(np.isnan(mean), rivals, mean)
    return table.actual + guess.side * size
