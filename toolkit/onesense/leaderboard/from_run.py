"""A run's results, one for each model, strategy and judge."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from PIL import Image

from onesense.core.errors import OnesenseError
from onesense.core.files import digest
from onesense.core.nouns import Case
from onesense.core.privacy import public_text
from onesense.leaderboard.examples import ImageCheck, choose_examples
from onesense.leaderboard.results import Counts, ImageBenchmark, ImageResult
from onesense.models.generators import IMPORTED
from onesense.reports import methods
from onesense.reports.rates import summarise, tallies
from onesense.runs.store import Row, Run
from onesense.runs.views import JudgeView, group_rows, judge_views
from onesense.stats.intervals import Estimate
from onesense.stats.metrics import METRICS


def check_benchmark(run: Run) -> None:
    if run.spec.benchmark not in get_args(ImageBenchmark):
        raise OnesenseError(
            f"The leaderboard has no table for the benchmark {run.spec.benchmark!r}."
            f" It takes runs of: {', '.join(get_args(ImageBenchmark))}."
        )


def run_results(
    run: Run, models: Sequence[str], *, test: bool, may_show: ImageCheck | None
) -> Iterator[ImageResult]:
    """`may_show` decides which examples get a thumbnail. With None, none does."""
    spec = run.spec
    groups = group_rows(run.rows(), lambda row: (row.model, row.prompt.strategy))
    for (model, strategy), rows in groups.items():
        if model not in models:
            continue
        cases = sorted({row.case.id: row.case for row in rows}.values(), key=lambda case: case.id)
        for view in judge_views(spec):
            summary = summarise(tallies(rows, view))
            counts = _counts(rows, view, summary)
            if view.judge is None or not counts.scored:
                continue
            yield ImageResult(
                kind="images",
                benchmark=spec.benchmark,  # type: ignore[arg-type]
                benchmark_version=spec.benchmark_version,
                model=public_text(model),
                test=test,
                generator=methods.generator_method(spec.models[model]),
                resolution=_resolution(run, rows),
                strategy=methods.strategy_method(strategy, spec, cases),
                judge=methods.judge_method(spec.judges[view.judge]),
                seeds=tuple(sorted({row.prompt.seed for row in rows})),
                cases=len(cases),
                flagged_cases=sum(bool(case.flags) for case in cases),
                cases_digest=_cases_digest(cases),
                counts=counts,
                rates={
                    metric: Estimate(**summary[metric]) for metric in METRICS if summary[metric]
                },
                breakdown=_breakdown(rows, view, by_type=spec.benchmark == "tab"),
                examples=choose_examples(run, rows, view, may_show),
            )


def _counts(rows: Sequence[Row], view: JudgeView, summary: dict[str, Any]) -> Counts:
    unjudged = sum(row.path is not None and view.judge not in row.verdicts for row in rows)
    return Counts(
        images=summary["images"],
        failed=summary["failed"],
        pending=summary["pending"],
        unjudged=unjudged,
        unscored=summary["unscored"] - unjudged,
    )


def _cases_digest(cases: Sequence[Case]) -> str:
    """Covers what the image model and the judge were given, not only the cases' names."""
    return digest(
        [
            (c.id, c.text, c.translation, [(r.id, r.question, r.phrase) for r in c.readings])
            for c in cases
        ]
    )


def _breakdown(
    rows: Sequence[Row], view: JudgeView, *, by_type: bool
) -> dict[str, dict[str, float]]:
    parts = group_rows(rows, lambda row: row.case.type if by_type else row.case.id)
    summaries = {public_text(name): summarise(tallies(part, view)) for name, part in parts.items()}
    return {
        name: {metric: round(summary[metric]["value"], 1) for metric in METRICS if summary[metric]}
        for name, summary in summaries.items()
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
