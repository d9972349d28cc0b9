"""Users' own functions: `py:MODULE:NAME`, `py:FILE.py:NAME`, or an object in memory."""

import ast
import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

from onesense.core.errors import ItemError, OnesenseError, one_line
from onesense.core.files import digest

FUNCTION = "py"
Function = Callable[..., Any]
_MEMORY = "<memory>"
# Weak, so that measuring a model does not keep it alive.
_in_memory: WeakValueDictionary[str, Function] = WeakValueDictionary()


def is_function(named: object) -> bool:
    return callable(named) or (isinstance(named, str) and named.startswith(f"{FUNCTION}:"))


def function_label(function: str | Function) -> str:
    """Its name in reports, which are shared and so get no folder."""
    if callable(function):
        return getattr(function, "__name__", type(function).__name__).strip("<>")
    place, name = _parts(function)
    return f"{FUNCTION}:{Path(place).name}:{name}"


def reference_to(function: str | Function, role: str) -> str:
    """What a run stores. `role` tells one object in memory from another of the same name."""
    if callable(function):
        reference = f"{FUNCTION}:{_MEMORY}:{digest(role, length=8)}"
        _in_memory[reference] = function
        return reference
    place, name = _parts(function)
    return f"{FUNCTION}:{Path(place).expanduser().resolve() if _is_file(place) else place}:{name}"


def is_in_memory(reference: str) -> bool:
    return _parts(reference)[0] == _MEMORY


def load_function(reference: str, *parameters: str) -> Function:
    """The function, which must take `parameters` by position."""
    place, name = _parts(reference)
    if place == _MEMORY:
        if (function := _in_memory.get(reference)) is None:
            raise OnesenseError(
                "This run was made with a function or pipeline that a Python program held in"
                " memory. To go on with it, pass that to onesense.run again."
            )
    else:
        with importing(reference):
            function = reduce(getattr, name.split("."), _module(place))  # type: ignore[assignment]
    if not callable(function):
        raise OnesenseError(f"{reference} is not a function.")
    try:
        with suppress(ValueError):  # Compiled functions may have no signature.
            inspect.signature(function).bind(*parameters) if parameters else None
    except TypeError as error:
        wanted = f"{function_label(function)}({', '.join(parameters)})"
        raise OnesenseError(f"The function must be callable as {wanted}: {error}.") from error
    return function


def code_digest(reference: str) -> str:
    """Names a version of the code, for where none may be run. It never shows that two are alike.

    It covers the function's statement and, after a "+", those of its file that it uses.
    """
    place, name = _parts(reference)
    if place == _MEMORY:
        function = load_function(reference)
        try:
            return digest(inspect.getsource(function))
        except (OSError, TypeError):
            return digest(function_label(function))
    with importing(reference):
        file = _source_file(place)
        statements = ast.parse(file.read_bytes()).body if file.suffix == ".py" else []
    defined = used = [s for s in statements if name.partition(".")[0] in _names_bound_by(s)]
    for _ in statements:
        names = {node.id for s in used for node in ast.walk(s) if isinstance(node, ast.Name)}
        before, used = used, [s for s in statements if s in used or names & _names_bound_by(s)]
        if used == before:
            break
    groups = [defined] if used == defined else [defined, used]
    return "+".join(digest(list(map(ast.unparse, group))) for group in groups)


@contextmanager
def importing(what: str) -> Iterator[None]:
    try:
        yield
    except OnesenseError:
        raise
    except (Exception, SystemExit) as error:
        raise OnesenseError(f"Cannot load {what}: {_describe(error)}") from error


@contextmanager
def failing_one_item() -> Iterator[None]:
    """Whatever users' code raises costs one item. An OnesenseError is its way to stop."""
    try:
        yield
    except OnesenseError:
        raise
    except (Exception, SystemExit) as error:
        raise ItemError(_describe(error)) from error


def _describe(error: BaseException) -> str:
    ours = (str(Path(__file__).parents[1]), "<", str(Path(inspect.__file__).parent / "contextlib"))
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        f for f in frames if not f.filename.startswith(ours) and "importlib" not in f.filename
    ]
    where = f" ({Path(theirs[0].filename).name}, line {theirs[0].lineno})" if theirs else ""
    return f"{type(error).__name__}: {one_line(error)}{where}"


def _parts(reference: str) -> tuple[str, str]:
    place, _, name = reference.removeprefix(f"{FUNCTION}:").rpartition(":")
    if not (place and name):
        raise OnesenseError(f"Cannot read {reference!r}. Write py:MODULE:NAME or py:FILE.py:NAME.")
    return place, name


def _is_file(place: str) -> bool:
    return place.endswith(".py")


def _source_file(place: str) -> Path:
    """Also opens its folder to imports, as running it with Python would."""
    folder = str(Path(place).parent if _is_file(place) else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    if _is_file(place):
        if not Path(place).is_file():
            raise OnesenseError(f"There is no file {place}.")
        return Path(place)
    if found := sys.modules.get(place):
        return Path(getattr(found, "__file__", None) or "")
    if not (spec := importlib.util.find_spec(place)):
        raise OnesenseError(f"There is no module {place!r} here. A file's name ends in .py.")
    return Path(spec.origin or "")


def _module(place: str) -> ModuleType:
    file = _source_file(place)
    if not _is_file(place):
        return importlib.import_module(place)
    source = file.read_bytes()
    # By content, so that a file runs once for all its functions, and anew if it is edited.
    name = f"{file.stem}_{digest(place, source.hex())}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = place
        try:
            exec(compile(source, place, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _names_bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    stored = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {node.id for node in stored if isinstance(node.ctx, ast.Store)}
