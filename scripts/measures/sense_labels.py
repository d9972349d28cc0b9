"""Model-labelled senses in written prompts and in people's, each in two halves by word."""

from dataclasses import dataclass
from zlib import crc32

from measures import ROOT
from measures.real_prompts import prompt_hash, real_prompts
from onesense.core.tables import read_table

FIGURES = ()
LABELS = ROOT / "tests" / "detection"
NONE, OPEN = "none", "open"


@dataclass(frozen=True)
class Labelled:
    """`meant` is a sense's id, NONE where no listed sense applies, or OPEN where nothing says."""

    prompt: str
    word: str
    meant: str
    start: int | None = None

    def is_at(self, word: str, start: int) -> bool:
        return word == self.word and self.start in (None, start)


def written_senses(*, held_out: bool) -> list[Labelled]:
    rows = read_table(LABELS / "sense_prompts.tsv", ["word", "meant", "prompt"])
    found = (Labelled(row["prompt"], row["word"], row["meant"]) for row in rows)
    return [each for each in found if _is_held_out(each.word) == held_out]


def real_senses(*, held_out: bool) -> list[Labelled]:
    texts = {prompt_hash(text): text for text in (*real_prompts(), *real_prompts("modern"))}
    rows = read_table(LABELS / "real_sense_labels.tsv", ["hash", "word", "start", "meant"])
    found = (Labelled(texts[r["hash"]], r["word"], r["meant"], int(r["start"])) for r in rows)
    return [each for each in found if _is_held_out(each.word) == held_out]


def _is_held_out(word: str) -> bool:
    return crc32(word.encode()) % 2 == 1
