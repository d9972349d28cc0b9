"""An encoder-decoder model run through transformers, for paraphrasing and translating."""

import re
from typing import Any

from langcodes import standardize_tag
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from onesense.core.errors import ItemError, OnesenseError
from onesense.core.runtime import Runtime
from onesense.models.local.pretrained import LocalModel
from onesense.models.messages import Reply
from onesense.models.weights import Weights

_PARAPHRASE = "Combine these sentences into one sentence, keeping every detail:"
_LANGUAGE_TOKEN = re.compile(r"(?P<code>[a-z]{2,3})_[A-Z][A-Za-z]+")  # rus_Cyrl, ru_RU
_BEAMS = 4
_MAX_TOKENS = 200


class Seq2SeqModel(LocalModel):
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        super().__init__(AutoModelForSeq2SeqLM, AutoTokenizer, weights, runtime)
        self._name, self._vocabulary = weights.name, self._tokenizer.get_vocab()
        self._follows_instructions = self._model.config.model_type in ("t5", "mt5", "umt5")

    def paraphrases(self, text: str) -> list[Reply]:
        """The best few, best first. BART paraphrasers take bare text; T5 needs to be told."""
        with self._lock:
            return self._beams(f"{_PARAPHRASE} {text}" if self._follows_instructions else text)

    def to_english(self, text: str, language: str) -> Reply:
        """Each family of translators is told the languages in its own way."""
        with self._lock:
            if "<2en>" in self._vocabulary:  # MADLAD
                return self._beams(f"<2en> {text}")[0]
            for english in ("eng_Latn", "__en__", "en_XX"):  # NLLB, M2M100, mBART
                if english in self._vocabulary:
                    self._tokenizer.src_lang = self._source_code(language, english)
                    return self._beams(text, forced_bos_token_id=self._vocabulary[english])[0]
            if self._follows_instructions:
                return self._beams(f"Translate to English: {text}")[0]
            return self._beams(text)[0]  # Marian models know one direction only.

    def _source_code(self, language: str, english: str) -> str:
        if english == "__en__" and f"__{language}__" in self._vocabulary:
            return language
        for token in sorted(self._vocabulary):
            found = _LANGUAGE_TOKEN.fullmatch(token)
            if found and standardize_tag(found["code"], macro=True) == language:  # "rus" is "ru".
                return token
        raise OnesenseError(f"The translator {self._name} does not know the language {language!r}.")

    def _beams(self, text: str, **options: Any) -> list[Reply]:
        inputs = self._tokenizer(text, return_tensors="pt", verbose=False).to(self._model.device)
        if inputs.input_ids.shape[1] > self._tokenizer.model_max_length:
            raise ItemError(f"the text is too long for {self._name}")
        output = self._model.generate(
            **inputs,
            **options,
            do_sample=False,
            num_beams=_BEAMS,
            num_return_sequences=_BEAMS,
            min_length=0,
            max_new_tokens=_MAX_TOKENS,
            forced_eos_token_id=None,  # It would make a reply that is cut off look finished.
        )
        end = self._tokenizer.eos_token_id
        return [
            Reply(self._tokenizer.decode(tokens, skip_special_tokens=True), end in tokens[1:])
            for tokens in output.tolist()
        ]
