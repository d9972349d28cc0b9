"""The settings and models that strategies share."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, TypeVar

from onesense.core.errors import ItemError
from onesense.core.fallbacks import collecting_fallbacks, note_fallbacks
from onesense.core.nouns import Case
from onesense.core.runtime import Runtime
from onesense.core.vocabulary import BUILT_IN, Vocabulary
from onesense.detection import detect_if_readable
from onesense.models.cache import ModelCache
from onesense.models.language import LanguageModel, load_language_model
from onesense.models.messages import Reply, Sampling, after_examples
from onesense.models.weights import Weights, loading
from onesense.prompts.editing.noun_phrases import WORDING
from onesense.prompts.questions.few_shot import Mode, Shot, continue_shots
from onesense.prompts.rewording.expansion import Expansion
from onesense.prompts.rewording.instructed import Instructed

if TYPE_CHECKING:
    from onesense.models.local.seq2seq import Seq2SeqModel

Loaded = TypeVar("Loaded")
Source = Literal["readings", "detector", "few-shot"]
_TRANSLATE = "Translate the user's text into English. Reply with the translation alone."
_GREEDY = Sampling(temperature=0.0, top_p=1.0, max_tokens=200)


@dataclass(frozen=True)
class Clarifier:
    """Where questions come from: the case's own readings, detection, or a language model."""

    source: Source = "readings"
    mode: Mode = "setups"
    shots: tuple[Shot, ...] = ()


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
        return [self._detected(prompt, clarifier.mode) for prompt in prompts]

    def proposals(self, prompt: str) -> list[str]:
        found, fallbacks = self._proposed(prompt)
        note_fallbacks(*fallbacks)  # Every seed's prompt records them, not only the first.
        return found

    @property
    def language_model(self) -> LanguageModel:
        return self._model("lm", load_language_model)

    @property
    def paraphraser(self) -> "Seq2SeqModel":
        return self._model("paraphraser", _load_seq2seq)

    @property
    def translator(self) -> Callable[[str, str], Reply]:
        """From a text and its language to English."""
        if not self._model("translator", _is_chat_model):
            return self._model("translator", _load_seq2seq).to_english
        model = self._model("translator", load_language_model)  # Often the language model itself.
        return lambda text, _: model.chat(after_examples(_TRANSLATE, (), text), _GREEDY, 0)

    def entails(self, premise: str, hypothesis: str) -> bool:
        from onesense.models.local.entailment import EntailmentModel

        return self._model("user_model", EntailmentModel).entails(premise, hypothesis)

    def translate(self, text: str, language: str) -> str:
        """Into English. Raises ItemError where there is no usable translation."""
        if language == "en":
            return text
        english = self.translator(text, language).answer()
        letters = [character for character in english if character.isalpha()]
        if 2 * sum(letter.isascii() for letter in letters) <= len(letters):
            raise ItemError("the translation is not in English")
        return " ".join(english.split())

    def in_english(self, case: Case) -> str:
        return case.translation or self.translate(case.text, case.language)

    def _detected(self, prompt: str, mode: Mode) -> list[str]:
        readings = [r for a in detect_if_readable(prompt, self.vocabulary) for r in a.readings]
        if mode == "setups":
            return [reading.phrase for reading in readings]
        return [reading.question for reading in readings[: 1 if mode == "question" else None]]

    def _propose(self, prompt: str) -> tuple[list[str], Collection[str]]:
        with collecting_fallbacks() as fallbacks:
            return self.propose([prompt])[0], fallbacks

    def _model(self, part: str, load: Callable[[Weights, Runtime], Loaded]) -> Loaded:
        weights = getattr(self.spec, part)
        key = load, weights, self._runtime
        return self._models.get(key, lambda: load(weights, self._runtime))


def _load_seq2seq(weights: Weights, runtime: Runtime) -> "Seq2SeqModel":
    from onesense.models.local.seq2seq import Seq2SeqModel

    return Seq2SeqModel(weights, runtime)


def _is_chat_model(weights: Weights, runtime: Runtime) -> bool:
    if weights.url:
        return True
    from transformers import AutoConfig

    with loading(weights):
        config = AutoConfig.from_pretrained(weights.name, revision=weights.hub_revision)
    return not getattr(config, "is_encoder_decoder", False)
