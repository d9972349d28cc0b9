"""What each study asks for, whole and small."""

from dataclasses import dataclass, replace
from typing import Any

from onesense.core.errors import unknown
from onesense.models.presets import DEFAULT_MODEL, PAPER_PRESETS
from onesense.prompts.rewriting_options import Rewriting
from onesense.runs.request import Request

_EXPANDER = "Qwen/Qwen3-30B-A3B-Instruct-2507"
_UNSET: tuple[object, ...] = (None, False, (), [])


@dataclass(frozen=True)
class _Recipe:
    whole: Request
    few_cases: tuple[str, ...]
    small_rewriting: Rewriting = Rewriting()

    @property
    def small(self) -> Request:
        return replace(
            self.whole,
            only=self.few_cases,
            seeds="0-1",
            models=[DEFAULT_MODEL],
            rewriting=self.small_rewriting,
        )


_RECIPES = {
    "duplication": _Recipe(
        Request(benchmark="homonyms", models=PAPER_PRESETS, strategies=["raw"], seeds="0-49"),
        few_cases=("palm", "crane"),
    ),
    "expansion": _Recipe(
        Request(
            benchmark="homonyms",
            models=["pixart-alpha"],
            strategies=["raw", "expanded"],
            seeds="0-49",
            rewriting=Rewriting(lm=_EXPANDER),
        ),
        few_cases=("palm", "crane"),
    ),
    "russian": _Recipe(
        Request(
            benchmark="russian",
            models=["playground-2.5"],
            strategies=["raw", "expanded"],
            seeds="0-49",
            rewriting=Rewriting(lm=_EXPANDER, translator="google/madlad400-7b-mt"),
        ),
        few_cases=("пальма", "ладонь"),
        small_rewriting=Rewriting(translator="lm"),
    ),
    "names": _Recipe(
        Request(benchmark="names", models=PAPER_PRESETS, strategies=["raw"], seeds="0-49"),
        few_cases=("stitch", "bat"),
    ),
    # That paper drew with DALL-E and DALL-E Mega, which diffusers does not load.
    "tab": _Recipe(
        Request(
            benchmark="tab",
            models=["sdxl"],
            strategies=["raw", "clarified", "paraphrased"],
            seeds="0-3",
        ),
        few_cases=("pp-001",),
    ),
}


def study(name: str, changes: Request | None = None, *, small: bool = False) -> Request:
    """A study's request, in which whatever `changes` sets replaces the recipe's own choice.

    `small` keeps the benchmark and strategies, with a case or two, two seeds and default models.
    """
    if name not in _RECIPES:
        raise unknown("study", name, _RECIPES)
    request, changes = _RECIPES[name].small if small else _RECIPES[name].whole, changes or Request()
    rewriting = replace(request.rewriting, **_given(changes.rewriting))
    # No judges is a choice too, although it is empty.
    return replace(replace(request, **_given(changes)), rewriting=rewriting, judges=changes.judges)


def _given(choices: Request | Rewriting) -> dict[str, Any]:
    return {name: value for name, value in vars(choices).items() if value not in _UNSET}
