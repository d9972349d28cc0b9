"""The examples of a Markdown page."""

import importlib
import re
import sys
from contextlib import contextmanager

import pytest


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@contextmanager
def drop_in(sources, folder):
    """As if each source lay in the package, at the path that its first line names."""
    with pytest.MonkeyPatch.context() as patch:
        modules = []
        for number, source in enumerate(sources):
            *parents, name = source.splitlines()[0].removeprefix("# ").split("/")
            package = importlib.import_module(".".join(["onesense", *parents]))
            (folder / str(number)).mkdir()
            (folder / str(number) / name).write_text(source)
            patch.setattr(package, "__path__", [*package.__path__, str(folder / str(number))])
            modules.append(f"{package.__name__}.{name.removesuffix('.py')}")
        yield
    for module in modules:
        sys.modules.pop(module, None)
