"""The images that `gate` draws, against a whole run, by seeded simulation."""

from typing import Any

from measures.gating import gate_errors

from benchmarks.timing import Options


def gate(options: Options) -> dict[str, Any]:
    """`ratio` is for an equal model."""
    equal, at_limit, worse = gate_errors().values()
    wrong = [equal.get("failed", 0), at_limit.get("failed", 0)]
    wrong += [at_limit.get("passed", 0), worse.get("passed", 0)]
    return {
        "ratio": round(100 / equal["median_images"], 2),
        "baseline": "drawing all 171 words by 50 seeds",
        "same_result": max(wrong) < 5,
        "ratio_10_points_worse": round(100 / worse["median_images"], 2),
        "percentages": {"equal": equal, "2 points worse": at_limit, "10 points worse": worse},
    }
