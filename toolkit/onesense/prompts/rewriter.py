"""The settings and models that strategies share."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, TypeVar

from onesense.core.fallbacks import collecting_fallbacks, note_fallbacks
from onesense.core.nouns import Case
from onesense.core.runtime import Runtime
from onesense.core.vocabulary import BUILT_IN, Vocabulary
from onesense.models.cache import ModelCache
from onesense.models.language import LanguageModel, load_language_model
from onesense.models.weights import Weights
from onesense.prompts.editing.noun_phrases import WORDING
from onesense.prompts.questions.few_shot import continue_shots
from onesense.prompts.questions.proposals import Clarifier, from_detection
from onesense.prompts.rewording.expansion import Expansion
from onesense.prompts.rewording.instructed import Instructed
from onesense.prompts.rewording.translation import (
    Translator,
    is_chat_model,
    translate_by_chat,
    translate_by_seq2seq,
)

if TYPE_CHECKING:
    from onesense.models.local.seq2seq import Seq2SeqModel

Loaded = TypeVar("Loaded")


@dataclass(frozen=True, kw_only=True)
class RewriteSpec:
    """Everything that decides a prompt's text. A part is set once a strategy needs it."""

    lm: Weights | None = None
    expansion: Expansion | None = None
    clarifier: Clarifier | None = None
    user_model: Weights | None = None
    paraphraser: Weights | None = None
    merging: Instructed | None = None
    translator: Weights | None = None


class Rewriter:
    """Loads each model on first use, so finished or plain work loads none."""

    def __init__(
        self,
        spec: RewriteSpec,
        runtime: Runtime,
        models: ModelCache | None = None,
        *,
        vocabulary: Vocabulary = BUILT_IN,
        wording: int = WORDING,
    ) -> None:
        self.vocabulary, self.wording = vocabulary, wording
        self.spec, self._runtime, self._models = spec, runtime, models or ModelCache()
        # Every seed and every intended reading of a case is asked the same.
        self._proposed = lru_cache(maxsize=1024)(self._propose)

    def propose(self, prompts: Sequence[str]) -> list[list[str]]:
        """The questions or setups for each prompt, from the prompt's text alone."""
        clarifier = self.spec.clarifier
        assert clarifier
        if clarifier.source == "few-shot":
            return continue_shots(prompts, clarifier.shots, clarifier.mode, self.language_model)
        return [from_detection(prompt, clarifier.mode, self.vocabulary) for prompt in prompts]

    def proposals(self, prompt: str) -> list[str]:
        found, fallbacks = self._proposed(prompt)
        note_fallbacks(*fallbacks)  # Every seed's prompt records them, not only the first.
        return found

    @property
    def language_model(self) -> LanguageModel:
        return self._model("lm", load_language_model)

    @property
    def paraphraser(self) -> "Seq2SeqModel":
        from onesense.models.local.seq2seq import Seq2SeqModel

        return self._model("paraphraser", Seq2SeqModel)

    @property
    def translator(self) -> Translator:
        if self._model("translator", is_chat_model):  # Often the language model itself.
            return partial(translate_by_chat, self._model("translator", load_language_model))
        from onesense.models.local.seq2seq import Seq2SeqModel

        return partial(translate_by_seq2seq, self._model("translator", Seq2SeqModel))

    def entails(self, premise: str, hypothesis: str) -> bool:
        from onesense.models.local.entailment import EntailmentModel

        return self._model("user_model", EntailmentModel).entails(premise, hypothesis)

    def translate(self, text: str, language: str) -> str:
        return text if language == "en" else self.translator(text, language)

    def in_english(self, case: Case) -> str:
        return case.translation or self.translate(case.text, case.language)

    def _propose(self, prompt: str) -> tuple[list[str], Collection[str]]:
        with collecting_fallbacks() as fallbacks:
            return self.propose([prompt])[0], fallbacks

    def _model(self, part: str, load: Callable[[Weights, Runtime], Loaded]) -> Loaded:
        weights = getattr(self.spec, part)
        key = load, weights, self._runtime
        return self._models.get(key, lambda: load(weights, self._runtime))
