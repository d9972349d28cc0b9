"""The homonyms that onesense knows, and what a user adds to them.

One table holds every built-in word. Its rows that are marked `benchmark` are the sense inventory.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from onesense.core import limits
from onesense.core.errors import OnesenseError, unknown
from onesense.core.files import digest
from onesense.core.inventory import VOCABULARY_FILE, Inventory, sense_of_row
from onesense.core.nouns import Reading
from onesense.core.tables import read_table
from onesense.core.yaml_files import read_yaml

_KEYS = ("words", "prefer", "keep")
_WORD = re.compile(r"[^\W_]+(?:[ -][^\W_]+){0,3}")
_MOST_ENTRIES, _MOST_SENSES = 10_000, 20


@dataclass(frozen=True, slots=True)
class Sense:
    """`name` holds the word, and `share` of writers mean this sense where nothing settles it.

    `kind` is what sort of thing it is, such as "animal" or "place". A user's sense has no name
    or kind.
    """

    reading: Reading
    share: float
    name: str = ""
    kind: str = ""

    @property
    def id(self) -> str:
        return self.reading.id


@dataclass(frozen=True)
class Vocabulary:
    """The built-in words with a user's `own`, which has the keys of a vocabulary file."""

    own: Mapping[str, Any] = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash(digest(self.own))

    @cached_property
    def words(self) -> Mapping[str, tuple[Sense, ...]]:
        listed = _built_in() | {
            word: _with_own_senses(_built_in().get(word, ()), captions)
            for word, captions in self.own_words.items()
        }
        return {word: senses for word, senses in listed.items() if len(senses) > 1}

    @property
    def own_words(self) -> Mapping[str, Mapping[str, str]]:
        return self.own.get("words", {})

    @property
    def own_inventory(self) -> Inventory:
        """Every sense of the words that the user added or added to."""
        return {word: self.readings(word) for word in self.own_words}

    @property
    def preferred(self) -> Mapping[str, str]:
        return self.own.get("prefer", {})

    def readings(self, word: str) -> tuple[Reading, ...]:
        """The senses of a word in any letter case. Empty when it is no known homonym."""
        return tuple(sense.reading for sense in self.words.get(word.strip().casefold(), ()))

    def protects(self, prompt: str, start: int, end: int) -> bool:
        """Whether `prompt[start:end]` lies within a term that the user keeps."""
        kept = self._kept.finditer(prompt) if self.own.get("keep") else ()
        return any(match.start() <= start and end <= match.end() for match in kept)

    @cached_property
    def _kept(self) -> re.Pattern[str]:
        longest_first = sorted(self.own["keep"], key=len, reverse=True)
        terms = (r"[\s-]+".join(map(re.escape, term.split())) for term in longest_first)
        return re.compile(rf"(?<!\w)(?:{'|'.join(terms)})(?:e?s)?(?!\w)", re.IGNORECASE)


BUILT_IN = Vocabulary()
VocabularySource = str | Path | Mapping[str, Any] | Vocabulary | None


def load_vocabulary(source: VocabularySource) -> Vocabulary:
    """The built-in words, with those of a YAML file or of a mapping with the same keys."""
    if isinstance(source, Vocabulary):
        return source
    is_file = isinstance(source, str | Path)
    given = read_yaml(Path(source)) if isinstance(source, str | Path) else source
    try:
        return _checked(given) if given else BUILT_IN
    except OnesenseError as error:
        raise OnesenseError(f"{source if is_file else 'The vocabulary'}: {error}") from error


@cache
def _built_in() -> dict[str, tuple[Sense, ...]]:
    words = defaultdict(list)
    for row in read_table(VOCABULARY_FILE, ["word", "name"]):
        if not row["left_out"]:
            share = int(row["share"]) / 100
            words[row["word"]].append(Sense(sense_of_row(row), share, row["name"], row["kind"]))
    return {word: tuple(senses) for word, senses in words.items()}


def _with_own_senses(known: tuple[Sense, ...], captions: Mapping[str, str]) -> tuple[Sense, ...]:
    """A sense that a user took the trouble to add is as likely as the word's usual one."""
    senses = {sense.id: sense for sense in known}
    most = max((sense.share for sense in known), default=1.0)
    for sense_id, caption in captions.items():
        question = f"Does the image show {caption}?"
        reading = Reading(sense_id, "lexical", "sense", caption, question, caption)
        old = senses.get(sense_id)
        senses[sense_id] = replace(old, reading=reading, name="") if old else Sense(reading, most)
    total = sum(sense.share for sense in senses.values())
    return tuple(replace(sense, share=sense.share / total) for sense in senses.values())


def _checked(given: object) -> Vocabulary:
    sections = dict(_entries(given, "the top level", "the keys words, prefer and keep"))
    for key in sections:
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
    words = {
        word: _captions(word, senses)
        for word, senses in _entries(sections.get("words"), "words", "each word's senses")
    }
    known, prefer = Vocabulary({"words": words}).words, {}
    for word, sense in _entries(sections.get("prefer"), "prefer", "words, as `mouse: computer`"):
        if word not in known:
            raise OnesenseError(f"prefer: {unknown('word', word, known)} Add it under words.")
        prefer[word] = _text(sense, f"prefer.{word}").casefold()
        if prefer[word] not in (ids := [sense.id for sense in known[word]]):
            raise OnesenseError(f"prefer.{word}: {unknown('sense', prefer[word], ids)}")
    kept = sections.get("keep") or []
    kept = kept.split(",") if isinstance(kept, str) else kept
    if not isinstance(kept, list | tuple | set):
        raise OnesenseError("keep must be a list of terms, as `keep: [Mustang]`.")
    limits.check_limit("keep has too many terms", len(kept), _MOST_ENTRIES)
    keep = sorted({_text(term, "keep") for term in kept if term})
    own = {"words": words, "prefer": prefer, "keep": keep}
    return Vocabulary({key: section for key, section in own.items() if section})


def _captions(word: str, senses: object) -> dict[str, str]:
    key = f"words.{word}"
    if not _WORD.fullmatch(word):
        raise OnesenseError(f"{key}: a word is letters and digits, in at most four parts.")
    entries = _entries(senses, key, "senses, as `insect: the stinger of a bee`")
    captions = {name: _text(caption, f"{key}.{name}") for name, caption in entries}
    limits.check_limit(f"{key} has too many senses", len(captions), _MOST_SENSES)
    phrases = [s.reading.phrase for s in _with_own_senses(_built_in().get(word, ()), captions)]
    if not captions or len(set(map(str.casefold, phrases))) < max(2, len(phrases)):
        raise OnesenseError(f"{key} needs two or more senses, each with a caption of its own.")
    return captions


def _entries(section: object, key: str, wanted: str) -> Iterator[tuple[str, object]]:
    """A mapping's items, with keys in lower case."""
    if not isinstance(section, Mapping | None):
        raise OnesenseError(f"{key} must be a mapping that holds {wanted}.")
    limits.check_limit(f"{key} has too many entries", len(section or ()), _MOST_ENTRIES)
    seen = set()
    for typed, value in (section or {}).items():
        if (name := _text(typed, f"a key under {key}").casefold()) in seen:
            raise OnesenseError(f"{key} has {name!r} twice.")
        seen.add(name)
        yield name, value


def _text(value: object, key: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise OnesenseError(f"{key} must be text, and not empty.")
    limits.check_prompt(value, key)
    return " ".join(unicodedata.normalize("NFC", value).split())
