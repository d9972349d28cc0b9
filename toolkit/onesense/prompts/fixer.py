"""What the guard does to one prompt."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.nouns import Reading
from onesense.core.prompt_syntax import prose_only
from onesense.core.runtime import Runtime
from onesense.detection import Ambiguity, Detection, Findings, examine
from onesense.prompts.answers import Answer
from onesense.prompts.fixes import Change, Fix, settle
from onesense.prompts.noun_phrases import forms_of, short_name
from onesense.prompts.resolving import check_seed, expand
from onesense.prompts.rewriting_options import Rewriting
from onesense.prompts.scenes import read_scene
from onesense.prompts.steering import excluded_words
from onesense.prompts.users import typed_answer
from onesense.prompts.words import words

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
) -> Fix:
    """What the guard would send, with nobody to ask.

    An ambiguous word becomes its likeliest sense in place, a duplication risk is spelled out, and
    with `steer` the rival senses are added to `negative_prompt`. A prompt of one ambiguous word is
    expanded by the language model, with `seed`. Open structure and identity are left `unresolved`.
    A failed language model, or a prompt that cannot be read, gives a note and no error.
    """
    limits.check_prompt(prompt)
    limits.check_prompt(negative_prompt or "", "The negative prompt")
    fixer = Fixer("fix", None, seed, detection or Detection(), rewriting, runtime)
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
        findings, notes = self._examine(prompt)
        unchanged = Fix(prompt, prompt, negative_prompt, (), findings.ambiguities, notes)
        if self.action == "report":
            risks = (
                f'"{risk.span}" means {risk.intended.phrase}; models may add {risk.rival.phrase}.'
                for risk in findings.risks
            )
            return replace(unchanged, notes=(*notes, *risks))
        plain = re.findall(r"\w+", prose_only(prompt))
        is_bare_word = self.action == "fix" and len(plain) == 1
        if findings.alarms and (self.action == "expand" or is_bare_word):
            try:
                return self._expanded(unchanged)
            except Exception as error:  # Whatever a model or its server does, a picture is drawn.
                notes = (*notes, f"The prompt was not expanded: {error}")
            if self.action == "expand":
                return replace(unchanged, notes=notes)
        answers = self._answers(findings, negative_prompt)
        fixed = settle(
            prompt, answers, findings.risks, steer=steer, negative_prompt=negative_prompt
        )
        answered = [answer.about for answer in answers]
        unresolved = tuple(found for found in findings.ambiguities if found not in answered)
        return replace(fixed, unresolved=unresolved, notes=notes)

    def _examine(self, prompt: str) -> tuple[Findings, tuple[str, ...]]:
        try:
            return examine(prompt, self.detection, self.runtime), ()
        except Exception as error:
            if self.detection.detector != "lm" and not isinstance(error, OnesenseError):
                raise
            return Findings(prompt), (f"The prompt was not checked. {error}",)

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
            excluded = excluded_words(findings.prompt, negative_prompt)
            lexical = (found for found in findings.ambiguities if found.kind == "lexical")
            # A word that recurs means one thing, or the negative prompt would undo the prompt.
            meant: dict[tuple[str, ...], str] = {}
            return [
                Answer(found, meant.setdefault(_senses(found), _likeliest(found, excluded)), True)
                for found in lexical
            ]
        turns = (
            (found, typed_answer(found.question, self.ask(found))) for found in findings.ambiguities
        )
        return [Answer(found, turn.answer) for found, turn in turns if turn.answer]


def _senses(found: Ambiguity) -> tuple[str, ...]:
    return tuple(reading.phrase for reading in found.readings)


def _likeliest(found: Ambiguity, excluded: set[str]) -> str:
    """Never a sense that the writer has ruled out, as "--no bird" does, while another is left."""
    excluded = excluded - set(forms_of(found.span))
    senses = [found.likeliest or found.readings[0], *found.readings]
    allowed = (s for s in senses if excluded.isdisjoint(_nouns_for(found.span, s)))
    return next(allowed, senses[0]).phrase


def _nouns_for(homonym: str, sense: Reading) -> list[str]:
    name = short_name(homonym, sense)
    return words(f"{sense.id} {' '.join(name.modifiers[-1:])} {name.head}")
