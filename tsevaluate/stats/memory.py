"""Keep the allocator from handing scratch memory back to the system between one chunk of work and the next."""

from functools import cache

import numpy as np


@cache
def keep_scratch_memory() -> None:
    """glibc returns freed blocks, and must fault them in again, unless it has once freed a larger one. So one of
    nearly the largest size that counts is freed here. It is never touched."""
    np.empty(31 * 2**20, np.uint8)
