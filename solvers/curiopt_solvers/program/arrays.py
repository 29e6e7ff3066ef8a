"""Array types, and their validation at the door."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from curiopt_solvers.errors import ProblemError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Indices = NDArray[np.int32]

EPSILON = 2.0**-52
# Leaves room for sums, and for products of a value with a weight, without overflow.
LARGEST = 1e100


def record_type(floats: str = "", integers: str = "", small: str = "") -> np.dtype[Any]:
    """A structured type with these fields of float64, int64 and int32, each given as names between spaces."""
    kinds = ((floats, "f8"), (integers, "i8"), (small, "i4"))
    return np.dtype([(name, kind) for names, kind in kinds for name in names.split()], align=True)


def finite_vector(data: ArrayLike, name: str) -> Floats:
    """Return a private, contiguous copy of `data`, or name the first entry that is not a usable number."""
    try:
        vector = np.array(data, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ProblemError(f"{name} must hold numbers: {error}") from None
    if vector.ndim != 1:
        raise ProblemError(f"{name} must be one-dimensional, but has shape {vector.shape}.")
    usable = np.abs(vector) <= LARGEST
    if not usable.all():
        position = int(np.argmin(usable))
        raise ProblemError(
            f"{name}[{position}] is {vector[position]}; every entry must be finite and within ±{LARGEST:g}."
        )
    return vector


def integer_vector(data: ArrayLike, name: str) -> Ints:
    """Return `data` as int64, refusing fractions and masks."""
    vector = np.asarray(data)
    if vector.ndim != 1 or (vector.size and vector.dtype.kind not in "iu"):
        raise ProblemError(f"{name} must be a list of integers, but has type {vector.dtype}{vector.shape}.")
    return vector.astype(np.int64)


def whole_number(
    value: object, name: str, least: int = 0, most: float = np.inf, error: type[ValueError] = ProblemError
) -> int:
    """Return `value` as an int from `least` to `most`, or raise `error`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise error(f"{name} is {value!r}. Give a whole number of at least {least:,}.")
    if int(value) > most:
        raise error(f"{name} is {value!r}. Give a whole number from {least:,} to {most:,}.")
    return int(value)


def real_number(value: object, name: str) -> float:
    """Return `value` as a float. Infinities pass; NaN does not."""
    if isinstance(value, int) and value.bit_length() > 1023:
        raise ProblemError(f"{name} is too large for a float.")
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or np.isnan(float(value)):
        raise ProblemError(f"{name} must be a number, not {value!r}.")
    return float(value)
