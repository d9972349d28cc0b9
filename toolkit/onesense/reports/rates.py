"""What a set of rows adds up to: its rates, and which senses it draws."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import cast

from onesense.core.nouns import DUPLICATE, Case
from onesense.labels.verdicts import HUMAN
from onesense.reports.shapes import Diversity, Names, ObservedRate, Summary, WordSenses
from onesense.runs.store import Row
from onesense.runs.views import JudgeView, group_rows
from onesense.stats.intervals import rate
from onesense.stats.metrics import (
    METRICS,
    NO_DUPLICATE,
    Outcome,
    is_miss,
    normalised_entropy,
    outcomes,
    rival_senses,
    sense_name,
    word_of,
)

COUNTS = ("images", "unscored", "failed", "pending", "truncated")
RARE_COUNTS = ("negative_prompt_ignored", "revised", "disputed")
# A handful of images cannot spread evenly over a word's senses, however fair the model is.
LEAST_IMAGES = 5


@dataclass
class Tally:
    """What one case's rows add up to. An image may count toward a metric more than once."""

    case: Case
    counts: Counter[str] = field(default_factory=Counter)
    # The number of images by what they show and what was meant.
    findings: Counter[tuple[frozenset[str], tuple[str, ...]]] = field(default_factory=Counter)
    hits: Counter[str] = field(default_factory=Counter)
    totals: Counter[str] = field(default_factory=Counter)
    rated_images: Counter[str] = field(default_factory=Counter)
    # What the images that annotators disagree on would add to `totals`.
    unsettled: Counter[str] = field(default_factory=Counter)

    def add(self, found: Sequence[Outcome], images: int = 1) -> None:
        for metric, _, hit in found:
            self.hits[metric] += images * hit
            self.totals[metric] += images
        for metric in {outcome.metric for outcome in found}:
            self.rated_images[metric] += images


def tallies(rows: Sequence[Row], view: JudgeView) -> list[Tally]:
    return [_tally(part, view) for part in group_rows(rows, lambda row: row.case.id).values()]


def _tally(rows: Sequence[Row], view: JudgeView) -> Tally:
    tally = Tally(rows[0].case)
    counts = tally.counts
    for row in rows:
        counts["failed" if row.error else "images" if row.path else "pending"] += 1
        if image := row.image:
            counts["truncated"] += bool(image.warnings)
            counts["negative_prompt_ignored"] += image.negative_prompt_ignored
            counts["revised"] += image.revised_prompt not in (None, row.prompt.text)
        if dialogue := row.prompt.dialogue:
            tally.add([Outcome("answered", None, any(turn.answer for turn in dialogue))])
        if (shown := view.shown(row)) is not None:
            tally.findings[frozenset(shown), row.meant] += 1
            if dialogue:
                tally.add(list(view.asked(row, row.prompt)))
        elif view.judge == HUMAN and HUMAN in row.verdicts:
            counts["disputed"] += 1
            tally.unsettled.update(o.metric for o in outcomes(row.case, set(), row.meant))
    for (found, meant), images in tally.findings.items():
        tally.add(list(outcomes(tally.case, set(found), meant)), images)
        counts["missed"] += images * is_miss(tally.case, set(found), meant)
    counts["unscored"] = counts["images"] - tally.findings.total()
    return tally


def summarise(parts: Collection[Tally]) -> Summary:
    """Counts and rates. Failed, pending and unscored images are in no rate's denominator."""
    counts = {name: sum(part.counts[name] for part in parts) for name in (*COUNTS, *RARE_COUNTS)}
    scored = counts["images"] - counts["unscored"]
    rates = {metric: _rate(parts, metric) for metric in METRICS}
    rated_images = {m: sum(part.rated_images[m] for part in parts) for m in METRICS if rates[m]}
    missed = round(100 * sum(p.counts["missed"] for p in parts) / scored, 4) if scored else None
    return cast(Summary, {**counts, **rates, "rated_images": rated_images, "missed": missed})


def _rate(parts: Collection[Tally], metric: str) -> ObservedRate | None:
    if not (rated := [part for part in parts if metric in part.totals]):
        return None
    found = rate([part.hits[metric] for part in rated], [part.totals[metric] for part in rated])
    if not any(part.unsettled[metric] for part in parts):
        return cast(ObservedRate, asdict(found))
    # Images that people split on are not like the others, so each may go either way.
    rated = [part for part in parts if metric in part.totals or metric in part.unsettled]
    totals = [part.totals[metric] + part.unsettled[metric] for part in rated]
    least, most = (
        rate([part.hits[metric] + way * part.unsettled[metric] for part in rated], totals)
        for way in (0, 1)
    )
    widened = replace(found, low=least.low, high=most.high)
    return cast(ObservedRate, asdict(widened) | {"bounds": [least.value, most.value]})


def joined_by_case(parts: Sequence[Tally]) -> list[Tally]:
    """Several models' images of one case are not independent either, so they are one cluster."""
    joined: dict[str, Tally] = {}
    for part in parts:
        whole = joined.setdefault(part.case.id, Tally(part.case))
        for name in ("counts", "findings", "hits", "totals", "rated_images", "unsettled"):
            getattr(whole, name).update(getattr(part, name))
    return list(joined.values())


def word_senses(names: Names, parts: Iterable[Tally]) -> Iterator[WordSenses]:
    """A model that always draws the same sense has a perfect HDR and is biased.

    A word's prompts count together, but those that mean something in particular count apart.
    """
    images: Counter[tuple[str, bool]] = Counter()
    seen: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
    for part in parts:
        by_word = group_rows(rival_senses(part.case), partial(word_of, part.case))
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
