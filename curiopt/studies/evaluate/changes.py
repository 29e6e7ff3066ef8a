"""Each metric before and after reranking, with paired intervals over users."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from curiopt.metrics.bootstrap import Interval, resampled_means
from curiopt.metrics.per_user import Floats
from curiopt.studies.evaluate.holdout import FEW_USERS
from curiopt.studies.evaluate.judged import JudgedLists
from curiopt.studies.evaluate.measures import Metric, reported

BETTER, WORSE, UNCLEAR, SAME = "better", "worse", "unclear", "same"
# A mean of values near 1 that differs by less than this differs by rounding.
ROUNDING = 1e-9
_UNDEFINED = Interval(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Change:
    """One metric over the `users` for whom it is defined both before and after.

    `relative` is the change of the mean over its size before. Its interval takes both from the same resamples.
    """

    metric: Metric
    users: int
    before: float
    absolute: Interval
    relative: Interval

    @classmethod
    def of(cls, metric: Metric, before: Floats, after: Floats, seed: int) -> "Change":
        paired = np.column_stack([before, after - before])[~np.isnan(after - before)]
        if not len(paired):
            return cls(metric, 0, math.nan, _UNDEFINED, _UNDEFINED)
        # The first row is the sample itself.
        base, change = np.vstack([paired.mean(axis=0), resampled_means(paired, seed=seed)]).T
        with np.errstate(divide="ignore", invalid="ignore"):
            relative = np.where(change == 0, 0.0, change / np.abs(base))
        return cls(
            metric,
            len(paired),
            float(base[0]),
            _interval(change, len(paired)),
            _interval(relative, len(paired)),
        )

    @property
    def after(self) -> float:
        return self.before + self.absolute.mean

    @property
    def gain(self) -> Interval:
        """The relative change, with the better direction as positive."""
        mean, low, high = self.relative
        return self.relative if self.metric.sign > 0 else Interval(-mean, -high, -low)

    @property
    def finding(self) -> str:
        """Which way the metric moved, where the interval excludes 0 and rests on enough users."""
        if abs(self.gain.low) <= ROUNDING and abs(self.gain.high) <= ROUNDING:
            return SAME
        if self.users < FEW_USERS:
            return UNCLEAR
        return BETTER if self.gain.low > ROUNDING else WORSE if self.gain.high < -ROUNDING else UNCLEAR

    def keeps(self, share: float) -> bool:
        """Whether the whole interval lies on the right side of a floor."""
        return self.gain.low >= share - 1 - ROUNDING

    def breaks(self, share: float) -> bool:
        """Whether the whole interval lies on the wrong side of a floor."""
        return self.gain.high < share - 1 - ROUNDING


@dataclass(frozen=True, eq=False)
class Comparison:
    """Lists against the lists that they would replace. The first change is in the metric to improve."""

    changes: list[Change]
    before: dict[str, float]
    after: dict[str, float]

    @classmethod
    def of(cls, before: JudgedLists, after: JudgedLists, asked: Iterable[Metric]) -> "Comparison":
        seed = after.candidates.holdout.seed
        changes = [
            Change.of(metric, metric.of(before), metric.of(after), seed) for metric in reported(asked, after)
        ]
        return cls(changes, before.means(), after.means())

    @property
    def aim(self) -> Change:
        return self.changes[0]

    def __getitem__(self, metric: Metric) -> Change:
        return next(change for change in self.changes if change.metric == metric)

    @property
    def obstacle(self) -> str | None:
        """What keeps these lists from being judged at all, as something that a period has."""
        users, listed = self.after["users"], self.after["users"] - self.after["no_list"]
        if users < FEW_USERS:
            return f"too few users ({users}) to judge by"
        if not listed:
            return "no list that keeps the constraints"
        if listed < FEW_USERS:
            return f"too few users with a list ({listed}) to judge by"
        if self.aim.users < FEW_USERS:
            return f"too few users ({self.aim.users}) for whom {self.aim.metric.label} can be measured"
        if self.before["precision"] == self.after["precision"] == 0:
            return "no hit with or without reranking, so precision cannot be judged"
        return None

    def table(self) -> pd.DataFrame:
        """A row for each metric."""
        columns = ["metric", "users", "before", "after"]
        columns += [f"{name}{end}" for name in ("change", "relative") for end in ("", "_low", "_high")]
        rows = [
            (c.metric.name, c.users, c.before, c.after, *c.absolute, *c.relative, c.finding)
            for c in self.changes
        ]
        return pd.DataFrame(rows, columns=[*columns, "finding"])


def _interval(values: Floats, users: int) -> Interval:
    """The first value, and the middle 95% of the others. They are not interpolated, since they may be infinite."""
    if users < 2:
        return _UNDEFINED._replace(mean=float(values[0]))
    low = np.quantile(values[1:], 0.025, method="lower")
    high = np.quantile(values[1:], 0.975, method="higher")
    return Interval(float(values[0]), float(low), float(high))
