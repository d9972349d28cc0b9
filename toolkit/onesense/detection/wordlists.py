"""Read the word lists that ship in `data/`."""

from functools import cache
from importlib.resources import files

LIST_FILES = ("grammar.txt", "people.txt", "things.txt", "style.txt")


def data_lines(name: str) -> list[str]:
    """The lines of a data file, without blank lines and comments."""
    text = (files("onesense.detection") / "data" / name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line.strip() and not line.startswith("#")]


def words(name: str) -> frozenset[str]:
    """The list headed `[name]` in one of the list files."""
    return _lists()[name]


def _expand(entries: str, lists: dict[str, frozenset[str]]) -> frozenset[str]:
    """Space-separated entries as a set of words: `@name` stands for a list, `_` for a space."""
    found: set[str] = set()
    for entry in entries.split():
        found |= lists[entry[1:]] if entry.startswith("@") else {entry.replace("_", " ")}
    return frozenset(found)


@cache
def _lists() -> dict[str, frozenset[str]]:
    lists: dict[str, frozenset[str]] = {}
    for file in LIST_FILES:
        for line in data_lines(file):
            if line.startswith("["):
                name = line.strip("[] ")
                if name in lists:
                    raise ValueError(f"{file} repeats the list [{name}]")
                lists[name] = frozenset()
            else:
                lists[name] |= _expand(line, lists)
    return lists
