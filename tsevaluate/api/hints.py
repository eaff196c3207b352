"""What the arguments of a call say about a table's columns."""

from collections.abc import Sequence
from typing import Any


def column_hints(
    models: Sequence[str], others: Sequence[str], complete: bool, metrics: Sequence[str]
) -> dict[str, Any]:
    """Keywords that tell the reader which columns are models, and which `others` are not. `complete` allows no more."""
    # OWA divides by the errors of the Naive2 model, so that column is read as a model even if it is not named.
    divisors = ["Naive2", "NAIVE2", "naive2"] if "owa" in metrics else []
    return {"known_models": [*models, *divisors], "not_models": others, "only_known_models": complete}
