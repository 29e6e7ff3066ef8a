"""Fitting, scoring and reranking on a Dask cluster, with the same lists as one process.

Every task reads and writes files on storage that the workers share, and holds one partition of the users at
a time. Tasks can be repeated, so losing a worker loses only time.
"""

from curiopt.cluster.model import PartitionedModel, fit
from curiopt.cluster.reranking import rerank
from curiopt.cluster.result import ClusterReranking
from curiopt.cluster.source import Source

__all__ = ["ClusterReranking", "PartitionedModel", "Source", "fit", "rerank"]
