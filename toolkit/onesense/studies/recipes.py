"""What each study asks for, whole and small."""

from dataclasses import replace
from functools import partial
from typing import Any

from onesense.core.errors import unknown
from onesense.models.presets import DEFAULT_MODEL, PAPER_PRESETS
from onesense.prompts.rewriting_options import Rewriting
from onesense.runs.request import Request

_EXPANDER = "Qwen/Qwen3-30B-A3B-Instruct-2507"
_UNSET: tuple[object, ...] = (None, False, (), [])
_raw = partial(Request, models=PAPER_PRESETS, strategies=["raw"], seeds="0-49")
_expanded = partial(Request, strategies=["raw", "expanded"], seeds="0-49")
_RECIPES = {
    "duplication": _raw(benchmark="homonyms"),
    "expansion": _expanded(
        benchmark="homonyms", models=["pixart-alpha"], rewriting=Rewriting(lm=_EXPANDER)
    ),
    "russian": _expanded(
        benchmark="russian",
        models=["playground-2.5"],
        rewriting=Rewriting(lm=_EXPANDER, translator="google/madlad400-7b-mt"),
    ),
    "names": _raw(benchmark="names"),
    # That paper drew with DALL-E and DALL-E Mega, which diffusers does not load.
    "tab": Request(
        benchmark="tab",
        models=["sdxl"],
        strategies=["raw", "clarified", "paraphrased"],
        seeds="0-3",
    ),
}
# By benchmark.
_FEW_CASES = {
    "homonyms": ("palm", "crane"),
    "russian": ("пальма", "ладонь"),
    "names": ("stitch", "bat"),
    "tab": ("pp-001",),
}


def study(name: str, changes: Request | None = None, *, small: bool = False) -> Request:
    """The request of one of the papers' experiments, for `run`.

    Args:
        name: duplication, expansion, russian, names or tab.
        changes: Whatever it sets replaces the recipe's own choice.
        small: Take a case or two, two seeds and the default models.
    """
    if name not in _RECIPES:
        raise unknown("study", name, _RECIPES)
    request, changes = _RECIPES[name], changes or Request()
    if small:
        request = replace(request, only=_FEW_CASES[str(request.benchmark)], seeds="0-1")
        default = Rewriting(translator="lm" if request.rewriting.translator else None)
        request = replace(request, models=[DEFAULT_MODEL], rewriting=default)
    rewriting = replace(request.rewriting, **_given(changes.rewriting))
    # No judges is a choice too, although it is empty.
    return replace(replace(request, **_given(changes)), rewriting=rewriting, judges=changes.judges)


def _given(choices: Request | Rewriting) -> dict[str, Any]:
    return {name: value for name, value in vars(choices).items() if value not in _UNSET}
