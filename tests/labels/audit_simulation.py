"""Simulated audits with a known truth. Run this file for the table in docs/human-evaluation.md."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, ndtri

from onesense.labels.audit import RARE, allocate, stratify
from onesense.stats.correction import Images, correct


@dataclass(frozen=True)
class World:
    """Words differ in their true rate, and the judge has its own bias for each word."""

    auroc: float
    labels: int
    rate: float = 0.05
    words: int = 171
    seeds: int = 50
    # The correlation of two images of one word. At 0.15 half the words are under 1%.
    within_word: float = 0.15
    judge_rate: float = 0.10
    # The share of the variance of the judge's noise that belongs to the word.
    word_bias: float = 0.3
    use_judge: bool = True

    def images(self, chance):
        """Each image's word, whether it is a duplicate, and the judge's score."""
        strength = 1 / self.within_word - 1
        rates = chance.beta(self.rate * strength, (1 - self.rate) * strength, self.words)
        word = np.repeat(np.arange(self.words), self.seeds)
        truth = chance.random(len(word)) < rates[word]
        noise = np.sqrt(self.word_bias) * chance.normal(size=self.words)[word]
        noise += np.sqrt(1 - self.word_bias) * chance.normal(size=len(word))
        signal = noise + np.sqrt(2) * ndtri(self.auroc) * truth
        return word, truth, expit(signal - np.quantile(signal, 1 - self.judge_rate))

    def audit(self, chance):
        word, truth, scores = self.images(chance)
        if not self.use_judge:
            scores = np.zeros(len(word))
        members, rates = zip(*stratify(scores, RARE), strict=True)
        counts = allocate(list(map(len, members)), rates, [0] * len(rates), self.labels)
        stratum, labelled = np.zeros(len(word), int), np.full(len(word), np.nan)
        for number, (images, count) in enumerate(zip(members, counts, strict=True)):
            stratum[images] = number
            drawn = chance.choice(images, count, replace=False)
            labelled[drawn] = truth[drawn]
        return correct(Images(word, stratum, np.ones(len(word)), 1.0 * (scores >= 0.5), labelled))


@dataclass(frozen=True)
class Outcome:
    coverage: float
    width: float
    mean: float


def simulate(world, audits=1000):
    """Every audit has new words, so an interval must cover the rate over all words like them."""
    chance, truth = np.random.default_rng(0), 100 * world.rate
    found = [world.audit(chance).estimate() for _ in range(audits)]
    return Outcome(
        coverage=100 * np.mean([e.low <= truth <= e.high for e in found]),
        width=np.mean([e.high - e.low for e in found]),
        mean=np.mean([e.value for e in found]),
    )


def labels_alone(world, width, audits):
    """How many randomly chosen labels give that mean width without a judge."""
    counts = [round(world.labels * factor) for factor in (0.8, 1.2, 1.8, 2.7, 4)]
    widths = [simulate(replace(world, labels=n, use_judge=False), audits).width for n in counts]
    return round(np.exp(np.interp(-np.log(width), -np.log(widths), np.log(counts))))


if __name__ == "__main__":
    print("| AUROC | Labels | Coverage | Mean estimate | Mean width | Labels alone | Saved |")
    for auroc in (0.83, 0.95):
        for labels in (50, 200, 500, 1000):
            world = World(auroc, labels)
            outcome = simulate(world, 2000)
            alone = labels_alone(world, outcome.width, 1000)
            print(
                f"| {auroc} | {labels:,} | {outcome.coverage:.1f}% | {outcome.mean:.2f}%"
                f" | {outcome.width:.1f} | {alone:,} | {1 - labels / alone:.0%} |"
            )
