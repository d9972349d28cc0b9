"""`score` and the question models, against people's ratings of real generated images."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from scipy.stats import spearmanr
from tqdm import tqdm

import onesense
from measures import DATA
from onesense.checks.expectations import Expectation, expectations
from onesense.checks.scores import decide
from onesense.checks.scoring import judge_for
from onesense.core.pictures import read_picture
from onesense.core.tables import read_table
from onesense.judges import Assessment, combined, similarity

RUNTIME = onesense.Runtime()
FOLDS, COMPARED_PROMPTS = 5, 12
BAD, GOOD, GOOD_FAILED = 3, 4.5, 0.06
# All have one sum, so that folds which choose different ones still score on one scale.
WEIGHTS = [
    (1.25 / (1 + a + b), 1.25 * a / (1 + a + b), 1.25 * b / (1 + a + b))
    for a, b in product((0, 0.5, 1, 2), repeat=2)
]
COMPARED: dict[str, dict[str, Any]] = {
    "vqa": {"precision": "int8"},
    "yes-probability": {"least_answer_probability": 0},
}
# fmt: off
THINGS = {
    "apples and oranges": "an apple", "armchair critic": "an armchair", "bear market": "a bear",
    "banana republic": "a banana", "black box": "a box", "brass ring": "a ring",
    "bull market": "a bull", "busy bee": "a bee", "cat's eyes": "a cat", "cold turkey": "a turkey",
    "copy cat": "a cat", "devil's advocate": "a devil", "dog's dinner": "a dog",
    "eye candy": "candy", "flower child": "a flower", "guinea pig": "a guinea pig",
    "heart of gold": "a heart", "hen party": "a hen", "hot potato": "a potato",
    "ivory tower": "a tower", "loan shark": "a shark", "lounge lizard": "a lizard",
    "night owl": "an owl", "open book": "a book", "piece of cake": "a cake",
    "pins and needles": "a needle", "pipe dream": "a pipe", "rat race": "a rat", "rat run": "a rat",
    "red flag": "a flag", "shrinking violet": "a violet", "spring chicken": "a chicken",
    "top dog": "a dog", "white elephant": "an elephant", "white hat": "a hat",
}
# fmt: on


class Rated(NamedTuple):
    model: str
    rating: float
    expected: Expectation
    found: Assessment

    def value(self, settings: combined.Settings) -> float:
        """What `score` would give with these settings. No rated prompt has a second passage."""
        signs = np.array(self.found.raw["statement"], dtype=float)
        weighed = signs @ settings.statement_weights - settings.statement_midpoint
        follows = float(expit(min(weighed, signs[2] - similarity.Settings.midpoint)))
        found = replace(self.found, scores=self.found.scores | {"stated": follows})
        return decide(self.expected, found, settings.threshold).value


def faithfulness() -> dict[str, Any]:
    """Fits the combined judge's settings, and scores each fifth of the prompts by the others'."""
    sets = {name: list(_rated(name)) for name in ("tifa", "agiqa")}
    fold_of = {
        prompt: place % FOLDS for name in sets for place, prompt in enumerate(_shuffled(name))
    }

    def fold(image: Rated) -> int:
        return fold_of[image.expected.case.text]

    fits = [_fit(*([i for i in sets[n] if fold(i) != k] for n in sets)) for k in range(FOLDS)]
    to_all = _fit(*sets.values())
    settings: dict[str, Callable[[Rated], combined.Settings]] = {
        "held_out": lambda image: fits[fold(image)],
        "in_sample": lambda image: to_all,
    }
    figures: dict[str, Any] = {
        "fitted_to_all": vars(to_all),
        "is_shipped": to_all == combined.Settings(),
    }
    for (kind, of), (name, images) in product(settings.items(), sets.items()):
        values = np.array([image.value(of(image)) for image in images])
        ratings = np.array([image.rating for image in images])
        figures[f"{name}_{kind}"] = {
            "spearman": round(spearmanr(values, ratings)[0], 3),
            "within_generators": round(_within_generators(images, values), 3),
            "bad_failed": _count(values[ratings < (BAD if name == "tifa" else 2)] < 0.5),
            "good_failed": _count(values[ratings >= (GOOD if name == "tifa" else 3.5)] < 0.5),
        }
    return figures


def _rows(name: str) -> list[Any]:
    return list(read_table(DATA / name / "manifest.csv", ["file"]))


def _shuffled(name: str) -> list[str]:
    prompts = sorted({row["prompt"] for row in _rows(name)})
    random.Random(0).shuffle(prompts)
    return prompts


def _rated(name: str) -> Iterator[Rated]:
    _, judge = judge_for(None, RUNTIME)
    expected = expectations(_shuffled(name), (), None, RUNTIME)
    for row in tqdm(_rows(name)):
        own = expected[row["prompt"]]
        (found,) = judge.assess(own.case, [read_picture(DATA / name / row["file"])])
        yield Rated(row["model"], float(row["human_score"]), own, found)


def _fit(tifa: Sequence[Rated], agiqa: Sequence[Rated]) -> combined.Settings:
    def weighed(images: Sequence[Rated], weights: Sequence[float]) -> np.ndarray:
        return np.array([image.found.raw["statement"] for image in images], dtype=float) @ weights

    def merit(weights: Sequence[float]) -> float:
        return fmean(_within_generators(one, weighed(one, weights)) for one in (tifa, agiqa))

    best, good = max(WEIGHTS, key=merit), [image for image in tifa if image.rating >= GOOD]
    tried = (
        combined.Settings(statement_weights=best, statement_midpoint=step / 20)
        for step in range(120, -21, -1)
    )
    return next(s for s in tried if fmean(i.value(s) < s.threshold for i in good) <= GOOD_FAILED)


def _within_generators(images: Sequence[Rated], values: np.ndarray) -> float:
    models, ratings = np.array([i.model for i in images]), np.array([i.rating for i in images])
    return fmean(spearmanr(values[models == m], ratings[models == m])[0] for m in set(models))


def _count(hits: Sequence[bool] | np.ndarray) -> str:
    return f"{sum(hits)} of {len(hits)}"


def question_models() -> dict[str, Any]:
    """On a seeded sample of TIFA: one question, one for each thing, and DSG's own questions."""
    prompts, dsg = _shuffled("tifa")[:COMPARED_PROMPTS], defaultdict(list)
    rows = [row for row in _rows("tifa") if row["prompt"] in prompts]
    for asked in read_table(DATA / "tifa" / "questions.csv", ["file"]):
        dsg[asked["file"]].append(asked)
    expected, figures = expectations(prompts, (), None, RUNTIME), dict[str, dict[str, Any]]()
    for name, options in COMPARED.items():
        _, judge = judge_for(onesense.JudgeChoice(name, options=options), RUNTIME)
        means, agreed = [], defaultdict(list)
        for row in tqdm(rows):
            case, theirs = expected[row["prompt"]].case, dsg[row["file"]]
            ours = combined.Routes(replace(case, readings=case.readings[:1])).questions
            texts = [*ours, *(asked["question"] for asked in theirs)]
            readings = [
                onesense.Reading(str(n), "stated", "", q, q, q) for n, q in enumerate(texts)
            ]
            picture = read_picture(DATA / "tifa" / row["file"])
            (found,) = judge.assess(replace(case, readings=tuple(readings)), [picture])
            parts = np.split(list(found.scores.values()), [1, len(ours)])
            means.append(
                [*(p.mean() if len(p) else np.nan for p in parts), float(row["human_score"])]
            )
            for asked, yes in zip(theirs, parts[2], strict=True):
                answers = {asked[f"{m}_answer"] for m in ("pali17b", "mplug", "instructblip")}
                if answers in ({"yes"}, {"no"}):
                    agreed[min(answers)].append((yes >= 0.5) == (answers == {"yes"}))
        *columns, ratings = np.transpose(means)
        ranks = [round(float(spearmanr(c, ratings, nan_policy="omit")[0]), 2) for c in columns]
        figures[name] = dict(zip(("one_question", "things", "dsg"), ranks, strict=True))
        figures[name] |= {f"agreed_{answer}": _count(hits) for answer, hits in agreed.items()}
    return figures


def unwanted() -> dict[str, str]:
    """How often `avoid` finds the thing that an idiom names, in its two kinds of picture."""
    found = defaultdict(list)
    for row in tqdm(_rows("compounds")):
        if row["role"] in ("literal", "idiomatic") and (thing := THINGS.get(row["compound"])):
            (score,) = onesense.score(DATA / "compounds" / row["file"], "a picture", avoid=thing)
            found[row["role"]].append(bool(score.unwanted))
    return {role: _count(hits) for role, hits in found.items()}


def related_objects() -> dict[str, str]:
    """Pictures of the animal that were drawn with a baseball, and count as duplicate bats."""
    rows = [r for r in _rows("real_senses") if "baseball" in r["prompt"] and r["shows"] == "animal"]
    scores = onesense.score([DATA / "real_senses" / row["file"] for row in rows], "a bat")
    return {"duplicates": _count([len(score.shows) > 1 for score in scores])}


FIGURES = (faithfulness, question_models, unwanted, related_objects)
