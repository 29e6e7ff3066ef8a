"""What all rules have in common."""

from abc import ABC, abstractmethod
from dataclasses import MISSING, dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

from curiopt.rules.constraints import Constraint
from curiopt.rules.offers import Offers
from curiopt_solvers.arrays import Ints

_SHOWN = 3


@dataclass(frozen=True, repr=False)
class Rule:
    """A hard rule. `shared` says whether it spans all users' lists."""

    shared: ClassVar[bool]

    @cached_property
    def name(self) -> str:
        """The rule as it is written in Python, which is how summaries and errors name it."""
        keywords = {field.name for field in fields(self) if field.kw_only}
        written = (f"{key}=" * (key in keywords) + _brief(value) for key, value in self._given().items())
        return f"{type(self).__name__}({', '.join(written)})"

    def __repr__(self) -> str:
        return self.name

    def _given(self) -> dict[str, Any]:
        """The arguments that differ from their defaults."""
        pairs = ((field, getattr(self, field.name)) for field in fields(self))
        return {f.name: value for f, value in pairs if f.default is MISSING or repr(value) != repr(f.default)}

    def _matches(self, offers: Offers) -> bool:
        """False if the rule names items or values, and no candidate is one of them."""
        return True

    def _demands_items(self, user: str) -> bool:
        """Whether an empty list breaks the rule."""
        return False

    def _keep(self, **checked: Any) -> None:
        vars(self).update(checked)


class ListRule(Rule, ABC):
    """A rule within each list."""

    shared = False

    @abstractmethod
    def _compile(self, offers: Offers, k: Ints) -> list[Constraint]:
        """The rule for all users at once, given the length of each one's list."""


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        entries = [f"{key!r}: {_brief(value[key])}" for key, _ in zip(value, range(_SHOWN), strict=False)]
    elif isinstance(value, tuple):
        entries = [repr(entry) for entry in value[:_SHOWN]]
    else:
        return repr(value).removesuffix(".0") if isinstance(value, float) else repr(value)
    if len(value) > _SHOWN:
        entries.append(f"and {len(value) - _SHOWN:,} more")
    return ("{%s}" if isinstance(value, dict) else "[%s]") % ", ".join(entries)
