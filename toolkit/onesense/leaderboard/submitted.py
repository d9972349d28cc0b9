"""From a submitted result to its row on the board."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import cast

from onesense.core.files import digest
from onesense.leaderboard.eligibility import reasons_not_to_rank
from onesense.leaderboard.entries import BoardRow, Conditions, sampling_summary
from onesense.leaderboard.results import ImageResult, QuestionsResult
from onesense.models.weights import FINGERPRINT
from onesense.reports.methods import Method, ModelIdentity
from onesense.reports.shapes import Shift
from onesense.stats.intervals import Estimate

_SEED_RANGES_SHOWN = 6
_COMPARABLE = {"benchmark", "benchmark_version", "cases_digest", "seeds", "strategy", "judge"}


def submitted_row(result: ImageResult | QuestionsResult, file: str) -> BoardRow:
    if isinstance(result, QuestionsResult):
        return _questions_row(result, file)
    counts = result.counts
    lost = {"failed": counts.failed, "unscored": counts.unscored}
    problems = [f"{count:,} {name}" for name, count in lost.items() if count]
    quantized = [model.quantize for model in result.generator.models.values() if model.quantize]
    sampling = sampling_summary(result.resolution, result.generator.settings)
    return BoardRow(
        table=result.benchmark,
        model=result.model,
        conditions=_conditions(result),
        scores=result.rates,
        settings=" · ".join([sampling, *quantized, *problems]),
        unranked_because=reasons_not_to_rank(result),
        facts={
            "Images": ", ".join([f"{counts.scored:,} scored of {counts.requested:,}", *problems]),
            "Image source": _describe(result.generator),
            "Strategy": _describe(result.strategy),
            "Judge": _describe(result.judge),
            "File": file,
        },
        breakdown=result.breakdown,
        examples=result.examples,
        experiment=digest(result.model_dump(include=_COMPARABLE - {"strategy"} | {"generator"})),
        cases=result.cases,
        change_from_raw=dict(_changes(result)),
        change_is_corrected=result.change_is_corrected,
    )


def _changes(result: ImageResult) -> Iterator[tuple[str, Shift]]:
    for metric, change in result.change_from_raw.items():
        before = result.raw_rates.get(metric)
        if before is None and metric in result.rates:  # Earlier releases stored only the change.
            before = result.rates[metric].value - change.value
        if before is not None:
            ends = {"before": before, "after": round(before + change.value, 4)}
            yield metric, cast(Shift, asdict(change) | ends)


def _conditions(result: ImageResult) -> Conditions:
    key = digest(result.model_dump(include=_COMPARABLE))
    judge = _with_models(result.judge, result.judge_name)
    writers = _model_names(result.strategy)
    about = (
        f"{result.cases:,} cases, version {result.benchmark_version}",
        _seeds(result.seeds),
        *([f"written by {writers}"] if writers else []),
        f"judged by {judge}",
        f"setup {key[:6]}",
    )
    return Conditions(result.strategy.name, judge, about, key)


def _questions_row(result: QuestionsResult, file: str) -> BoardRow:
    scores = result.total.model_dump()
    if result.constant:
        scores["constant_bleu4"] = result.constant.bleu4
    about = (
        f"{result.prompts:,} prompts, version {result.benchmark_version}",
        f"few-shot examples {result.shots}" if result.shots else "no few-shot examples",
    )
    return BoardRow(
        table="questions",
        model=result.clarifier,
        conditions=Conditions(result.mode, "references", about),
        scores={name: Estimate(value) for name, value in scores.items()},
        unranked_because=reasons_not_to_rank(result),
        facts={"File": file},
        breakdown={name: part.model_dump() for name, part in result.by_type.items()},
    )


def _seeds(seeds: Sequence[int]) -> str:
    runs = [[s for _, s in run] for _, run in groupby(enumerate(seeds), lambda p: p[1] - p[0])]
    if len(runs) > _SEED_RANGES_SHOWN:
        return f"{len(seeds):,} seeds"
    ranges = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"seed{'s' * (len(seeds) > 1)} {ranges}"


def _model_names(method: Method) -> str:
    """Local files have no public name, so their fingerprint tells them apart."""
    models = (model for _, model in sorted(method.models.items()))
    names = (_pinned(m) if (m.revision or "").startswith(FINGERPRINT) else m.name for m in models)
    return ", ".join(dict.fromkeys(names))


def _with_models(method: Method, name: str | None) -> str:
    variant = f"{method.settings['method']} method" if method.settings.get("method") else ""
    details = ", ".join(filter(None, (_model_names(method), variant)))
    return f"{name or method.name} ({details})" if details else name or method.name


def _pinned(model: ModelIdentity) -> str:
    revision = model.revision and f"at {model.revision.removeprefix(FINGERPRINT)[:10]}"
    return " ".join(filter(None, (model.name, revision, model.quantize)))


def _describe(method: Method) -> str:
    parts = {role: _pinned(model) for role, model in method.models.items()} | method.settings
    details = (f"{name.replace('_', ' ')} {value}" for name, value in parts.items())
    return " · ".join([method.name, *details])
