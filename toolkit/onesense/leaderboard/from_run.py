"""A run's results, one for each model, strategy and judge."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse, islice
from statistics import fmean
from typing import Any, get_args

from PIL import Image

from onesense.core.errors import ModelUnavailableError, OnesenseError, unknown
from onesense.core.files import digest
from onesense.core.nouns import Case
from onesense.core.pictures import data_url, read_picture
from onesense.core.privacy import public_text
from onesense.core.runtime import Runtime
from onesense.core.user_code import function_label, is_function
from onesense.labels.audit import load_audit
from onesense.labels.weighting import rated_views
from onesense.leaderboard import results
from onesense.leaderboard.results import Counts, Example, ImageBenchmark, ImageResult
from onesense.models import screening
from onesense.models.generators import IMPORTED
from onesense.reports import methods
from onesense.reports.differences import differences, trusted
from onesense.reports.rates import Tally, summarise, tallies
from onesense.reports.rendering.presentation import finding
from onesense.runs.store import Row, Run
from onesense.runs.views import JudgeView, group_rows
from onesense.stats.intervals import Estimate
from onesense.stats.metrics import METRICS

logger = logging.getLogger(__name__)
_MISSES = 4


def run_results(
    run: Run, models: Sequence[str], *, test: bool, thumbnails: bool
) -> Iterator[ImageResult]:
    """Those of `models`, or of all where it is empty."""
    if run.spec.benchmark not in get_args(ImageBenchmark):
        raise OnesenseError(
            f"The leaderboard has no table for the benchmark {run.spec.benchmark!r}."
            f" It takes runs of: {', '.join(get_args(ImageBenchmark))}."
        )
    for label in models:
        if label not in run.spec.models:
            raise unknown("model label", label, run.spec.models)
    try:
        screen = screening.load_screen(None, Runtime()) if thumbnails else None
    except ModelUnavailableError as error:
        logger.warning("The examples get no thumbnails without the content screen. %s", error)
        screen = None
    every, audit = list(run.rows()), load_audit(run.folder)
    views = [view for view in rated_views(run, every) if view.judge]
    chosen = (row for row in every if row.model in models or not models)
    for of_model in group_rows(chosen, lambda row: row.model).values():
        changes = {
            (change["strategy"], view): change
            for view in views
            for change in trusted(list(differences({}, of_model, view, audit)))
        }
        for strategy, rows in group_rows(of_model, lambda row: row.prompt.strategy).items():
            for view in views:
                if any(view.shown(row) is not None for row in rows):
                    yield _result(run, rows, view, changes.get((strategy, view), {}), test, screen)


def _result(
    run: Run,
    rows: Sequence[Row],
    view: JudgeView,
    difference: Mapping[str, Any],
    test: bool,
    screen: screening.Screen | None,
) -> ImageResult:
    spec, model, judge = run.spec, rows[0].model, run.spec.judges[str(view.judge)]
    parts, change = tallies(rows, view), _estimates(difference)
    summary, cases = summarise(parts), sorted((part.case for part in parts), key=lambda c: c.id)
    unjudged = sum(row.path is not None and view.judge not in row.verdicts for row in rows)
    source = judge.weights.name if judge.weights else ""
    return ImageResult(
        kind="images",
        benchmark=spec.benchmark,  # type: ignore[arg-type]
        benchmark_version=spec.benchmark_version,
        model=public_text(model),
        # The name of its first log of images is random, and stays as the run grows.
        run=digest(min(log.name for log in run.folder.glob("records/images/*.jsonl")), length=12),
        test=test,
        generator=methods.generator_method(spec.models[model]),
        resolution=_resolution(run, rows),
        strategy=methods.strategy_method(rows[0].prompt.strategy, spec, cases),
        judge=methods.judge_method(judge),
        judge_name=public_text(function_label(source)) if is_function(source) else None,
        seeds=tuple(sorted({row.prompt.seed for row in rows})),
        cases=len(cases),
        flagged_cases=sum(bool(case.flags) for case in cases),
        cases_digest=_cases_digest(cases),
        counts=Counts(
            images=summary["images"],
            failed=summary["failed"],
            pending=summary["pending"],
            unjudged=unjudged,
            unscored=summary["unscored"] - unjudged,
        ),
        rates=_estimates(summary),
        change_from_raw=change,
        raw_rates={metric: difference[metric]["before"] for metric in change},
        change_is_corrected=difference.get("corrected", False),
        breakdown=_breakdown(parts, by_type=spec.benchmark == "tab"),
        examples=_examples(run, rows, view, screen),
    )


def _estimates(figures: Mapping[str, Any]) -> dict[str, Estimate]:
    given = {metric: figures[metric] for metric in METRICS if figures.get(metric)}
    return {metric: Estimate(f["value"], f["low"], f["high"]) for metric, f in given.items()}


def _cases_digest(cases: Sequence[Case]) -> str:
    """Covers what the image model and the judge were given, not only the cases' names."""
    return digest(
        [
            (c.id, c.text, c.translation, [(r.id, r.question, r.phrase) for r in c.readings])
            for c in cases
        ]
    )


def _breakdown(parts: Sequence[Tally], *, by_type: bool) -> dict[str, dict[str, float]]:
    by_name = defaultdict(list)
    for part in parts:
        by_name[public_text(part.case.type if by_type else part.case.id)].append(part)
    return {
        name: {metric: round(rate.value, 1) for metric, rate in _estimates(summarise(of)).items()}
        for name, of in by_name.items()
    }


def _resolution(run: Run, rows: Sequence[Row]) -> tuple[int, int] | None:
    """Read from the files, since a spec may leave the size open. Of several, the smallest."""
    model, sizes = run.spec.models[rows[0].model], []
    for path in dict.fromkeys(row.path for row in rows if row.path):
        try:
            with Image.open(run.file(path), formats=["PNG"]) as picture:
                sizes.append(picture.size)
        except OSError:
            continue  # The scores outlive the file.
        if model.source != IMPORTED:
            break
    return min(sizes, key=min, default=(model.size, model.size) if model.size else None)


def _examples(
    run: Run, rows: Sequence[Row], view: JudgeView, screen: screening.Screen | None
) -> tuple[Example, ...]:
    """A miss from each of the worst cases, then a success from each of the best.

    A rule picks them so that a submitter cannot. Flagged prompts are never shown, and a
    thumbnail only where `screen` passes it.
    """
    scored = (row for row in rows if not row.case.flags and view.shown(row) is not None)
    cases = list(group_rows(scored, lambda row: row.case.id).values())
    cases.sort(key=lambda group: -fmean(bool(view.missed(row)) for row in group))
    misses = [row for group in cases for row in islice(filter(view.missed, group), 1)]
    successes = [row for group in cases[::-1] for row in islice(filterfalse(view.missed, group), 1)]
    return tuple(
        Example(
            case=public_text(row.case.id),
            prompt=public_text(row.prompt.text or row.case.text, methods.TEXT_CHARACTERS),
            finding=public_text(finding(row.case, view.shown(row)), methods.TEXT_CHARACTERS),
            missed=bool(view.missed(row)),
            thumbnail=_thumbnail(run, row, screen) if screen else None,
        )
        for row in (misses[:_MISSES] + successes)[: results.EXAMPLES]
    )


def _thumbnail(run: Run, row: Row, screen: screening.Screen) -> str | None:
    try:
        picture = read_picture(run.file(str(row.path)))
    except OnesenseError:
        return None
    return data_url(picture, results.THUMBNAIL_SIDE) if screen.flags(picture) is None else None
