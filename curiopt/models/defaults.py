"""Which candidates `curiopt recommend` uses when none are named."""

from curiopt.data.log import Events, as_log
from curiopt.models.base import Model
from curiopt.models.blending import Blend
from curiopt.models.seen import Seen

_LEAST_REPEATS = 0.1


def default(events: Events) -> tuple[Model, bool]:
    """An unfitted model that suits this log, and whether its candidates should exclude past items.

    Where a tenth of the events or more repeat an earlier pair, it blends replay with SPR and allows past items.
    Otherwise it blends SPR with item-based CF, and excludes them.
    """
    log = as_log(events)
    if 1 - len(Seen.of(log)) / len(log) >= _LEAST_REPEATS:
        return Blend(models=("replay", "spr")), False
    return Blend(models=("spr", "item-cf")), True
