"""Metrics of lists and rankings, intervals over users, and the splits that they are measured on."""

from curiopt.metrics.bootstrap import paired_bootstrap
from curiopt.metrics.lists import (
    catalogue_coverage,
    inter_user_similarity,
    ndcg,
    new_share,
    novelty_fitness,
    precision,
    serendipity,
)
from curiopt.metrics.ranking import auc, sampled_recall, sauc, short_head
from curiopt.metrics.splits import split_by_time, split_liked, split_probe, split_within_users, window_runs

__all__ = [
    "auc",
    "catalogue_coverage",
    "inter_user_similarity",
    "ndcg",
    "new_share",
    "novelty_fitness",
    "paired_bootstrap",
    "precision",
    "sampled_recall",
    "sauc",
    "serendipity",
    "short_head",
    "split_by_time",
    "split_liked",
    "split_probe",
    "split_within_users",
    "window_runs",
]
