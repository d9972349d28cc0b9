"""Finding judges, strategies and image sources by name.

Each is a public module of its package, or an entry point of an installed distribution.
"""

import importlib
import pkgutil
from dataclasses import MISSING, dataclass, fields
from importlib.metadata import entry_points
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

from onesense.core.errors import OnesenseError, unknown
from onesense.core.user_code import FUNCTION, importing

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Contract = TypeVar("Contract", bound="DataclassInstance")


@dataclass(frozen=True)
class PluginKind:
    noun: str
    package: str
    entry_point_group: str
    # Any other name is users' code, which reading a run never imports.
    built_in: tuple[str, ...]


MODELS = PluginKind(
    "image source",
    "onesense.models.generators",
    "onesense.models",
    ("diffusers", "openai", "pictograms", "providers"),
)
JUDGES = PluginKind(
    "judge",
    "onesense.judges",
    "onesense.judges",
    ("cascade", "combined", "ranker", "similarity", "votes", "vqa", "yes-probability"),
)
STRATEGIES = PluginKind(
    "strategy",
    "onesense.prompts.strategies",
    "onesense.strategies",
    ("raw", "expanded", "clarified", "paraphrased", "rewritten", "replaced", "steered"),
)


def plugin_names(kind: PluginKind) -> list[str]:
    installed = sorted(entry_points(group=kind.entry_point_group).names)
    return list(dict.fromkeys([*module_names(kind), *installed]))


def plugin_as(contract: type[Contract], kind: PluginKind, name: str) -> Contract:
    """A contract's fields name a plug-in's attributes. One with a default may be left out."""
    plugin, found = load_plugin(kind, name), {}
    for part in fields(contract):
        if hasattr(plugin, part.name):
            found[part.name] = getattr(plugin, part.name)
        elif part.default is MISSING and part.default_factory is MISSING:
            raise OnesenseError(f"The {kind.noun} {name!r} lacks `{part.name}`.")
    return contract(**found)


def load_plugin(kind: PluginKind, name: str) -> ModuleType:
    if name == FUNCTION:
        return importlib.import_module(f"{kind.package}._{FUNCTION}")
    module = f"{kind.package}.{name.replace('-', '_')}"
    if name in kind.built_in:
        return importlib.import_module(module)
    with importing(f"the {kind.noun} {name!r}"):
        if name in module_names(kind):
            return importlib.import_module(module)
        for entry in entry_points(group=kind.entry_point_group, name=name):
            return entry.load()
    raise unknown(kind.noun, name, plugin_names(kind))


def module_names(kind: PluginKind) -> list[str]:
    modules = pkgutil.iter_modules(importlib.import_module(kind.package).__path__)
    return [module.name.replace("_", "-") for module in modules if module.name[0] != "_"]
