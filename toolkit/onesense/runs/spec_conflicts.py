"""Two commands on one folder: joining what each has added to the spec, without a lock."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from onesense.core.errors import OnesenseError
from onesense.prompts.rewriter import RewriteSpec
from onesense.runs.spec import Spec, differences


def merge_specs(opened: Spec, ours: Spec, stored: Spec) -> Spec:
    """`stored` with the changes from `opened` to `ours`. A setting that both changed is refused."""
    _refuse("benchmark", _benchmark(stored), _benchmark(ours))
    rewriting = _merge("setting", *(_rewriting(spec) for spec in (opened, ours, stored)))
    return replace(
        stored.with_cases(ours.cases),
        vocabulary=_merge("vocabulary", opened.vocabulary, ours.vocabulary, stored.vocabulary),
        strategies=tuple(dict.fromkeys((*stored.strategies, *ours.strategies))),
        own_strategies=_merge(
            "strategy", opened.own_strategies, ours.own_strategies, stored.own_strategies
        ),
        seeds=tuple(sorted({*stored.seeds, *ours.seeds})),
        rounds=stored.rounds if ours.rounds == opened.rounds else ours.rounds,
        include_flagged=stored.include_flagged or ours.include_flagged,
        models=_merge("model", opened.models, ours.models, stored.models),
        judges=_merge("judge", opened.judges, ours.judges, stored.judges),
        rewriting=RewriteSpec(**rewriting),
    )


def refuse_replaced_settings(ours: Spec, merged: Spec) -> None:
    """Settings that have made nothing yet can be replaced, even while a command is using them."""
    for name, model in ours.models.items():
        _refuse(f"model {name!r}", merged.models[name], model)
    for name in ours.model_judges:
        _refuse(f"judge {name!r}", merged.judges[name], ours.judges[name])
    for name, part in _rewriting(ours).items():
        _refuse(f"setting {name!r}", getattr(merged.rewriting, name), part)


def _merge(
    noun: str, opened: Mapping[str, Any], ours: Mapping[str, Any], stored: Mapping[str, Any]
) -> dict[str, Any]:
    merged = {name: value for name, value in stored.items() if name in ours or name not in opened}
    for name, value in ours.items():
        if name not in stored or stored[name] == opened.get(name):
            merged[name] = value
        elif value != opened.get(name):
            _refuse(f"{noun} {name!r}", stored[name], value)
    return merged


def _benchmark(spec: Spec) -> dict[str, str]:
    return {"name": spec.benchmark, "version": spec.benchmark_version}


def _rewriting(spec: Spec) -> dict[str, Any]:
    return {name: part for name, part in vars(spec.rewriting).items() if part is not None}


def _refuse(what: str, stored: object, ours: object) -> None:
    if changes := list(differences(stored, ours)):
        raise OnesenseError(
            f"Another command on this folder has changed its {what}: {'; '.join(changes[:5])}."
            " This one stops, and finished work is kept. Use another label or folder."
        )
