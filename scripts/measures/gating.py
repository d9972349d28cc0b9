"""The intervals' coverage and both gates' errors and power, by seeded simulation."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import product
from statistics import fmean, median
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from onesense.reports.comparing.comparison import decide, shared_confidence
from onesense.reports.comparing.comparison_shapes import GatedMetric, Outcome
from onesense.reports.comparing.gate_decision import SequentialGate
from onesense.reports.comparing.losses import MAX_LOST
from onesense.reports.shapes import PairedChange as Interval
from onesense.stats.intervals import paired_difference, rate

# How many senses each image shows, by word and seed.
Senses = NDArray[np.int64]
HITS: dict[GatedMetric, Callable[[Senses], NDArray[np.bool_]]] = {
    "single_sense": lambda senses: senses == 1,
    "hdr": lambda senses: senses > 1,
}
Rates = NDArray[np.float64]
Chance = np.random.Generator
Change = Callable[[Rates, Chance], Rates]
# Words by seeds.
SIZES = [(1, 1), (1, 10), (1, 50), (2, 1), (2, 10), (2, 50), (4, 10), (4, 50), (10, 1), (10, 10)]
SIZES += [(10, 50), (20, 10), (50, 10), (171, 1), (171, 10)]
# How single-sense rates are spread over words, as the parameters of a beta distribution.
WORDS = {
    "alike, 50%": (500, 500),
    "alike, 85%": (850, 150),
    "unlike, 85%": (1.7, 0.3),
    "all or nothing": (0.5, 0.5),
    "near 100%": (9.7, 0.3),
    "near 0%": (0.3, 9.7),
}
CHANGES: dict[str, Change] = {
    "none": lambda rates, chance: rates,
    "a tenth of each rate": lambda rates, chance: 0.9 * rates,
    "uneven": lambda rates, chance: np.clip(rates + chance.normal(-0.05, 0.2, len(rates)), 0, 1),
    "unrelated": lambda rates, chance: chance.permutation(rates),
}
RARE_COLLAPSE: dict[str, Change] = {
    f"1 word in {n}": lambda rates, chance, n=n: rates * (chance.random(len(rates)) > 1 / n)  # type: ignore[misc]
    for n in (5, 20)
}
_POPULATION = 20_000


class Study(NamedTuple):
    """Outcomes by word and seed, and the true change in points."""

    before: Rates
    after: Rates
    truth: float


def studies(
    size: tuple[int, int],
    words: str,
    change: Change,
    *,
    same_noise: bool,
    trials: int,
) -> Iterator[Study]:
    """With `same_noise`, a seed is as lucky for one model as for the other."""
    chance = np.random.default_rng([*size, list(WORDS).index(words), same_noise])
    old = chance.beta(*WORDS[words], _POPULATION)
    new = change(old, chance)
    for _ in range(trials):
        chosen, luck = chance.integers(_POPULATION, size=(size[0], 1)), chance.random(size)
        before = luck < old[chosen]
        after = (luck if same_noise else chance.random(size)) < new[chosen]
        truth = (new - old).mean() if size[0] > 1 else (new - old)[chosen].mean()
        yield Study(before.astype(float), after.astype(float), 100 * float(truth))


def paired_coverage(drawn: Iterator[Study]) -> float:
    def covers(study: Study) -> bool:
        found = paired_difference((study.after - study.before).tolist())
        assert found.low is not None and found.high is not None and found.low < found.high
        return found.low <= study.truth <= found.high

    return round(100 * fmean(map(covers, drawn)), 1)


def rate_coverage(size: tuple[int, int], words: str, trials: int) -> float:
    chance, (a, b) = np.random.default_rng(size), WORDS[words]

    def covers(rates: Rates) -> bool:
        found = rate(chance.binomial(size[1], rates).tolist(), [size[1]] * size[0])
        assert found.low is not None and found.high is not None
        return bool(found.low <= 100 * (a / (a + b) if size[0] > 1 else rates[0]) <= found.high)

    return round(100 * fmean(map(covers, chance.beta(a, b, (trials, size[0])))), 1)


def failure_rate(drawn: Iterator[Study], fail_above: float, figures: int = 1) -> float:
    """How often `compare` fails, with each `figures` studies as the strategies of one run.

    Every miss is a duplicate, so each strategy's two gated figures are one.
    """
    confidence = shared_confidence(2 * figures)

    def fails(study: Study) -> bool:
        change = asdict(paired_difference((study.after - study.before).tolist(), confidence))
        return decide(cast(Interval, change), "single_sense", fail_above) == "failed"

    runs = zip(*[drawn] * figures, strict=True)
    return round(100 * fmean(any(map(fails, run)) for run in runs), 1)


def falling(points: float) -> Change:
    return lambda rates, chance: rates * (1 - points / 100 / rates.mean())


def gated(before: Senses, after: Senses, fail_above: float) -> tuple[Outcome, float]:
    """The gate's outcome, with the percentage of the images that it took."""
    changes = {
        ("raw", "judge", metric): hit(after) * 1.0 - hit(before) for metric, hit in HITS.items()
    }
    gate, (words, seeds) = SequentialGate(changes, fail_above, MAX_LOST), before.shape
    names, rounds = list(map(str, range(words))), 0
    while gate.outcome == "undecided" and rounds < seeds:
        drawn = {
            f: dict(zip(names, c[:, [rounds]].tolist(), strict=True)) for f, c in changes.items()
        }
        gate.add(drawn, {})
        rounds += 1
    return gate.outcome, 100 * rounds / seeds


