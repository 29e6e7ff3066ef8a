"""The curiosity model of Zhao and Lee (2016): how novel an item is to a user, and how much of it they like."""

from curiopt.curiosity.model import CuriosityModel
from curiopt.curiosity.wundt import WundtCurve

__all__ = ["CuriosityModel", "WundtCurve"]
