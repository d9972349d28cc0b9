"""`score` as an `evaluate` metric."""

from statistics import fmean
from typing import Any

import evaluate
from datasets import Features, Image, Value

from onesense.checks.images import as_picture, each_image
from onesense.checks.scoring import score


class ImageScores(evaluate.Metric):
    """`score` for `evaluate`: `predictions` are images, and `references` their prompts.

    `compute` takes the options of `score`. It gives the mean `value`, the share that is `ok`, and
    each image's `scores`.
    """

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Whether each image follows its prompt and shows nothing amiss.",
            citation="",
            features=Features(predictions=Image(), references=Value("string")),
        )

    def add_batch(self, *, predictions: Any = None, references: Any = None, **rest: Any) -> None:
        """`datasets` would cast arrays of floats to integers, which turns them black."""
        pictures = [as_picture(one, f"image {n}") for n, one in enumerate(each_image(predictions))]
        super().add_batch(predictions=pictures, references=references, **rest)

    def add(self, *, prediction: Any = None, reference: Any = None, **rest: Any) -> None:
        """One image and its prompt."""
        self.add_batch(predictions=[prediction], references=[reference], **rest)

    def _compute(self, predictions: Any, references: Any, **options: Any) -> dict[str, Any]:
        scores = score(predictions, references, **options)
        return {
            "value": fmean(found.value for found in scores),
            "ok": fmean(found.ok for found in scores),
            "scores": [found.as_json() for found in scores],
        }
