"""What the first stage reads, and the kinds of item that it tells apart. Its loops are in retrieval.hpp."""

from typing import NamedTuple

from curiopt.data.ids import Codes
from curiopt.models.seen import Ints, Singles

# The kinds of item, for one user. The last three are new to them.
PAST, KNOWN_ARTIST, NEW_ARTIST, NO_ARTIST = range(4)
KINDS = 4
# How many items of each kind each source retrieves, unless a list is longer.
DEPTH = 50


class Index(NamedTuple):
    """The users' histories, and what is known of each item."""

    starts: Ints
    item: Codes
    weight: Singles
    """User u's past items are `item[starts[u]:starts[u + 1]]`, each with its replay score, which is above 0."""
    neighbours: Codes
    similarity: Singles
    """Item-based CF's rows, padded with the number of items."""
    artist: Codes
    """Each item's artist, from 1, or 0 where it has none."""
    precedence: Ints
