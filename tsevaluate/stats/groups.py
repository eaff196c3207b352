"""Rows that belong together, such as the trades of one day, and are resampled whole."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.stats.inputs import read
from tsevaluate.stats.resampling import Draws


def group_codes(groups: Any, inputs: dict[str, Any]) -> np.ndarray:
    """Each row's group as 0, 1, ... in order of first appearance, with the rows as `read` orders the inputs."""
    labels = np.asarray(groups)
    if labels.ndim != 1:
        raise InputError(f"groups has shape {labels.shape}. Give one label a row.")
    labelled = hasattr(groups, "iloc")
    missing = np.asarray(groups.isna()) if labelled else [label is None or label != label for label in labels.tolist()]
    if np.any(missing):
        raise InputError(f"groups has no label at position {np.argmax(missing)}. Give every row a group.")
    positions = np.arange(len(labels))
    rows = type(groups)(positions, index=groups.index) if labelled else positions
    *_, order = read({**inputs, "groups": rows}, repeats=True, follower="groups")
    codes: dict[Any, int] = {}
    return np.array([codes.setdefault(label, len(codes)) for label in labels[order.values.astype(int)].tolist()])


def group_sums(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The column sums of each group, (groups, columns)."""
    return np.column_stack([np.bincount(codes, column) for column in values.T])


def resampled_groups(codes: np.ndarray, draws: Draws) -> Iterator[np.ndarray]:
    """The rows of each replicate in turn. Their number varies with the sizes of the groups drawn."""
    by_group, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    ends = sizes.cumsum()
    for chunk in draws.indices():
        for drawn in chunk:
            shifts = np.repeat(ends[drawn] - sizes[drawn].cumsum(), sizes[drawn])
            yield by_group[shifts + np.arange(len(shifts))]
