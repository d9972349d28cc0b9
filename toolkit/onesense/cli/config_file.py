"""Reading flags from a YAML file. The parser checks them, as it does the command line."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from onesense.cli import options as flags
from onesense.core.errors import OnesenseError, unknown

# Settings for which a list gives each item its own flags, and a flag that reads those.
_GROUPS = {
    "model": (flags.add_model_flags, flags.models_from),
    "judge": (flags.add_judge_flags, flags.judges_from),
}
AddFlags = Callable[[ArgumentParser], None]


def apply_config(path: str, options: Namespace, add_flags: AddFlags) -> dict[str, Any]:
    """Fill in the `options` that the command line left out.

    Returns the fields of a `Request` that flags cannot express: models and judges that each have
    their own settings, and a benchmark or vocabulary written out.
    """
    settings, unset = _read(Path(path)), vars(_parse(path, {}, add_flags))

    def given(parsed: Namespace) -> dict[str, Any]:
        return {name: value for name, value in vars(parsed).items() if value != unset.get(name)}

    entries = {key: _take_entries(path, settings, key) for key in _GROUPS}
    typed, fields = given(options), dict[str, Any]()
    if isinstance(settings.get("benchmark"), dict):
        written = _benchmark(path, settings.pop("benchmark"))
        fields |= {} if "benchmark" in typed else {"benchmark": written}
    if isinstance(settings.get("vocabulary"), dict):
        own = settings.pop("vocabulary")
        fields |= {} if "vocabulary" in typed else {"vocabulary": own}
    vars(options).update(vars(_parse(path, settings, add_flags)) | typed)
    for key, (add_group, choices_from) in _GROUPS.items():
        if entries[key] and key not in typed:
            # The command line wins over an entry's own settings, and those over shared ones.
            each = (Namespace(**vars(options) | given(entry) | typed) for entry in entries[key])
            fields[f"{key}s"] = [choice for one in each for choice in choices_from(one) or ()]
            vars(options).update(vars(_parse(path, {}, add_group)))
    return fields


def _take_entries(path: str, settings: dict[str, Any], key: str) -> list[Namespace]:
    """The models or judges that come with settings of their own."""
    if not any(isinstance(entry, dict) for entry in _listed(settings.get(key))):
        return []
    entries = [_keys(e) if isinstance(e, dict) else {key: e} for e in _listed(settings.pop(key))]
    for entry in entries:
        if not (key in entry or "name" in entry):
            raise OnesenseError(f"{path}: each entry under {key!r} needs a {key!r} or a 'name'.")
        entry[key] = entry.pop("name", entry.get(key))
    return [_parse(path, entry, _GROUPS[key][0]) for entry in entries]


def _read(path: Path) -> dict[str, Any]:
    from onesense.core.yaml_files import read_yaml

    settings = read_yaml(path)
    if not isinstance(settings, dict):
        raise OnesenseError(f"{path} must hold settings, one a line, such as `model: sdxl`.")
    return _keys(settings)


def _keys(settings: dict[Any, Any]) -> dict[str, Any]:
    plurals = {"models": "model", "judges": "judge", "strategies": "strategy"}
    keys = {key: str(key).strip("- ").casefold().replace("_", "-") for key in settings}
    return {plurals.get(keys[k], keys[k]): v for k, v in settings.items() if v is not None}


class _FileParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise OnesenseError(f"{self.prog}: {message}")


def _parse(path: str, settings: dict[str, Any], add_flags: AddFlags) -> Namespace:
    parser = _FileParser(path, add_help=False, allow_abbrev=False)
    add_flags(parser)
    known = {flag[2:]: action for flag, action in parser._option_string_actions.items()}
    words = []
    for key, value in settings.items():
        if key not in known or key == "config":
            raise OnesenseError(f"{path}: {unknown('setting', key, known)}")
        if known[key].nargs != 0:
            words += [f"--{key}={text}" for text in _texts(path, key, value)]
        elif str(value).casefold() not in ("true", "yes", "on", "false", "no", "off"):
            raise OnesenseError(f"{path}: {key!r} is true or false, not {value!r}.")
        elif str(value).casefold() in ("true", "yes", "on"):
            words.append(f"--{key}")
    return parser.parse_args(words)


def _texts(path: str, key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in value.items())
    elif not all(isinstance(item, str) for item in _listed(value)):
        raise OnesenseError(f"{path}: {key!r} takes a value or a list of values. Quote a 'null'.")
    elif key in ("seeds", "only", "strategy", "judge"):
        yield ",".join(_listed(value)) or ("none" if key == "judge" else "")
    elif len(_listed(value)) > 1 and not key.endswith(("model", "option", "field", "trust")):
        raise OnesenseError(f"{path}: {key!r} takes one value.")
    else:
        yield from _listed(value)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _benchmark(path: str, written: dict[str, Any]) -> object:
    from pydantic import TypeAdapter, ValidationError

    from onesense.benchmarks import Benchmark

    try:
        return TypeAdapter(Benchmark).validate_python(written)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise OnesenseError(f"{path}: benchmark.{place}: {problem['msg']}.") from error
