"""`verify`: does a saved decision follow from its data?"""

import datetime
import json
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any, Unpack

from tsevaluate.api.comparing import judge
from tsevaluate.api.decision import Decision
from tsevaluate.decision.results.record import to_json
from tsevaluate.decision.rules.lock import Locked, Seal
from tsevaluate.decision.rules.reading import read_policy
from tsevaluate.errors import InputError
from tsevaluate.keywords import VerifyKeywords
from tsevaluate.scoring.metric import Metric
from tsevaluate.version import __version__

_FIRST = ("provenance", "verdict", "selected", "reason")  # differences in these fields are listed first
_MOST_CHARACTERS = 200  # shown of a value that differs


def verify(
    record: Decision | str | os.PathLike[str],
    forecasts: Any,
    *,
    metrics: Sequence[Metric] = (),
    **loading: Unpack[VerifyKeywords],
) -> list[str]:
    """Work a decision out again, with the policy that it holds.

    A lock's date and fingerprint are taken from the record, and are not checked.

    Parameters
    ----------
    record : Decision or path
        The decision, or the JSON file that it was saved as.
    forecasts : Forecasts, or anything that `load` takes
        The data that it was made from.
    metrics : sequence of Metric
        Your own metrics, if its policy names any.
    **loading
        The keywords of `load`, and for trading the market's tables. By default, files are read as the record says.

    Returns
    -------
    list of str
        The differences. It is empty if the decision is verified.

    Examples
    --------
    >>> import tsevaluate as tse
    >>> forecasts = tse.simulated_demand()[0]
    >>> tse.verify(tse.compare(forecasts, incumbent="v1"), forecasts)
    []
    """
    saved = record if isinstance(record, Decision) else Decision.load(record)
    provenance, policy, locked = saved.record.provenance, read_policy(saved.record.policy), None
    if lock := provenance.lock:
        try:
            seal = Seal(lock.fingerprint, datetime.date.fromisoformat(lock.date))
        except ValueError:
            raise InputError(
                f'The record\'s lock has "{lock.date}" for a date. Give the record as it was saved.'
            ) from None
        locked = Locked.of(seal, policy)
    reading = {**provenance.loading, **loading}
    custom, drawn = {metric.name: metric for metric in metrics}, [own.series for own in saved.record.chosen_series]
    again = judge(forecasts, policy, reading, custom, locked, None, series=drawn)
    before, after = saved.to_dict(), json.loads(to_json(again))
    for side in (before, after):  # where and by which release a record was made is not part of the result
        for key in ("version", "loading", "command"):
            del side["provenance"][key]
    found = [line for key in dict.fromkeys([*_FIRST, *before]) for line in _differences(before[key], after[key], key)]
    if found and provenance.version != __version__:
        return [f"release {provenance.version} made the record, and this is {__version__}: try that release", *found]
    return found


def _differences(before: Any, after: Any, path: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            yield from _differences(before.get(key), after.get(key), f"{path}.{key}")
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for position, pair in enumerate(zip(before, after, strict=True)):
            yield from _differences(*pair, f"{path}[{position}]")
    elif before != after and not _close(before, after):
        yield f"{path}: the record has {_short(before)}, and the data give {_short(after)}"


def _close(before: Any, after: Any) -> bool:
    """Sums in another order, or on another machine, differ in their last digits."""
    numbers = isinstance(before, float) and isinstance(after, float)
    return numbers and math.isclose(before, after, rel_tol=1e-6, abs_tol=1e-12)


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "..."
