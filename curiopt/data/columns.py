"""Which of a file's columns holds the user, the item, the time and so on."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from curiopt.errors import InputError

IGNORE = "none"

# For each role, the usual names in tiers, without case or punctuation. An earlier tier wins.
_USUAL = {
    "user_id": (
        "userid",
        "customerid visitorid listenerid memberid accountid clientid reviewerid uid",
        "user customer listener visitor",
        "username",
    ),
    "item_id": (
        "itemid",
        "movieid trackid songid productid articleid bookid videoid contentid iid",
        "item sku isbn asin",
        "movie track song product",
    ),
    "timestamp": (
        "timestamp",
        "datetime ts eventtime eventtimestamp playedat listenedat unixtime utctime uts",
        "time date eventdate",
        "createdat",
    ),
    "rating": ("rating", "stars"),
    "score": ("score", "relevance prediction predictedrating", "rating"),
    "artist": ("artist", "artistname", "artistid"),
    "tags": ("tags", "genres", "tag genre"),
    "novelty": ("novelty",),
    "curiousness": ("curiousness",),
    "atp": ("atp",),
}
_WORDS = {"user_id": "user", "item_id": "item", "timestamp": "time"}


class Preferred(str):
    """A column name that may be meant for another file: where it is absent, the usual names apply."""

    __slots__ = ()


@dataclass(frozen=True)
class Wanted:
    """The columns that a reader looks for.

    `named` has every role, with the name that the caller gave it or None. `others` are further columns to
    read, and None reads them all. In an item table, `id` may name the item.
    """

    named: Mapping[str, str | None]
    required: Sequence[str]
    others: Sequence[str] | None = None
    item_table: bool = field(default=False, kw_only=True)

    def fit(self, names: Sequence[str]) -> tuple[int, int]:
        """How well a row would serve as the header: the required roles that it names, and all roles."""
        found = [role for role in self.named if self._matches(role, names)]
        return sum(role in self.required for role in found), len(found)

    def find(self, names: Sequence[str], where: str) -> dict[str, str]:
        """The column of each role that the header has."""
        roles = {}
        for role, given in self.named.items():
            matches, word = self._matches(role, names), _WORDS.get(role, role)
            flag = "--items-id-column" if self.item_table and role == "item_id" else f"--{word}-column"
            if len(set(matches)) < len(matches):
                raise InputError(f"{where}: two columns are named {matches[0]}. Rename or remove one.")
            if len(matches) > 1:
                choices = " or ".join(matches)
                raise InputError(f"{where}: the {word} column could be {choices}. Name it with {flag}.")
            if matches:
                roles[role] = matches[0]
            elif given not in (None, IGNORE) and not isinstance(given, Preferred):
                raise InputError(f"{where}: no column {given!r} ({flag}). Found: {listing(names)}.")
            elif role in self.required:
                hint = "" if any(self.fit(names)) else " For a file without a header, give --header."
                raise InputError(
                    f"{where}: no {word} column. Found: {listing(names)}. Name it with {flag}.{hint}"
                )
        for role in self.required:
            if [roles[other] for other in self.required].count(roles[role]) > 1:
                raise InputError(f"{where}: the column {roles[role]} is named for two roles. Name another.")
        return roles

    def select(self, names: Sequence[str], where: str) -> list[str]:
        """The columns to read, in the header's order."""
        roles = self.find(names, where)
        if self.others is None:
            return list(dict.fromkeys(names))
        chosen = {*roles.values(), *(column_named(other, names, roles, where) for other in self.others)}
        return [name for name in dict.fromkeys(names) if name in chosen]

    def _matches(self, role: str, names: Sequence[str]) -> list[str]:
        given = self.named[role]
        if given is not None:
            matches = _same_name(given, names)
            if matches or given == IGNORE or not isinstance(given, Preferred):
                return matches
        taken = {_key(name) for other, name in self.named.items() if name and other != role}
        tiers = _USUAL[role]
        if self.item_table and role == "item_id":
            tiers = (*tiers[:2], "id", *tiers[2:])
        for tier in tiers:
            if matches := [name for name in names if _key(name) in set(tier.split()) - taken]:
                return matches
        return []


def column_named(name: str, names: Sequence[str], roles: Mapping[str, str], where: str) -> str:
    """The column that a filter means: by its name in the file, or by its role."""
    by_role = [column for role, column in roles.items() if _key(name) in (_key(role), _WORDS.get(role))]
    for column in _same_name(name, names) or by_role:
        return column
    raise InputError(f"{where}: no column {name!r} (--where). Found: {listing(names)}.")


def header_names(cells: Iterable[object]) -> list[str]:
    """A header row as names. A blank cell is named by its position."""
    texts = ("" if cell is None else " ".join(str(cell).split()) for cell in cells)
    return [text or f"column {position}" for position, text in enumerate(texts, 1)]


def best_header(rows: Sequence[Sequence[object]], wanted: Wanted) -> int:
    """The first row that names the most wanted columns or, if none names any, the first of the fullest."""
    fits = [wanted.fit(header_names(row)) for row in rows]
    if any(max(fits)):
        return fits.index(max(fits))
    filled = [sum(cell not in (None, "") for cell in row) for row in rows]
    return filled.index(max(filled))


def listing(names: Sequence[object], most: int = 30) -> str:
    """Names for a one-line message."""
    shown = ", ".join(str(name)[:40] if str(name).isprintable() else repr(name)[:40] for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def _same_name(given: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if name == given] or [name for name in names if _key(name) == _key(given)]


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name
