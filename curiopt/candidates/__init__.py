"""Users' candidates as arrays: what rules, terms and the objective read.

arrays    `Candidates`, from a table
request   the same, from one live request
sorting   sorting them, and the scales of relevance
columns   their other columns, each read once for a table
readers   reading a column as groups, a condition or numbers
vectors   reading one as vectors
shown     the pages before this one
described what rules and terms have in common
history   each user's past events
"""

from curiopt.candidates.arrays import Candidates

__all__ = ["Candidates"]
