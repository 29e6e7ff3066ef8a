"""Scores as rankers give them: those that mask an item, and those of which the lower are better."""

import numpy as np
from numpy.typing import NDArray

from curiopt.data.labels import words_of
from curiopt.errors import InputError

# Rankers mask an item with minus infinity, or with the lowest float of 32 or 64 bits. The first may be rounded.
_FLOAT32_MASKS, _FLOAT64_MASK = (-3.41e38, -3.39e38), -1.79e308
_LOWER_WORDS = frozenset(
    {"distance", "distances", "dist", "l2", "euclidean", "dissimilarity", "rank", "ranks", "ranking", "rnk"}
    | {"position", "pos", "loss", "cost", "error", "penalty"}
)


def masks(scores: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which scores mask their item."""
    return (scores <= _FLOAT64_MASK) | ((_FLOAT32_MASKS[0] <= scores) & (scores <= _FLOAT32_MASKS[1]))


def higher_is_better(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scores of which the lower are better, negated. The highest floats then mask, and the lowest still do."""
    return np.where(masks(scores), -np.inf, 0.0 - scores)


def check_direction(score_column: str | None, lower_is_better: bool | None, remedy: str) -> None:
    """Refuse scores whose name says that lower is better, unless it was said which way they run."""
    words = words_of(score_column or "")
    if lower_is_better is None and "score" not in words[-1:] and not _LOWER_WORDS.isdisjoint(words):
        raise InputError(
            f"The scores are named {score_column}, so the lowest may be the best. Give {remedy}."
        )
