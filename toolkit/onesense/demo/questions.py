"""What a visitor is asked, what their replies add to the prompt, and what is then judged."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from onesense.benchmarks.own_prompts import stated_case
from onesense.core.inventory import inventory
from onesense.core.nouns import Case, Reading
from onesense.detection import Ambiguity, Findings
from onesense.prompts.questions.answers import Answer, given_answers, sense_named
from onesense.prompts.questions.users import typed_answer
from onesense.prompts.rewording.words import plain_words

_NOT = "not "


@dataclass(frozen=True)
class Question:
    """`options` pairs each label with the text that it adds to the prompt, which may be none.

    Only one reading of a `group` can be meant.
    """

    text: str
    group: str
    options: tuple[tuple[str, str], ...]


def questions_about(found: Ambiguity, *, yes_or_no: bool) -> Iterator[Question]:
    """A choice between setups, or the yes/no questions that tell them apart."""
    for group, members in groupby(found.readings, lambda reading: reading.group):
        readings = list(members)
        setups = tuple((reading.phrase, reading.phrase) for reading in readings)
        if found.kind == "identity":  # Always a choice: a "no" would pick someone's looks.
            yield Question(f"How should “{found.span}” look?", group, setups)
        elif not yes_or_no:
            about = f"Which “{found.span}”" if found.kind == "lexical" else "Which"
            yield Question(f"{about} do you mean?", group, setups)
        else:
            for reading in readings[:1] if len(readings) == 2 else readings:
                options = (("Yes", reading.phrase), ("No", denial_of(reading, readings)))
                yield Question(reading.question, group, options)


@dataclass
class Meaning:
    """`answers` go into the prompt. An image may show any of a group's readings that are `meant`.

    `guesses` are the usual senses of the words that got no answer and no hint from the scene.
    """

    answers: list[Answer] = field(default_factory=list)
    meant: list[Reading] = field(default_factory=list)
    guesses: list[Answer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_own_words: bool = False


def denial_of(reading: Reading, readings: Sequence[Reading]) -> str:
    """The reply that "No" stands for."""
    rivals = [other for other in readings if other.group == reading.group and other != reading]
    return rivals[0].phrase if len(rivals) == 1 else f"{_NOT}{reading.phrase}"


def key_of(found: Ambiguity, findings: Findings) -> str:
    """How a page says which question a reply was given to. It outlasts more typing."""

    def name(one: Ambiguity) -> str:
        return f"{one.kind}:{' '.join(one.span.casefold().split()[:2])[:80]}"

    earlier = [one for one in findings.ambiguities if one.start < found.start]
    return f"{name(found)}:{sum(name(one) == name(found) for one in earlier)}"


def meaning_of(replies: Iterable[tuple[str, str]], findings: Findings) -> Meaning:
    """Each reply comes with its question's key. Without one, it is for the first that it fits."""
    meaning, denied = Meaning(), list[Reading]()
    for typed, key in replies:
        addressed = [found for found in findings.ambiguities if key_of(found, findings) == key]
        asked = addressed or findings.ambiguities
        if key and not addressed:
            meaning.notes.append(f"“{typed}” answers a question that this prompt no longer raises.")
            continue
        if not (reply := _spelled_out(typed, asked)):
            continue
        if reading := _named(reply, asked):
            about = next(found for found in asked if reading in found.readings)
            meaning.answers.append(Answer(about, reply))
            meaning.meant.append(reading)
        elif reply.casefold().startswith(_NOT) and (
            reading := _named(reply[len(_NOT) :], [found for found in asked if found.is_alarm])
        ):
            denied.append(reading)
        else:
            meaning.answers += (
                [Answer(addressed[0], reply)]
                if addressed
                else given_answers([reply], _unanswered(findings, meaning))
            )
            meaning.has_own_words = True
    for found in _unanswered(findings, meaning):
        _choose(found, denied, meaning)
    if findings.notes:
        meaning.guesses.clear()
    return meaning


def _unanswered(findings: Findings, meaning: Meaning) -> list[Ambiguity]:
    answered = [answer.about for answer in meaning.answers]
    return [found for found in findings.alarms if found not in answered]


def _choose(found: Ambiguity, denied: Sequence[Reading], meaning: Meaning) -> None:
    """Naming what is not wanted would get it drawn, so one of the others is named."""
    left = [reading for reading in found.readings if reading not in denied]
    if not left:
        meaning.notes.append(
            f"You ruled out every reading of “{found.span}”. Say it in your words."
        )
        meaning.has_own_words = True
        return
    likeliest = found.likeliest if found.likeliest in left else left[0]
    if len(left) < len(found.readings):
        meaning.answers.append(Answer(found, likeliest.phrase))
        meaning.meant += left
        if len(left) > 1:
            meaning.notes.append(
                f"Of the readings that you left open, this takes {likeliest.phrase}."
            )
    elif found.kind == "lexical" and not found.leans and all(a.about for a in meaning.answers):
        meaning.guesses.append(Answer(found, likeliest.phrase, is_guess=True))


def _spelled_out(reply: str, asked: Sequence[Ambiguity]) -> str:
    """A bare yes or no answers the first question that is not about a person's looks."""
    if typed_answer("", reply).answer:
        return reply
    for found in [one for one in asked if one.is_alarm][:1]:
        first = found.readings[0]
        if (yes := typed_answer(first.question, reply).yes) is not None:
            return first.phrase if yes else denial_of(first, found.readings)
    return ""


def _named(text: str, ambiguities: Sequence[Ambiguity]) -> Reading | None:
    said = plain_words(text)
    exact = [r for found in ambiguities for r in found.readings if plain_words(r.phrase) == said]
    senses = (sense_named(found, text) for found in ambiguities if found.kind == "lexical")
    return exact[0] if exact else next(filter(None, senses), None)


def case_to_judge(findings: Findings, meaning: Meaning, known: Case | None = None) -> Case:
    """A person's looks are judged only where the visitor has chosen them."""
    text = findings.prompt
    listed = inventory().get(text.casefold())
    if case := known or (listed and Case(text.casefold(), text, "homonym", listed)):
        phrases = {reading.phrase for reading in meaning.meant}
        meant = tuple(reading.id for reading in case.readings if reading.phrase in phrases)
        return replace(case, meant=meant or case.meant)
    chosen = [*meaning.meant, *(risk.intended for risk in findings.risks)]
    readings = [reading for found in findings.alarms for reading in found.readings]
    readings += [*chosen, *(risk.rival for risk in findings.risks)]
    if not readings:
        return stated_case(text)
    distinct = tuple({reading.id: reading for reading in readings}.values())
    return Case(text, text, distinct[0].kind, distinct, tuple(reading.id for reading in chosen))
