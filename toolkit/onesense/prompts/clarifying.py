"""Deciding what to ask, and putting it to a user."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Literal

from onesense.core.nouns import Case, Turn
from onesense.core.vocabulary import Vocabulary
from onesense.detection import Ambiguity, detect_if_readable
from onesense.prompts.answers import Answer
from onesense.prompts.few_shot import Mode, Shot, continue_shots
from onesense.prompts.users import AnsweredUser, User

if TYPE_CHECKING:
    from onesense.prompts.rewriter import Rewriter

Source = Literal["readings", "detector", "few-shot"]
_WHICH = "Which do you mean?"


@dataclass(frozen=True)
class Clarifier:
    """Where questions come from: the case's own readings, detection, or a language model."""

    source: Source = "readings"
    mode: Mode = "setups"
    shots: tuple[Shot, ...] = ()


def propose(prompts: Sequence[str], rewriter: "Rewriter") -> list[list[str]]:
    """The questions or setups for each prompt, from the prompt's text alone."""
    clarifier = rewriter.spec.clarifier
    assert clarifier
    if clarifier.source == "few-shot":
        return continue_shots(prompts, clarifier.shots, clarifier.mode, rewriter.language_model)
    return [_from_detection(prompt, clarifier.mode, rewriter.vocabulary) for prompt in prompts]


def _from_detection(prompt: str, mode: Mode, vocabulary: Vocabulary) -> list[str]:
    readings = [
        reading for found in detect_if_readable(prompt, vocabulary) for reading in found.readings
    ]
    if mode == "setups":
        return [reading.phrase for reading in readings]
    return [reading.question for reading in readings[: 1 if mode == "question" else None]]


def converse(outputs: Sequence[str], mode: Mode, user: User) -> tuple[Turn, ...]:
    """Offer the setups, or ask the questions in turn until one is answered."""
    if mode == "setups":
        return (user.choose(_WHICH, outputs),) if outputs else ()
    turns = []
    for question in outputs:
        turns.append(user.answer(question))
        if turns[-1].answer:
            break
    return tuple(turns)


def clarify_case(case: Case, user: User, rewriter: "Rewriter") -> tuple[Turn, ...]:
    if isinstance(user, AnsweredUser):
        return tuple(Turn(_WHICH, answer) for answer in user.answers)
    clarifier = rewriter.spec.clarifier
    assert clarifier
    if clarifier.source != "readings":
        return converse(rewriter.proposals(rewriter.in_english(case)), clarifier.mode, user)
    # A prompt with a stated reading has settled its homonym, and lists the senses for the judge.
    is_open = len(case.readings) > 1 and all(reading.kind != "stated" for reading in case.readings)
    options = [reading.phrase for reading in case.readings] if is_open else []
    return converse(options, "setups", user)


def ask_about_each(ambiguities: Sequence[Ambiguity], user: User) -> list[Answer]:
    """One choice for each thing that detection finds open, for a person who means them all."""
    answers = []
    for found in ambiguities:
        for _, group in groupby(found.readings, lambda reading: reading.group):
            question = (
                f'How should "{found.span}" look?' if found.kind == "identity" else found.question
            )
            if text := user.choose(question, [reading.phrase for reading in group]).answer:
                answers.append(Answer(found, text))
    return answers


def answers_in(dialogue: Sequence[Turn]) -> list[str]:
    return [turn.answer for turn in dialogue if turn.answer]
