"""Which candidates `curiopt recommend` uses when none are named."""

from curiopt.data.log import Events, as_log
from curiopt.models.base import Model
from curiopt.models.blending import Blend
from curiopt.models.seen import Seen

_LEAST_REPEATS = 0.1


def default(events: Events, *, exclude_seen: bool | None = None) -> tuple[Model, bool]:
    """An unfitted model that suits this log, and whether its candidates should exclude past items.

    Unless `exclude_seen` says, past items are allowed where a tenth of the events or more repeat an earlier pair.
    With repeats and past items the model blends replay and SPR. Otherwise it blends SPR and item-based CF.
    """
    log = as_log(events)
    repeats = 1 - len(Seen.of(log)) / len(log) >= _LEAST_REPEATS
    if exclude_seen is None:
        exclude_seen = not repeats
    return Blend(
        models=("replay", "spr") if repeats and not exclude_seen else ("spr", "item-cf")
    ), exclude_seen
