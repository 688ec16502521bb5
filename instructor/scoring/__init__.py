"""Score the code problems of a notebook, outside the process that runs its code."""

# Lazy, because an unconfined worker imports this package too.
lazy from instructor.scoring.results import NotebookScore, ProblemScore, ScoringError
lazy from instructor.scoring.scorer import Scorer

# CPU time for a statement or a check. Empirical: the slowest solution takes seconds.
DEFAULT_TIMEOUT_SECONDS = 60

__all__ = [
    "DEFAULT_TIMEOUT_SECONDS",
    "NotebookScore",
    "ProblemScore",
    "Scorer",
    "ScoringError",
]
