"""The compiled core, whose source is in `solvers/core` and `solvers/bindings`.

Its objects cannot be changed, and its long calls release the GIL. Whatever it is given is checked, and a fault is a
`ProblemError`.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, TypeAlias

from curiopt_solvers.program.arrays import Floats, Indices, Ints

TOLERANCE: float
ALLOWANCE_TOLERANCE: float
OPTIMAL_GAP: float
LARGEST: float

# Items, coefficients, limit, penalty, decay, unit, level, source, window, and ranks from 0.
_Row: TypeAlias = tuple[Ints, Floats, float, float, float, float, int, int, int, list[int] | None]

class Method(Enum):
    exact = ...
    lagrangian = ...
    greedy = ...

class Limits:
    cancelled: bool
    def __init__(self, work: float, seconds: float, /) -> None: ...
    def cancel(self) -> None: ...

class Outcome:
    status: int
    items: Ints
    objective: float
    bound: float
    gap: float
    multiplier: float
    seconds: float
    work: float
    length: int
    budget: float
    allowances: list[float]
    relaxed: bool
    over_budget: bool
    ran_out: bool
    conflict: list[int]
    least: float
    used: float
    amounts: list[float]
    def annotated(self, multiplier: float, seconds: float, /) -> Outcome: ...

class Program:
    n: int
    k: int
    values: Floats
    undiscounted: Floats
    discount: Floats
    weights: Floats
    budget: float
    rows: list[_Row]
    allowances: list[float]
    vectors: Floats | None
    def assess(self, items: Ints, /) -> tuple[float, float, list[int]]: ...
    def adopt(self, items: Ints | None, bound: float, limits: Limits) -> Outcome: ...

class Engine:
    def __init__(
        self,
        offsets: Ints,
        relevance: Floats,
        stimulus: Floats | None,
        novelty: Floats | None,
        atp: Floats | None,
        usable: Ints | None,
        discount: Floats | None,
        policy: tuple[int, float, float, float, int, bool, int, int, int],
        parts_at: Callable[[int], Sequence[tuple[Any, ...]]],
    ) -> None: ...
    def serve(self, first: int, last: int, method: Method | None, limits: Limits) -> list[Outcome]: ...
    def asked(self, user: int, /) -> Outcome: ...
    def programs(self, users: Sequence[int], outcomes: Sequence[Outcome], /) -> list[Program]: ...
    def examine(
        self, users: Sequence[int], outcomes: Sequence[Outcome], limits: Limits, /
    ) -> list[tuple[float, bool]]: ...
    def adopt(
        self,
        users: Sequence[int],
        outcomes: Sequence[Outcome],
        items: Ints | None,
        bounds: Sequence[float],
        as_it_is: bool,
    ) -> list[Outcome]: ...

def program(
    k: int,
    values: Floats,
    weights: Floats,
    budget: float,
    rows: Sequence[_Row],
    allowances: Sequence[float],
    vectors: Floats | None,
    undiscounted: Floats,
    discount: Floats,
) -> Program: ...
def knapsacks(
    values: Floats, weights: Floats, offsets: Ints, k: Ints, budgets: Floats, /
) -> list[Program]: ...
def repriced(
    programs: Sequence[Program], flat: Floats, ranked: Floats, with_objective: bool, /
) -> list[Program]: ...
def lifted(program: Program, sources: Sequence[int], items: Ints, /) -> Program: ...
def constrained(program: Program, items: Ints, sign: float, limit: float, top: int, /) -> Program: ...
def solve(
    programs: Sequence[Program], method: Method, limits: Limits, starts: Ints | None = None
) -> list[Outcome]: ...
def columns(outcomes: Sequence[Outcome], /) -> tuple[Floats, Ints, Ints, Floats]: ...
def objectives(programs: Sequence[Program], items: Ints | Indices, /) -> tuple[Floats, Floats]: ...
def extent(programs: Sequence[Program], /) -> tuple[int, float, float, float]: ...
def near_groups(
    offsets: Ints,
    matrix: Floats | None,
    rows: Ints | None,
    tags: tuple[Ints, Indices] | None,
    threshold: float,
    cliques: bool,
) -> tuple[Ints, Indices]: ...
def accept_in_turn(
    sizes: Ints, gains: Floats, rows: Ints, amounts: Ints, excess: Ints, under: Floats, over: Floats, /
) -> tuple[Ints, Ints]: ...
