"""The loop over chunks of users: score, rerank, write and count. Memory follows the chunk, not the users."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import pandas as pd

from curiopt.candidates import Candidates
from curiopt.candidates.shown import warn_of_strangers
from curiopt.candidates.sorting import warn_of_repeats
from curiopt.data.ids import encode
from curiopt.data.progress import stage
from curiopt.data.tables import require_columns
from curiopt.errors import CurioptWarning
from curiopt.pipeline.outputs import Outputs
from curiopt.pipeline.proposing import Proposer
from curiopt.pipeline.results import Recommendations, Running
from curiopt.pipeline.scoring import Scorer
from curiopt.reranking.rerank import rerank
from curiopt.reranking.settings import Settings

# The candidates in a chunk: 10,000 users' by default. That hides the cost of a call, in a few hundred megabytes.
CHUNK_CANDIDATES = 500_000

_ADDED_UP = re.compile(r"[\d,]+ rows repeat a candidate")
_UNMATCHED = " matches no candidate"


def chunks_of(proposer: Proposer, settings: Settings) -> Iterator[pd.DataFrame]:
    """The candidates of some users at a time, in the order of their ids. A rule across users needs all at once."""
    users, together = proposer.users, any(rule.shared for rule in settings.rules)
    size = max(1, len(users) if together else CHUNK_CANDIDATES // max(proposer.each, 1))
    for start in range(0, len(users), size):
        if len(candidates := proposer(users[start : start + size])):
            yield candidates
    proposer.finish()


def serve(
    chunks: Iterable[pd.DataFrame],
    scorer: Scorer,
    settings: Settings,
    solving: Mapping[str, Any],
    *,
    users: int,
    shown: pd.DataFrame | None,
    outputs: Outputs | None,
) -> Recommendations:
    """Rerank each chunk of candidates, of `users` in all. `solving` has the arguments of `rerank` that say how."""
    curiosity, pages, notices = scorer.curiosity, _Pages(shown), _Notices(shown)
    running, any_seen = Running(curiosity, keep=outputs is None), False
    with nullcontext() if outputs is None else outputs.opened(users) as writer:
        for scored in chunks:
            if curiosity is not None:
                with stage("Scoring"):
                    scored = scorer.score(scored)
                any_seen |= bool(scored["seen"].any())
            with stage("Reranking"), notices.held_back():
                candidates = scorer.pack(scored, pages.of(scored))
                result = rerank(candidates, history=curiosity, **settings.options(), **solving)
                lists = scorer.lists(result, scored)
                notices.count(candidates)
                running.add(result, lists, scored)
            if writer is not None:
                writer.add(result, lists)
    notices.issue()
    scorer.warn_if_idle(settings, all_new=not any_seen)
    return Recommendations(running, settings, [] if writer is None else writer.describe())


class _Pages:
    """The table of shown items, from which each chunk takes its own users' rows."""

    def __init__(self, shown: pd.DataFrame | None) -> None:
        self._shown = shown
        if shown is not None:
            require_columns(shown, ("user_id", "item_id", "rank"), "shown")
            self._owner, self._users = encode(shown["user_id"], "shown: user_id")

    def of(self, candidates: pd.DataFrame) -> pd.DataFrame | None:
        if self._shown is None:
            return None
        return self._shown[np.isin(self._owner, self._users.codes(candidates["user_id"].unique()))]


class _Notices:
    """The warnings of all chunks, given once at the end, as one chunk of all users would give them."""

    def __init__(self, shown: pd.DataFrame | None) -> None:
        self._messages, self._counts = Counter[tuple[str, type[Warning]]](), Counter[str]()
        self._shown_unused = shown is not None and len(shown) > 0

    @contextmanager
    def held_back(self) -> Iterator[None]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", CurioptWarning)
            yield
        self._messages.update(dict.fromkeys(((str(one.message), one.category) for one in caught), 1))

    def count(self, candidates: Candidates) -> None:
        self._counts.update(chunks=1, repeated=candidates.findings.repeated)
        self._shown_unused &= not candidates.any_shown

    def issue(self) -> None:
        warn_of_repeats(self._counts["repeated"])
        for (message, category), chunks in self._messages.items():
            matched_somewhere = _UNMATCHED in message and chunks < self._counts["chunks"]
            if not matched_somewhere and not _ADDED_UP.match(message):
                warnings.warn(message, category, stacklevel=4)
        if self._shown_unused:
            warn_of_strangers()
