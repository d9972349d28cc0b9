"""From a submitted result to its row on the board."""

from collections.abc import Sequence
from itertools import groupby

from onesense.core.files import digest
from onesense.leaderboard.eligibility import reasons_not_to_rank
from onesense.leaderboard.entries import (
    MODE_TITLES,
    BoardRow,
    Conditions,
    sampling_summary,
    strategy_title,
)
from onesense.leaderboard.results import ImageResult, QuestionsResult
from onesense.reports.methods import Method, ModelIdentity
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
        change_from_raw=result.change_from_raw,
    )


def _conditions(result: ImageResult) -> Conditions:
    key = digest(result.model_dump(include=_COMPARABLE))
    judge = _with_models(result.judge)
    writers = _model_names(result.strategy)
    about = (
        f"{result.cases:,} cases, version {result.benchmark_version}",
        _seeds(result.seeds),
        *([f"written by {writers}"] if writers else []),
        f"judged by {judge}",
        f"setup {key[:6]}",
    )
    strategy = result.strategy.name
    return Conditions(strategy_title(strategy), strategy, judge, about, key)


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
        conditions=Conditions(MODE_TITLES[result.mode], result.mode, "references", about),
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
    return ", ".join(dict.fromkeys(model.name for _, model in sorted(method.models.items())))


def _with_models(method: Method) -> str:
    variant = method.settings.get("method")
    details = ", ".join(
        filter(None, (_model_names(method), f"{variant} method" if variant else ""))
    )
    return f"{method.name} ({details})" if details else method.name


def _pinned(model: ModelIdentity) -> str:
    revision = model.revision and f"at {model.revision.removeprefix('fingerprint:')[:10]}"
    return " ".join(filter(None, (model.name, revision, model.quantize)))


def _describe(method: Method) -> str:
    parts = {role: _pinned(model) for role, model in method.models.items()} | method.settings
    details = (f"{name.replace('_', ' ')} {value}" for name, value in parts.items())
    return " · ".join([method.name, *details])
