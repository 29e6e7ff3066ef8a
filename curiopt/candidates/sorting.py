"""What sorting the candidates finds. The sort itself is in sorting.hpp."""

import warnings
from typing import NamedTuple

from curiopt.errors import CurioptWarning


class Findings(NamedTuple):
    """What sorting found: the rows that are masked, repeated or unusable, and the users with ties or wild scores."""

    masked: int
    repeated: int
    tied: int
    wild: int
    unusable: int


def warn_of_repeats(count: int) -> None:
    """Say how many rows repeated a user's candidate."""
    if count:
        message = f"{count:,} rows repeat a candidate of their user. The row with the best score is used."
        warnings.warn(message, CurioptWarning, stacklevel=4)
