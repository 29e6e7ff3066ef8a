"""A recommender of the caller's own, with the methods that the job asks of a built-in one."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from curiopt.data.ids import encode
from curiopt.data.log import Log
from curiopt.data.tables import as_frame, require_columns
from curiopt.errors import InputError
from curiopt.models.protocol import Recommender


class OwnRecommender:
    """Wraps any object with `fit` and `recommend`, as `Recommender` describes them."""

    def __init__(self, model: Recommender) -> None:
        if isinstance(model, type) or not all(hasattr(model, method) for method in ("fit", "recommend")):
            raise InputError(
                f"{model!r} is no recommender. Give a name, or an object with fit and recommend."
            )
        self.model, self.name = model, type(model).__name__
        self.replays = bool(getattr(model, "replays", False))
        self.item_vectors: Any = getattr(model, "item_vectors", None)

    def fit(self, log: Log) -> None:
        """Fit it on the events as a DataFrame."""
        events = pd.DataFrame({"user_id": log.users.ids[log.user], "item_id": log.items.ids[log.item]})
        if log.time is not None:
            events["timestamp"] = pd.to_datetime(log.time, unit="us", utc=True)
        self.model.fit(events if log.rating is None else events.assign(rating=log.rating))

    def recommend(
        self, users: Iterable[Any], *, n: int, exclude_seen: bool, exclude_items: Sequence[Any]
    ) -> pd.DataFrame:
        """Its candidates for these users alone, less the excluded items."""
        asked, what = list(users), f"{self.name}.recommend's result"
        table = as_frame(self.model.recommend(asked, n=n, exclude_seen=exclude_seen), what)
        require_columns(table, ["user_id", "item_id", "score"], what)
        wanted = encode(asked, "users")[1].codes(table["user_id"], f"{what}: user_id") >= 0
        return without_items(table[wanted], exclude_items)


def without_items(candidates: pd.DataFrame, excluded: Iterable[Any]) -> pd.DataFrame:
    """The candidates that are none of these items."""
    codes, items = encode(candidates["item_id"], "candidates: item_id")
    return candidates[~np.isin(codes, [items.code(item) for item in excluded])]
