"""Several models' scores on one scale."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from curiopt.data import arguments
from curiopt.data.ids import Codes
from curiopt.data.log import Log
from curiopt.errors import InputError
from curiopt.models.base import Model, prefixed, unprefixed
from curiopt.models.registry import create
from curiopt.models.seen import Arrays, Seen, Singles

if TYPE_CHECKING:
    from curiopt.curiosity.model import CuriosityModel

Member = str | Model | Mapping[str, Any]


@dataclass(kw_only=True, eq=False)
class Blend(Model):
    """The weighted mean of several models' scores, each scaled for each user to span 0 to 1 over all items.

    Parameters
    ----------
    models : list, default ("replay", "spr")
        Each is a name, a model, or {"model": name, "options": {...}}. Fitting the blend fits copies of them.
    weights : list of float, optional
        Equal by default.
    curiosity : CuriosityModel, optional
    seed : int, default 0
        These two reach the named models that use them.

    Examples
    --------
    >>> import pandas as pd
    >>> events = pd.DataFrame({"user_id": [1, 2, 2, 3], "item_id": ["a", "b", "c", "c"]})
    >>> Blend(models=["replay", "popularity"], weights=[3, 1]).fit(events).recommend([1])
       user_id item_id  score  rank
    0        1       a   0.75     1
    1        1       c   0.25     2
    2        1       b   0.00     3
    """

    name = "blend"

    models: Sequence[Member] = ("replay", "spr")
    weights: Sequence[float] | None = None
    curiosity: "CuriosityModel | None" = field(default=None, repr=False)
    seed: int = 0

    @property
    def replays(self) -> bool:
        """Whether one of the models does."""
        return any(member.replays for member in self._copies())

    def _check_options(self) -> None:
        arguments.count(self.seed, "seed", 0, math.inf)
        if not isinstance(self.models, list | tuple) or not self.models:
            raise InputError(f'models must be a list such as ["replay", "spr"], not {self.models!r}.')
        if any(member.name == "ppbrs" for member in self._copies()):
            raise InputError("ppbrs cannot be blended: it reranks a short pool. Blend ranking-mf instead.")
        if self.weights is None:
            return
        if not isinstance(self.weights, list | tuple) or len(self.weights) != len(self.models):
            raise InputError(
                f"weights must list a number for each of {len(self.models)} models, not {self.weights!r}."
            )
        for position, weight in enumerate(self.weights):
            arguments.positive(weight, f"weights[{position}]")

    def _check_loadable(self) -> None:
        super()._check_loadable()
        for member in self._copies():
            member._check_loadable()

    def _factors_key(self) -> str | None:
        keys = enumerate(member._factors_key() for member in self._copies())
        return next((f"{position}.{key}" for position, key in keys if key), None)

    def _copies(self) -> list[Model]:
        return [self._copy(member) for member in self.models]

    def _copy(self, member: Member) -> Model:
        if isinstance(member, Model):
            return replace(member)
        if isinstance(member, str):
            member = {"model": member}
        if isinstance(member, Mapping) and {"model"} <= set(member) <= {"model", "options"}:
            options = member.get("options", {})
            if isinstance(options, Mapping):
                model = create(member["model"], **{"curiosity": self.curiosity, **options})
                seeded = "seed" in {option.name for option in fields(model)} and "seed" not in options
                return replace(model, seed=self.seed) if seeded else model  # type: ignore[call-arg]
        raise InputError(
            f'models holds {member!r}: not a name, a curiopt model or {{"model": ..., "options": ...}}.'
        )

    def _learn(self, log: Log, seen: Seen) -> Arrays:
        learned: Arrays = {}
        for position, member in enumerate(self._copies()):
            learned |= prefixed(member._learn(log, seen), f"{position}.")
        return learned

    def _adopt(self, seen: Seen, learned: Arrays) -> None:
        members = self._copies()
        for position, member in enumerate(members):
            member._adopt(seen, unprefixed(learned, f"{position}."))
        weights = np.ones(len(members)) if self.weights is None else np.array(self.weights, dtype=np.float64)
        self._shares = list(zip(members, (weights / weights.sum()).tolist(), strict=True))
        super()._adopt(seen, learned)

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        settings["options"]["models"] = [member._settings() for member in self._copies()]
        return settings

    def _score_block(self, users: Codes) -> Singles:
        blended = np.zeros((len(users), len(self._seen.items)), dtype=np.float32)
        for member, share in self._shares:
            scores = member._score_block(users)
            scores -= scores.min(axis=1, keepdims=True)
            span = scores.max(axis=1, keepdims=True)
            scores *= share / np.where(span > 1e-30, span, np.inf)
            blended += scores
        return blended
