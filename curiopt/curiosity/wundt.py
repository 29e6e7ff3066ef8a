"""The Wundt curve: a Beta density over stimuli, fitted by moments (Zhao and Lee, section 3.5)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from curiopt._loops import curiousness_of
from curiopt.curiosity.moments import Floats, Totals, mean_and_variance, totals_of
from curiopt.errors import InputError

# A variance below this is rounding, not taste.
_NO_VARIANCE = 1e-12
# As alpha falls to 1 the mode collapses to 0, far from the mean, and likewise beta and 1. experiments/curve_rules.py
# compares both numbers with others on validation data.
CLEAR_PEAK = 1.5
LEAST_SHARPNESS = 2.0


class Fits(NamedTuple):
    """A Beta fit for each row of totals. All but `appetite` are NaN where the stimuli do not vary."""

    appetite: Floats
    raw_alpha: Floats
    raw_beta: Floats
    alpha: Floats
    beta: Floats
    atp: Floats


def fit_curves(totals: Totals) -> Fits:
    """Fit by moments, and give a peak at the appetite to each curve that lacks a clear one."""
    mean, variance = mean_and_variance(totals)
    size = np.maximum(mean * (1 - mean) / np.where(variance > _NO_VARIANCE, variance, np.nan) - 1, 0.0)
    raw_alpha, raw_beta = mean * size, (1 - mean) * size
    kept = (raw_alpha > CLEAR_PEAK) & (raw_beta > CLEAR_PEAK)
    sharpness = np.maximum(size, LEAST_SHARPNESS)
    alpha = np.where(kept, raw_alpha, 1 + mean * sharpness)
    beta = np.where(kept, raw_beta, 1 + (1 - mean) * sharpness)
    return Fits(mean, raw_alpha, raw_beta, alpha, beta, (alpha - 1) / (alpha + beta - 2))


def shapes(raw_alpha: Floats, raw_beta: Floats) -> NDArray[np.str_]:
    """The name of each raw fit's shape."""
    rises, falls = raw_alpha > 1, raw_beta > 1
    cases = [np.isnan(raw_alpha), rises & falls, rises, falls]
    return np.select(cases, ["none", "peaked", "rising", "falling"], "u-shaped")


@dataclass(frozen=True, kw_only=True)
class WundtCurve:
    """How much someone likes each strength of a stimulus in [0, 1], be it novelty or any other.

    With mean m and variance v, the raw fit is Beta(m s, (1 - m) s) where s = m (1 - m) / v - 1. `alpha` and
    `beta` are the curve in use: the raw fit where both of its parameters exceed 1.5, and otherwise
    Beta(1 + m s, 1 + (1 - m) s) with s at least 2, which peaks at m. `atp` is the peak's place. If the
    stimuli never varied, the curve is flat and `atp` is 1. Calling it gives curiousness: density over peak.

    >>> curve = WundtCurve.fit([0.2, 0.3, 0.4, 0.5, 0.6])
    >>> curve.shape, round(curve.alpha, 2), round(curve.beta, 2), round(curve.atp, 3)
    ('peaked', 4.4, 6.6, 0.378)
    >>> curve([0.1, curve.atp, 0.9]).round(3).tolist()
    [0.086, 1.0, 0.001]
    """

    appetite: float
    raw_alpha: float
    raw_beta: float
    alpha: float
    beta: float
    atp: float

    @classmethod
    def fit(cls, stimuli: ArrayLike) -> "WundtCurve":
        """Fit to the stimuli that someone chose."""
        values = _checked(stimuli).ravel()
        if not len(values):
            raise InputError("stimuli is empty; a curve needs at least one value.")
        return curve_of(totals_of(values, np.zeros(1, np.int64), np.full(1, len(values), np.int64))[0])

    @property
    def shape(self) -> str:
        """The raw fit's shape: "peaked", "rising", "falling", "u-shaped", or "none" without variance."""
        return str(shapes(np.array([self.raw_alpha]), np.array([self.raw_beta]))[0])

    def __call__(self, stimuli: ArrayLike) -> Floats:
        values = _checked(stimuli)
        alpha, beta = np.full(values.size, float(self.alpha)), np.full(values.size, float(self.beta))
        return curiousness_of(values.ravel(), alpha, beta).reshape(values.shape)


def curve_of(totals: Totals) -> WundtCurve:
    """The curve of one row of totals."""
    fit = {name: float(column[0]) for name, column in fit_curves(totals[None, :])._asdict().items()}
    if math.isnan(fit["alpha"]):
        fit.update(alpha=1.0, beta=1.0, atp=1.0)
    return WundtCurve(**fit)


def _checked(stimuli: ArrayLike) -> Floats:
    try:
        values = np.array(stimuli, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"stimuli must be numbers ({error}).") from None
    outside = np.flatnonzero(~((values >= 0) & (values <= 1)))
    if len(outside):
        raise InputError(f"stimuli[{outside[0]}] is {values.flat[outside[0]]}; scale the stimuli to [0, 1].")
    return values
