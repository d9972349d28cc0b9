"""A clarifier's scores on TAB, by ambiguity type."""

import json
import random
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from statistics import StatisticsError, correlation, fmean
from typing import NotRequired, TypedDict

from onesense.benchmarks import load_benchmark
from onesense.benchmarks.tab import TAB_VERSION
from onesense.core.errors import OnesenseError
from onesense.core.fallbacks import collecting_fallbacks
from onesense.core.files import digest, write_atomically
from onesense.core.nouns import Case
from onesense.core.progress import progress
from onesense.core.runtime import Runtime
from onesense.prompts.questions.clarifying import answers_in, converse
from onesense.prompts.questions.few_shot import Mode
from onesense.prompts.questions.users import SimulatedUser
from onesense.prompts.rewriter import Rewriter, RewriteSpec
from onesense.prompts.rewriting_options import Rewriting, resolve_parts
from onesense.studies.text_metrics import score_texts

QUESTIONS_FORMAT = 1
MAIN_TYPES = ("pp", "vp", "conjunction", "anaphora", "ellipsis", "fairness")


class ScoresByType(TypedDict):
    """Each holds `bleu4`, `rouge1` and `exact`, and after a dialogue `answered`."""

    total: dict[str, float]
    by_type: dict[str, dict[str, float]]


class QuestionScores(ScoresByType):
    """`constant` scores always saying `constant_answer`. `shots` is a hash of the examples."""

    format: int
    benchmark: str
    benchmark_version: str
    clarifier: str
    mode: Mode
    shots: str | None
    prompts: int
    constant: dict[str, float]
    constant_by_type: dict[str, dict[str, float]]
    constant_answer: str
    fallbacks: NotRequired[list[str]]
    answered_correlation: NotRequired[dict[str, float | None]]


def score_questions(
    rewriting: Rewriting = Rewriting(),
    *,
    dialogue: bool = False,
    predictions: str | Path | None = None,
    sample: int | None = None,
    runtime: Runtime | None = None,
) -> QuestionScores:
    """A clarifier's scores on TAB, from 0 to 1.

    Args:
        rewriting: With an `lm` or `shots`, the few-shot method is scored, and otherwise detection.
        dialogue: Add the share of intended readings that a simulated user can answer for.
        predictions: A file for the outputs, as JSON Lines.
        sample: Score a fixed sample of this many prompts.
        runtime: See `Runtime`.
    """
    cases = sample_of(load_benchmark("tab").cases, sample)
    rewriter = clarifying_rewriter(rewriting, runtime, dialogue=dialogue)
    clarifier, lm = rewriter.spec.clarifier, rewriter.spec.lm
    assert clarifier
    if predictions:  # Fail on a bad path before the slow part.
        Path(predictions).touch()
    with collecting_fallbacks() as fallbacks:
        outputs = rewriter.propose([case.text for case in cases])
    if predictions:
        records = ({"prompt": c.text, "outputs": o} for c, o in zip(cases, outputs, strict=True))
        write_atomically(Path(predictions), "".join(f"{json.dumps(r)}\n" for r in records).encode())
    constant = (
        "The person is a female." if clarifier.mode == "setups" else "Is the person a female?"
    )
    constant_scores = scores_by_type(cases, [[constant]] * len(cases), clarifier.mode)
    result: QuestionScores = {
        "format": QUESTIONS_FORMAT,
        "benchmark": "tab",
        "benchmark_version": TAB_VERSION,
        "clarifier": lm.public_name if lm else "detector",
        "mode": clarifier.mode,
        "shots": digest([asdict(shot) for shot in clarifier.shots]) if lm else None,
        "prompts": len(cases),
        **scores_by_type(cases, outputs, clarifier.mode),
        "constant": constant_scores["total"],
        "constant_by_type": constant_scores["by_type"],
        "constant_answer": constant,
    }
    if fallbacks:
        result["fallbacks"] = sorted(fallbacks)
    if dialogue:
        _add_dialogue(result, cases, outputs, rewriter)
    return result


def clarifying_rewriter(
    rewriting: Rewriting, runtime: Runtime | None, *, dialogue: bool = False
) -> Rewriter:
    few_shot = bool(rewriting.lm or rewriting.shots or rewriting.clarifier == "few-shot")
    rewriting = replace(rewriting, clarifier="few-shot" if few_shot else "detector")
    wanted = {"clarifier": True, "lm": few_shot, "user_model": dialogue}
    needs = {part for part, needed in wanted.items() if needed}
    return Rewriter(resolve_parts(rewriting, RewriteSpec(), needs), runtime or Runtime())


def sample_of(cases: Sequence[Case], size: int | None) -> Sequence[Case]:
    if size is None or size >= len(cases):
        return cases
    if size < 1:
        raise OnesenseError("--sample must be 1 or more.")
    return [cases[index] for index in sorted(random.Random(0).sample(range(len(cases)), size))]


def scores_by_type(cases: Sequence[Case], outputs: Sequence[list[str]], mode: Mode) -> ScoresByType:
    def scores(kind: str | None) -> dict[str, float]:
        chosen = [index for index, case in enumerate(cases) if kind in (None, case.type)]
        references = [
            [r.description if mode == "setups" else r.question for r in cases[index].readings]
            for index in chosen
        ]
        return score_texts([outputs[index] for index in chosen], references)

    kinds = dict.fromkeys(case.type for case in cases)
    return {"total": scores(None), "by_type": {kind: scores(kind) for kind in kinds}}


def _add_dialogue(
    result: QuestionScores, cases: Sequence[Case], outputs: Sequence[list[str]], rewriter: Rewriter
) -> None:
    answered: dict[str, list[bool]] = {kind: [] for kind in result["by_type"]}
    for case, proposed in zip(progress("Answering", cases), outputs, strict=True):
        for intended in case.readings:
            user = SimulatedUser(case.readings, intended, rewriter.entails)
            answered[case.type].append(bool(answers_in(converse(proposed, result["mode"], user))))
    for kind, flags in answered.items():
        result["by_type"][kind]["answered"] = round(fmean(flags), 4)
    result["total"]["answered"] = round(fmean(f for flags in answered.values() for f in flags), 4)
    main = [scores for kind, scores in result["by_type"].items() if kind in MAIN_TYPES]
    result["answered_correlation"] = {name: _pearson(main, name) for name in ("bleu4", "rouge1")}


def _pearson(scores: Sequence[dict[str, float]], name: str) -> float | None:
    try:
        return round(correlation([s["answered"] for s in scores], [s[name] for s in scores]), 4)
    except StatisticsError:  # Too few types, or no spread.
        return None
