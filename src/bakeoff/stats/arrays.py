"""Checks that turn a caller's values into clean arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bakeoff.core import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bounds = tuple[float, float]

UNIT: Bounds = (0.0, 1.0)
_ROUNDING = 1e-6
"""Share of a scale by which a value may overshoot it: a perfect BLEU comes out as 1.0000000000000004."""


def numbers(values: ArrayLike, name: str, bounds: Bounds | None = None) -> Floats:
    """One number per case, NaN where a case has none (None counts as NaN)."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a list of numbers, with NaN for none: {error}") from error
    if array.ndim != 1:
        raise InputError(f"{name} must be a flat list with one number per case, not of shape {array.shape}.")
    if bounds is None:
        _refuse(array, np.isinf(array), name, "finite")
        return array
    low, high = bounds
    if not -np.inf < low < high < np.inf:
        raise InputError(f"The scale of {name} must run from a lower to a higher number, not {bounds}.")
    slack = _ROUNDING * (high - low)
    _refuse(array, (array < low - slack) | (array > high + slack), name, f"from {low:g} to {high:g}")
    return np.clip(array, low, high)


def complete(**columns: Floats) -> NDArray[np.bool_]:
    """Which cases have a value in every column. At least one does."""
    same_length(**columns)
    keep = np.asarray(~np.isnan(np.stack(list(columns.values()))).any(axis=0))
    if not keep.any():
        raise InputError(f"There is no data: no case has a value for {' and '.join(columns)}.")
    return keep


def same_length(**columns: NDArray[np.generic]) -> None:
    if len({len(column) for column in columns.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise InputError(f"Each list needs one value per case, but {sizes}.")


def check_alpha(alpha: float) -> None:
    if not 0 < alpha <= 0.5:
        raise InputError(f"alpha must be above 0 and at most 0.5 (0.05 gives 95% intervals), not {alpha}.")


def _refuse(array: Floats, bad: NDArray[np.bool_], name: str, rule: str) -> None:
    if bad.any():
        index = int(bad.argmax())
        raise InputError(f"{name} must be {rule}, but the value at index {index} is {array[index]:g}.")
