"""Choosing preference pairs: of one prompt and model, a good image and a clearly faulty one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import median_low

from onesense.core.errors import OnesenseError, unknown
from onesense.core.files import digest
from onesense.core.nouns import DUPLICATE, Case
from onesense.datasets.combined_runs import Candidate, Merged
from onesense.datasets.schema import MethodRow, PairRow
from onesense.stats.metrics import rival_senses, word_of

# How far a rejected image's score is past the threshold, as a share of the way to 0 or 1.
CLEAR = 0.5
PAIRS_PER_IMAGE = 2
# A word may have this many pairs, or twice the median word's.
PAIRS_PER_WORD = 10
TEST_SHARE = 0.1


@dataclass(frozen=True)
class Rated:
    """`fault` runs from -1, surely fine, to 1, surely faulty as `reason` says."""

    candidate: Candidate
    words: tuple[str, ...]
    judge: str
    fault: float
    reason: str


@dataclass(frozen=True)
class Pair:
    good: Rated
    bad: Rated
    # 0 for each image's first pair.
    turn: int

    def as_row(self, good: bytes, bad: bytes) -> PairRow:
        sides = [(self.good, good, 1.0), (self.bad, bad, 0.0)]
        # In no fixed order, so that nothing can be learnt from the position.
        sides.sort(key=lambda side: digest(side[0].candidate.row.key, self.turn))
        (first, jpg_0, label_0), (second, jpg_1, label_1) = sides
        row = first.candidate.row
        return PairRow(
            caption=row.prompt,
            jpg_0=jpg_0,
            jpg_1=jpg_1,
            label_0=label_0,
            label_1=label_1,
            reason=self.bad.reason,
            word="|".join(first.words),
            model=row.model,
            negative_prompt=row.negative_prompt,
            seed_0=row.seed,
            seed_1=second.candidate.row.seed,
            judge_0=first.judge,
            judge_1=second.judge,
        )


def deciding_judges(merged: Merged, chosen: str | None) -> list[MethodRow]:
    """People, and then the chosen judge or else the first."""
    judges = {method.name: method for method in merged.methods.values() if method.role == "judge"}
    if not judges:
        raise OnesenseError("Pairs need verdicts. Run `onesense judge RUN` first.")
    if chosen and chosen not in judges:
        raise unknown("judge", chosen, judges)
    people = [judge for judge in judges.values() if judge.kind == "human"]
    others = [j for j in judges.values() if j not in people and chosen in (None, j.name)]
    return people + others[:1]


def rival_images(merged: Merged, judges: Sequence[MethodRow]) -> Iterator[list[Rated]]:
    """For each prompt and model that has both, its good and its clearly faulty images."""
    for model in merged.counts():
        by_case = groupby(merged.candidates(model), lambda c: (c.row.benchmark, c.row.case))
        for key, found in by_case:
            case, by_prompt = merged.cases[key].as_case(), defaultdict(list)
            for candidate in found:
                by_prompt[candidate.row.prompt, candidate.row.negative_prompt].append(candidate)
            for alike in by_prompt.values():
                # One text may stand for several intended readings, and then any of them will do.
                intended = [candidate.row.intended for candidate in alike]
                meant = set(filter(None, intended)) if all(intended) else set(case.meant)
                distinct = {c.checksum or c.file: c for c in reversed(alike)}.values()
                rated = filter(None, (_rated(c, case, meant, judges) for c in distinct))
                group = [image for image in rated if not 0 <= image.fault < CLEAR]
                if len({image.fault < 0 for image in group}) == 2:
                    yield group


def pairs_of(group: Sequence[Rated]) -> Iterator[Pair]:
    """The surest with the surest, and then each with another partner."""
    ranked = sorted(group, key=lambda image: (-abs(image.fault), image.candidate.row.key))
    good, bad = [i for i in ranked if i.fault < 0], [i for i in ranked if i.fault > 0]
    count, most = min(len(good), len(bad)), max(len(good), len(bad))
    for turn in range(min(PAIRS_PER_IMAGE, most)):
        for place in range(count):
            other = (place + turn * (count if most > count else 1)) % most
            at_good, at_bad = (other, place) if len(good) == most else (place, other)
            yield Pair(good[at_good], bad[at_bad], turn)


def split(pairs: Iterable[Pair]) -> dict[str, list[Pair]]:
    """The pairs that each word may keep. A word is held out by its hash, so it stays held out."""
    ranked = sorted(pairs, key=lambda pair: (pair.turn, -pair.bad.fault))
    counts = Counter(word for pair in ranked for word in pair.bad.words)
    allowed, used = max(PAIRS_PER_WORD, 2 * median_low(counts.values() or [0])), Counter[str]()
    by_hash = sorted(counts, key=digest)
    drawn = [word for word in by_hash if int(digest(word), 16) < TEST_SHARE * 16**16]
    held_out = set((drawn or by_hash[:1])[: len(by_hash) - 1])
    if all(held_out.intersection(pair.bad.words) for pair in ranked):
        held_out = set()
    splits: dict[str, list[Pair]] = {"train": [], "test": []}
    for pair in ranked:
        sides = {"test" if word in held_out else "train" for word in pair.bad.words}
        if len(sides) == 1 and all(used[word] < allowed for word in pair.bad.words):
            used.update(pair.bad.words)
            splits[sides.pop()].append(pair)
    return {name: kept for name, kept in splits.items() if kept}


def _rated(
    candidate: Candidate, case: Case, meant: set[str], judges: Sequence[MethodRow]
) -> Rated | None:
    """None where it is unscored, as when people could not agree on it."""
    judge = next((judge for judge in judges if judge.name in candidate.row.judges), None)
    if judge is None or judge.threshold is None:
        return None
    threshold = judge.threshold
    shown = {
        reading: (score - threshold) / ((1 - threshold if score > threshold else threshold) or 1)
        for reading, score in candidate.row.scores_of(judge.name).items()
    }
    if not (faults := list(_faults(case, meant, shown))):
        return None
    words = sorted({word_of(case, sense).casefold() for sense in rival_senses(case)})
    return Rated(candidate, tuple(words or [case.text]), judge.name, *max(faults))


def _faults(case: Case, meant: set[str], shown: dict[str, float]) -> Iterator[tuple[float, str]]:
    """Each way to fail, with how surely the image does. `shown` runs from -1 to 1."""
    if shown.keys() == {DUPLICATE}:
        yield shown[DUPLICATE], "It shows a word in two senses."
        return
    groups = defaultdict(list)
    for reading in sorted(case.readings, key=lambda reading: -shown.get(reading.id, -1)):
        if reading.id in shown:
            groups[reading.group].append(reading)
    for best, *others in groups.values():
        if wanted := next((r for r in (best, *others) if r.id in meant), None):
            yield -shown[wanted.id], f"It does not show {wanted.phrase}."
        if best.kind == "lexical" and others:
            word, second = word_of(case, best), others[0]
            yield shown[second.id], f"It shows “{word}” twice: {best.phrase}, and {second.phrase}."
            if not meant:
                yield -shown[best.id], f"It shows no sense of “{word}”."
