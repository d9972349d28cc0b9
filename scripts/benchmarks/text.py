"""Detection and few-shot questions."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import onesense
from benchmarks.timing import ROOT, Options, race
from onesense.core.tables import read_table
from onesense.detection import Detection, Findings
from onesense.detection.sense_vectors import ENCODER
from onesense.models.cache import PROCESS_MODELS
from onesense.models.language import load_language_model
from onesense.models.local.text_encoder import TextEncoder
from onesense.models.messages import Reply
from onesense.models.weights import pin
from onesense.prompts.questions.few_shot import continue_shots, read_shots

_GPT2 = "openai-community/gpt2"


def fix_one(options: Options) -> dict[str, Any]:
    """All that the guard does to a short prompt with a homonym, beside one pass of the encoder."""
    encoder, prompts = TextEncoder(ENCODER), _with_homonyms()

    def fixed(start: int) -> dict[str, bool]:
        return {prompt: bool(onesense.fix(prompt).prompt) for prompt in prompts[start::5]}

    def encoded(start: int) -> dict[str, bool]:
        return {prompt: bool(encoder.forward([prompt]).any()) for prompt in prompts[start::5]}

    measured = race(range(5), fixed, encoded, "one pass of SigLIP's text tower")
    return measured | {"passes": round(1 / measured["ratio"], 2)}


def detect_file(options: Options) -> dict[str, Any]:
    prompts = _with_homonyms()

    def likeliest(found: Iterable[Any]) -> dict[str, list[str]]:
        PROCESS_MODELS.peek((TextEncoder, ENCODER)).remembered.clear()
        return {f.prompt: [max(w.chances, key=w.chances.get) for w in f.senses] for f in found}

    def together(start: int) -> dict[str, list[str]]:
        return likeliest(onesense.examine_many(prompts[start::5]))

    def singly(start: int) -> dict[str, list[str]]:
        return likeliest(map(onesense.examine, prompts[start::5]))

    return race(range(5), together, singly, "one prompt at a time")


def _with_homonyms() -> list[str]:
    onesense.fix("a crane beside a lorry")  # The model loads here, outside the timing.
    table = read_table(ROOT / "tests/detection/sense_prompts.tsv", ["prompt"])
    read = onesense.examine_many((row["prompt"] for row in table), Detection(detector="rules"))
    return [found.prompt for found in read if isinstance(found, Findings) and found.senses][::10]


class _OneAtATime:
    def __init__(self) -> None:
        from transformers import AutoModelForCausalLM, AutoTokenizer

        from benchmarks.judging import plain_model

        self._model = plain_model(AutoModelForCausalLM, _GPT2)
        self._tokenizer = AutoTokenizer.from_pretrained(_GPT2)
        self._newlines = [i for token, i in self._tokenizer.get_vocab().items() if "Ċ" in token]

    def complete(self, texts: Sequence[str], stop: str, max_tokens: int) -> list[Reply]:
        replies, end = [], self._tokenizer.eos_token_id
        for text in texts:
            inputs = self._tokenizer(text, return_tensors="pt").to(self._model.device)
            output = self._model.generate(
                **inputs, max_new_tokens=max_tokens, eos_token_id=self._newlines, pad_token_id=end
            )
            written = self._tokenizer.decode(output[0, inputs.input_ids.shape[1] :])
            replies.append(Reply(written.partition(stop)[0], stop in written))
        return replies


def few_shot(options: Options) -> dict[str, Any]:
    from onesense.studies.question_scores import sample_of

    if (
        tab := Path(os.environ.get("ONESENSE_TEST_DATA", ROOT.parent / "shared/data"), "tab")
    ).is_dir():
        os.environ.setdefault("ONESENSE_TAB_DIR", str(tab))
    prompts = [case.text for case in sample_of(onesense.load_benchmark("tab").cases, 200)]
    runtime, shots = onesense.Runtime(), read_shots(None, "question")
    ours, plain = load_language_model(pin(_GPT2), runtime), _OneAtATime()

    def ask(model: Any, numbers: range) -> dict[int, list[str]]:
        asked = continue_shots([prompts[number] for number in numbers], shots, "question", model)
        return dict(zip(numbers, asked, strict=True))

    for model in (ours, plain):
        ask(model, range(2))
    # In each round the product does all 200 and the baseline a third, which costs it nothing.
    return race(
        [range(start, len(prompts), 3) for start in range(3)],
        lambda _: ask(ours, range(len(prompts))),
        lambda third: ask(plain, third),
        "one generate call per prompt",
    )
