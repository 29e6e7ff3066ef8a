"""What a tuning study is after: one metric to improve, and floors on others."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from curiopt.data.arguments import number
from curiopt.errors import InputError
from curiopt.studies.evaluate.measures import NOVELTY_FITNESS, PRECISION, Metric, OwnMetric


@dataclass(frozen=True)
class Goal:
    """A floor of 0.95 lets a metric get worse than the control's by 5% of its size, whichever way is worse.

    Unless the `metric` was `named`, a study puts in its place what the swept rule or term is for.
    """

    metric: Metric
    floors: dict[Metric, float]
    min_gain: float
    named: bool

    @classmethod
    def of(
        cls, metric: str | OwnMetric | None, keep: float, floors: Mapping[str, float] | None, min_gain: float
    ) -> "Goal":
        """`keep` is the floor on precision, unless `floors` has one."""
        if floors is not None and not isinstance(floors, Mapping):
            raise InputError(f"floors is {floors!r}. Give each metric its share, as in {{'recall': 0.95}}.")
        shares = {PRECISION: _share(keep, "keep", PRECISION)}
        for name, share in (floors or {}).items():
            floored = Metric.named(name)
            shares[floored] = _share(share, f"The floor on {name}", floored)
        return cls(
            NOVELTY_FITNESS if metric is None else Metric.named(metric),
            shares,
            number(min_gain, "min_gain", 0, 1),
            metric is not None,
        )

    @property
    def metrics(self) -> list[Metric]:
        """The one to improve, then the others."""
        return list(dict.fromkeys([self.metric, *self.floors]))


def _share(value: object, name: str, metric: Metric) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 2:
        raise InputError(f"{name} is {value!r}; give the share of {metric.label} to keep, such as 0.99.")
    return float(value)
