"""How often the sense is right, and how often a fix does harm, on words that were not tuned on."""

from collections import defaultdict
from collections.abc import Sequence

from measures.sense_labels import NONE, OPEN, Labelled, real_senses, written_senses
from onesense.core.vocabulary import BUILT_IN
from onesense.detection import Findings, WordSenses, examine_many
from onesense.prompts.editing.noun_phrases import has_word
from onesense.prompts.fixer import fix


def senses() -> dict[str, dict[str, tuple[int, int]]]:
    return {
        "written": score_senses(written_senses(held_out=True)),
        "real": score_senses(real_senses(held_out=True)),
    }


def score_senses(labels: Sequence[Labelled]) -> dict[str, tuple[int, int]]:
    """Each figure as a count of so many. A word that is not read counts as "none of these"."""
    marks = defaultdict(list)
    labels = [label for label in labels if label.word in BUILT_IN.words]
    for label, found in zip(labels, examine_many(each.prompt for each in labels), strict=True):
        words = found.senses if isinstance(found, Findings) else ()
        word = next((each for each in words if label.is_at(each.word, each.start)), None)
        chances = _with_none(word)
        is_right = max(chances, key=lambda sense: chances[sense]) == label.meant
        if label.meant != OPEN:
            marks["right"].append(is_right)
            marks["right_where_none" if label.meant == NONE else "right_where_listed"].append(
                is_right
            )
        if word and label.meant not in (NONE, OPEN):
            listed = max(word.chances, key=lambda sense: word.chances[sense])
            marks["right_among_listed"].append(listed == f"{label.word}.{label.meant}")
        if word and label.meant != OPEN and max(chances.values()) >= 0.9:
            marks["right_at_a_chance_of_0.9"].append(is_right)
        is_bare_word = len(label.prompt.split()) == 1  # A language model expands those.
        fixed = fix(label.prompt) if isinstance(found, Findings) and not is_bare_word else None
        changes = (
            [c for c in fixed.changes if word and c.start <= word.start < c.end] if fixed else []
        )
        # A fix writes the likeliest of the listed senses.
        written = (
            max(word.chances, key=lambda sense: word.chances[sense]) if word and changes else ""
        )
        marks["changed"].append(bool(changes))
        is_harmless = label.meant == OPEN or written in ("", f"{label.word}.{label.meant}")
        marks["wrong_sense_written"].append(not is_harmless)
        marks["word_lost"].append(any(not has_word(c.replacement, label.word) for c in changes))
        if label.meant == OPEN:
            marks["open_guessed"].append(bool(changes))
    return {name: (sum(hits), len(hits)) for name, hits in sorted(marks.items())}


def _with_none(word: WordSenses | None) -> dict[str, float]:
    chances = {name.partition(".")[2]: x for name, x in word.chances.items()} if word else {}
    return chances | {NONE: 1 - sum(chances.values())}


FIGURES = (senses,)
