"""A run's results, one for each model, strategy and judge."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from PIL import Image

from onesense.core.errors import OnesenseError
from onesense.core.files import digest
from onesense.core.nouns import Case
from onesense.core.privacy import public_text
from onesense.core.user_code import function_label, is_function
from onesense.labels.audit import load_audit
from onesense.labels.weighting import rated_views
from onesense.leaderboard.examples import ImageCheck, choose_examples
from onesense.leaderboard.results import Counts, ImageBenchmark, ImageResult
from onesense.models.generators import IMPORTED
from onesense.models.weights import Weights
from onesense.reports import methods
from onesense.reports.differences import differences, trusted
from onesense.reports.rates import Tally, summarise, tallies
from onesense.reports.shapes import Summary
from onesense.runs.store import Row, Run
from onesense.runs.views import JudgeView, group_rows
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
    spec, every = run.spec, list(run.rows())
    views, groups = (
        rated_views(run, every),
        group_rows(every, lambda r: (r.model, r.prompt.strategy)),
    )
    changes = {
        (model, change["strategy"], view.judge): change
        for model, rows in group_rows(every, lambda row: row.model).items()
        for view in views
        if model in models
        for change in trusted(list(differences({}, rows, view, load_audit(run.folder))))
    }
    for (model, strategy), rows in groups.items():
        if model not in models:
            continue
        cases = sorted({row.case.id: row.case for row in rows}.values(), key=lambda case: case.id)
        for view in views:
            parts = tallies(rows, view)
            summary = summarise(parts)
            counts = _counts(rows, view, summary)
            if view.judge is None or not counts.scored:
                continue
            yield ImageResult(
                kind="images",
                benchmark=spec.benchmark,  # type: ignore[arg-type]
                benchmark_version=spec.benchmark_version,
                model=public_text(model),
                run=_run_id(run),
                test=test,
                generator=methods.generator_method(spec.models[model]),
                resolution=_resolution(run, rows),
                strategy=methods.strategy_method(strategy, spec, cases),
                judge=methods.judge_method(spec.judges[view.judge]),
                judge_name=_function_name(spec.judges[view.judge].weights),
                seeds=tuple(sorted({row.prompt.seed for row in rows})),
                cases=len(cases),
                flagged_cases=sum(bool(case.flags) for case in cases),
                cases_digest=_cases_digest(cases),
                counts=counts,
                rates=_estimates(summary),
                **_change(changes.get((model, strategy, view.judge))),
                breakdown=_breakdown(parts, by_type=spec.benchmark == "tab"),
                examples=choose_examples(run, rows, view, may_show),
            )


def _function_name(weights: Weights | None) -> str | None:
    is_own = weights and is_function(weights.name)
    return public_text(function_label(weights.name)) if weights and is_own else None


def _change(difference: Mapping[str, Any] | None) -> dict[str, Any]:
    if not difference:
        return {}
    changes = _estimates(difference)
    return {
        "change_from_raw": changes,
        "raw_rates": {metric: difference[metric]["before"] for metric in changes},
        "change_is_corrected": difference["corrected"],
    }


def _run_id(run: Run) -> str:
    """From the name of its first log of images, which is random and stays as the run grows."""
    return digest(min(log.name for log in run.folder.glob("records/images/*.jsonl")), length=12)


def _estimates(figures: Mapping[str, Any]) -> dict[str, Estimate]:
    given = {metric: figures[metric] for metric in METRICS if figures[metric]}
    return {metric: Estimate(f["value"], f["low"], f["high"]) for metric, f in given.items()}


def _counts(rows: Sequence[Row], view: JudgeView, summary: Summary) -> Counts:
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
