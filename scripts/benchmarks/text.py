"""Detection and few-shot questions."""

import operator
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import onesense
from benchmarks.timing import ROOT, Options, race
from onesense.core.tables import read_table
from onesense.models.language import Reply, load_language_model
from onesense.models.weights import pin
from onesense.prompts.few_shot import continue_shots, read_shots

_GPT2 = "openai-community/gpt2"


def detect(options: Options) -> dict[str, Any]:
    """Its target is a time. The rules alone are a yardstick, and propose all that it reports."""
    table = read_table(ROOT / "tests/data/held_out_prompts.tsv", ["prompt"])
    prompts = [row["prompt"] for row in table]

    def spans(detector: str, start: int) -> dict[str, set[str]]:
        found = {prompt: onesense.detect(prompt, detector=detector) for prompt in prompts[start::5]}
        return {prompt: {each.span for each in found[prompt]} for prompt in found}

    onesense.detect("a crane beside a lorry")  # The model loads here, outside the timing.
    sides = partial(spans, "model"), partial(spans, "rules")
    return race(range(5), *sides, "the rules with no model", operator.le)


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
