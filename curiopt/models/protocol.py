"""What the rest of the product asks of a recommender."""

from collections.abc import Iterable
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.data.log import Events


@runtime_checkable
class Recommender(Protocol):
    """A source of candidates. Every built-in model is one, and so is any object with these three methods.

    `curiopt.recommend` fits it on a DataFrame of the events, and calls `recommend` for some users at a time.
    `evaluate` and `tune` fit a copy on their training events. None of them calls `score`. An attribute
    ``replays = True`` allows past items by default, and a method ``item_vectors()``, which returns item_id and
    vector, lets `curiopt.recommend` serve ``Diversity("vector", weight)``.
    """

    def fit(self, events: Events) -> Self:
        """Learn afresh from user_id, item_id and any timestamp and rating, and return itself."""

    def recommend(
        self, users: Iterable[Any] | None = None, *, n: int = 50, exclude_seen: bool = True
    ) -> pd.DataFrame:
        """Each user's `n` best items.

        The result has user_id, item_id, score and rank (from 1). Rules and terms can read any further columns.
        `users` are by default everyone in the log, and `exclude_seen` bars each user's past items.
        """

    def score(self, pairs: pd.DataFrame) -> NDArray[np.float64]:
        """A score for each row of user_id and item_id."""
