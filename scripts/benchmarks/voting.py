"""The vote judge. The real model writes every token, and its verdicts are then set."""

import random
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from benchmarks.judging import RUNTIME, WORDS, pictograms, plain_model
from benchmarks.timing import Options, race
from onesense import Case
from onesense.judges import votes as vote_judge
from onesense.judges._vote_prompts import list_senses
from onesense.models.language import load_vision_model
from onesense.models.local.pretrained import drop_shipped_sampling, sample_replies
from onesense.models.messages import Conversation, Discussion, Reply, Sampling, picture_messages
from onesense.models.weights import pin

_MODEL = vote_judge.DEFAULT_MODEL
_SETTINGS = vote_judge.Settings(max_tokens=128, verdict_only=True)
_SAMPLING = Sampling(_SETTINGS.temperature, _SETTINGS.top_p, _SETTINGS.max_tokens)
_SEEDS = range(_SETTINGS.samples)
_IMAGES, _BASELINE_IMAGES = 10, 2  # Of each word.
# An image's decision, and the text of each sample.
Outcome = tuple[bool, list[str]]


class _SetVerdicts:
    def __init__(self) -> None:
        self._model = load_vision_model(pin(_MODEL), RUNTIME, _SETTINGS.image_side)

    def poll(
        self,
        case: Case,
        pictures: Sequence[Image.Image],
        ballots: Sequence[Sequence[bool]],
        settings: vote_judge.Settings = _SETTINGS,
    ) -> list[Outcome]:
        self._ballots, self._written = ballots, [list[str]() for _ in pictures]
        found = vote_judge.VoteJudge(self, settings).assess(case, pictures)  # type: ignore[arg-type]
        return [(f.scores["duplicate"] == 1, w) for f, w in zip(found, self._written, strict=True)]

    def discuss(self, pictures: Sequence[Image.Image], request: str) -> Discussion:
        discussion = self._model.discuss(pictures, request)

        def reply(conversations: Sequence[Conversation], sampling: Sampling) -> list[Reply]:
            for conversation, written in zip(
                conversations, discussion(conversations, sampling), strict=True
            ):
                self._written[conversation.picture].append(written.text)
            return [Reply(f"DUPLICATE: {self._ballots[t.picture][t.seed]}") for t in conversations]

        return reply


def votes(options: Options) -> dict[str, Any]:
    pictures = {
        case: pictograms([case.readings[n % len(case.readings)].phrase for n in range(_IMAGES)])
        for case in WORDS[:2]
    }
    # One image in twenty is a duplicate, and a tenth of the votes on the others are wrong.
    chance = random.Random(0)
    ballots = {c: [[chance.random() < 0.1 for _ in _SEEDS] for _ in pictures[c]] for c in pictures}
    ballots[WORDS[1]][0] = [True for _ in _SEEDS]
    ours, plain = _SetVerdicts(), plain_model(AutoModelForImageTextToText, _MODEL)
    processor = AutoProcessor.from_pretrained(_MODEL, do_image_splitting=False)
    drop_shipped_sampling(plain, processor.tokenizer)
    early: list[Outcome] = []

    def product(case: Case) -> dict[Any, Outcome]:
        outcomes = ours.poll(case, pictures[case], ballots[case])
        early.extend(outcomes)
        return {(case, number): outcome for number, outcome in enumerate(outcomes)}

    @torch.inference_mode()
    def one_call(case: Case, number: int) -> Outcome:
        senses = list_senses(case.readings, _SETTINGS.senses)
        request = _SETTINGS.templates[_SETTINGS.prompt].format(prompt=case.text, senses=senses)
        messages = picture_messages({"type": "image"}, [request])
        text = processor.apply_chat_template(messages, add_generation_prompt=True)
        inputs = processor(
            text=[text for _ in _SEEDS],
            images=[[pictures[case][number]] for _ in _SEEDS],
            add_special_tokens=False,
            return_tensors="pt",
        ).to(plain.device, plain.dtype)
        # The product's seeded sampler and loop stop, so that both sides write the same tokens.
        replies = sample_replies(
            plain, processor.tokenizer, inputs, _SAMPLING, _SEEDS, end_loops=True
        )
        return all(ballots[case][number]), [reply.text for reply in replies]

    measured = race(
        list(pictures),
        product,
        lambda case: {(case, n): one_call(case, n) for n in range(_BASELINE_IMAGES)},
        "all ten samples in one batched call per image",
        _same,
    )
    # The baseline is too slow for every image, so its tokens are counted on the product's own path.
    start, every_vote = time.perf_counter(), replace(_SETTINGS, verdict_only=False)
    whole = [
        ours.poll(case, [picture], [ballot], every_vote)[0]
        for case in pictures
        for picture, ballot in zip(pictures[case], ballots[case], strict=True)
    ]
    whole_ms = 1000 * (time.perf_counter() - start) / len(whole)
    asked, saved = ([text for _, texts in side for text in texts] for side in (whole, early))
    tokens = [sum(len(processor.tokenizer.tokenize(t)) + 1 for t in s) for s in (asked, saved)]
    return measured | {
        "same_result": measured["same_result"] and all(map(_same, early, whole)),
        "token_ratio": round(tokens[0] / tokens[1], 2),
        "sample_ratio": round(len(asked) / len(saved), 2),
        "ratio_to_own_ten_votes": round(whole_ms / measured["ms_per_item"]["product"], 2),
    }


def _same(ours: Outcome, theirs: Outcome) -> bool:
    """In half precision another batch size can change a sampled word, so only decisions count."""
    same_texts = ours[1] == theirs[1][: len(ours[1])] or RUNTIME.torch_device() != "cpu"
    return ours[0] == theirs[0] and same_texts
