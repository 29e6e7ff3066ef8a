"""One user's program as it was decided, with all that a reason needs. It is small, and can be pickled."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from curiopt.data.ids import Codes, Vocabulary, id_text
from curiopt.reranking.plan import BUDGET, Plan
from curiopt_solvers import _core
from curiopt_solvers.dispatch.protocol import Limits
from curiopt_solvers.program.arrays import Floats, Ints
from curiopt_solvers.program.solution import FEASIBLE


class Room(NamedTuple):
    """One set of the rows across users: each position's row or -1, and what all the lists leave of each row."""

    rule: str
    row: Codes
    left: Floats
    least: bool
    weighted: bool


@dataclass(frozen=True, eq=False)
class Case:
    """`items` are the user's candidates, numbered as in `program`. `longer` is the program before any shortening.

    `names` has each constraint's name by its source. `absent` says why any other id is no candidate, and `banned`
    which rules ban an item.
    """

    items: Vocabulary
    absent: dict[str, str]
    banned: dict[int, list[str]]
    names: dict[int, str]
    yielding: frozenset[int]
    shared: frozenset[int]
    outcome: _core.Outcome
    program: _core.Program
    longer: _core.Program | None
    limits: Limits

    @classmethod
    def of(cls, plan: Plan, user: int, ids: Sequence[Any] = (), rooms: Sequence[Room] = ()) -> "Case":
        """`ids` are those of a live request, as they were given."""
        candidates, rules, outcome = plan.candidates, plan.settings.list_rules, plan.outcomes[user]
        own = slice(*candidates.offsets[user : user + 2])
        offered: Iterable[Any]
        if len(ids):
            items, offered = np.fromiter(ids, object, len(ids))[candidates.rows[own]], ids
        else:
            items, offered = candidates.id_at(own), _offered(plan, user)
        absent = dict.fromkeys(map(id_text, offered), "masked")
        if (shown := candidates.shown) is not None:
            absent |= dict.fromkeys(shown.items[shown.user == user], "shown")
        banned: dict[int, list[str]] = {}
        for name, barred in plan.bans.items():
            for item in barred[own].nonzero()[0].tolist():
                banned.setdefault(item, []).append(name)
        names = {source: rule.name for source, rule in enumerate(rules)}
        names |= {-1: BUDGET} if outcome.budget < math.inf else {}
        program, longer = plan.engine.programs([user, user], [outcome, plan.engine.asked(user)])
        first = len(plan.settings.sources)
        shared = {name: first + n for n, name in enumerate(dict.fromkeys(room.rule for room in rooms))}
        if rooms and outcome.status <= FEASIBLE:
            program = _beside_others(program, outcome.items, own, rooms, shared)
        return cls(
            Vocabulary(items), absent, banned, names | {source: name for name, source in shared.items()},
            frozenset(source for source, rule in enumerate(rules) if rule.priority is not None),
            frozenset(shared.values()), outcome, program, longer if longer.k > program.k else None,
            plan.method.limits,
        )  # fmt: skip


def _offered(plan: Plan, user: int) -> Iterator[Any]:
    """The items of the user's rows that are no candidates."""
    candidates = plan.candidates
    if len(candidates.rows) < len(candidates.score):
        left_out = np.ones(len(candidates.score), np.bool_)
        left_out[candidates.rows] = False
        rows = candidates.frame[["user_id", "item_id"]][left_out]
        yield from rows["item_id"][candidates.users.codes(rows["user_id"]) == user]


def _beside_others(
    program: _core.Program, listed: Ints, own: slice, rooms: Sequence[Room], sources: dict[str, int]
) -> _core.Program:
    """The program with the rules across users, in the room that the other users' lists leave."""
    rows, allowances = program.rows, program.allowances
    for room in rooms:
        weights = program.discount if room.weighted and len(program.discount) else np.ones(program.k)
        source, row = sources[room.rule], room.row[own]
        for number in np.unique(row[row >= 0]).tolist():
            # A floor on some items is a cap on all the others.
            members = (row == number) != room.least
            limit, items = weights @ members[listed] + max(room.left[number], 0), members.nonzero()[0]
            ones = np.ones(len(items))
            if (weights == 1).all():
                rows.append((items, ones, limit, math.inf, 0.0, 1.0, -1, source, 0, None))
                continue
            # Each rank that a member takes draws its weight from one allowance.
            for rank in weights.nonzero()[0].tolist():
                rows.append((items, ones, 0.0, 0.0, 0.0, weights[rank], len(allowances), source, 0, [rank]))
            allowances.append(limit)
    return _core.program(
        program.k, program.values, program.weights, program.budget, rows, allowances, program.vectors,
        program.undiscounted, program.discount,
    )  # fmt: skip
