"""The gate on what 22 real models drew for 100 words, as counted by Cekinmez et al. (2026)."""

import csv
from collections import Counter, defaultdict
from functools import cache
from itertools import permutations
from statistics import fmean

import numpy as np

from measures import DATA
from measures.gating import HITS, gate_summary, gated
from onesense.reports.comparing.comparison_shapes import GATED_METRICS, Outcome
from onesense.reports.comparing.sense_changes import surely_changed, usual

_SEEDS, _TRIALS, _FAIL_ABOVE = 30, 5, 2
# By the most points that a model is truly worse.
_BANDS = {"not worse": 0, "up to 2 worse": 2, "2 to 5 worse": 5, "over 5 worse": 100}


@cache
def drawn() -> dict[str, dict[str, list[tuple[str, ...]]]]:
    """By model and word, the senses in each image, according to that study's Gemini judge."""
    found: dict[str, dict[str, list[tuple[str, ...]]]] = defaultdict(lambda: defaultdict(list))
    with (DATA / "drawn_senses/counts.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["judge"] == "gemini" and row["model"] != "people":
                senses = tuple(s for s in row["label"].split("+") if s not in ("unclear", "other"))
                found[row["model"]][row["word"]] += [senses] * int(row["count"])
    return found


def _shared(*models: str) -> list[list[list[tuple[str, ...]]]]:
    words = sorted(set.intersection(*(set(drawn()[model]) for model in models)))
    return [[drawn()[model][word] for word in words] for model in models]


def replayed(old: str, new: str, trials: int) -> tuple[float, list[tuple[Outcome, float]]]:
    """How much worse `new` truly is, and gates on seeds drawn afresh from each word's counts."""
    chance = np.random.default_rng(list(f"{old} {new}".encode()))
    a, b = ([np.array(list(map(len, word))) for word in side] for side in _shared(old, new))
    harm = max(
        100
        * GATED_METRICS[metric]
        * fmean(hit(x).mean() - hit(y).mean() for x, y in zip(a, b, strict=True))
        for metric, hit in HITS.items()
    )

    def sample(side: list[np.ndarray]) -> np.ndarray:
        return np.array([chance.choice(word, _SEEDS) for word in side])

    return harm, [gated(sample(a), sample(b), _FAIL_ABOVE) for _ in range(trials)]


def gate_replay() -> dict[str, object]:
    """Every ordered pair of models at `--fail-above 2`. Figures are percentages."""
    bands: dict[str, list[tuple[Outcome, float]]] = {band: [] for band in _BANDS}
    wrong = []
    for pair in permutations(drawn(), 2):
        harm, gates = replayed(*pair, _TRIALS)
        bands[next(band for band, most in _BANDS.items() if harm <= most)] += gates
        wrong += [found == ("passed" if harm > _FAIL_ABOVE else "failed") for found, _ in gates]
    every = [gate for gates in bands.values() for gate in gates]
    return {
        "pairs": len(every) // _TRIALS,
        "wrong": round(100 * fmean(wrong), 2),
        "all": gate_summary(every),
        **{band: {"pairs": len(g) // _TRIALS} | gate_summary(g) for band, g in bands.items()},
        "FLUX.1.1-pro to FLUX.2-max": gate_summary(replayed("FLUX.1.1-pro", "FLUX.2-max", 200)[1]),
    }


def sense_change_errors() -> dict[str, float]:
    """A report is false where the counts that the seeds are drawn from have one usual sense."""
    chance, false, found, changed, alarms = np.random.default_rng(0), [], 0, 0, []

    def counts(word: list[tuple[str, ...]], *, is_sampled: bool) -> Counter[str]:
        chosen = [word[i] for i in chance.integers(len(word), size=_SEEDS)] if is_sampled else word
        return Counter(senses[0] if len(senses) == 1 else "" for senses in chosen)

    for pair in [*permutations(drawn(), 2), *[(model, model) for model in drawn()] * 20]:
        words = list(zip(*_shared(*pair), strict=True))
        truth = [len({usual(counts(side, is_sampled=False)) for side in w}) > 1 for w in words]
        sampled = [(counts(a, is_sampled=True), counts(b, is_sampled=True)) for a, b in words]
        reported = [truth[index] for index in surely_changed(sampled)]
        if pair[0] == pair[1]:
            alarms.append(bool(reported))
        else:
            false.append(reported.count(False) / max(len(reported), 1))
            found, changed = found + sum(reported), changed + sum(truth)
    return {
        "false_discoveries": round(100 * fmean(false), 1),
        "changes_found": round(100 * found / changed, 1),
        "equal_models_with_any_report": round(100 * fmean(alarms), 1),
    }


FIGURES = [gate_replay, sense_change_errors]
