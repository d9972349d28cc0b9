"""Who answers a strategy's questions. Only a user knows the intended reading."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from onesense.core.nouns import Reading, Turn
from onesense.prompts.questions.statements import Statement, read_statement
from onesense.prompts.rewording.words import plain_words

Entails = Callable[[str, str], bool]


class User(Protocol):
    """A turn's `answer` is text to join to the prompt, or None where the user passes."""

    def answer(self, question: str) -> Turn: ...

    def choose(self, question: str, options: Sequence[str]) -> Turn: ...


def typed_answer(question: str, typed: str | None) -> Turn:
    """A person's reply. A bare "yes" or "no" becomes the statement that it stands for."""
    typed = (typed or "").strip()
    yes = {"yes": True, "y": True, "no": False, "n": False}.get(typed.casefold().rstrip(".!"))
    if yes is None:
        return Turn(question, typed or None)
    statement = read_statement(question)
    return Turn(question, statement.worded(yes), yes) if statement else Turn(question, None)


@dataclass(frozen=True)
class AnsweredUser:
    """A person who gave their answers beforehand, as on a form, and is asked nothing more."""

    answers: Sequence[str] = ()

    def answer(self, question: str) -> Turn:
        return Turn(question, None)

    def choose(self, question: str, options: Sequence[str]) -> Turn:
        return Turn(question, None)


class TerminalUser:
    """A person at the keyboard. Questions go to stderr, so the result can be piped."""

    def answer(self, question: str) -> Turn:
        return typed_answer(question, self._ask(f"{question}\n(yes, no, your own words"))

    def choose(self, question: str, options: Sequence[str]) -> Turn:
        listed = "".join(f"  {number}. {option}\n" for number, option in enumerate(options, 1))
        numbered = {str(number): option for number, option in enumerate(options, 1)}
        typed = self._ask(f"{question}\n{listed}(a number, your own words")
        while typed.isdecimal() and typed not in numbered:
            typed = self._ask(f"(a number from 1 to {len(options)}")
        return typed_answer(question, numbered.get(typed, typed))

    def _ask(self, text: str) -> str:
        print(f"{text}, or Enter to skip) ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip()


class SimulatedUser:
    """Means one reading, and answers only what tells that reading from its rivals."""

    def __init__(self, readings: Sequence[Reading], intended: Reading | None, entails: Entails):
        self._readings, self._intended, self._entails = readings, intended, entails

    def answer(self, question: str) -> Turn:
        yes = self._holds(question)
        if yes is None or self._intended is None:
            return Turn(question, None)
        return Turn(question, self._intended.phrase, yes)

    def choose(self, question: str, options: Sequence[str]) -> Turn:
        if self._intended and self._intended.phrase in options:
            return Turn(question, self._intended.phrase)
        return Turn(question, next((option for option in options if self._holds(option)), None))

    def _holds(self, sentence: str) -> bool | None:
        """Whether the sentence is true as meant, or None where it would settle nothing."""
        asked = read_statement(sentence)
        if asked is None or self._intended is None:
            return None
        rivals = [reading for reading in self._readings if reading.group == self._intended.group]
        stated = {reading: _statement_of(reading) for reading in rivals}
        # A benchmark's own wording needs no model, whichever reading it belongs to.
        about = [reading for reading in self._readings if _is_worded_as(reading, asked)]
        about = about or [r for r in rivals if self._entails(stated[r].text, asked.text)]
        about = [reading for reading in about if reading in stated]
        # Readings of a group exclude each other, so what one affirms, the others deny.
        elsewhere = all(stated[reading].denied for reading in about)
        truth = {r: not stated[r].denied if r in about else elsewhere for r in rivals}
        if len(set(truth.values())) < 2:
            return None
        return truth[self._intended] != asked.denied


def _statement_of(reading: Reading) -> Statement:
    if reading.kind == "lexical":
        return Statement(f"there is {reading.phrase}", denied=False)
    return read_statement(reading.phrase) or Statement(reading.phrase, denied=False)


def _is_worded_as(reading: Reading, asked: Statement) -> bool:
    wordings = (read_statement(text) for text in (reading.question, reading.phrase))
    return any(w and plain_words(w.text) == plain_words(asked.text) for w in wordings)
