"""Why an item is in a list or out of it, and at its rank."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from curiopt.data.ids import id_text
from curiopt.reranking.plan import BUDGET
from curiopt.reranking.reasons.case import Case
from curiopt_solvers import _core
from curiopt_solvers.program.arrays import Ints
from curiopt_solvers.program.solution import FEASIBLE, INFEASIBLE, OPTIMAL, UNKNOWN

_ABSENT = {
    "masked": "was masked by its score",
    "shown": "was shown on an earlier page",
    "no candidate": "was never a candidate",
}


@dataclass(frozen=True)
class Reason:
    """Why an item is where it is. As text it is one sentence.

    Attributes
    ----------
    item : id
    kind : str
        "listed", "held in", "held up" or "held down"; "kept out", "worth less" or "tied"; "banned", "masked",
        "shown" or "no candidate"; "no list"; or "unsettled", where the solver stopped too early to tell.
    rank : int or None
        Its rank in the list, from 1.
    loss : float
        The objective given up to list it or, if it is held down, to give it the rank that it is worth. It is 0 for
        any other listed item, inf if no list can, and NaN if none was found within the limits.
    rules : tuple of str
        A minimal set of the rules that keep it out or hold it, which may include the ATP budget.
    replaces, brings : tuple of ids
        What would leave the list for it, and what else would join. For a listed item that is not held down,
        `replaces` is what would join without it, and `brings` what else would leave.
    proved : bool
        Whether the list, and every solve behind this answer, was proved.
    """

    item: Any
    kind: str
    sentence: str
    rank: int | None = None
    loss: float = math.inf
    rules: tuple[str, ...] = ()
    replaces: tuple[Any, ...] = ()
    brings: tuple[Any, ...] = ()
    proved: bool = True

    def __str__(self) -> str:
        return self.sentence


def why(case: Case, item: object) -> Reason:
    """The reason for any id."""
    if (number := case.items.code(item)) < 0:
        kind = case.absent.get(id_text(item), "no candidate")
        return Reason(item, kind, f"Item {item} {_ABSENT[kind]}, so no list can hold it.")
    if rules := case.banned.get(number):
        return Reason(item, "banned", f"Item {item} is banned by {joined(rules)}.", rules=tuple(rules))
    if case.outcome.status == UNKNOWN:
        text = f"Item {item} is not listed: the solver found no list within its limits."
        return Reason(item, "no list", text, loss=math.nan, proved=False)
    if case.outcome.status == INFEASIBLE:
        rules = [case.names[source] for source in case.outcome.conflict + [-1] * case.outcome.over_budget]
        rules = rules or [case.names[source] for source in sorted(case.shared)]
        text = f"Item {item} is not listed: no list keeps {joined(rules)}."
        return Reason(item, "no list", text, rules=tuple(rules))
    inquiry = Inquiry(case)
    reason = (inquiry.of_listed if number in case.outcome.items else inquiry.of_unlisted)(item, number)
    ending = "." if inquiry.proved else " (not proved)."
    return replace(reason, sentence=f"Item {item} {reason.sentence}{ending}", proved=inquiry.proved)


class Inquiry:
    """The solves for one question about a user who has a list. `proved` stays true while every one is."""

    def __init__(self, case: Case) -> None:
        self._case, self._program, self._listed = case, case.program, case.outcome.items
        self._run = case.limits.for_a_run()
        # Under rules across users a list's own bound ignores them, so it says nothing of this program.
        self.proved = bool(case.shared) or case.outcome.status == OPTIMAL
        if case.shared:
            best = self._solve(case.program)
            self.proved &= not self._loss(best)

    def of_unlisted(self, item: object, number: int) -> Reason:
        """The sentence lacks its subject."""
        case, forcing = self._case, self._within(number, self._program.k)
        forced = self._solve(forcing)
        if forced.status == INFEASIBLE:
            sources = self._conflict(forcing, case.names)
            text = f"is kept out by {self._named(sources)}: no list of {forcing.k} can hold it"
            return Reason(item, "kept out", text, rules=self._rules(sources))
        loss, (replaces, brings) = self._loss(forced), self._swap(forced, number)
        if math.isnan(loss) or loss < 0:
            self.proved, found = False, "a better list" if loss < 0 else "no list that was found"
            text = f"is left out, and {found} holds it"
            return Reason(item, "unsettled", text, None, max(loss, 0.0), (), replaces, brings)
        # It may be worth a place in this list, though other items would take that place if they could.
        sources = []
        for program in (self._program, self._among(np.append(self._listed, number))) if loss else ():
            sources = sources or self._to_lift(program, lambda items: number in items)
        kind, text = "kept out", f"is kept out by {self._named(sources)}"
        if not sources and case.longer is not None:
            sources = self._conflict(case.longer, case.names.keys() - case.yielding - case.shared - {-1})
            text = f"is kept out by {self._named(sources)}, under which the list is cut to {forcing.k}"
        elif not sources:
            kind, text = ("worth less", "is worth less") if loss else ("tied", "lost a tie")
        text += f": listing it would cost {self._price(loss)}, and replace {joined(replaces)}"
        text += f", with {joined(brings)} joining it" if brings else ""
        return Reason(item, kind, text, None, loss, self._rules(sources), replaces, brings)

    def of_listed(self, item: object, number: int) -> Reason:
        """The sentence lacks its subject."""
        program, rank = self._program, _rank(self._listed, number)
        sources = self._to_lift(program, lambda items: number not in items)
        kind, text = ("held in", "is held in the list") if sources else ("listed", "is listed on its worth")
        if not sources and (due := _rank(self.by_worth(), number)) != rank:
            side = 1 if due < rank else -1
            sources = self._to_lift(
                self._among(self._listed), lambda own: side * (due - _rank(own, number)) >= 0
            )
            if sources:
                kind = "held down" if due < rank else "held up"
                text = f"is worth rank {due}, and is {kind}"
        text += f" at rank {rank}" + (f" by {self._named(sources)}" if sources else "")
        if kind == "held down":
            raised = self._solve(self._within(number, due))
            loss, (replaces, brings) = max(self._loss(raised), 0.0), self._swap(raised, number)
            if loss == math.inf:
                text += ": no list can have it so high"
            elif not math.isnan(loss):
                text += f": raising it would cost {self._price(loss)}"
                text += (
                    f", and replace {joined(replaces)}"
                    if replaces
                    else " but other items' ranks" * (not loss)
                )
        else:
            without = self._solve(_core.constrained(program, np.array([number]), 1, 0, program.k))
            loss, (brings, replaces) = 0.0, self._swap(without, number)
            text += f", in place of {joined(replaces)}" if replaces else ""
        return Reason(item, kind, text, rank, loss, self._rules(sources), replaces, brings)

    def by_worth(self) -> Ints:
        """The listed items in the order that they would have under no rule."""
        return self._solve(self._among(self._listed), self._case.names).items

    def _solve(self, program: _core.Program, lifted: Iterable[int] = ()) -> _core.Outcome:
        variant = _core.lifted(program, list(lifted), self._listed)
        (outcome,) = _core.solve([variant], _core.Method.exact, self._run, self._listed)
        self.proved &= outcome.status in (OPTIMAL, INFEASIBLE)
        return outcome

    def _within(self, number: int, top: int) -> _core.Program:
        return _core.constrained(self._program, np.array([number]), -1, -1, top)

    def _among(self, items: Ints) -> _core.Program:
        others = np.ones(self._program.n, np.bool_)
        others[items] = False
        return _core.constrained(self._program, others.nonzero()[0], 1, 0, self._program.k)

    def _conflict(self, program: _core.Program, sources: Iterable[int]) -> list[int]:
        """A minimal set of these under which there is no list, by the deletion filter of Chinneck and Dravnieks."""
        kept = [source for source in self._case.names if source in sources]
        for source in kept[::-1]:
            others = [own for own in kept if own != source]
            if self._solve(program, self._case.names.keys() - others).status == INFEASIBLE:
                kept = others
        return kept

    def _to_lift(self, program: _core.Program, wanted: Callable[[Ints], bool]) -> list[int]:
        """A minimal set of rules without which the best list is as wanted. None if lifting all does not do it."""
        lifted = list(self._case.names)
        if not lifted or not len(best := self._solve(program, lifted).items) or not wanted(best):
            return []
        if not self.proved and wanted(self._solve(program).items):  # It is the list that falls short.
            return []
        # A rule that is put back can undo what another did, so each is tried again after any has gone back.
        untried = lifted.copy()
        while untried and len(lifted) > 1:
            source = untried.pop()
            others = [own for own in lifted if own != source]
            broken = _core.lifted(program, others, self._listed).assess(best)[2]
            trial = self._solve(program, others).items if broken else best
            if len(trial) and wanted(trial):
                lifted, best, untried = others, trial, others.copy()
        return lifted

    def _loss(self, changed: _core.Outcome) -> float:
        if changed.status > FEASIBLE:
            return math.inf if changed.status == INFEASIBLE else math.nan
        loss = self._case.outcome.objective - changed.objective
        return loss if abs(loss) > _core.OPTIMAL_GAP * self._program.assess(self._listed)[1] else 0.0

    def _swap(self, changed: _core.Outcome, number: int) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        """The other items that leave the list, and those that join it."""
        ids, before, after = self._case.items.ids, self._listed.tolist(), changed.items.tolist()
        left, joined = (
            tuple(ids[[item for item in one if after and item != number and item not in other]].tolist())
            for one, other in ((before, after), (after, before))
        )
        return left, joined

    def _price(self, loss: float) -> str:
        whole = abs(self._case.outcome.objective)
        return (
            f"{loss:.3g}" + (f" ({loss / whole:.2%} of the objective)" if whole else "")
            if loss
            else "nothing"
        )

    def _rules(self, sources: list[int]) -> tuple[str, ...]:
        return tuple(self._case.names[source] for source in sources)

    def _named(self, sources: list[int]) -> str:
        case = self._case
        notes = dict.fromkeys(case.shared, " (given the other users' lists)")
        notes |= dict.fromkeys(case.yielding, " (which gives way no further)")
        return joined([case.names[source] + notes.get(source, "") for source in sources])


def _rank(items: Ints, number: int) -> int:
    return int((items == number).argmax()) + 1


def joined(names: Iterable[Any]) -> str:
    """Rules or items in a sentence."""
    *first, last = [f"the {name}" if name == BUDGET else str(name) for name in names] or [""]
    return f"{', '.join(first)} and {last}" if first else last
