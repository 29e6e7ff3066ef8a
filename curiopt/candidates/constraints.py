"""What a rule or a term hands over: arrays over all users' candidates, from which the core writes each one's rows."""

import math
from typing import NamedTuple

from curiopt_solvers.program.arrays import Floats, Indices, Ints


class Groups(NamedTuple):
    """The groups of each candidate. Number i has the memberships ``numbers[spans[i, 0]:spans[i, 1]]``."""

    spans: Ints
    numbers: Indices


class Variant(NamedTuple):
    """One row for each group of a `Constraint`.

    Attributes
    ----------
    extra, per_place : float
        The limit is raised by `extra`, and by `per_place` for each rank that the row covers.
    penalty, decay : float
        In a term, the cost of each unit of excess. With a `decay`, unit j of a count costs ``1 - decay**j`` of it.
    ranks : tuple of int
        The row covers these ranks, counted from 0, and not the whole list.
    window : int
        The row holds in every so many ranks in a row. Its coefficients must be 0 or 1.
    group : int
        Only the group of this number gets the row.
    """

    extra: float = 0.0
    penalty: float = math.inf
    ranks: tuple[int, ...] = ()
    window: int = 0
    per_place: float = 0.0
    decay: float = 0.0
    group: int = -1


class Constraint(NamedTuple):
    """For each user and each group: the listed members' coefficients add up to at most the limit.

    Attributes
    ----------
    limits : float or array
        One number, or one for each user.
    coefficients : array, optional
        One for each candidate or, with `groups`, for each membership. All are 1 by default.
    groups : Groups, optional
        By default all of a user's candidates are one group.
    group_limits : array, optional
        For each membership, what is added to its group's limit. Those of one user's group must agree.
    variants : tuple of Variant
        The rows that each group gets: by default one hard row on the whole list.
    units : array, optional
        For each user, how many items one unit of excess counts as, where the rule may give way. 1 by default.
    """

    limits: float | Floats
    coefficients: Floats | None = None
    groups: Groups | None = None
    group_limits: Floats | None = None
    variants: tuple[Variant, ...] = (Variant(),)
    units: Floats | None = None


class Embedding(NamedTuple):
    """A vector for each candidate, times its user's `scales`: its row of `matrix`, or a unit vector of its `tags`.

    A row that begins with NaN is a zero vector.
    """

    scales: Floats
    matrix: Floats | None = None
    rows: Ints | None = None
    tags: Groups | None = None
