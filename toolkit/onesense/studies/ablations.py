"""The TAB paper's two ablations: sentence complexity, and the number of examples."""

from dataclasses import replace
from typing import TypedDict

from onesense.benchmarks import load_benchmark
from onesense.core.errors import unknown
from onesense.core.runtime import Runtime
from onesense.prompts.questions.few_shot import OWN_SHOTS, Mode, continue_shots, read_shots
from onesense.prompts.rewriting_options import Rewriting
from onesense.studies.question_scores import (
    ScoresByType,
    clarifying_rewriter,
    sample_of,
    scores_by_type,
)

_MOST_SHOTS = 6


class ComplexityAblation(TypedDict):
    mode: Mode
    prompts: int
    simple: dict[str, float]
    complex: dict[str, float]


class ScoresWithShots(ScoresByType):
    shots: int


class ShotsAblation(TypedDict):
    shot_type: str
    mode: Mode
    prompts: int
    results: list[ScoresWithShots]


def ablate_complexity(
    rewriting: Rewriting = Rewriting(), *, sample: int | None = None, runtime: Runtime | None = None
) -> ComplexityAblation:
    """Scores on the complex prompts and on their simple counterparts (the paper's Table 9).

    The arguments are those of `score_questions`.
    """
    cases = sample_of([case for case in load_benchmark("tab").cases if case.simple], sample)
    rewriter = clarifying_rewriter(rewriting, runtime)
    assert rewriter.spec.clarifier
    mode = rewriter.spec.clarifier.mode
    simple, complex_ = (
        scores_by_type(cases, rewriter.propose(texts), mode)["total"]
        for texts in ([str(case.simple) for case in cases], [case.text for case in cases])
    )
    return {"mode": mode, "prompts": len(cases), "simple": simple, "complex": complex_}


def ablate_shots(
    shot_type: str,
    rewriting: Rewriting = Rewriting(),
    *,
    sample: int | None = None,
    runtime: Runtime | None = None,
) -> ShotsAblation:
    """Scores with the first one to six examples of one type (the paper's Tables 10 to 15).

    Args:
        shot_type: The examples' ambiguity type, such as pp. The others are as in `score_questions`.
    """
    mode = rewriting.mode or "question"
    every = read_shots(rewriting.shots or OWN_SHOTS, mode)
    shots = [shot for shot in every if shot.type == shot_type.casefold()][:_MOST_SHOTS]
    if not shots:
        raise unknown("example type", shot_type, dict.fromkeys(shot.type for shot in every))
    cases = sample_of(load_benchmark("tab").cases, sample)
    model = clarifying_rewriter(replace(rewriting, clarifier="few-shot"), runtime).language_model
    results: list[ScoresWithShots] = []
    for count in range(1, len(shots) + 1):
        outputs = continue_shots([case.text for case in cases], shots[:count], mode, model)
        results.append({"shots": count, **scores_by_type(cases, outputs, mode)})
    return {"shot_type": shot_type, "mode": mode, "prompts": len(cases), "results": results}
