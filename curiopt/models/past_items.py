"""Past items as further candidates (Zhao and Lee, Section 5.5)."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.data import arguments
from curiopt.data.ids import encode
from curiopt.data.tables import Table, as_frame, finite_column, require_columns
from curiopt.errors import InputError
from curiopt.models.base import Model
from curiopt.models.seen import Ints
from curiopt.models.top_n import precedence_of


def add_past_items(model: Model, candidates: Table, *, n: int = 20, seed: int = 0) -> pd.DataFrame:
    """Add to each user's candidates `n` more, drawn at random from their own past items.

    Parameters
    ----------
    model : a fitted curiopt model
        The source of `candidates`. It scores the new rows on the same scale.
    candidates : table
        user_id, item_id and score.
    n : int, default 20
        A user with fewer past items gets them all.
    seed : int, default 0
        With one seed, a larger `n` keeps a smaller one's items.

    Returns
    -------
    pandas.DataFrame
        The old rows and the new, ranked afresh.

    References
    ----------
    Zhao and Lee (2016), Section 5.5.

    Examples
    --------
    >>> from curiopt.models import Popularity
    >>> events = pd.DataFrame({"user_id": [1, 2, 2, 3], "item_id": ["a", "b", "c", "c"]})
    >>> model = Popularity().fit(events)
    >>> add_past_items(model, model.recommend([1], n=1), n=5)["item_id"].tolist()
    ['c', 'a']
    """
    if not isinstance(model, Model):
        raise InputError(f"model must be a fitted curiopt model, not {type(model).__name__}.")
    arguments.count(n, "n", 0, math.inf)
    arguments.count(seed, "seed", 0, math.inf)
    candidates = as_frame(candidates, "candidates")
    require_columns(candidates, ["user_id", "item_id", "score"], "candidates")
    candidates = candidates.assign(score=finite_column(candidates, "score", "candidates"))
    seen = model._seen
    users = seen.users.codes(candidates["user_id"], "candidates: user_id").astype(np.int64)
    items = seen.items.codes(candidates["item_id"], "candidates: item_id")

    asked, width = np.unique(users[users >= 0]), len(seen.items)
    owner = asked.repeat(seen.starts[asked + 1] - seen.starts[asked])
    pair = seen.starts[owner] + _places(owner)
    offered = (users * width + items)[(users >= 0) & (items >= 0)]
    free = np.flatnonzero(~np.isin(owner * width + seen.item[pair], offered))
    # A number for every pair of the log, so that a user's draw does not depend on who else is asked for.
    luck = np.random.default_rng(seed).integers(2**32, size=len(seen))[pair]
    shuffled = free[np.argsort((owner[free] << 32) | luck[free], kind="stable")]
    kept = shuffled[_places(owner[shuffled]) < n]
    drawn = pair[kept]

    past = pd.DataFrame({"user_id": seen.users.ids[owner[kept]], "item_id": seen.items.ids[seen.item[drawn]]})
    joined = pd.concat([candidates, past.assign(score=model.score(past))]) if len(past) else candidates
    user = encode(joined["user_id"], "candidates: user_id")[0]
    # An unknown item's code of -1 picks the last entry, which loses every tie.
    precedence = np.append(precedence_of(seen), -1)[np.concatenate([items, seen.item[drawn]])]
    by_id = encode(joined["item_id"], "candidates: item_id")[0]
    order = np.lexsort((by_id, -precedence, -joined["score"].to_numpy(), user))
    return joined.iloc[order].assign(rank=_places(user[order]) + 1).reset_index(drop=True)


def _places(groups: NDArray[np.integer]) -> Ints:
    """Each entry's place within its run of a sorted array."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)
