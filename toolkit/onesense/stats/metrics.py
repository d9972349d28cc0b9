"""What one scored image contributes to each metric."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from onesense.core.nouns import DUPLICATE, Case, Reading

NO_DUPLICATE = "no duplicate"
SENSE_METRICS = ("hdr", "pffr", "single_sense")
METRICS = {
    "hdr": "HDR",
    "pffr": "PFFR",
    "wsr": "WSR",
    "single_sense": "Single sense",
    "faithfulness": "Faithfulness",
    "faithfulness_structural": "Faithfulness, structure",
    "faithfulness_identity": "Faithfulness, identity",
    "faithfulness_asked": "Faithfulness, asked",
    "answered": "Answered",
    "proper_name": "Proper name",
}
LOWER_IS_BETTER = ("hdr", "pffr", "wsr", "proper_name")


class Outcome(NamedTuple):
    """Whether an image counts toward a metric, for the reading that was meant, if any."""

    metric: str
    intended: str | None
    hit: bool


def shown_readings(scores: Mapping[str, float], threshold: float) -> set[str]:
    """The ids of the readings shown. From a judge of duplication alone, its one finding."""
    if scores.keys() == {DUPLICATE}:
        return {DUPLICATE if scores[DUPLICATE] >= threshold else NO_DUPLICATE}
    return {reading for reading, score in scores.items() if score >= threshold}


def rival_senses(case: Case) -> list[Reading]:
    """The senses of its words that have two or more. With none, the case cannot duplicate."""
    senses = [reading for reading in case.readings if reading.kind == "lexical"]
    listed = Counter(sense.group for sense in senses)
    return [sense for sense in senses if listed[sense.group] > 1]


def word_of(case: Case, reading: Reading) -> str:
    """The homonym that a sense belongs to. In a sentence the group names it: "bat", "bat#2"."""
    if reading.group == "sense":
        return case.translation or case.id
    return reading.group.partition("#")[0]


def sense_name(reading: Reading) -> str:
    """The same in every prompt, although a sentence's readings have ids such as "bat.club#2"."""
    word, mark, count = reading.group.partition("#")
    return reading.id.removeprefix(f"{word}.").removesuffix(mark + count)


def normalised_entropy(counts: Collection[int]) -> float | None:
    """0 where one sense has all the counts and 1 where all have the same. None with no choice."""
    total = sum(counts)
    if len(counts) < 2 or not total:
        return None
    return sum(n / total * math.log(total / n) for n in counts if n) / math.log(len(counts))


def ranked_senses(case: Case, scores: Mapping[str, float]) -> list[float]:
    """The sense scores, best first, of the homonym that comes closest to being duplicated."""
    groups: dict[str, list[float]] = defaultdict(list)
    for reading in case.readings:
        if reading.kind == "lexical" and reading.id in scores:
            groups[reading.group].append(scores[reading.id])
    ranked = [sorted(group, reverse=True) for group in groups.values()]
    return max(ranked, key=lambda group: group[1:2], default=[])


def duplicate_score(case: Case, scores: Mapping[str, float]) -> float | None:
    """The second-best sense's score or the vote share: a duplicate where it meets the threshold."""
    ranked = ranked_senses(case, scores)
    return ranked[1] if len(ranked) > 1 else scores.get(DUPLICATE)


def outcomes(case: Case, shown: set[str], meant: tuple[str, ...]) -> Iterator[Outcome]:
    """`meant` lists the readings to hold the image against, each in turn."""
    # A word with one sense cannot duplicate, and counting it would flatter every rate.
    listed = Counter(reading.group for reading in case.readings if reading.kind == "lexical")
    if shown in ({DUPLICATE}, {NO_DUPLICATE}):
        if set(listed.values()) != {1}:
            yield Outcome("hdr", None, DUPLICATE in shown)
        return
    senses: Counter[str] = Counter()
    for reading in case.readings:
        if listed[reading.group] > 1:
            senses[reading.group] += reading.id in shown
    if senses:
        # A prompt may hold several homonyms. The three outcomes still add up to 100%.
        duplicate = max(senses.values()) > 1
        missing = not duplicate and min(senses.values()) == 0
        yield Outcome("hdr", None, duplicate)
        yield Outcome("pffr", None, missing)
        yield Outcome("single_sense", None, not duplicate and not missing)
    if names := {reading.id for reading in case.readings if reading.pos == "name"}:
        yield Outcome("proper_name", None, bool(names & shown))
    for reading in case.readings:
        if reading.id not in meant:
            continue
        faithful = reading.id in shown
        yield Outcome("faithfulness", reading.id, faithful)
        if reading.group in senses:
            yield Outcome("wsr", reading.id, not faithful and senses[reading.group] > 0)
        elif reading.kind in ("structural", "identity"):
            yield Outcome(f"faithfulness_{reading.kind}", reading.id, faithful)


def is_miss(case: Case, shown: set[str], meant: tuple[str, ...]) -> bool:
    """Not exactly one sense, or a group of readings that shows none of those meant."""
    failed = any(o.hit for o in outcomes(case, shown, ()) if o.metric in ("hdr", "pffr"))
    wanted = [reading for reading in case.readings if reading.id in meant]
    unmet = {r.group for r in wanted} - {r.group for r in wanted if r.id in shown}
    return failed or (bool(unmet) and shown != {NO_DUPLICATE})
