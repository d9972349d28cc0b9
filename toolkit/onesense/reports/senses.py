"""Which senses a model draws. One that always draws the same has a perfect HDR and is biased."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from onesense.core.nouns import DUPLICATE, Reading
from onesense.reports.rates import Tally
from onesense.reports.shapes import Diversity, Names, WordSenses
from onesense.stats.metrics import (
    NO_DUPLICATE,
    normalised_entropy,
    rival_senses,
    sense_name,
    word_of,
)

# A handful of images cannot spread evenly over a word's senses, however fair the model is.
LEAST_IMAGES = 5


def word_senses(names: Names, parts: Iterable[Tally]) -> Iterator[WordSenses]:
    """A word's prompts count together, but those that mean something in particular count apart."""
    images: Counter[tuple[str, bool]] = Counter()
    seen: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
    for part in parts:
        by_word: dict[str, list[Reading]] = defaultdict(list)
        for reading in rival_senses(part.case):
            by_word[word_of(part.case, reading)].append(reading)
        for (shown, meant), count in part.findings.items():
            if shown in ({DUPLICATE}, {NO_DUPLICATE}):
                continue
            for word, senses in by_word.items():
                images[word, bool(meant)] += count
                found = {sense_name(sense) for sense in senses if sense.id in shown}
                every = dict.fromkeys(map(sense_name, senses))
                seen[word, bool(meant)].update({name: count * (name in found) for name in every})
    for (word, is_meant), counts in seen.items():
        total, entropy = images[word, is_meant], normalised_entropy(counts.values())
        yield {
            **names,
            "word": word,
            "meant": is_meant,
            "images": total,
            "shares": {sense: round(100 * count / total, 4) for sense, count in counts.items()},
            "entropy": None if entropy is None else round(entropy, 4),
        }


def diversity(names: Names, words: Sequence[WordSenses]) -> Iterator[Diversity]:
    """Over the words whose sense the model was free to choose. Nothing, if there are none."""
    free = (word for word in words if not word["meant"] and word["images"] >= LEAST_IMAGES)
    if entropies := [word["entropy"] for word in free if word["entropy"] is not None]:
        yield {**names, "words": len(entropies), "entropy": round(fmean(entropies), 4)}
