"""The sense inventory: ours, or a user's own in our layout or the homonym paper's."""

from collections import defaultdict
from functools import cache
from pathlib import Path

from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.files import digest, slug
from onesense.core.nouns import Reading
from onesense.core.tables import TableRow, read_table

Inventory = dict[str, tuple[Reading, ...]]

INVENTORY_VERSION = "1"
DATA = Path(__file__).parent / "data"
_AUTHORS_COLUMNS = {
    "homonym": "word",
    "en_description": "description",
    "ru_value": "russian",
    "ru_description": "russian_description",
}


@cache
def inventory() -> Inventory:
    """The model-labelled senses of the paper's 171 words."""
    return read_senses(DATA / "homonyms.tsv")


def versioned_inventory(senses_file: Path | None) -> tuple[Inventory, str]:
    """The inventory to use. A user's file is versioned by what it says, not how it was saved."""
    if senses_file is None:
        return inventory(), INVENTORY_VERSION
    senses = read_senses(senses_file)
    content = {
        word: [(r.id, r.description, r.question, r.phrase, r.russian) for r in readings]
        for word, readings in senses.items()
    }
    return senses, f"custom-{digest(content, length=8)}"


def read_senses(path: Path) -> Inventory:
    words: dict[str, dict[str, Reading]] = defaultdict(dict)
    for saved in read_table(path, ["word", "description"], ["homonym", "en_description"]):
        row = TableRow(saved.place, {_AUTHORS_COLUMNS.get(k, k): v for k, v in saved.cells.items()})
        word, sense = row.required("word").casefold(), _sense(row)
        if words[word].setdefault(sense.id, sense) != sense:
            raise row.error(f"{word!r} already has a different sense with the id {sense.id!r}")
    if not words:
        raise OnesenseError(f"{path} lists no senses.")
    for word, senses in words.items():
        if len(senses) < 2:
            raise OnesenseError(f"{path}: {word!r} has one sense; a homonym needs two or more.")
    return {word: tuple(senses.values()) for word, senses in words.items()}


def _sense(row: TableRow) -> Reading:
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
