"""The TAB paper's two ablations: sentence complexity, and the number of examples."""

from dataclasses import replace
from typing import Any

from onesense.benchmarks import load_benchmark
from onesense.core.errors import unknown
from onesense.core.runtime import Runtime
from onesense.prompts.clarifying import propose
from onesense.prompts.few_shot import OWN_SHOTS, continue_shots, read_shots
from onesense.prompts.rewriting_options import Rewriting
from onesense.studies.question_scores import clarifying_rewriter, sample_of, scores_by_type

_MOST_SHOTS = 6


def ablate_complexity(
    rewriting: Rewriting = Rewriting(), *, sample: int | None = None, runtime: Runtime | None = None
) -> dict[str, Any]:
    """Scores on the complex prompts and on their simple counterparts (the paper's Table 9)."""
    cases = sample_of([case for case in load_benchmark("tab").cases if case.simple], sample)
    rewriter = clarifying_rewriter(rewriting, runtime)
    assert rewriter.spec.clarifier
    mode = rewriter.spec.clarifier.mode
    texts = {"simple": [str(c.simple) for c in cases], "complex": [c.text for c in cases]}
    scores = {
        n: scores_by_type(cases, propose(t, rewriter), mode)["total"] for n, t in texts.items()
    }
    return {"mode": mode, "prompts": len(cases), **scores}


def ablate_shots(
    shot_type: str,
    rewriting: Rewriting = Rewriting(),
    *,
    sample: int | None = None,
    runtime: Runtime | None = None,
) -> dict[str, Any]:
    """Scores with the first one to six examples of one type (the paper's Tables 10 to 15)."""
    mode = rewriting.mode or "question"
    every = read_shots(rewriting.shots or OWN_SHOTS, mode)
    shots = [shot for shot in every if shot.type == shot_type.casefold()][:_MOST_SHOTS]
    if not shots:
        raise unknown("example type", shot_type, dict.fromkeys(shot.type for shot in every))
    cases = sample_of(load_benchmark("tab").cases, sample)
    model = clarifying_rewriter(replace(rewriting, clarifier="few-shot"), runtime).language_model
    results = []
    for count in range(1, len(shots) + 1):
        outputs = continue_shots([case.text for case in cases], shots[:count], mode, model)
        results.append({"shots": count, **scores_by_type(cases, outputs, mode)})
    return {"shot_type": shot_type, "mode": mode, "prompts": len(cases), "results": results}
