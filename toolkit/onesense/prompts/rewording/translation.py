"""Translating prompts into English, with a translation model or a chat model."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from onesense.core.errors import ItemError
from onesense.core.runtime import Runtime
from onesense.models.language import LanguageModel
from onesense.models.messages import Sampling
from onesense.models.weights import Weights, loading

if TYPE_CHECKING:
    from onesense.models.local.seq2seq import Seq2SeqModel

DEFAULT_TRANSLATOR = "google/madlad400-3b-mt"
_INSTRUCTION = "Translate the user's text into English. Reply with the translation alone."
_GREEDY = Sampling(temperature=0.0, top_p=1.0, max_tokens=200)

# Takes a text and its language's code. Raises ItemError where there is no usable translation.
Translator = Callable[[str, str], str]


def is_chat_model(weights: Weights, runtime: Runtime) -> bool:
    if weights.url:
        return True
    from transformers import AutoConfig

    with loading(weights):
        config = AutoConfig.from_pretrained(weights.name, revision=weights.hub_revision)
    return not getattr(config, "is_encoder_decoder", False)


def translate_by_chat(model: LanguageModel, text: str, language: str) -> str:
    messages = [{"role": "system", "content": _INSTRUCTION}, {"role": "user", "content": text}]
    return _in_english(model.chat(messages, _GREEDY, 0).answer())


def translate_by_seq2seq(model: "Seq2SeqModel", text: str, language: str) -> str:
    return _in_english(model.to_english(text, language).answer())


def _in_english(translation: str) -> str:
    letters = [character for character in translation if character.isalpha()]
    if 2 * sum(letter.isascii() for letter in letters) <= len(letters):
        raise ItemError("the translation is not in English")
    return " ".join(translation.split())
