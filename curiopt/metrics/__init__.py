"""Metrics of lists and rankings, intervals over users, and the splits that they are measured on.

The names in `__init__.pyi` are imported on first use, so that a job loads only the metrics that it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
