"""Selecting the senses of another language that make a translation benchmark."""

from collections import Counter
from pathlib import Path

from onesense.benchmarks import translated
from onesense.core.errors import ItemError
from onesense.core.files import write_atomically
from onesense.core.inventory import versioned_inventory
from onesense.core.nouns import Case
from onesense.core.runtime import Runtime
from onesense.core.tables import to_csv
from onesense.prompts.resolving import rewriter_for
from onesense.prompts.rewording.words import plain_words
from onesense.prompts.rewriting_options import Rewriting


def back_translate(
    out: str | Path,
    equivalents: str | Path | None = None,
    *,
    senses: str | Path | None = None,
    rewriting: Rewriting = Rewriting(),
    runtime: Runtime | None = None,
) -> int:
    """Write the equivalents that come back as their homonym to a benchmark file, and count them.

    A word stays if it has no verb sense and two of its senses come back (the paper's section 8).

    Args:
        equivalents: A table of language, prompt, word and sense. By default, the Russian ones.
        senses: As for `load_benchmark`.
        rewriting, runtime: The translator, and where it runs.
    """
    inventory, _ = versioned_inventory(senses)
    candidates = translated.russian_equivalents(inventory)
    if equivalents:
        candidates = translated.read_equivalents(Path(equivalents), inventory)
    rewriter = rewriter_for(rewriting, runtime or Runtime(), "translator")
    uses = Counter(case.text for case in candidates)

    def comes_back(case: Case) -> bool:
        if uses[case.text] > 1 or any(sense.pos == "verb" for sense in case.readings):
            return False
        try:
            english = rewriter.translate(case.text, case.language)
        except ItemError:
            return False
        return plain_words(english) == plain_words(str(case.translation))

    back = [(c.language, c.text, c.translation, c.meant[0]) for c in candidates if comes_back(c)]
    senses_left = Counter(word for word, _ in {row[2:] for row in back})
    rows = (dict(zip(translated.COLUMNS, row, strict=True)) for row in back)
    kept = [row for row in rows if senses_left[row["word"]] > 1]
    write_atomically(Path(out), to_csv(translated.COLUMNS, kept).encode("utf-8-sig"))
    return len(kept)
