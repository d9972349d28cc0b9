"""Finding judges, strategies and generators: each is one public module of its package."""

import importlib
import pkgutil
from types import ModuleType

from onesense.core.errors import unknown


def plugin_names(package: str) -> list[str]:
    modules = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return [module.name.replace("_", "-") for module in modules if not module.name.startswith("_")]


def load_plugin(package: str, noun: str, name: str) -> ModuleType:
    names = plugin_names(package)
    if name not in names:
        raise unknown(noun, name, names)
    return importlib.import_module(f"{package}.{name.replace('-', '_')}")
