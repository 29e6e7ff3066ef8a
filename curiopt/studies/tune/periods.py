"""The two sets of data of a tuning study: one to choose a setting on, and one to confirm it on."""

from collections.abc import Sequence
from typing import Any

from curiopt.candidates.described import Described
from curiopt.data.progress import stage
from curiopt.reranking.settings import Settings
from curiopt.studies.evaluate import sources
from curiopt.studies.evaluate.holdout import Holdout
from curiopt.studies.evaluate.judged import JudgedCandidates
from curiopt.studies.evaluate.sources import Choice, Proposal
from curiopt.studies.evaluate.variants import RERANKED, Variant, baselines, controls_of


class Period:
    """A holdout, and its candidates for each value of SPR's alpha, made when first asked for.

    `model` is the one to fit, or the caller's own candidates. `parts` may need its item factors, though the
    control has no term.
    """

    def __init__(
        self,
        holdout: Holdout,
        model: Choice | Proposal,
        parts: Sequence[Described],
        *,
        name_alpha: bool,
        **solving: Any,
    ) -> None:
        self.holdout, self._model, self._name_alpha, self._solving = holdout, model, name_alpha, solving
        self._parts = parts
        self._made: dict[float | None, tuple[Proposal, JudgedCandidates]] = {}

    def candidates(self, settings: Settings) -> JudgedCandidates:
        """Those that these settings rerank."""
        return self._made_for(settings)[1]

    def suited(self, settings: Settings) -> Settings:
        """The settings, with what they leave open chosen for their candidates."""
        return self._made_for(settings)[0].suited(settings)

    def variants(self, chosen: Settings, control: Settings) -> list[Variant]:
        """The control's candidates by relevance and under the given rules, and then the chosen setting."""
        controls = controls_of(self._name(control), self.candidates(control), control, **self._solving)
        reranked = self.candidates(chosen).solve(chosen, **self._solving)
        return [*controls, Variant(self._name(chosen), RERANKED, reranked, controls[-1].lists)]

    def baselines(self, control: Settings) -> list[Variant]:
        """Popularity and replay, on the terms of the control's candidates."""
        proposal = self._made_for(control)[0]
        return baselines(
            proposal.holdout, control, exclude_seen=proposal.exclude_seen, beside=[self._name(control)]
        )

    def _name(self, settings: Settings) -> str:
        name = self._made_for(settings)[0].name
        return f"{name}, alpha {sources.alpha_of(settings.candidates):g}" if self._name_alpha else name

    def _made_for(self, settings: Settings) -> tuple[Proposal, JudgedCandidates]:
        alpha = sources.alpha_of(settings.candidates)
        if alpha not in self._made:
            proposal = self._model
            if not isinstance(proposal, Proposal):
                proposal = sources.propose(self.holdout, proposal, settings.candidates, self._parts)
            with stage("Scoring"):
                self._made[alpha] = (
                    proposal,
                    JudgedCandidates(proposal.holdout, proposal.candidates, settings),
                )
        return self._made[alpha]
