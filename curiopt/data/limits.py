"""The largest sizes that curiopt accepts. Each is far above real use, and catches a slip at once."""

from curiopt.errors import InputError

MAX_K = 100_000
MAX_CANDIDATES = 1_000_000
MAX_FIELD_LENGTH = 100_000
MAX_GRID = 100_000


def check_k(k: int) -> None:
    """Refuse a list of more than `MAX_K` items."""
    _check(k, MAX_K, "k is {:,}", "Ask for a shorter list.")


def check_candidates(count: int, whose: str = "a user") -> None:
    """Refuse more than `MAX_CANDIDATES` candidates for one user."""
    _check(count, MAX_CANDIDATES, "{:,} candidates", "Keep each user's best ones.", f" for {whose}")


def check_grid(cells: int) -> None:
    """Refuse a sweep over more than `MAX_GRID` settings."""
    _check(cells, MAX_GRID, "the grid has {:,} settings", "Sweep fewer values.")


def _check(size: int, limit: int, found: str, remedy: str, where: str = "") -> None:
    if size > limit:
        raise InputError(f"{found.format(size)}{where}, above the limit of {limit:,}. {remedy}")
