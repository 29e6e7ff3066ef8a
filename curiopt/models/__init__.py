"""Recommenders, which supply the candidates that reranking picks from.

Everything but `NAMES`, `create` and `load` is imported on first use, so that listing the names loads no kernel.
"""

from typing import TYPE_CHECKING, Any

from curiopt.models import registry
from curiopt.models.registry import NAMES, create, load

if TYPE_CHECKING:
    from curiopt.models.defaults import default
    from curiopt.models.popularity import Popularity
    from curiopt.models.protocol import Recommender
    from curiopt.models.replay import Replay
    from curiopt.models.spr import SPR

__all__ = ["NAMES", "SPR", "Popularity", "Recommender", "Replay", "create", "default", "load"]

_PATHS = [*registry.CLASSES.values(), "protocol.Recommender", "defaults.default"]


def __getattr__(name: str) -> Any:
    for path in _PATHS:
        if path.endswith(f".{name}"):
            return registry.find(path)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
