"""Reading a run's settings from a YAML file. Its keys and their types are those of the flags."""

import json
from argparse import Namespace
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from onesense.benchmarks import Benchmark
from onesense.cli import flags
from onesense.core.errors import OnesenseError, unknown
from onesense.core.yaml_files import read_yaml

# By the names under which the parser stores the flags.
Settings = dict[str, Any]


_RUN = {flag.dest: flag for flag in (flags.OUT, *flags.RECIPE, *flags.CHOICES)}
# Each entry under these keys may have settings of its own.
_GROUPS: dict[str, tuple[list[str], Callable[[Namespace], Any]]] = {
    "model": ([flag.dest for flag in flags.MODEL], flags.models_from),
    "judge": ([flag.dest for flag in flags.JUDGE], flags.judges_from),
}
# These may be written out in place of a file's name.
_MAPPINGS: dict[str, Any] = {"benchmark": Benchmark, "vocabulary": dict[str, Any]}
# Without a value, one of these would ask for other work than its writer meant.
_NEVER_EMPTY = ("benchmark", "model", "only", "strategies", "judge", "seeds")
_SPELLINGS = {flag.name[2:].replace("-", "_"): name for name, flag in _RUN.items()}
_SPELLINGS |= {"models": "model", "judges": "judge"}


def apply_config(path: str, options: Namespace) -> Settings:
    """Fill in the `options` that the command line left out.

    Returns the models and judges of a `Request`, where each has settings of its own.
    """
    written = read_yaml(Path(path))
    if not isinstance(written, dict):
        raise OnesenseError(f"{path} must hold settings, one a line, such as `model: sdxl`.")
    try:
        settings = _named(written, _RUN)
        entries = {key: _take_entries(settings, key) for key in _GROUPS}
        shared = _validated(settings)
    except OnesenseError as error:
        raise OnesenseError(f"{path}: {error}") from error
    typed = {k: v for k, v in vars(options).items() if v is not None and v is not False}
    vars(options).update(shared | typed)
    chosen = {}
    for key, (names, choices_from) in _GROUPS.items():
        if entries[key] and key not in typed:
            # The command line wins over an entry's own settings, and those over shared ones.
            each = (Namespace(**vars(options) | entry | typed) for entry in entries[key])
            chosen[f"{key}s"] = [choice for one in each for choice in choices_from(one)]
            vars(options).update(dict.fromkeys(names))
    return chosen


def _named(written: Mapping[Any, Any], known: Collection[str], **spellings: str) -> Settings:
    settings, keys = {}, dict[str, str]()
    for key, value in written.items():
        name = str(key).strip("- ").casefold().replace("-", "_")
        name = (_SPELLINGS | spellings).get(name, name)
        if name not in known:
            raise unknown("setting", str(key), [each.replace("_", "-") for each in known])
        if keys.setdefault(name, key) != key:
            raise OnesenseError(f"{keys[name]!r} and {key!r} are the same setting. Keep one.")
        if name == "judge" and value == []:  # As in a `Request`.
            value = "none"
        if name in _NEVER_EMPTY and not (value and _has_text(value)):
            raise OnesenseError(f"{key!r} is empty. Give it a value, or take the line out.")
        if value is not None:
            settings[name] = value
    return settings


def _has_text(value: Any) -> bool:
    return any(str(item).replace(",", "").strip() for item in _listed(value))


def _take_entries(settings: Settings, key: str) -> list[Settings]:
    if not any(isinstance(entry, dict) for entry in _listed(settings.get(key))):
        return []
    written = (e if isinstance(e, dict) else {key: e} for e in _listed(settings.pop(key)))
    entries = [_validated(_named(entry, _GROUPS[key][0], name=key)) for entry in written]
    if not all(key in entry for entry in entries):
        raise OnesenseError(f"each entry under {key!r} needs a {key!r} or a 'name'.")
    return entries


def _validated(settings: Settings) -> Settings:
    values = {}
    for name, value in settings.items():
        key = name.replace("_", "-")
        try:
            values[name] = _read(name, value)
        except ValidationError as error:
            problem = error.errors()[0]
            if name == "benchmark":
                place = ".".join(map(str, problem["loc"]))
                raise OnesenseError(f"benchmark.{place}: {problem['msg']}.") from error
            cause = "It is true or false" if "bool" in problem["type"] else problem["msg"]
            raise OnesenseError(f"{key!r} cannot be {str(value)[:80]!r}. {cause}.") from error
        except ValueError as error:
            raise OnesenseError(f"{key!r}: {error}.") from error
    return values


def _read(name: str, value: Any) -> Any:
    """A value may be written as on the command line, or as a YAML list or mapping."""
    how = _RUN[name].how
    action, is_list = how.get("action"), how.get("type") is flags.comma_list
    kind = list[str] if is_list or action == "append" else how.get("type", str)
    kind = Literal[how["choices"]] if "choices" in how else bool if action == "store_true" else kind
    if isinstance(value, dict):
        if action is not flags.AddPair:
            return TypeAdapter(_MAPPINGS.get(name, kind)).validate_python(value)
        value = [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in value.items()]
    texts = _listed(value)
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("it takes a value or a list of values. Quote a 'null'")
    if action is flags.AddPair:
        return dict(map(how["const"], texts))
    if is_list or name == "seeds":
        return flags.comma_list(",".join(texts)) if is_list else ",".join(texts)
    if action == "append":
        return texts
    if len(texts) != 1:
        raise ValueError("it takes one value")
    return TypeAdapter(kind).validate_python(texts[0])


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
