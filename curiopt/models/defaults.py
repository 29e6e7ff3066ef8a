"""Which candidates `curiopt recommend` uses when none are named."""

from curiopt.data.log import Events, as_log
from curiopt.models.base import Model
from curiopt.models.replay import Replay
from curiopt.models.seen import Seen
from curiopt.models.spr import SPR

_LEAST_REPEATS = 0.1


def default(events: Events) -> tuple[Model, bool]:
    """An unfitted model that suits this log, and whether its candidates should exclude past items."""
    log = as_log(events)
    repeats = 1 - len(Seen.of(log)) / len(log)
    return (Replay(), False) if repeats >= _LEAST_REPEATS else (SPR(), True)
