"""Terms that add to the objective, for `rerank(terms=...)`, `Reranker` and the settings file.

Bonus, Coverage, Calibration and Diversity. For a term of your own: Term, Contribution and Embedding.
"""

from curiopt.candidates.constraints import Embedding
from curiopt.terms.base import Contribution, Term
from curiopt.terms.bonus import Bonus
from curiopt.terms.calibration import Calibration
from curiopt.terms.coverage import Coverage
from curiopt.terms.diversity import Diversity

__all__ = ["Bonus", "Calibration", "Contribution", "Coverage", "Diversity", "Embedding", "Term"]
