"""One plain record for each image of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TypedDict, cast

from onesense.core.nouns import DUPLICATE
from onesense.runs.store import Row, open_run
from onesense.runs.views import JudgeView, judge_views


class ExportedTurn(TypedDict):
    question: str
    answer: str | None
    yes: bool | None


class ExportedImage(TypedDict):
    """From `scores` on, the keys are judges. A judge is left out where it has nothing to give.

    A region is left, top, right and bottom, as shares of the image's width and height.
    """

    case: str
    model: str
    control: bool
    strategy: str
    seed: int
    intended: str | None
    prompt: str | None
    negative_prompt: str | None
    negative_prompt_ignored: bool
    revised_prompt: str | None
    dialogue: list[ExportedTurn]
    path: str | None
    rank: int | None
    source: str | None
    warnings: list[str]
    prompt_warnings: list[str]
    error: str | None
    scores: dict[str, dict[str, float]]
    shows: dict[str, list[str]]
    duplicate: dict[str, float]
    regions: dict[str, dict[str, list[float]]]
    asked: dict[str, dict[str, float]]
    judge_warnings: dict[str, list[str]]
    cut_short: list[str]
    unscored: dict[str, str]


def export(folder: str | Path, *, include_missing: bool = False) -> Iterator[ExportedImage]:
    """Each image's record.

    Args:
        folder: The run.
        include_missing: Add the failed and pending images, which have no `path`.
    """
    run = open_run(folder)
    views = judge_views(run.spec)
    for row in run.rows():
        if row.path or include_missing:
            yield _record(row, views, control=run.spec.models[row.model].is_control)


def _record(row: Row, views: Sequence[JudgeView], *, control: bool) -> ExportedImage:
    image, verdicts = row.image, row.verdicts.items()
    return {
        "case": row.case.id,
        "model": row.model,
        "control": control,
        "strategy": row.prompt.strategy,
        "seed": row.prompt.seed,
        "intended": row.prompt.intended,
        "prompt": row.prompt.text,
        "negative_prompt": row.prompt.negative_prompt,
        "negative_prompt_ignored": bool(image and image.negative_prompt_ignored),
        "revised_prompt": image.revised_prompt if image else None,
        "dialogue": [cast(ExportedTurn, asdict(turn)) for turn in row.prompt.dialogue],
        "path": row.path,
        "rank": image.rank if image else None,
        "source": image.origin.file if image and image.origin else None,
        "warnings": list(image.warnings) if image else [],
        "prompt_warnings": list(row.prompt.warnings),
        "error": row.error,
        "scores": {judge: verdict.scores for judge, verdict in verdicts if not verdict.error},
        "shows": {str(v.judge): ids for v in views if (ids := _shows(row, v)) is not None},
        "duplicate": {str(v.judge): s for v in views if (s := v.duplicate(row)) is not None},
        "regions": {
            judge: {reading: list(region) for reading, region in verdict.regions.items()}
            for judge, verdict in verdicts
            if verdict.regions
        },
        "asked": {judge: verdict.asked for judge, verdict in verdicts if verdict.asked},
        "judge_warnings": {judge: list(v.warnings) for judge, v in verdicts if v.warnings},
        "cut_short": [judge for judge, verdict in verdicts if verdict.cut_short],
        "unscored": {judge: verdict.error for judge, verdict in verdicts if verdict.error},
    }


def _shows(row: Row, view: JudgeView) -> list[str] | None:
    """None also from a judge of duplication alone, which names no sense."""
    scores = row.scores(view.judge)
    if scores is None or scores.keys() == {DUPLICATE}:
        return None
    shown = view.shown(row) or set()
    return [reading.id for reading in row.case.readings if reading.id in shown]
