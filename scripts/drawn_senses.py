"""Derives the leaderboard's table of today's models from a study's counts of senses.

    python scripts/drawn_senses.py FOLDER > toolkit/onesense/leaderboard/data/drawn_senses.jsonl

FOLDER has two tables, made from data/histograms_image.json, histograms_human_image.json and
meanings.json of github.com/addisonwu05/llm-polysemy at commit a1b5a10. senses.csv has `word` and
`sense`. counts.csv has `word`, `model` (or "people"), `judge`, `count`, and a `label` that joins
the senses seen with "+".
"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import astuple
from pathlib import Path
from statistics import fmean

from onesense.core.tables import read_table
from onesense.stats.intervals import rate
from onesense.stats.metrics import normalised_entropy

# By word, the number of images that show each set of its listed senses.
Counts = Mapping[str, Counter[frozenset[str]]]
_SENSES_SHOWN = {"pffr": 0, "single_sense": 1, "hdr": 2}


def records(folder: Path) -> Iterator[dict[str, object]]:
    senses = defaultdict(set)
    for row in read_table(folder / "senses.csv", ["word", "sense"]):
        senses[row.required("word")].add(row.required("sense"))
    counts: dict[tuple[str, str], Counts] = defaultdict(lambda: defaultdict(Counter))
    columns = ["judge", "model", "word", "label", "count"]
    for row in read_table(folder / "counts.csv", columns):
        judge, model, word, label, count = map(row.required, columns)
        counts[judge, model][word][frozenset(label.split("+")) & senses[word]] += int(count)
    for (judge, model), words in sorted(counts.items()):
        if model != "people":
            yield {
                "model": model,
                "judge": judge,
                "words": len(words),
                "images": sum(found.total() for found in words.values()),
                "rates": {metric: _rate(words, shown) for metric, shown in _SENSES_SHOWN.items()},
                "entropy": _entropy(words, senses),
                "peoples_entropy": _entropy(counts[judge, "people"], senses),
            }


def _rate(words: Counts, shown: int) -> tuple[float, ...]:
    hits = [sum(n for seen, n in f.items() if min(len(seen), 2) == shown) for f in words.values()]
    return astuple(rate(hits, [found.total() for found in words.values()]))


def _entropy(words: Counts, senses: Mapping[str, set[str]]) -> float:
    """Over the images with one sense, which gives the study's own figure for people."""
    by_word = (
        normalised_entropy([found[frozenset([sense])] for sense in sorted(senses[word])])
        for word, found in words.items()
    )
    return round(fmean(entropy for entropy in by_word if entropy is not None), 4)


if __name__ == "__main__":
    print(*map(json.dumps, records(Path(sys.argv[1]))), sep="\n")
