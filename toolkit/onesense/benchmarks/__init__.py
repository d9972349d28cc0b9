"""Sets of ambiguous cases: the papers' benchmarks and users' own files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from onesense.benchmarks import translated
from onesense.benchmarks.own_prompts import cases_of_rows
from onesense.benchmarks.prompt_rows import PromptRow
from onesense.benchmarks.tab import DATA, TAB_VERSION, tab_cases
from onesense.core.errors import OnesenseError, unknown
from onesense.core.files import digest
from onesense.core.inventory import INVENTORY_FILES, Inventory, read_senses, versioned_inventory
from onesense.core.nouns import Case
from onesense.core.tables import read_list
from onesense.core.vocabulary import BUILT_IN, Vocabulary, VocabularySource, load_vocabulary

BENCHMARKS = ("homonyms", "russian", "names", "tab")
_NAMES_VERSION = "1"


@dataclass(frozen=True)
class Benchmark:
    name: str
    version: str
    cases: tuple[Case, ...]

    def select(self, only: Sequence[str]) -> tuple[Case, ...]:
        """The cases that `only` names, or all. Any known word can be named as a homonym."""
        if not only:
            return self.cases
        further: tuple[Case, ...] = ()
        if self.name == "homonyms" and self.version.partition("+")[0] in INVENTORY_FILES:
            known = BUILT_IN.words.keys() - {case.id for case in self.cases}
            asked = (word for word in map(str.casefold, only) if word in known)
            further = _word_cases({word: BUILT_IN.readings(word) for word in asked})
        return select_cases([*self.cases, *further], only)


def load_benchmark(
    name: str | Path | Benchmark,
    senses: str | Path | None = None,
    vocabulary: VocabularySource = None,
) -> Benchmark:
    """A benchmark by name, or the prompts in a file.

    Args:
        senses: Replaces the sense inventory with a file, or names a version of ours, such as "1".
        vocabulary: Adds its words to "homonyms", and to those that a file's prompts are read for.
    """
    if isinstance(name, Benchmark):
        return name
    vocabulary = load_vocabulary(vocabulary)
    if name not in BENCHMARKS:
        return file_benchmark(Path(name), senses, to_clarify=True, vocabulary=vocabulary)
    if name == "tab":
        if senses:
            raise OnesenseError("--senses does not apply to TAB, which has its own readings.")
        return Benchmark("tab", TAB_VERSION, tuple(tab_cases()))
    inventory, version = versioned_inventory(senses)
    is_ours = version in INVENTORY_FILES
    if name == "names":
        if is_ours:
            inventory, version = read_senses(DATA / "names.tsv"), _NAMES_VERSION
        return Benchmark("names", version, _word_cases(inventory, "name"))
    if name == "russian":
        # The paper's selection holds for our senses. A user's own are taken as already selected.
        if is_ours:
            chosen = translated.read_equivalents(DATA / "russian.tsv", inventory)
        else:
            chosen = translated.russian_equivalents(inventory)
        return Benchmark("russian", version, translated.unambiguous(chosen))
    if vocabulary.own_words:  # Its rates are no longer those of the published inventory.
        version += f"+{digest(vocabulary.own_words, length=8)}"
    return Benchmark("homonyms", version, _word_cases(inventory | vocabulary.own_inventory))


def _word_cases(senses: Inventory, case_type: str = "homonym") -> tuple[Case, ...]:
    return tuple(Case(word, word, case_type, readings) for word, readings in senses.items())


def file_benchmark(
    path: Path,
    senses: str | Path | None,
    stored: Sequence[Case] = (),
    *,
    to_clarify: bool,
    vocabulary: Vocabulary = BUILT_IN,
) -> Benchmark:
    """A user's prompts, or their table of words in another language."""
    if path.is_dir() or not path.exists():
        raise unknown("benchmark or prompt file", str(path), BENCHMARKS)
    inventory, version = versioned_inventory(senses)
    rows = read_list(path, "prompt")
    if not rows:
        raise OnesenseError(f"{path} holds no prompts.")
    if any(set(translated.COLUMNS) <= row.cells.keys() for row in rows):
        chosen = translated.equivalents_of(rows, inventory)
        return Benchmark("prompts", version, translated.unambiguous(chosen))
    prompts = list(map(PromptRow.of, rows))
    found = cases_of_rows(prompts, inventory, stored, to_clarify=to_clarify, vocabulary=vocabulary)
    return Benchmark("prompts", version, tuple({case.id: case for case, _ in found}.values()))


def select_cases(cases: Sequence[Case], only: Sequence[str]) -> tuple[Case, ...]:
    """The cases whose id or type is in `only`, in any letter case."""
    known = {name.casefold(): name for case in cases for name in (case.id, case.type)}
    # The command line splits at commas, which a prompt's id may hold.
    joined = (name for name in known if _comma_parts(name) == [o.casefold() for o in only])
    only = list(joined) or only
    for name in only:
        if name.casefold() not in known:
            raise unknown("word or case", name, known.values())
    wanted = {name.casefold() for name in only}
    return tuple(case for case in cases if wanted & {case.id.casefold(), case.type.casefold()})


def _comma_parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]
