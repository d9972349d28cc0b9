"""Putting questions to a user."""

from collections.abc import Sequence
from itertools import groupby

from onesense.core.nouns import Case, Turn
from onesense.detection import Ambiguity
from onesense.prompts.questions.answers import Answer
from onesense.prompts.questions.few_shot import Mode
from onesense.prompts.questions.users import AnsweredUser, User
from onesense.prompts.rewriter import Rewriter

_WHICH = "Which do you mean?"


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


def clarify_case(case: Case, user: User, rewriter: Rewriter) -> tuple[Turn, ...]:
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
