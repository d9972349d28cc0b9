"""What a run asks for. A spec only grows; a conflicting setting is refused."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from importlib.metadata import version
from typing import Any
from zlib import crc32

from pydantic import model_validator

from onesense.core.errors import OnesenseError
from onesense.core.nouns import Case
from onesense.core.plugins import STRATEGIES
from onesense.judges import JudgeSpec
from onesense.models.generators import ModelSpec
from onesense.models.weights import Weights
from onesense.prompts.rewriter import RewriteSpec
from onesense.prompts.strategies import StrategySpec, strategy_named

FORMAT = 3
KEEP_STORED_CASES = (
    "Use another folder, or leave out --benchmark and --only to go on with the stored cases."
)
_LIBRARIES = ("onesense", "torch", "diffusers", "transformers", "pillow")


@dataclass(frozen=True)
class Rounds:
    """For a run that stops early. A round gives each case one more seed; `drawn` are asked for.

    `seed_groups` keeps seeds that were added later apart, so that earlier rounds stay as they were.
    """

    drawn: int
    seed_groups: tuple[tuple[int, ...], ...]

    def seeds_of(self, case: Case) -> list[int]:
        """By round. Cases start at different seeds, so that no round rests on one seed's luck."""
        start = crc32(case.text.encode())
        turned = (g[start % len(g) :] + g[: start % len(g)] for g in self.seed_groups)
        return [seed for group in turned for seed in group]

    def with_seeds(self, seeds: Iterable[int]) -> "Rounds":
        new = tuple(sorted(set(seeds).difference(*self.seed_groups)))
        return replace(self, seed_groups=(*self.seed_groups, new)) if new else self


@dataclass(frozen=True, kw_only=True)
class Spec:
    """The work is every model by every case, strategy and seed, then every judge."""

    format: int = FORMAT
    benchmark: str
    benchmark_version: str
    # The user's own part of the vocabulary.
    vocabulary: dict[str, Any] = field(default_factory=dict)
    # The version of the words that fixes write. A run keeps the one that it began with.
    wording: int = 2
    strategies: tuple[str, ...] = ()
    # Those of the strategies that are not built in.
    own_strategies: dict[str, StrategySpec] = field(default_factory=dict)
    seeds: tuple[int, ...] = ()
    rounds: Rounds | None = None
    include_flagged: bool = False
    models: dict[str, ModelSpec] = field(default_factory=dict)
    rewriting: RewriteSpec = field(default_factory=RewriteSpec)
    judges: dict[str, JudgeSpec] = field(default_factory=dict)
    libraries: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Of the functions and addresses that a user has named, each valid for that user alone.
    signatures: tuple[str, ...] = ()
    cases: tuple[Case, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _stored_before_wordings(cls, stored: Any) -> Any:
        return {"wording": 1} | stored if isinstance(stored, dict) else stored

    @property
    def drawn_cases(self) -> list[Case]:
        return [case for case in self.cases if self.include_flagged or not case.flags]

    @property
    def seeds_drawn(self) -> int:
        """For each case. It is fewer than `seeds` in a run that stopped early."""
        return self.rounds.drawn if self.rounds else len(self.seeds)

    @property
    def model_judges(self) -> list[str]:
        """The judges that a stage can run. The others are people, or rescore one of these."""
        return [name for name, j in self.judges.items() if j.weights and not j.rescored_from]

    def seeds_of(self, case: Case) -> Sequence[int]:
        return sorted(self.rounds.seeds_of(case)[: self.seeds_drawn]) if self.rounds else self.seeds

    def strategy(self, name: str) -> StrategySpec:
        if name in STRATEGIES.built_in and name not in self.own_strategies:
            return StrategySpec.of(strategy_named(name))
        return self.own_strategies.get(name, StrategySpec())

    def with_cases(self, cases: Iterable[Case]) -> "Spec":
        merged = {case.id: case for case in self.cases}
        for case in cases:
            refuse_changes(
                f"case {case.id!r}", merged.setdefault(case.id, case), case, KEEP_STORED_CASES
            )
        return replace(self, cases=tuple(merged.values()))

    def with_current_libraries(self) -> "Spec":
        """Every version that has worked on the run, oldest first."""
        seen = {name: (*self.libraries.get(name, ()), version(name)) for name in _LIBRARIES}
        libraries = {name: tuple(dict.fromkeys(seen[name])) for name in seen}
        return replace(self, format=FORMAT, libraries=libraries)


def refuse_changes(what: str, stored: object, asked: object, advice: str = "") -> None:
    if changes := list(differences(stored, asked)):
        raise OnesenseError(
            f"This run's {what} has other settings: {'; '.join(changes[:5])}. Nothing was changed."
            f" {advice or 'Use another folder for the new settings.'}"
        )


def differences(stored: Any, asked: Any, name: str = "") -> Iterator[str]:
    if stored == asked:
        return
    before, after = _parts(stored), _parts(asked)
    if before is None or after is None:
        yield f"{name} is {_brief(stored)}, not {_brief(asked)}".strip()
        return
    for key in {**before, **after}:
        yield from differences(before.get(key), after.get(key), f"{name} {key}".strip())


def _parts(value: Any) -> dict[str, Any] | None:
    if isinstance(value, Weights):
        return value.identity()
    if is_dataclass(value):
        return {part.name: getattr(value, part.name) for part in fields(value)}
    return value if isinstance(value, dict) else None


def _brief(value: object) -> str:
    text = "unset" if value is None else repr(value.name if isinstance(value, Weights) else value)
    return text if len(text) <= 80 else f"{text[:77]}..."
