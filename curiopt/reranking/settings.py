"""The numbers, rules and terms of the program."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from curiopt.data import arguments
from curiopt.data.atomic import PathLike
from curiopt.data.caching import cached
from curiopt.data.limits import check_k
from curiopt.errors import InputError
from curiopt.reranking import settings_file
from curiopt.rules.base import ListRule, Rule
from curiopt.terms.base import Term
from curiopt_solvers.program import discount as discounts
from curiopt_solvers.program.arrays import Floats
from curiopt_solvers.program.discount import Discount


class _Default:
    """Marks a value that nobody chose, so that one which suits the scores better may take its place."""


class _DefaultTheta(_Default, float):
    pass


class _DefaultScale(_Default, str):
    pass


SLACK, THETA, RELEVANCE = 0.005, _DefaultTheta(0.5), _DefaultScale("minmax")
# Chances span less than [0, 1], so curiousness needs less weight beside them. docs/models.md has the figures.
_THETA_FOR_CHANCES = _DefaultTheta(0.305)
CHOICES = {
    "on_infeasible": ("relax", "drop_budget", "skip", "raise"),
    "objective": ("curiousness", "novelty"),
    "relevance": ("minmax", "rank", "raw", "exp"),
    "on_conflict": ("skip", "shorten"),
}
_CANDIDATES = {
    "model": (str, "a model's name"),
    "options": (dict, "a table of the model's options"),
    "n": (int, "a whole number"),
    "past_items": (int, "a whole number"),
    "exclude_seen": (bool, "true or false"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `rerank` that shape a list, and optionally where its candidates come from.

    `curiopt tune` writes one, and `--settings` reads one. From Python:
    ``rerank(scored, **Settings.load(path).options())``.

    Parameters
    ----------
    k, theta, c, on_infeasible, slack, objective, rules, terms, relevance, on_conflict, lower_is_better, discount
        As in `rerank`.
    candidates : mapping, optional
        For the commands that make their own: model, options, n, past_items and exclude_seen.

    Examples
    --------
    >>> Settings(theta=0.3).options()["theta"]
    0.3
    """

    k: int = 10
    theta: float = THETA
    c: float | None = 1.0
    on_infeasible: str = "relax"
    slack: float = SLACK
    objective: str = "curiousness"
    rules: tuple[Rule, ...] = ()
    terms: tuple[Term, ...] = ()
    relevance: str = RELEVANCE
    on_conflict: str = "shorten"
    lower_is_better: bool | None = None
    discount: Discount = None
    candidates: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            arguments.choice(getattr(self, name), name, choices)
        if not isinstance(self.lower_is_better, bool | None):
            raise InputError(f"lower_is_better is {self.lower_is_better!r}. Give true or false.")
        usual = _THETA_FOR_CHANCES if self.relevance == "exp" else THETA
        vars(self).update(
            k=arguments.count(self.k, "k"),
            theta=usual if isinstance(self.theta, _Default) else arguments.number(self.theta, "theta", 0, 1),
            c=None if self.c is None else arguments.number(self.c, "c", 0),
            slack=arguments.number(self.slack, "slack", 0),
            rules=as_rules(self.rules),
            terms=as_terms(self.terms),
            candidates=_checked_candidates(self.candidates),
        )
        check_k(self.k)
        vars(self).update(discount=discounts.checked(self.discount, self.k, InputError))
        for rule in self.list_rules:
            rule.check_length(self.k)

    @cached
    def list_rules(self) -> tuple[ListRule, ...]:
        """The rules within a list."""
        return tuple(rule for rule in self.rules if isinstance(rule, ListRule))

    @cached
    def sources(self) -> tuple[str, ...]:
        """The names of those rules, and then of the terms."""
        return tuple(part.name for part in (*self.list_rules, *self.terms))

    @cached
    def rank_weights(self) -> Floats | None:
        """The discount's weight for each of the k ranks."""
        given = discounts.checked(self.discount, self.k, InputError)
        return None if given is None else discounts.weights_of(given, self.k)

    @cached
    def priorities(self) -> tuple[int, ...]:
        """The priorities that rules have, from the highest."""
        return tuple(
            sorted({rule.priority for rule in self.list_rules if rule.priority is not None}, reverse=True)
        )

    @cached
    def curiosity_columns(self) -> tuple[str, ...]:
        """The columns of a curiosity model that theta and c need."""
        needed = [self.objective] * (self.theta > 0) + ["novelty", "atp"] * (self.c is not None)
        return tuple(dict.fromkeys(needed))

    def for_log_chances(self) -> Self:
        """The settings for scores that are logarithms of chances. Unless a scale was chosen, it is the chance."""
        return replace(self, relevance="exp") if isinstance(self.relevance, _Default) else self

    def for_request(self, k: int | None, rules: tuple[Rule, ...], terms: tuple[Term, ...]) -> Self:
        """With one request's length, rules and terms. A rule may name any rank up to the greater k."""
        length = self.k if k is None else arguments.count(k, "k")
        check_k(length)
        settings = replace(self, k=max(length, self.k), rules=self.rules + rules, terms=self.terms + terms)
        vars(settings).update(k=length)
        return settings

    def without_curiosity(self) -> str:
        """What to set so that no curiosity model is needed."""
        return " and ".join(["theta=0"] * (self.theta > 0) + ["c=None"] * (self.c is not None))

    def options(self) -> dict[str, Any]:
        """The keyword arguments for `rerank` and `Reranker`."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "candidates"}

    def save(self, path: PathLike) -> None:
        """Write a TOML file. A theta or a relevance that was not chosen is left open in it too."""
        chosen = {name: value for name, value in self.options().items() if not isinstance(value, _Default)}
        settings_file.write(path, {**chosen, "candidates": self.candidates})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a TOML file. Whatever it leaves out takes its default, and an unknown key is an error."""
        table = settings_file.read(path)
        try:
            return cls(**settings_file.arguments_of(table, [f.name for f in fields(cls)]))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def rules_and_terms(settings: Settings) -> tuple[Rule | Term, ...]:
    """The rules, and then the terms."""
    return (*settings.rules, *settings.terms)


def as_rules(given: Any) -> tuple[Rule, ...]:
    """One rule or several, as a tuple."""
    return _all_of(Rule, given, "rule")


def as_terms(given: Any) -> tuple[Term, ...]:
    """One term or several, as a tuple."""
    return _all_of(Term, given, "term")


def _all_of(kind: type, given: Any, word: str) -> tuple[Any, ...]:
    parts = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    for part in parts:
        if not isinstance(part, kind):
            raise InputError(f"{word}s holds {part!r}, which is not a {word}. Use those of curiopt.{word}s.")
    return parts


def _checked_candidates(given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"candidates is {given!r}. Give a table, with any of: {', '.join(_CANDIDATES)}.")
    settings_file.refuse_unknown(given, list(_CANDIDATES), "candidates: ")
    for key, value in given.items():
        kind, wanted = _CANDIDATES[key]
        if kind is int:
            arguments.count(value, f"candidates: {key}")
        elif not isinstance(value, kind):
            raise InputError(f"candidates: {key} is {value!r}. Give {wanted}.")
    return dict(given)
