"""One picture against its prompt."""

from onesense.checks.scores import Score
from onesense.checks.scoring import score

__all__ = ["Score", "score"]
