"""What makes each part of a run the one that it is, and the one check for conflicts."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from onesense.core.errors import OnesenseError
from onesense.core.nouns import Verdict
from onesense.core.user_code import FUNCTION
from onesense.judges import JudgeSpec
from onesense.models.generators import ModelSpec
from onesense.models.weights import Weights
from onesense.prompts.rewriter import RewriteSpec
from onesense.prompts.strategies import StrategySpec
from onesense.runs.spec import Spec, differences

_ADVICE = {
    "model": "Give the new one its own --label, or use another folder.",
    "judge": "Restore it, or judge again under another --judge-label.",
    "strategy": "Give the new function another name.",
}
_DROPPED = re.compile(r"the server (?:takes|gives) no (seed|temperature|top_p|log-probabilities)")


class Part(NamedTuple):
    noun: str
    label: str = ""

    def __str__(self) -> str:
        return f"{self.noun} {self.label!r}" if self.label else self.noun

    @property
    def advice(self) -> str:
        return _ADVICE.get(self.noun, "Use another folder for the new settings.")


Parts = dict[Part, Any]


def parts(spec: Spec) -> Parts:
    named: dict[str, Mapping[str, object]] = {
        "benchmark": {"": {"name": spec.benchmark, "version": spec.benchmark_version}},
        "vocabulary": spec.vocabulary,
        "setting": vars(spec.rewriting),
        "strategy": spec.own_strategies,
        "model": spec.models,
        "judge": {label: spec.judges[label] for label in spec.model_judges},
    }
    return {
        Part(noun, label): value
        for noun, values in named.items()
        for label, value in values.items()
        if value is not None
    }


def code_of(settings: object) -> Weights | None:
    """The user's function that a part runs."""
    match settings:
        case ModelSpec(source=kind, weights=code) | JudgeSpec(kind=kind, weights=code):
            return code if kind == FUNCTION else None
        case StrategySpec(code=code):
            return code
    return None


def identity(settings: Any) -> Any:
    """What must never change under a label. A function is known by what it does instead."""
    if isinstance(settings, StrategySpec):
        return replace(settings, code=None)
    return replace(settings, weights=None) if code_of(settings) else settings


def refuse_conflicts(stored: Parts, asked: Parts, whose: str) -> None:
    for part in (part for part in stored if part in asked):
        if changes := list(differences(stored[part], asked[part])):
            raise OnesenseError(
                f"{whose} {part} has other settings: {'; '.join(changes[:5])}."
                f" Stored work is kept as it is. {part.advice}"
            )


def dropped(warnings: Iterable[str]) -> str:
    """What a server made us leave out. That shows only in its answers, so records carry it."""
    return ", ".join(sorted(set(_DROPPED.findall(" ".join(warnings))))) or "nothing"


def dropped_by(verdicts: Iterable[Verdict]) -> list[str]:
    """Each kind once. An image that a cascade has cleared never reached the server."""
    asked = (v.warnings for v in verdicts if not (v.error or "cleared" in v.raw))
    return list(dict.fromkeys(map(dropped, dict.fromkeys(asked))))


def refuse_other_drops(part: Part, stored: list[str], found: Iterable[str]) -> None:
    """`stored` takes the first finding, where it is empty."""
    for now in found:
        if not stored:
            stored.append(now)
        if now not in stored:
            key = "what its server does not take"
            refuse_conflicts({part: {key: stored[0]}}, {part: {key: now}}, "This run's")


def joined(opened: Spec, ours: Spec, stored: Spec) -> Spec:
    """`stored` with our changes since `opened`. We stop where another has replaced what we use."""
    before = parts(opened)
    theirs = {part: value for part, value in parts(stored).items() if value != before.get(part)}
    refuse_conflicts(theirs, parts(ours), "Another command has changed this folder, and its")

    def join(old: Mapping[str, Any], new: Mapping[str, Any], kept: Mapping[str, Any]) -> Any:
        changed = {n: value for n, value in new.items() if value != old.get(n) or n not in kept}
        return {n: value for n, value in kept.items() if n in new or n not in old} | changed

    labelled = ("vocabulary", "own_strategies", "models", "judges")
    return replace(
        stored.with_cases(ours.cases),
        **{name: join(*(getattr(s, name) for s in (opened, ours, stored))) for name in labelled},
        rewriting=RewriteSpec(**join(*(vars(s.rewriting) for s in (opened, ours, stored)))),
        strategies=tuple(dict.fromkeys((*stored.strategies, *ours.strategies))),
        seeds=tuple(sorted({*stored.seeds, *ours.seeds})),
        signatures=tuple(sorted({*stored.signatures, *ours.signatures})),
        rounds=stored.rounds if ours.rounds == opened.rounds else ours.rounds,
        include_flagged=stored.include_flagged or ours.include_flagged,
    )
