"""Reading an answer: which question it is for, and which sense, looks or own name it gives."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from onesense.core.errors import OnesenseError, unknown
from onesense.core.limits import check_prompt
from onesense.core.nouns import Reading, Turn
from onesense.detection import Ambiguity
from onesense.detection.lexicon import look_up
from onesense.detection.lexicon import words as word_list
from onesense.prompts.editing.noun_phrases import (
    NounPhrase,
    forms_of,
    has_word,
    opens_tail,
    read_noun_phrase,
    short_name,
    singular_of,
)
from onesense.prompts.rewording.words import content_words, plain_words, words

# The words that go before a noun, and those that go after it.
Around = tuple[tuple[str, ...], tuple[str, ...]]
_PREAMBLE = re.compile(r"^(?:i meant?|it['’]s|it is|like|as in)\s+", re.IGNORECASE)
_IN_A_SENTENCE = re.compile(
    r"[,;:.!?]\s|n['’]t\b|\b(?:is|are|was|were|has|have|does|do|should|not|no|i|it|they|both)\b",
    re.IGNORECASE,
)
_SAID_OF_SOMEONE = re.compile(r"^(she|he|they)(?:['’](?:s|re)| is| are)\s+", re.IGNORECASE)
_GENDERS = dict.fromkeys(("she", "woman", "women"), "female")
_GENDERS |= dict.fromkeys(("he", "man", "men"), "male")
_ABOUT_PEOPLE = ("female", "male", "other_gender", "age_word", "aged_person", "skin_word")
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
    names = {r: f"{r.id} {r.phrase} {short_name(about.span, r).text}" for r in about.readings}
    named = [reading for reading in about.readings if said <= set(words(names[reading]))]
    return named[0] if len(named) == 1 else None


def own_name(homonym: str, text: str) -> NounPhrase | None:
    """The word as a writer's own words qualify it, or None where they are a sentence."""
    text = _PREAMBLE.sub("", text.strip()).rstrip(".!")
    if not (around := _around_a_noun(text)):
        return None
    name = read_noun_phrase(text)
    # "A heron" names the thing that is wanted, while "a toy" and "origami" say what the word is.
    things = word_list("concrete") - word_list("material", "depicting")
    is_the_thing = name.article in ("a", "an") and singular_of(name.head) in things
    if not (is_the_thing or has_word(" ".join(around[0]), homonym)) and text.isascii():
        return NounPhrase("a", around[0], singular_of(homonym), around[1])
    # "The origami crane" picks a kind of thing, and leaves the prompt's own article standing.
    is_kind = name.article in ("", "the") and not look_up(name.head.casefold()).plural
    return replace(name, article="a") if is_kind and text.isascii() else name


def own_looks(person: str, text: str) -> Around | None:
    """What a short answer about a person puts before and after the word for them."""
    text = _SAID_OF_SOMEONE.sub(r"\1 ", _PREAMBLE.sub("", text.strip()).rstrip(".!"))
    text = re.sub(r"(?<!with )\b(\w+) skin(?: colou?r)?\b", r"\1-skinned", text.replace(",", ""))
    if not (around := _around_a_noun(re.sub(r"^they ", "", text, flags=re.IGNORECASE))):
        return None
    left_out = {"a", "an", "and", "person", *words(person)}
    before = [_GENDERS.get(w.casefold(), w) for w in around[0] if w.casefold() not in left_out]
    return tuple(before), around[1]


def _around_a_noun(text: str) -> Around | None:
    """None unless the answer is short enough to stand there."""
    if says_nothing(text) or _IN_A_SENTENCE.search(text):
        return None
    first, *rest = text.split()
    takes_object = look_up(first.casefold()).usual in ("VBG", "VBN") and bool(rest)
    is_object = takes_object and (rest[0] in ("a", "an") or not rest[0][0].islower())
    if opens_tail(first) or is_object or (takes_object and opens_tail(rest[0])):
        return (), (first.casefold(), *rest)
    name = read_noun_phrase(text)
    is_stand_in = name.head.casefold() in ("one", "ones", "kind")  # "the paper one"
    return (*name.modifiers, *([] if is_stand_in else [name.head])), name.tail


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
    people = [about for about in candidates if about.kind == "identity"]
    matches = (
        *(about for about in candidates if any(r.phrase == text for r in about.readings)),
        *(about for about in lexical if sense_named(about, text)),
        *(people if _is_about_looks(text) else ()),
        *(about for about in lexical if own_name(about.span, text)),
        *(candidates if is_addressed else ()),
        *(about for about in people if len(candidates) == 1 and own_looks(about.span, text)),
    )
    return matches[0] if matches else None


def _is_about_looks(text: str) -> bool:
    """Whether it opens as "female" and "an old woman" do, with words that describe people."""
    before, _ = own_looks("", text) or ((), ())
    listed = word_list(*_ABOUT_PEOPLE) - word_list("colour")
    return bool(before) and all(w.casefold() in listed or w.endswith("-skinned") for w in before)
