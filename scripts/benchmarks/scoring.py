"""`score` as a guard calls it: one picture, of a prompt that needs both models."""

from dataclasses import replace
from typing import Any

import torch
from transformers import AutoModel, AutoModelForVisualQuestionAnswering, AutoProcessor

import onesense
from benchmarks.judging import RUNTIME, pictograms
from benchmarks.timing import Options, race
from onesense.checks.scoring import judge_for
from onesense.judges import combined, similarity
from onesense.models.local.pretrained import load_pretrained
from onesense.models.weights import pin

_PROMPT = "a palm tree on a sandy beach"
_ROUNDS, _BATCH = range(3), 4


def _values(pictures: list[Any], **options: Any) -> dict[int, float]:
    return dict(enumerate(found.value for found in onesense.score(pictures, _PROMPT, **options)))


def _singly(pictures: list[Any], **options: Any) -> dict[int, float]:
    return {n: _values([picture], **options)[0] for n, picture in enumerate(pictures)}


def _close(ours: float, theirs: float) -> bool:
    return abs(ours - theirs) < 0.05


def _pictures() -> list[Any]:
    pictures = pictograms([_PROMPT] * _BATCH)
    _values(pictures[:1])
    return pictures


def score_single(options: Options) -> dict[str, Any]:
    pictures, baseline = _pictures(), f"an image of a batch of {_BATCH}"
    return race(_ROUNDS, lambda _: _singly(pictures), lambda _: _values(pictures), baseline, _close)


def score_int8(options: Options) -> dict[str, Any]:
    pictures, exact = (
        _pictures(),
        onesense.JudgeChoice("combined", options={"precision": "float32"}),
    )
    _values(pictures[:1], judge=exact)
    sides = (lambda _: _singly(pictures)), (lambda _: _singly(pictures, judge=exact))
    return race(_ROUNDS, *sides, "the same judge in float32", _close)


def score_overhead(options: Options) -> dict[str, Any]:
    """The baseline has its pixels and tokens ready. They agree on the answer about the prompt."""
    pictures, (spec, judge) = _pictures(), judge_for(None, RUNTIME)
    assert spec.weights
    precision = spec.weights.precision
    (siglip, for_siglip), (blip, for_blip) = (
        load_pretrained(kind, AutoProcessor, replace(pin(name), precision=precision), RUNTIME)
        for kind, name in (
            (AutoModel, similarity.DEFAULT_MODEL),
            (AutoModelForVisualQuestionAnswering, combined.DEFAULT_MODEL),
        )
    )
    case = onesense.score(pictures[0], _PROMPT)[0].case
    assert case
    odds = [float(found.raw["statement"][0]) for found in judge.assess(case, pictures)]
    questions = combined.Routes(case).questions
    asked = for_blip.tokenizer(questions, padding=True, return_tensors="pt").to(blip.device)
    starts = torch.full((len(questions), 1), blip.decoder_start_token_id, device=blip.device)
    yes, no = for_blip.tokenizer.convert_tokens_to_ids(["yes", "no"])
    small, large = (
        prepare(images=pictures, return_tensors="pt").pixel_values.to(blip.device).split(1)
        for prepare in (for_siglip, for_blip)
    )

    @torch.inference_mode()
    def bare(n: int) -> float:
        siglip.vision_model(small[n])
        # One row of patches serves every question, so that their keys are made once.
        patches = blip.vision_model(large[n]).last_hidden_state
        read = blip.text_encoder(**asked, encoder_hidden_states=patches).last_hidden_state
        logits = blip.text_decoder(starts, encoder_hidden_states=read).logits[0, 0]
        return float(logits[yes] - logits[no])

    bare(0)
    return race(
        _ROUNDS,
        lambda _: {n: odds[n] for n in _singly(pictures)},
        lambda _: {n: bare(n) for n in range(_BATCH)},
        "the two models' forward passes in transformers, on the same kernels",
        lambda ours, theirs: abs(ours - theirs) < 0.5,
    )
