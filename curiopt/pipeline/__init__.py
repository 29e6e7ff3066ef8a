"""The main job, from a log to lists: fit, propose, score, rerank and write, some users at a time.

Module      Job
job         the two entrances: `recommend` for a log or a saved model, and `rerank_table` for your own candidates
fitting     fitting both models, saving and loading them
own         a recommender of the caller's own, behind the face of a built-in one
proposing   each user's candidates, with past and pinned items
scoring     the columns that rules and terms read: novelty, the item table and item vectors
serving     the loop over chunks of users
results     what the loop adds up and returns, with the closing summary
outputs     the files that it writes as it goes
exporting   the programs as LP or MPS files

A `source` is the `candidates` table of a settings file: model, options, n, exclude_seen and past_items, each
optional. The names in `__init__.pyi` are imported on first use, so that a job loads only what it runs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
