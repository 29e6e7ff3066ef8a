"""Tags for a log that has none, from what users have in common."""

import math
import warnings

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans2, vq

from curiopt.data import arguments
from curiopt.data.log import Events
from curiopt.data.progress import stage
from curiopt.models.factorization.spr.model import SPR
from curiopt.models.seen import Floats

_COARSE_SHARE = 5
_SAMPLE_PER_CLUSTER = 200


def derive_tags(events: Events, *, tags: int = 50, seed: int = 0) -> pd.DataFrame:
    """A table of item_id and tags for `CuriosityModel.fit`, in which items that the same users choose share tags.

    The directions of SPR's item factors are clustered twice by k-means: into `tags` narrow clusters, and
    into a fifth as many broad ones. Each item gets one tag of each kind, such as "broad-3|narrow-17".
    To judge a model on later events, derive the tags from the earlier ones alone.

    Parameters
    ----------
    events : table
        user_id and item_id.
    tags : int, default 50
        The number of narrow clusters.
    seed : int, default 0
    """
    arguments.count(tags, "tags", 2, math.inf)
    model = SPR(factors=32, seed=seed).fit(events)
    factors = model._learned["item_factors"].astype(np.float64)
    directions = factors / np.maximum(np.linalg.norm(factors, axis=1, keepdims=True), 1e-30)
    rng = np.random.default_rng(seed)
    with stage("Deriving tags"):
        broad, narrow = (_clusters(directions, k, rng) for k in (max(2, tags // _COARSE_SHARE), tags))
    labels = [f"broad-{wide}|narrow-{fine}" for wide, fine in zip(broad, narrow, strict=True)]
    return pd.DataFrame({"item_id": model._seen.items.ids, "tags": labels})


def _clusters(points: Floats, count: int, rng: np.random.Generator) -> list[int]:
    sample = np.unique(rng.permutation(points)[: _SAMPLE_PER_CLUSTER * count], axis=0)
    with warnings.catch_warnings():
        # An empty cluster is only a tag that no item has.
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        centres, _ = kmeans2(sample, min(count, len(sample)), iter=30, minit="++", rng=rng)
    return list(vq(points, centres)[0] + 1)
