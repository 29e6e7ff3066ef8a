"""Which candidates `curiopt recommend` uses when none are named."""

from curiopt.curiosity.model import CuriosityModel
from curiopt.data.log import Events, as_log
from curiopt.models.base import Model
from curiopt.models.seen import Seen
from curiopt.models.two_stage.model import TwoStage

_LEAST_REPEATS = 0.1


def default(
    events: Events, *, exclude_seen: bool | None = None, curiosity: CuriosityModel | None = None
) -> tuple[Model, bool]:
    """The default recommender for this log, and whether its candidates should exclude past items.

    Parameters
    ----------
    events : table
        user_id and item_id.
    exclude_seen : bool, optional
        By default, past items are allowed where a tenth of the events or more repeat an earlier pair.
    curiosity : CuriosityModel, optional
        A fitted model, which tells the recommender the items' artists.

    Returns
    -------
    model : TwoStage
        Not yet fitted.
    exclude_seen : bool

    Examples
    --------
    >>> import pandas as pd
    >>> model, exclude_seen = default(pd.DataFrame({"user_id": 1, "item_id": ["a", "b", "b"]}))
    >>> model.name, exclude_seen
    ('two-stage', False)
    """
    log = as_log(events)
    if exclude_seen is None:
        exclude_seen = 1 - len(Seen.of(log)) / len(log) < _LEAST_REPEATS
    return TwoStage(curiosity=curiosity, repeats=not exclude_seen), exclude_seen
