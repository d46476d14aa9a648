"""Read-only arrays for values that ComfyUI caches and hands to several nodes."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike


def frozen(array: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """A read-only, contiguous view, copied only if its type or layout needs it."""
    view = np.ascontiguousarray(array, dtype=dtype).view()
    view.flags.writeable = False
    return view
