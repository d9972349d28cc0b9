"""The judges that score readings, on pictograms."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoModelForImageTextToText, AutoProcessor

import onesense
from benchmarks.timing import Options, race
from onesense.judges import load_judge, resolve_judge
from onesense.judges import similarity as similarity_judge
from onesense.judges import yes_probability as yes_judge
from onesense.models.generators import CONTROL, generator_module
from onesense.models.local import cpu_kernels
from onesense.models.messages import answer_word
from onesense.models.model_options import resolve_model
from onesense.models.weights import pin
from onesense.runs.stages.judging import judge_with

RUNTIME = onesense.Runtime()
WORDS = onesense.load_benchmark("homonyms").cases
_PRECISION = torch.float32 if RUNTIME.torch_device() == "cpu" else "auto"


def pictograms(prompts: Sequence[str]) -> list[Image.Image]:
    spec = resolve_model(onesense.Model(CONTROL, size=512), None, RUNTIME)
    control = generator_module(CONTROL).load(spec, RUNTIME)
    drawn = (control.render(prompt, [seed])[0].picture for seed, prompt in enumerate(prompts))
    return [picture for picture in drawn if picture]


def plain_model(kind: Any, name: str) -> Any:
    """The library's model, with the kernels that the product has."""
    model = kind.from_pretrained(name, dtype=_PRECISION, device_map=RUNTIME.torch_device())
    if RUNTIME.torch_device() == "cpu" and cpu_kernels.onednn_is_faster():
        cpu_kernels.tune(model)
    return model


def _close(ours: Sequence[float], theirs: Sequence[float]) -> bool:
    return np.allclose(ours, theirs, atol=1e-3 if torch.float32 == _PRECISION else 0.05)


def yes_probability(options: Options) -> dict[str, Any]:
    readings = tuple(
        replace(reading, id=str(number))
        for number, reading in enumerate([r for case in WORDS[:3] for r in case.readings][:6])
    )
    case, settings = replace(WORDS[0], readings=readings), yes_judge.Settings()
    judge = yes_judge.load(pin(yes_judge.DEFAULT_MODEL), settings, RUNTIME)
    model = plain_model(AutoModelForImageTextToText, yes_judge.DEFAULT_MODEL)
    processor = AutoProcessor.from_pretrained(yes_judge.DEFAULT_MODEL, do_image_splitting=False)
    vocabulary = processor.tokenizer.get_vocab().items()
    yes, no = ([i for token, i in vocabulary if answer_word(token) == w] for w in ("yes", "no"))
    pictures = pictograms([reading.phrase for reading in readings[:4]])

    @torch.inference_mode()
    def one_pass(picture: Image.Image, question: str) -> float:
        asked = {"type": "text", "text": f"{question}\n{settings.instruction}"}
        messages = [{"role": "user", "content": [{"type": "image"}, asked]}]
        text = processor.apply_chat_template(messages, add_generation_prompt=True)
        inputs = processor(text=text, images=[picture], return_tensors="pt")
        logits = model(**inputs.to(model.device, model.dtype), logits_to_keep=1).logits
        chances = logits[0, -1].float().softmax(-1)
        return float(chances[yes].sum() / (chances[yes].sum() + chances[no].sum()))

    judge.assess(case, pictures[:1]), one_pass(pictures[0], "Is it warm?")
    return race(
        range(len(pictures)),
        lambda n: {n: list(judge.assess(case, [pictures[n]])[0].scores.values())},
        lambda n: {n: [one_pass(pictures[n], reading.question) for reading in readings]},
        "one forward pass per question",
        _close,
    )


def similarity(options: Options) -> dict[str, Any]:
    """Without crops, so that both sides look at an image once. The words have 2, 3 and 4 senses."""
    cases = [next(case for case in WORDS if len(case.readings) == n) for n in (2, 3, 4)]
    choice = onesense.JudgeChoice("similarity", options={"crops": False})
    judge = load_judge(resolve_judge(choice, None), RUNTIME)
    model = plain_model(AutoModel, similarity_judge.DEFAULT_MODEL)
    processor = AutoProcessor.from_pretrained(similarity_judge.DEFAULT_MODEL)

    @torch.inference_mode()
    def one_call(picture: Image.Image, texts: Sequence[str]) -> list[Any]:
        lower = [text.lower() for text in texts]
        inputs = processor(text=lower, images=picture, padding="max_length", return_tensors="pt")
        output = model(**inputs.to(model.device, model.dtype))
        return [
            vectors.float().cpu().numpy() for vectors in (output.image_embeds, output.text_embeds)
        ]

    # The unrelated captions are encoded before the timing starts, on both sides.
    blank = Image.new("RGB", (8, 8))
    _, distractors = one_call(blank, similarity_judge.Settings().distractors)
    judge.assess(WORDS[-1], [blank])
    with TemporaryDirectory() as folder:
        only, control = [case.id for case in cases], onesense.Model(CONTROL, size=512)
        request = onesense.Request(only=only, models=[control], seeds="0-49", judges=[choice])
        onesense.plan(folder, request)
        onesense.rewrite(folder)
        run = onesense.generate(folder)
        rows = {case: [row for row in run.rows() if row.case == case] for case in cases}

        def product(case: onesense.Case) -> dict[Any, Any]:
            judge_with(run, "similarity", judge, rows[case], replace(RUNTIME, batch_size=10))
            judged = (row for row in run.rows() if row.case == case)
            return {row.path: row.verdicts["similarity"].raw["deviations"] for row in judged}

        def baseline(case: onesense.Case) -> dict[Any, Any]:
            texts, found = [reading.phrase for reading in case.readings], {}
            for row in rows[case]:
                with Image.open(Path(folder, str(row.path))) as picture:
                    seen, phrases = one_call(picture, texts)
                found[row.path] = similarity_judge.evidence(
                    seen, phrases, distractors, case.readings
                )[0]
            return found

        return race(cases, product, baseline, "one image and its sense texts per call", _close)
