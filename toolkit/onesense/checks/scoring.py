"""Scoring images in memory, with judges that stay loaded."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from PIL import Image

from onesense.checks.expectations import Expectation, expectations
from onesense.checks.images import as_picture, each_image
from onesense.checks.scores import Score, decide
from onesense.core.errors import ItemError, OnesenseError
from onesense.core.limits import check_prompt
from onesense.core.pictures import is_black
from onesense.core.progress import batches, within_memory
from onesense.core.runtime import Runtime
from onesense.core.user_code import Function, is_function
from onesense.core.vocabulary import VocabularySource
from onesense.judges import (
    Assessment,
    Judge,
    JudgeChoice,
    JudgeSpec,
    MixesCases,
    batch_size,
    combined,
    load_judge,
    resolve_judge,
)
from onesense.models.cache import PROCESS_MODELS
from onesense.models.weights import Weights

Pair = tuple[Expectation, Image.Image]


def score(
    images: Any,
    prompts: str | Iterable[str],
    *,
    avoid: str | Iterable[str] = (),
    judge: JudgeChoice | str | Function | None = None,
    vocabulary: VocabularySource = None,
    runtime: Runtime | None = None,
) -> list[Score]:
    """Check each image against its prompt. One prompt serves for all the images.

    Args:
        images: PIL images, paths, arrays or tensors, or one batch. Levels are floats from 0 to 1
            or integers from 0 to 255.
        prompts: One for each image.
        avoid: Things that no image should show.
        judge: As for a run. Its models stay loaded for the next call.
        vocabulary: Your own words, preferred senses and terms to keep: a file or a mapping.
        runtime: The device and the batch size.
    """
    given, runtime = each_image(images), runtime or Runtime()
    texts = [prompts] * len(given) if isinstance(prompts, str) else _texts(prompts, "prompt")
    texts *= len(given) if len(texts) == 1 else 1
    if len(texts) != len(given):
        raise OnesenseError(f"There are {len(given):,} images and {len(texts):,} prompts.")
    avoided = _texts([avoid] if isinstance(avoid, str) else avoid or (), "thing to avoid")
    expected = expectations(_texts(texts, "prompt"), avoided, vocabulary, runtime)
    spec, loaded = judge_for(judge, runtime)

    def score_batch(numbers: list[int]) -> list[Score]:
        pairs = [(expected[texts[n]], as_picture(given[n], f"image {n}")) for n in numbers]
        found = zip(pairs, _assess(loaded, pairs), strict=True)
        return [_decide(*pair, assessment, spec.threshold) for pair, assessment in found]

    size = batch_size(loaded, runtime)
    key = (lambda n: None) if isinstance(loaded, MixesCases) else texts.__getitem__
    return list(chain(*within_memory(score_batch, batches(range(len(given)), key, size))))


def judge_for(
    judge: JudgeChoice | str | Function | None, runtime: Runtime
) -> tuple[JudgeSpec, Judge]:
    """Loaded once for the process."""
    choice = judge if isinstance(judge, JudgeChoice | None) else JudgeChoice(judge)

    def load() -> tuple[JudgeSpec, Judge]:
        spec = resolve_judge(choice, None, runtime) if choice else _default_judge(runtime)
        return spec, load_judge(spec, runtime)

    if choice and is_function(choice.name):
        return load()
    key = ("judge", repr(choice), runtime if choice else runtime.torch_device())
    return PROCESS_MODELS.get(key, load)


def _default_judge(runtime: Runtime) -> JudgeSpec:
    from onesense.models.local.cpu_kernels import has_int8

    in_int8 = runtime.torch_device() == "cpu" and has_int8()
    weights = Weights(combined.DEFAULT_MODEL, precision="int8" if in_int8 else "float32")
    return JudgeSpec("combined", weights, vars(combined.Settings()))


def _texts(given: Any, what: str) -> list[str]:
    texts = list(given) if isinstance(given, Iterable) else [given]
    for text in texts:
        if not isinstance(text, str):
            raise OnesenseError(f"A {what} must be text, and not {type(text).__name__}.")
        check_prompt(text, f"A {what}")
        if not text.strip():
            raise OnesenseError(f"A {what} is empty.")
    return texts


def _assess(judge: Judge, pairs: Sequence[Pair]) -> list[Assessment]:
    cases, pictures = [expected.case for expected, _ in pairs], [picture for _, picture in pairs]
    try:
        if isinstance(judge, MixesCases):
            return judge.assess_each(cases, pictures)
        return judge.assess(cases[0], pictures)
    except ItemError as error:
        if len(pairs) > 1:  # One bad image must not cost its batch.
            return [_assess(judge, [pair])[0] for pair in pairs]
        return [Assessment(error=str(error))]


def _decide(
    expected: Expectation, picture: Image.Image, found: Assessment, threshold: float
) -> Score:
    if is_black(picture):
        return Score(0.0, False, reasons=["It is black, as a safety filter or NaNs leave it."])
    if not all(map(math.isfinite, found.scores.values())):
        found = Assessment(error="a score is not a number")
    return decide(expected, found, threshold)
