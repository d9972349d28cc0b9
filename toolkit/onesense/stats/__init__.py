"""Pure functions from scores to outcomes, rates and intervals."""
