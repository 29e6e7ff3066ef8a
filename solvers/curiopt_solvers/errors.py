"""The errors that bad input raises. Infeasibility and time limits are statuses, never errors."""


class ProblemError(ValueError):
    """A program, or an argument given with it, is malformed."""


class UnsupportedConstraintError(ProblemError):
    """A solver was given a kind of constraint that it does not declare."""


class SolverError(ProblemError):
    """A solver is unknown, is not installed, or gave an answer that failed the recheck."""


class InvalidAnswerError(SolverError):
    """A solver's selection breaks a constraint, or its bound is below its own objective."""


class InvalidSourceError(ProblemError):
    """A rule or a term gave rows that no program can hold. Its arguments are the fault, and that one's number."""


class CurioptWarning(UserWarning):
    """The run went on, but something was left out or has no effect."""
