"""Reading an answer: which question it is for, and which sense, looks or own name it gives."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from onesense.core.errors import OnesenseError, unknown
from onesense.core.limits import check_prompt
from onesense.core.nouns import Reading, Turn
from onesense.detection import Ambiguity
from onesense.detection.lexicon import look_up
from onesense.prompts.noun_phrases import NounPhrase, forms_of, read_noun_phrase, short_name
from onesense.prompts.words import content_words, plain_words, words

_PREAMBLE = re.compile(r"^(?:i meant?|it['’]s|it is|like|as in)\s+", re.IGNORECASE)
_IN_A_SENTENCE = re.compile(
    r"[,;:.!?]\s|n['’]t\b|\b(?:is|are|was|were|has|have|does|do|should|not|no|i|it|they|both)\b",
    re.IGNORECASE,
)
_LOOKS = re.compile(
    r"(?:the|his|her|their|my|our) (?P<person>.+?) (?:"
    r"(?:is|are) (?:an? )?(?P<adjective>female|male|young|old)s?"
    r"|(?:has|have) (?:an? )?(?P<skin>\w+) skin(?: colou?r)?)\.?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Answer:
    """Text that settles `about`, where that is known. A guess is one that nobody was asked for."""

    about: Ambiguity | None
    text: str
    is_guess: bool = False


def answers_to(dialogue: Iterable[Turn], found: Sequence[Ambiguity]) -> list[Answer]:
    """The answers of a dialogue, each with the ambiguity that its question or its words name."""
    answers: list[Answer] = []
    for turn in dialogue:
        if turn.answer:
            asked = [(a, r) for a in _unanswered(found, answers) for r in a.readings]
            about = next((a for a, reading in asked if reading.phrase == turn.answer), None)
            answers.append(Answer(about, turn.answer) if about else _by_question(turn, asked))
    return answers


def given_answers(
    given: Sequence[str] | Mapping[str, str], found: Sequence[Ambiguity]
) -> list[Answer]:
    """Answers by span, or a list in which own words are for the first word that is still open."""
    pairs = given.items() if isinstance(given, Mapping) else [(None, text) for text in given]
    answers: list[Answer] = []
    listed = {reading.phrase for ambiguity in found for reading in ambiguity.readings}
    for span, text in sorted(pairs, key=lambda pair: pair[1] not in listed):
        if not isinstance(text, str):
            raise OnesenseError(f"An answer must be text, not {type(text).__name__}.")
        check_prompt(text, "An answer")
        candidates = _unanswered(found, answers)
        if span is not None:
            candidates = [a for a in candidates if a.span.casefold() == span.strip().casefold()]
            if not candidates:
                raise unknown("ambiguous span", span, dict.fromkeys(a.span for a in found))
        if text := " ".join(text.split()):
            answers.append(Answer(_meant_for(text, candidates, span is not None), text))
    return answers


def sense_named(about: Ambiguity, text: str) -> Reading | None:
    """The sense that a phrase, or a few of its words such as "the bird", names."""
    for reading in about.readings:
        if plain_words(text) in (plain_words(reading.phrase), plain_words(reading.description)):
            return reading
    said = set(content_words(_PREAMBLE.sub("", text))) - {*forms_of(about.span), "one", "kind"}
    if not said or "not" in words(text):
        return None
    named = [
        reading
        for reading in about.readings
        if said
        <= set(words(f"{reading.id} {reading.phrase} {short_name(about.span, reading).text}"))
    ]
    return named[0] if len(named) == 1 else None


def own_name(homonym: str, text: str) -> NounPhrase | None:
    """A writer's own words for a thing, or None where they are a sentence."""
    text = _PREAMBLE.sub("", text.strip()).rstrip(".!")
    if says_nothing(text) or _IN_A_SENTENCE.search(text):
        return None
    name = read_noun_phrase(text)
    if look_up(name.head.casefold()).usual in ("VBN", "VBG", "IN", "RB"):  # "made of paper"
        return None
    noun = look_up(homonym.casefold()).noun or homonym
    if name.head.casefold() in ("one", "ones", "kind"):  # "the paper one"
        return NounPhrase("a", name.modifiers, noun, name.tail)
    if not name.tail and look_up(name.head.casefold()).usual.startswith("JJ"):  # "wooden"
        return NounPhrase("a", (*name.modifiers, name.head), noun)
    # "The heron" picks a kind of thing, and leaves the prompt's own article standing.
    is_kind = name.article in ("", "the") and not look_up(name.head.casefold()).plural
    return replace(name, article="a") if is_kind and text.isascii() else name


def says_nothing(text: str) -> bool:
    """As "yes" and "2" do, away from the question that they answer."""
    return set(content_words(text)) <= {"yes", "no", "y", "n"}


def looks_in(statement: str) -> tuple[str, str] | None:
    """The person and the adjective in "the nurse is young" or "the nurse has dark skin color"."""
    if match := _LOOKS.fullmatch(" ".join(statement.split())):
        return match["person"], (match["adjective"] or f"{match['skin']}-skinned").casefold()
    return None


def _unanswered(found: Sequence[Ambiguity], answers: Sequence[Answer]) -> list[Ambiguity]:
    """A person takes an answer for each attribute, and anything else takes one."""
    answered = [answer.about for answer in answers]
    return [a for a in found if a.kind == "identity" or a not in answered]


def _by_question(turn: Turn, asked: Sequence[tuple[Ambiguity, Reading]]) -> Answer:
    text = str(turn.answer)
    for about, reading in asked:
        if reading.question == turn.question:
            others = [other for other in about.readings if other != reading]
            if about.kind == "lexical" and turn.yes is not None and (turn.yes or len(others) == 1):
                text = (reading if turn.yes else others[0]).phrase
            return Answer(about, text)
    return Answer(None, text)


def _meant_for(text: str, candidates: Sequence[Ambiguity], is_addressed: bool) -> Ambiguity | None:
    lexical = [about for about in candidates if about.kind == "lexical"]
    matches = (
        *(about for about in candidates if any(r.phrase == text for r in about.readings)),
        *(about for about in lexical if sense_named(about, text)),
        *(about for about in lexical if own_name(about.span, text)),
        *(candidates if is_addressed else ()),
    )
    return matches[0] if matches else None
