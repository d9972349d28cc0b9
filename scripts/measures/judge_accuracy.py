"""The similarity judge on real generated images and on the control, through whole runs."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.stats import bootstrap, mannwhitneyu

import onesense
from measures import DATA
from onesense.core.tables import read_table
from onesense.judges.cascade import Settings
from onesense.runs.export import ExportedImage
from onesense.stats.intervals import rate

JUDGE = "similarity"
FALSE_ALARM_SHARE = 0.03
Figures = dict[str, object]


class Labelled(NamedTuple):
    word: str
    labelled: frozenset[str]
    shown: frozenset[str]
    score: float

    @property
    def is_duplicate(self) -> bool:
        return len(self.labelled) > 1


def real_senses() -> Figures:
    return _real_senses("objects")


def real_senses_crops() -> Figures:
    """The method and the inventory of version 0.1.0."""
    return _real_senses("crops", inventory="1")


def duplicates() -> Figures:
    """The homonym paper's six."""
    with TemporaryDirectory() as folder:
        images = _judged(DATA / "duplicates", folder)
    found = sum(len(image["shows"][JUDGE]) > 1 for image in images)
    scores = {image["case"]: round(image["duplicate"][JUDGE], 2) for image in images}
    return {"found": f"{found} of {len(images)}", "scores": scores}


def agiqa() -> Figures:
    manifest = DATA / "agiqa" / "manifest.csv"
    with TemporaryDirectory() as folder:
        _judged(manifest, folder)
        return dict(onesense.rating_agreement(folder, JUDGE, manifest))


def control() -> Figures:
    """A pictogram is one thing, so every duplicate is a false alarm."""
    with TemporaryDirectory() as folder:
        request = onesense.Request(models=["pictograms"], strategies=["raw"], seeds="0")
        onesense.run(folder, request)
        images = list(onesense.export(folder))
    alarms = [image["case"] for image in images if len(image["shows"][JUDGE]) > 1]
    return {"false_alarms": _share(len(alarms), len(images)), "words": alarms}


def _judged(
    source: Path, folder: str, method: str = "objects", inventory: str | None = None
) -> list[ExportedImage]:
    onesense.import_images(source, folder, senses=inventory)
    onesense.judge(folder, [onesense.JudgeChoice(JUDGE, options={"method": method})])
    return list(onesense.export(folder))


def _real_senses(method: str, inventory: str | None = None) -> Figures:
    manifest = DATA / "real_senses" / "manifest.csv"
    rows = {row["file"]: row for row in read_table(manifest, ["file", "word", "shows"])}
    with TemporaryDirectory() as folder:
        exported = _judged(manifest, folder, method, inventory)
    judged = [(rows[str(image["source"])], image) for image in exported]
    images = [
        Labelled(
            row["word"],
            # The inventory's bass guitar covers the double bass.
            frozenset(sense.partition("/")[0] for sense in row["shows"].split("|") if sense),
            frozenset(image["shows"][JUDGE]),
            image["duplicate"][JUDGE],
        )
        for row, image in judged
    ]
    words = sorted({image.word for image in images})
    cleared = [image.is_duplicate for image in images if image.score < Settings.clear_below]
    return {
        **_detection(images),
        "hdr": _share(sum(len(image.shown) > 1 for image in images), len(images)),
        "no_sense_shown": sum(not image.shown for image in images),
        "no_sense_labelled": sum(not image.labelled for image in images),
        "same_senses": _share(sum(image.shown == image.labelled for image in images), len(images)),
        "by_word": {word: _detection([i for i in images if i.word == word]) for word in words},
        "threshold_from_other_words": _held_out(images),
        "cleared_by_cascade": {"duplicates": sum(cleared), "others": cleared.count(False)},
    }


def _detection(images: Sequence[Labelled]) -> Figures:
    two, rest = ([i for i in images if i.is_duplicate == wanted] for wanted in (True, False))
    figures: Figures = {"false_alarms": _share(sum(len(i.shown) > 1 for i in rest), len(rest))}
    if two:
        figures["found"] = _share(sum(len(image.shown) > 1 for image in two), len(two))
        scores = [image.score for image in two], [image.score for image in rest]
        # Four words are too few to resample, so this is the interval for these words.
        interval = bootstrap(scores, _auroc, method="percentile", n_resamples=2000, random_state=0)
        figures["auroc"] = np.round([_auroc(*scores), *interval.confidence_interval], 3).tolist()
    return figures


def _held_out(images: Sequence[Labelled]) -> Figures:
    """Each word is decided by the threshold that gives the others 3% false alarms."""
    cuts = {
        word: np.quantile(
            [image.score for image in images if image.word != word and not image.is_duplicate],
            1 - FALSE_ALARM_SHARE,
        )
        for word in {image.word for image in images}
    }
    alarms = [image.is_duplicate for image in images if image.score > cuts[image.word]]
    return {"found": sum(alarms), "false_alarms": len(alarms) - sum(alarms)}


def _auroc(two: Sequence[float], rest: Sequence[float]) -> float:
    return float(mannwhitneyu(two, rest, method="asymptotic").statistic / len(two) / len(rest))


def _share(hits: int, total: int) -> Figures:
    return {"count": f"{hits} of {total}", **asdict(rate([hits], [total]))}


FIGURES = (real_senses, real_senses_crops, duplicates, agiqa, control)