def gate_trials(
    fall: float, words: str, *, same_noise: bool, trials: int, size: tuple[int, int] = (171, 50)
) -> list[tuple[Outcome, float]]:
    """At `--fail-above 2`. One miss in three shows no sense, and the others are duplicates."""
    chance, found = np.random.default_rng([round(fall), same_noise]), []
    for _ in range(trials):
        old, luck = chance.beta(*WORDS[words], (size[0], 1)), chance.random(size)
        sides = (
            (old, luck),
            (falling(fall)(old, chance), luck if same_noise else chance.random(size)),
        )
        senses = (np.where(u < p, 1, 2 * (1 - u > (1 - p) / 3)) for p, u in sides)
        found.append(gated(next(senses), next(senses), 2))
    return found


def gate_summary(found: list[tuple[Outcome, float]]) -> dict[str, float]:
    outcomes: list[str] = [outcome for outcome, _ in found]
    shares = {o: round(100 * outcomes.count(o) / len(found), 1) for o in sorted(set(outcomes))}
    return {**shares, "median_images": median(images for _, images in found)}


def interval_coverage() -> dict[str, object]:
    """By size, the least coverage in percent over the kinds of words, changes and noise."""

    def least(size: tuple[int, int], changes: dict[str, Change]) -> float:
        def coverage(kind: tuple[str, Change, bool], trials: int = 200) -> float:
            return paired_coverage(studies(size, *kind[:2], same_noise=kind[2], trials=trials))

        # The least of many rough figures is mostly noise, so the worst kinds get more trials.
        kinds = sorted(product(WORDS, changes.values(), (False, True)), key=coverage)
        return min(coverage(kind, 2000) for kind in kinds[:3])

    return {
        "{} x {}".format(*size): {
            "rates": min(rate_coverage(size, words, 2000) for words in WORDS),
            "differences": least(size, CHANGES),
            "differences_with_rare_collapse": least(size, RARE_COLLAPSE),
        }
        for size in SIZES
    }


def compare_errors() -> dict[str, object]:
    """By size: how often equal models fail at 0 points, and the power at 2, in percent."""

    def false_alarms(size: tuple[int, int], figures: int) -> float:
        # Independent noise at 50% varies most, so the intervals have the least to spare.
        drawn = studies(
            size, "alike, 50%", CHANGES["none"], same_noise=False, trials=1000 * figures
        )
        return failure_rate(drawn, 0, figures)

    def power(size: tuple[int, int], points: float) -> float:
        drawn = studies(size, "unlike, 85%", falling(points), same_noise=False, trials=200)
        return failure_rate(drawn, 2)

    return {
        "{} x {}".format(*size): {
            "false_alarms": {f"{n} figures": false_alarms(size, n) for n in (1, 4)},
            "power": {f"{points} points": power(size, points) for points in (10, 20, 50)},
        }
        for size in SIZES
    }


def gate_errors() -> dict[int, dict[str, float]]:
    """By the fall in points, at 171 words by 50 seeds. Either error is likeliest at exactly 2.

    Words are alike and the models share no noise, which is the hardest case.
    """
    return {
        fall: gate_summary(gate_trials(fall, "alike, 85%", same_noise=False, trials=500))
        for fall in (0, 2, 10)
    }


FIGURES = [interval_coverage, compare_errors, gate_errors]
