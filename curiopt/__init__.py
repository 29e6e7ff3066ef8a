"""Top-K recommendations from an integer program, proved optimal.

The names in `__init__.pyi` are imported on first use, so that `import curiopt` and `curiopt --help` load no solver.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
