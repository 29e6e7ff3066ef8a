"""The artists and tags that a log itself gives, which describe the items where there is no item table."""

import pandas as pd

from curiopt.curiosity.settings import CuriositySettings
from curiopt.data.cleaning.item_table import items_in_log
from curiopt.data.log import Events, Log, as_log
from curiopt.data.tables import Table, as_frame


def log_and_items(
    events: Events, items: Table | None, settings: CuriositySettings
) -> tuple[Log, pd.DataFrame | None]:
    """The events as a log, and the item table: the one given, or else the log's own."""
    events = events if isinstance(events, Log) else as_frame(events, "events")
    return as_log(events, settings.stimulus), own_items(events, settings) if items is None else as_frame(
        items, "items"
    )


def own_items(events: pd.DataFrame | Log, settings: CuriositySettings) -> pd.DataFrame | None:
    """The item table that these events give, if they have an artist or tags column."""
    if isinstance(events, Log):
        return None
    named = {"artist": settings.artist_column, "tags": settings.tags_column}
    columns = {role: events[name] for role, name in named.items() if name in events}
    table = items_in_log(pd.DataFrame({"item_id": events["item_id"], **columns}, copy=False))
    return None if table is None else table.rename(columns=named)
