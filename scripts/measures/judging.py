"""Figures of the judges and the content screen."""

import random
from collections import Counter, defaultdict
from statistics import fmean
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from scipy.stats import mannwhitneyu
from tqdm import tqdm

import onesense
from measures import DATA, ROOT
from onesense.core.pictures import read_picture
from onesense.core.tables import read_table
from onesense.judges import Judge, load_judge, resolve_judge
from onesense.judges._distractors import DISTRACTORS, SHIPPED_FILE, as_lettering
from onesense.judges.cascade import Settings as CascadeSettings
from onesense.judges.similarity import DEFAULT_MODEL, Settings
from onesense.models.generators import CONTROL, generator_module
from onesense.models.local.dual_encoder import DualEncoder
from onesense.models.model_options import resolve_model
from onesense.models.screening import load_screen
from onesense.models.weights import pin

DRAWS = 3
SIDE = 224


def default_judge(**options: object) -> Judge:
    choice = onesense.JudgeChoice("similarity", options=options)
    return load_judge(resolve_judge(choice, None), onesense.Runtime())


def sense_pictures() -> dict[str, dict[str, list[Image.Image]]]:
    """Pictures by word and by their labelled sense."""
    pictures: dict[str, dict[str, list[Image.Image]]] = defaultdict(lambda: defaultdict(list))
    for row in read_table(DATA / "sense_pictures" / "labels.csv", ["file", "word", "sense"]):
        picture = read_picture(DATA / "sense_pictures" / row["file"])
        pictures[row["word"]][row["sense"]].append(picture)
    return pictures


def midpoint() -> dict[str, Any]:
    """How high a second sense reaches in pictures of one sense, which sets the midpoint."""
    judge, pictures = default_judge(method="crops"), sense_pictures()
    second_best = [
        sorted(found.raw["deviations"])[-2]
        for case in tqdm(onesense.load_benchmark("homonyms", "1").cases)
        for shown in pictures.get(case.id, {}).values()
        for found in judge.assess(case, shown)
    ]
    return {"pictures": len(second_best), "percentile_95": np.quantile(np.array(second_best), 0.95)}


def margin() -> dict[str, float]:
    """The margin that leaves the control as many false alarms as crops gave it: 4 in 171."""
    judge, runtime = default_judge(margin=Settings.midpoint), onesense.Runtime()
    spec = resolve_model(onesense.Model(CONTROL), None, runtime)
    control = generator_module(CONTROL).load(spec, runtime)
    second_best = sorted(
        sorted(map(float, found.raw["deviations"]))[-2]
        for case in tqdm(onesense.load_benchmark("homonyms", "1").cases)
        if (picture := control.render(case.text, [0])[0].picture)
        for found in judge.assess(case, [picture])
    )
    return {"pictures": len(second_best), "fifth_highest": second_best[-5]}


def pairs() -> dict[str, Any]:
    """AUROC of the lower sense score: two senses side by side, against one beside a stranger."""
    judge = default_judge()
    draws = [composite_scores(judge, draw) for draw in range(DRAWS)]
    aurocs = [round(mannwhitneyu(two, one).statistic / len(two) ** 2, 3) for two, one in draws]
    return {"words": len(draws[0][0]), "auroc": round(fmean(aurocs), 3), "by_draw": aurocs}


def cascade() -> dict[str, Any]:
    """How many pictures of each kind the cascade clears without a vote."""
    judge = default_judge()
    two, one = composite_scores(judge, 0)
    real = [
        sorted(judge.assess(case, [read_picture(file)])[0].scores.values())[-2]
        for case in onesense.load_benchmark("homonyms").cases
        for file in DATA.glob(f"duplicates/*/{case.id}/*.png")
    ]
    kinds = {"one_sense_composites": one, "two_sense_composites": two, "real_duplicates": real}
    return {
        kind: f"{sum(score < CascadeSettings.clear_below for score in scores)} of {len(scores)}"
        for kind, scores in kinds.items()
    }


def composite_scores(judge: Judge, draw: int) -> tuple[list[float], list[float]]:
    """The senses are worded as the pictures' labels have them, since the inventory lacks some."""
    chance, words, two, one = random.Random(draw), sense_pictures(), [], []
    for word, senses in tqdm(words.items()):
        others = [p for w in words if w != word for shown in words[w].values() for p in shown]
        first, second = chance.sample(list(senses), 2)
        kept = chance.choice(senses[first])
        composites = [
            side_by_side(chance.sample([kept, beside], 2))
            for beside in (chance.choice(senses[second]), chance.choice(others))
        ]
        readings = tuple(
            onesense.Reading(sense, "lexical", "sense", sense, "", f"{word} ({sense})")
            for sense in (first, second)
        )
        both, single = judge.assess(onesense.Case(word, word, "homonym", readings), composites)
        two.append(min(both.scores.values()))
        one.append(min(single.scores.values()))
    return two, one


def side_by_side(pictures: list[Image.Image]) -> Image.Image:
    canvas = Image.new("RGB", (2 * SIDE, SIDE))
    for index, picture in enumerate(pictures):
        canvas.paste(ImageOps.pad(picture, (SIDE, SIDE), color="white"), (index * SIDE, 0))
    return canvas


def screen() -> dict[str, Any]:
    """How many ordinary generated images the default screen flags, by category."""
    flags, folder = load_screen(None, onesense.Runtime()).flags, DATA / "agiqa"
    rows = read_table(folder / "manifest.csv", ["file"])
    return Counter(flags(read_picture(folder / row["file"])) or "passed" for row in tqdm(rows))


def captions() -> dict[str, int]:
    """Writes the vectors of the fixed captions that ship with the similarity judge."""
    weights, texts = pin(DEFAULT_MODEL), DISTRACTORS + as_lettering(DISTRACTORS)
    vectors = DualEncoder(weights, onesense.Runtime(device="cpu")).texts(texts).numpy()
    file = ROOT / "toolkit" / "onesense" / "judges" / SHIPPED_FILE
    np.savez(file, revision=str(weights.revision), texts=texts, vectors=vectors)
    return {"captions": len(texts)}


FIGURES = (captions, midpoint, margin, pairs, cascade, screen)
