"""The detectors "model" and "rules", which differ in whether a text encoder reads the scene."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from onesense.core.errors import ModelUnavailableError, OnesenseError
from onesense.core.vocabulary import Vocabulary
from onesense.detection.ambiguity import Ambiguity, Findings
from onesense.detection.confidence import structural_confidence
from onesense.detection.denials import is_denied, unwanted_things
from onesense.detection.english import check_english
from onesense.detection.identity import find_open_identities
from onesense.detection.lexical import lexical_findings
from onesense.detection.mentions import find_mentions
from onesense.detection.phrases import Parse, parse
from onesense.detection.scene import Scene, read_scene
from onesense.detection.sense_evidence import SenseEvidence
from onesense.detection.sense_vectors import load_encoder
from onesense.detection.structure import find_structural

# The rules report every construction, and put it before any word.
_STRUCTURE_BY_RULES, _MOST_FOR_A_WORD = 0.7, 0.6
_WITHOUT_ENCODER = "Word senses were read by the rules alone, so nothing is rewritten."


@dataclass(frozen=True)
class ReadPrompt:
    """All that can be known of a prompt without a model."""

    parsed: Parse
    scene: Scene
    homonyms: list[SenseEvidence]


def read_prompt(prompt: str, vocabulary: Vocabulary) -> ReadPrompt:
    parsed = parse(prompt)
    check_english(parsed)
    scene = read_scene(parsed)
    mentions = find_mentions(parsed, scene, vocabulary)
    homonyms = [SenseEvidence(m, scene) for m in mentions if not is_denied(m.token, scene.denials)]
    return ReadPrompt(parsed, scene, homonyms)


class BuiltInDetector:
    def __init__(self, vocabulary: Vocabulary, *, with_model: bool) -> None:
        self._vocabulary, self._with_model = vocabulary, with_model
        self._ahead: dict[str, ReadPrompt] = {}

    def read_ahead(self, prompts: Iterable[str]) -> None:
        """Encode the prompts together, which is faster than one by one as they are asked for."""
        for prompt in prompts:
            with suppress(OnesenseError):
                self._ahead[prompt] = read_prompt(prompt, self._vocabulary)
        texts = [word.context for each in self._ahead.values() for word in each.homonyms]
        if self._with_model and texts:
            with suppress(ModelUnavailableError):
                load_encoder()(texts)

    def find(self, prompt: str) -> Findings:
        reading = self._ahead.get(prompt) or read_prompt(prompt, self._vocabulary)
        parsed, scene, homonyms, notes = reading.parsed, reading.scene, reading.homonyms, []
        if self._with_model and homonyms:
            try:
                encode = load_encoder()
                homonyms = [replace(word, encode=encode) for word in homonyms]
            except ModelUnavailableError as error:
                notes.append(f"{_WITHOUT_ENCODER} {error}")
        words = [lexical_findings(word, self._vocabulary) for word in homonyms]
        asked = [self._structural(found, reading) for found in find_structural(parsed)]
        most = 1 if self._with_model else _MOST_FOR_A_WORD
        for question in (question for word in words for question in word.ambiguities):
            asked.append(replace(question, confidence=min(question.confidence, most)))
        asked += find_open_identities(parsed, _things_among(homonyms, words))
        risks = tuple(risk for word in words for risk in word.risks)
        senses = tuple(senses for word in words for senses in word.senses)
        unwanted = unwanted_things(parsed, scene.denials)
        return Findings(prompt, tuple(asked), risks, senses, unwanted, tuple(notes), parsed)

    def _structural(self, found: Ambiguity, read: ReadPrompt) -> Ambiguity:
        if not self._with_model:
            return replace(found, confidence=_STRUCTURE_BY_RULES)
        return replace(found, confidence=structural_confidence(found, read.parsed, read.scene))


def _things_among(homonyms: list[SenseEvidence], found: list[Findings]) -> set[int]:
    """Where the words start that could be a person, and are more likely not: "video models"."""
    things = set()
    for evidence, findings in zip(homonyms, found, strict=True):
        chances = zip(evidence.mention.senses, findings.senses[0].chances.values(), strict=True)
        people = [chance for sense, chance in chances if sense.kind == "person"]
        if people and sum(people) < 0.4:
            things.add(evidence.mention.start)
    return things
