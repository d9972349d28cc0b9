"""The sense inventory: a version of ours, or a user's own in our layout or the homonym paper's."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.files import digest, slug
from onesense.core.nouns import Reading
from onesense.core.tables import TableRow, read_table

Inventory = dict[str, tuple[Reading, ...]]

DATA = Path(__file__).parent / "data"
INVENTORY_VERSION = "2"
VOCABULARY_FILE = DATA / "vocabulary.tsv"
# Stored runs grow on the version that they began with, so a released version's senses never change.
INVENTORY_FILES = {"1": DATA / "homonyms-1.tsv", "2": VOCABULARY_FILE}
_AUTHORS_COLUMNS = {
    "homonym": "word",
    "en_description": "description",
    "ru_value": "russian",
    "ru_description": "russian_description",
}
_MERGED = "same as "


@cache
def inventory(version: str = INVENTORY_VERSION) -> Inventory:
    """The model-labelled senses of the paper's 171 words that are judged."""
    return read_senses(INVENTORY_FILES[version])


@cache
def merged_senses() -> dict[tuple[str, str], str]:
    """By word and sense id, the id of the look-alike that a left-out sense is judged as."""
    return {
        (row["word"], row["id"]): row["left_out"].removeprefix(_MERGED)
        for row in _rows(INVENTORY_FILES[INVENTORY_VERSION])
        if row["left_out"].startswith(_MERGED)
    }


def versioned_inventory(senses: str | Path | None) -> tuple[Inventory, str]:
    """The inventory that `senses` names, and its version: one of ours, or a user's file.

    A file is versioned by what it says, not how it was saved.
    """
    version = str(senses or INVENTORY_VERSION)
    if version in INVENTORY_FILES:
        return inventory(version), version
    listed = read_senses(Path(version))
    content = {
        word: [(r.id, r.description, r.question, r.phrase, r.russian) for r in readings]
        for word, readings in listed.items()
    }
    return listed, f"custom-{digest(content, length=8)}"


def read_senses(path: Path) -> Inventory:
    """Each word's senses, less those with a `left_out` cell."""
    words: dict[str, dict[str, Reading]] = defaultdict(dict)
    left_out = set()
    for row in _rows(path):
        word, sense = row.required("word").casefold(), sense_of_row(row)
        if words[word].setdefault(sense.id, sense) != sense:
            raise row.error(f"{word!r} already has a different sense with the id {sense.id!r}")
        if row["left_out"].casefold() not in ("", "no", "false", "0"):
            left_out.add((word, sense.id))
    if not words:
        raise OnesenseError(f"{path} lists no senses.")
    judged = {}
    for word, senses in words.items():
        if len(senses) < 2:
            raise OnesenseError(f"{path}: {word!r} has one sense; a homonym needs two or more.")
        judged[word] = tuple(s for s in senses.values() if (word, s.id) not in left_out)
        if not judged[word]:
            raise OnesenseError(f"{path}: every sense of {word!r} is left out.")
    return judged


def _rows(path: Path) -> Iterator[TableRow]:
    for row in read_table(path, ["word", "description"], ["homonym", "en_description"]):
        if path != VOCABULARY_FILE or row["benchmark"]:
            yield TableRow(row.place, {_AUTHORS_COLUMNS.get(k, k): v for k, v in row.cells.items()})


def sense_of_row(row: TableRow) -> Reading:
    for cell in row.cells.values():
        limits.check_prompt(cell, row.place)
    description = row.required("description")
    phrase = row["phrase"] or description.rstrip(".")
    return Reading(
        id=row["id"] or f"{slug(description)}-{digest(description, length=4)}",
        kind="lexical",
        group="sense",
        description=description,
        question=row["question"] or f"Does the image show {phrase}?",
        phrase=phrase,
        pos=row["pos"].casefold() or None,
        russian=row["russian"] or None,
        russian_description=row["russian_description"] or None,
        synset=row["synset"] or None,
    )
