"""The curiosity model of Zhao and Lee (2016): how novel an item is, and how much novelty a user likes."""

from curiopt.curiosity.model import CuriosityModel
from curiopt.curiosity.wundt import WundtCurve

__all__ = ["CuriosityModel", "WundtCurve"]
