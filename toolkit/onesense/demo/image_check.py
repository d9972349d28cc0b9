"""Which senses of a word an uploaded image shows."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from onesense.core.nouns import Case
from onesense.core.pictures import read_picture
from onesense.demo import visitors
from onesense.demo.backend import Backend
from onesense.demo.findings import Finding, describe
from onesense.demo.visitors import VisitorError, told_as
from onesense.detection import Detection, Findings, examine_many, homonym_senses
from onesense.judges import JudgeSpec
from onesense.reports.tiles import Box, boxes_of
from onesense.stats.metrics import shown_readings


@dataclass(frozen=True)
class Check:
    case: Case
    scores: dict[str, float]
    finding: Finding
    judge: JudgeSpec
    picture: Image.Image
    boxes: list[Box]


def check_image(backend: Backend, file: Path, word: str) -> Check:
    word = visitors.checked_text(word, "word", visitors.ANSWER_CHARACTERS).casefold()
    (found,) = examine_many([word], Detection(detector="rules"))
    named = {each.word for each in found.senses} if isinstance(found, Findings) else set()
    if not homonym_senses(word) and len(named) == 1:
        (word,) = named  # "Palms" and "a palm" are the word too.
    if not (senses := homonym_senses(word)):
        raise VisitorError("Name one word with several senses, such as palm, crane or bat.")
    case, picture = Case(word, word, "homonym", senses), _read_upload(file)
    spec, judge = backend.judge(case)
    with told_as("The judge failed on this image."):
        (assessment,) = judge.assess(case, [picture])
    if assessment.error:
        raise VisitorError("The judge gave no verdict on this image.")
    shown = shown_readings(assessment.scores, spec.threshold)
    boxes = boxes_of(case, shown, assessment.regions)
    return Check(case, assessment.scores, describe(case, shown, ()), spec, picture, boxes)


def _read_upload(file: Path) -> Image.Image:
    limit = f"an image of at most {visitors.UPLOAD_MEGAPIXELS} megapixels"
    with told_as(f"The file is damaged, or is not {limit}."):
        with Image.open(file) as header:
            if header.width * header.height > visitors.UPLOAD_MEGAPIXELS * 10**6:
                raise VisitorError(f"The file is too large. Upload {limit}.")
        return read_picture(file)
