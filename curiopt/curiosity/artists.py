"""Items' artists, and whether a user has had them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.curiosity.catalogue import ARTIST
from curiopt.curiosity.snapshot import Snapshot
from curiopt.data.ids import Codes
from curiopt.data.tables import require_columns


def artist_keys(snapshot: Snapshot, item_ids: Iterable[Any]) -> Codes:
    """A number for each item's artist, or -1 where the item or its artist is unknown."""
    items = snapshot.catalogue.items.codes(item_ids, "item_id")
    return np.where(items < 0, np.int32(-1), snapshot.catalogue.keys[items, ARTIST])


def by_new_artist(snapshot: Snapshot, pairs: pd.DataFrame) -> NDArray[np.bool_]:
    """Whether each row's item has an artist who is nowhere in its user's events."""
    require_columns(pairs, ["user_id", "item_id"], "pairs")
    users = snapshot.users.codes(pairs["user_id"], "pairs: user_id").astype(np.int64)
    artists = artist_keys(snapshot, pairs["item_id"])
    new = artists >= 0
    rows = np.flatnonzero(new)[np.argsort(users[new], kind="stable")]
    cuts = users[rows].searchsorted(snapshot.starts)
    for n in np.flatnonzero(np.diff(cuts)).tolist():
        histories, asked = snapshot.blocks[n].histories, rows[cuts[n] : cuts[n + 1]]
        owners = histories.owners().astype(np.int64) + snapshot.starts[n]
        had = (owners << 32) + snapshot.catalogue.keys[histories.item, ARTIST]
        new[asked] = ~pd.Index((users[asked] << 32) + artists[asked]).isin(had)
    return new
