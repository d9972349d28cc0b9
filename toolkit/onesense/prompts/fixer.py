"""What the guard does to one prompt."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.core.vocabulary import VocabularySource
from onesense.detection import Ambiguity, Detection, Findings, WordSenses, examine
from onesense.detection.denials import listed_denials
from onesense.detection.detector import with_vocabulary
from onesense.detection.sense_grammar import denied_senses
from onesense.prompts.editing.fixes import Change, Fix
from onesense.prompts.editing.settling import settle
from onesense.prompts.questions.answers import Answer
from onesense.prompts.questions.users import typed_answer
from onesense.prompts.resolving import check_seed, expand
from onesense.prompts.rewording.scenes import read_scene
from onesense.prompts.rewriting_options import Rewriting

Action = Literal["fix", "expand", "ask", "report"]
Ask = Callable[[Ambiguity], str | None]


def fix(
    prompt: str,
    negative_prompt: str | None = None,
    *,
    steer: bool = True,
    seed: int = 0,
    detection: Detection | None = None,
    rewriting: Rewriting = Rewriting(),
    runtime: Runtime | None = None,
    vocabulary: VocabularySource = None,
) -> Fix:
    """What the guard would send, with nobody to ask.

    A word of which the scene says nothing takes its usual sense in place, as a guess. A duplication
    risk is spelled out. A word whose scene only leans to a sense is left `unresolved`, as are open
    structure and identity. A failed language model, or a prompt that cannot be read, gives a note.

    Args:
        negative_prompt, steer: With `steer`, the rivals of each fix are added to it.
        seed, rewriting: For the language model, which expands a prompt of one ambiguous word.
        detection, runtime, vocabulary: As for `examine`.
    """
    limits.check_prompt(prompt)
    limits.check_prompt(negative_prompt or "", "The negative prompt")
    fixer = Fixer("fix", None, seed, with_vocabulary(detection, vocabulary), rewriting, runtime)
    return fixer.fix(prompt, negative_prompt, steer)


@dataclass(frozen=True)
class Fixer:
    action: Action
    ask: Ask | None
    seed: int
    detection: Detection
    rewriting: Rewriting
    runtime: Runtime | None

    def __post_init__(self) -> None:
        check_seed(self.seed)

    def fix(self, prompt: str, negative_prompt: str | None, steer: bool) -> Fix:
        findings = self._examine(prompt)
        notes = findings.notes
        unchanged = Fix(prompt, prompt, negative_prompt, (), findings.ambiguities, notes)
        if self.action == "report" or (findings.notes and self.action != "ask"):
            return replace(unchanged, notes=(*notes, *map(str, findings.risks)))
        is_bare_word = len(re.findall(r"\w+", findings.parsed.syntax.prose)) == 1
        # A language model would pick a sense of its own, whatever is preferred or ruled out.
        is_free = is_bare_word and not any(
            word.ruled_out
            or word.word in self.detection.words.preferred
            or _ruled_out(word, self.detection, negative_prompt)
            for word in findings.senses
        )
        if findings.alarms and (self.action == "expand" or (self.action == "fix" and is_free)):
            try:
                return self._expanded(unchanged)
            except Exception as error:  # Whatever a model or its server does, a picture is drawn.
                notes = (*notes, f"The prompt was not expanded: {error}")
            if self.action == "expand":
                return replace(unchanged, notes=notes)
        answers = self._answers(findings, negative_prompt)
        risks = () if findings.notes else findings.risks
        fixed = settle(
            findings.parsed, answers, risks, steer=steer, negative_prompt=negative_prompt
        )
        answered = [answer.about for answer in answers]
        unresolved = tuple(found for found in findings.ambiguities if found not in answered)
        return replace(fixed, unresolved=unresolved, notes=(*notes, *fixed.notes))

    def _examine(self, prompt: str) -> Findings:
        try:
            return examine(prompt, self.detection, self.runtime)
        except Exception as error:
            if self.detection.detector != "lm" and not isinstance(error, OnesenseError):
                raise
            return Findings(prompt, notes=(f"The prompt was not checked. {error}",))

    def _expanded(self, unchanged: Fix) -> Fix:
        prompt = unchanged.original
        expanded = expand(prompt, self.seed, self.rewriting, self.runtime)
        scene = read_scene(prompt)
        replacement = expanded[scene.start :].removesuffix(prompt[scene.end :])
        span = prompt[scene.start : scene.end]
        change = Change("expansion", span, scene.start, scene.end, replacement)
        # How a person looks is for the user to choose, so expansion leaves it open.
        looks = tuple(found for found in unchanged.unresolved if not found.is_alarm)
        return replace(unchanged, prompt=expanded, changes=(change,), unresolved=looks)

    def _answers(self, findings: Findings, negative_prompt: str | None) -> list[Answer]:
        if self.ask is None:
            return _guesses(findings, self.detection, negative_prompt)
        turns = (
            (found, typed_answer(found.question, self.ask(found))) for found in findings.ambiguities
        )
        return [Answer(found, turn.answer) for found, turn in turns if turn.answer]


def _guesses(findings: Findings, detection: Detection, negative_prompt: str | None) -> list[Answer]:
    """Never a sense that the negative prompt rules out, while another is left."""
    words, guesses = {word.start: word for word in findings.senses}, []
    for found in findings.ambiguities:
        if found.kind != "lexical" or found.leans:
            continue
        sense = found.likeliest or found.readings[0]
        if word := words.get(found.start):
            denied = _ruled_out(word, detection, negative_prompt)
            left = (reading for reading in word.readings if reading.id not in denied)
            sense = max(left, key=lambda reading: word.chances[reading.id])
        guesses.append(Answer(found, sense.phrase, is_guess=True))
    return guesses


def _ruled_out(word: WordSenses, detection: Detection, negative_prompt: str | None) -> set[str]:
    senses = detection.words.words.get(word.word, ())
    denied = denied_senses(word.word, senses, listed_denials(negative_prompt or ""))
    return {f"{word.word}.{sense}" for sense in denied}
