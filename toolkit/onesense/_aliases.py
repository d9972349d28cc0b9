"""The import paths of release 0.1 that have moved. Each gives the very module at the new path."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_CORE = ("errors", "files", "limits", "nouns", "pictures", "plugins", "runtime", "tables")
MOVED = {name: f"core.{name}" for name in _CORE} | {
    "screening": "models.screening",
    "benchmarks.senses": "core.inventory",
    "models.choice": "models.model_options",
    "prompts.choice": "prompts.rewriting_options",
    "prompts.joining": "prompts.answer_joins",
    "analysis": "reports",
    "analysis.compare": "reports.comparison",
    "analysis.intervals": "stats.intervals",
    "analysis.metrics": "stats.metrics",
    "analysis.report": "reports.results",
    "questioning": "studies",
    "questioning.scoring": "studies.question_scores",
    "hub": "publishing",
    "hub.datasets": "datasets",
    "hub.publishing": "publishing",
}


class AliasImporter:
    """A moved package's modules move with it, unless they are listed."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        root, _dot, path = name.partition(".")
        moved = [old for old in MOVED if root == "onesense" and f"{path}.".startswith(f"{old}.")]
        if not moved:
            return None
        old = max(moved, key=len)
        new = f"onesense.{MOVED[old]}{path.removeprefix(old)}"
        return ModuleSpec(name, self, loader_state=new)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)
