"""Recommenders, which supply the candidates that reranking picks from.

The names in `__init__.pyi` are imported on first use, so that listing their `NAMES` loads no model.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
