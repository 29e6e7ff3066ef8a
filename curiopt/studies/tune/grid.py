"""The values that a tuning study sweeps, checked before anything is fitted."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from curiopt.candidates.described import Described
from curiopt.data.arguments import count, number
from curiopt.data.limits import check_grid
from curiopt.errors import InputError
from curiopt.reranking.settings import Settings
from curiopt.studies.tune.parameters import Parameter

Sweep = Mapping[str, Iterable[float | None] | None]


@dataclass(frozen=True)
class Grid:
    """`cs` is None where the data decide, and `alphas` holds one None where alpha is not swept.

    Where theta is swept 0 is among its values, and where c is, so is no budget (`unbudgeted`). `parameters` and
    `values` hold the other numbers, by the names that the caller gave them.
    """

    thetas: tuple[float, ...]
    cs: tuple[float, ...] | None
    unbudgeted: bool
    ks: tuple[int, ...]
    alphas: tuple[float | None, ...]
    parameters: dict[str, Parameter]
    values: dict[str, tuple[float, ...]]
    steps: int

    @classmethod
    def of(
        cls,
        settings: Settings,
        *,
        sweep: Sweep | None = None,
        thetas: Iterable[float] | None = None,
        cs: Iterable[float | None] | None = None,
        ks: Iterable[int] | None = None,
        alphas: Iterable[float] | None = None,
        steps: int = 21,
    ) -> "Grid":
        check_grid(count(steps, "steps", least=2))
        if settings.on_infeasible == "raise":
            raise InputError(
                "A sweep meets budgets that no list fits. Choose an on_infeasible other than raise."
            )
        axes = _axes(sweep, theta=thetas, c=cs)
        parameters = {name: Parameter.named(name, settings) for name in axes if name not in ("theta", "c")}
        if len(set(parameters.values())) < len(parameters):
            raise InputError(f"sweep names one number twice, among {', '.join(parameters)}. Give it once.")
        budgets = _budgets(settings, axes)
        grid = cls(
            thetas=_thetas(settings, axes, steps),
            cs=budgets,
            unbudgeted="c" in axes or settings.c is None,
            ks=_checked(settings, "k", [settings.k, *([] if ks is None else _listed(ks, "ks"))]),
            alphas=(None,) if alphas is None else tuple(dict.fromkeys(_listed(alphas, "alphas"))),
            parameters=parameters,
            values={name: _numbers(axes[name], name) for name in parameters},
            steps=steps,
        )
        count(grid.ks[0], "k", least=1)
        check_grid(grid.cells * len(grid.ks) * len(grid.alphas))
        list(grid.programs(settings))  # Each rule and term checks its own values.
        return grid

    @property
    def cells(self) -> int:
        """The most settings for one alpha and K."""
        budgets = self.steps if self.cs is None else len(self.cs) + self.unbudgeted
        return len(self.thetas) * budgets * math.prod(map(len, self.values.values()))

    def programs(self, settings: Settings) -> Iterator[Settings]:
        """The settings with each combination of the values other than theta and c."""
        for values in product(*self.values.values()):
            changed = settings
            for parameter, value in zip(self.parameters.values(), values, strict=True):
                changed = parameter.set(changed, value)
            yield changed

    def parts(self, settings: Settings) -> list[Described]:
        """The terms, and then the rules, of which a number is swept."""
        swept = [
            each for group in ("terms", "rules") for each in self.parameters.values() if each.group == group
        ]
        return [getattr(settings, str(each.group))[each.place] for each in swept]

    def widest(self, settings: Settings) -> Settings:
        """The settings with theta and c in use, if any setting of the grid uses them."""
        return replace(
            settings, theta=max(self.thetas), c=1.0 if self.cs is None else max(self.cs, default=None)
        )

    def numbers(self, settings: Settings) -> dict[str, Any]:
        """The value that these settings have for each of `parameters`."""
        return {name: parameter.value(settings) for name, parameter in self.parameters.items()}


def _axes(sweep: Sweep | None, **given: Any) -> dict[str, Any]:
    """The values of everything that is swept. None stands for the default values of theta or c."""
    if sweep is not None and not isinstance(sweep, Mapping):
        raise InputError(
            f"sweep is {sweep!r}. Give each name its values, as in {{'MaxPerGroup.limit': [1, 2]}}."
        )
    axes: dict[str, Any] = dict(sweep or dict.fromkeys(given))
    if "k" in axes:
        raise InputError("Precision is not comparable across K, so sweep cannot choose it. Use ks (--ks).")
    for name, values in given.items():
        if values is not None:
            if axes.get(name) is not None:
                raise InputError(f"Both sweep and {name}s give the values of {name}. Give them once.")
            axes[name] = values
    return axes


def _thetas(settings: Settings, axes: dict[str, Any], steps: int) -> tuple[float, ...]:
    if "theta" not in axes:
        return (settings.theta,)
    given = np.linspace(0, 1, steps).round(6) if axes["theta"] is None else axes["theta"]
    return _checked(settings, "theta", [0.0, *_listed(given, "thetas")])


def _budgets(settings: Settings, axes: dict[str, Any]) -> tuple[float, ...] | None:
    given = axes.get("c", [settings.c])
    return (
        None if given is None else _checked(settings, "c", [c for c in _listed(given, "cs") if c != np.inf])
    )


def _numbers(values: Any, name: str) -> tuple[float, ...]:
    listed = _listed(values, name)
    for value in listed:
        number(value, f"sweep: a value of {name}")
    return tuple(sorted(set(listed)))


def _listed(values: Any, name: str) -> list[Any]:
    listed = [] if isinstance(values, str) or not np.iterable(values) else list(values)
    if not listed:
        raise InputError(f"{name} is {values!r}; give a list of one number or more.")
    return [value.item() if isinstance(value, np.generic) else value for value in listed]


def _checked(settings: Settings, name: str, values: list[Any]) -> tuple[Any, ...]:
    """The distinct values in order, each as `Settings` would hold it."""
    return tuple(sorted({getattr(replace(settings, **{name: value}), name) for value in values} - {None}))
