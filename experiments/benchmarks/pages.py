"""The three standard pages of a shop, on the `retail` feed: 24 items from each user's best 200, by score alone."""

import zlib

import feeds

from curiopt import rules

K = 24
SETTINGS = {"k": K, "theta": 0, "c": None}
SHELVES = [range(first, first + 8) for first in (1, 9, 17)]


def table(data, n=200):
    """The candidates. An item is sponsored if the CRC-32 of its id is divisible by 10."""
    best = feeds.best(data, "retail", n)
    sponsored = [zlib.crc32(str(item).encode()) % 10 == 0 for item in best["item_id"]]
    return best.assign(sponsored=sponsored, cheap=best["price"] < 2, unseen=~best["seen"])


def standard_pages():
    """The rules of each page, by its name."""
    slots, spaced = rules.AtLeast("sponsored", 2, ranks=[3, 9]), rules.MaxPerGroup("artist", 1, window=4)
    shelves = zip(("seen", "cheap", "unseen"), SHELVES, strict=True)
    return {
        "shop": [
            slots,
            rules.AtMost("sponsored", 3),
            rules.Budget("price", 3.5 * K),
            rules.Linear("price", lower=2.5 * K),
            rules.AtLeast("cheap", 6),
            rules.MaxPerGroup("tags", 3),
            spaced,
        ],
        "steady": [slots, spaced, rules.MaxDrop(5)],
        "carousels": [
            *(rules.AtLeast(column, 8, ranks=shelf) for column, shelf in shelves),
            *(rules.MaxPerGroup("artist", 1, ranks=shelf) for shelf in SHELVES),
        ],
    }
