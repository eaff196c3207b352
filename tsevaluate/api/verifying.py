"""`verify`: does a saved decision follow from its data?"""

import datetime
import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

from tsevaluate.api.comparing import judge
from tsevaluate.api.decision import Decision
from tsevaluate.decision.results.record import to_json
from tsevaluate.decision.rules.lock import Locked, Seal
from tsevaluate.decision.rules.reading import read_policy
from tsevaluate.errors import InputError
from tsevaluate.scoring.metric import Metric
from tsevaluate.version import __version__

_FIRST = ("provenance", "verdict", "selected", "reason")


def verify(record: Any, forecasts: Any, *, metrics: Sequence[Metric] = (), **loading: Any) -> list[str]:
    """Work a decision out again, with the policy that it holds. Returns the differences: none, if it is verified.

    `record` is a `Decision` or the path of one saved as JSON. Files are read as the record says they were, unless
    `loading` says otherwise. A lock's date and fingerprint are taken from the record, and are not checked.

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
    loading = {**provenance.loading, **loading}
    again = judge(forecasts, policy, loading, {metric.name: metric for metric in metrics}, locked, None)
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
    return text if len(text) <= 200 else text[:200] + "..."
