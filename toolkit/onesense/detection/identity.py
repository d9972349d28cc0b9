"""People whose gender, skin colour or age the prompt leaves open.

Detection offers the choices. It never makes one, and never infers one from an occupation.
"""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise, takewhile

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.lexicon import is_english, look_up
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.realisation import claim, either, name, namesake_of
from onesense.detection.tokens import Tag, Token

_PRONOUN_GENDERS = {
    **dict.fromkeys(("she", "her", "herself"), "female"),
    **dict.fromkeys(("he", "his", "him", "himself"), "male"),
}
# Each attribute's verb, wording and choices.
_CHOICES = {
    "gender": ("be", "a {}", ("female", "male")),
    "skin color": ("have", "{} skin color", ("dark", "light")),
    "age": ("be", "{}", ("young", "old")),
}
_ADDRESSED = re.compile(
    r"\b(?:you(?: are| were|['’]re)|act(?:ing)? as|role\W*:|i am|i['’]m)[^.\n]*\Z"
)
_AGE_IN_YEARS = re.compile(r".*years?[- ]old|\d{1,2}(yo|-?something)|(mid|late|early)-\d0s")


def find_open_identities(parsed: Parse, things: Collection[int] = ()) -> Iterator[Ambiguity]:
    """`things` are the offsets of words that may name a person, and do not here."""
    people = [
        person
        for person in _people(parsed)
        if person.head.start not in things and not _is_someone_in_particular(person)
        if _is_pictured(person)
    ]
    # Each person owns the words up to the next one, so a lone person owns every tag. The "her" of
    # "her baby" describes someone else.
    bounds = [0, *(person.own_tokens[0].start for person in people[1:]), len(parsed.prompt)]
    genders_named: set[str | None] = set()
    for person, (start, end) in zip(people, pairwise(bounds), strict=False):
        own, nearby = [*person.own_tokens, *_said_of(person, end)], parsed.between(start, end)
        stated = {
            "gender": _states_gender(own, nearby, genders_named),
            "skin color": _states_skin(own, nearby),
            "age": _states_age(own, nearby),
        }
        genders_named.update(map(gender_of, own))
        if attributes := [attribute for attribute, known in stated.items() if not known]:
            yield _offer(person, attributes, namesake_of(person, people))


def _people(parsed: Parse) -> Iterator[Phrase]:
    """Each person at their first mention."""
    seen: set[str] = set()
    for phrase in parsed.nouns:
        for person in (phrase.possessor, phrase, phrase.complement):
            if person is None or person.among("crowd"):
                continue
            if not (person.is_person or (person is phrase and _acts_like_a_person(person))):
                continue
            if person is phrase.possessor and not phrase.among("body_part", "animate", "medium"):
                continue  # "a chef's knife" shows no chef
            if seen and person.opener is None and person.among("describing_noun"):
                continue  # the tag in "a pilot, female" describes the pilot
            if phrase.previous.text in ("no", "without", "as") or person.article == "no":
                continue
            if person.text not in seen or person.article not in ("", "the"):
                seen.add(person.text)
                yield person


def _is_someone_in_particular(person: Phrase) -> bool:
    """A name has its looks already: "Jane Altman", "the singer Jane Doe", "Lord of the Rings"."""
    if person.parsed.is_proper_name(person.head):
        return True
    named = [token for token in person.modifiers if person.parsed.prompt[token.start].isupper()]
    is_capital = person.parsed.prompt[person.head.start].isupper()
    return is_capital and any(t.among("given_name") or not is_english(t.text) for t in named)


def _is_pictured(person: Phrase) -> bool:
    """Not who asks for the picture, makes it or will see it, nor a thing that is named so."""
    parsed, earlier = person.parsed, person.parsed.phrases[: person.index]
    if _ADDRESSED.search(parsed.syntax.prose[: person.at(0).start].casefold()[-60:]):
        return False
    if person.previous.text in ("for", "by", "from", "to") and not _has_an_actor(earlier):
        return False
    # A word that is also a verb or adjective is often no person: "colour guides".
    entry, is_first = look_up(person.text), not any(phrase.is_noun for phrase in earlier)
    following = parsed.between(person.head.end, person.head.end + 2)[:1]
    if any(_is_described_by_it(token, entry.adjective) for token in following):
        return False
    if not (entry.verb or entry.adjective) or person.among("female", "male", "aged_person"):
        return True
    if _acts(person) or person.article not in ("", "this"):
        return True
    return not person.kind_words and (is_first or not entry.adjective)


def _is_described_by_it(following: Token, can_describe: bool) -> bool:
    """As in "teacher outfits", "a hero shot" and "an official embossed seal"."""
    if following.among("garment") or following.is_style:
        return following.tag is not Tag.ING and not following.among("wearing_verb")
    return can_describe and following.tag in (Tag.ADJECTIVE, Tag.NOUN)


def _has_an_actor(earlier: list[Phrase]) -> bool:
    """Whether a figure or a thing of the scene comes earlier in the sentence."""
    sentence = takewhile(lambda p: p.tag is not Tag.STOP, reversed(earlier))
    return any(p.is_animate or (p.is_noun and p.among("concrete")) for p in sentence)


def _acts(person: Phrase) -> bool:
    verb = person.next
    is_described = any(token.among("human_manner", "age_word") for token in person.modifiers)
    return is_described or (verb.is_verb and verb.among("human_verb", "agent_verb", "posture_verb"))


def _acts_like_a_person(noun: Phrase) -> bool:
    """Whether an unlisted "-er" noun does what people do: "a gaffer smiling", not "a toaster"."""
    if not (noun.head.lemma.endswith(("er", "or", "ian", "ant", "ee", "ess")) and noun.is_unlisted):
        return False
    at_work = noun.next.text == "at" and noun.at(2).text == "work"
    has_manner = any(token.among("human_manner") for token in noun.modifiers)
    return at_work or has_manner or (noun.next.is_verb and noun.next.among("human_verb"))


def _said_of(person: Phrase, end: int) -> Iterator[Token]:
    """Descriptions that follow a person: "who is old", or a tag such as "elderly"."""
    link = person.at(0)
    while (phrase := link.next).start < end:
        is_linked = link.is_break or link.tag in (Tag.BE, Tag.CONJUNCTION)
        describes = phrase.tag is Tag.ADJECTIVE or phrase.among("describing_noun")
        is_bare_colour = phrase.among("colour") and link.tag is not Tag.BE
        if is_linked and describes and not is_bare_colour:
            yield phrase.head
        link = phrase


def _states_gender(own: list[Token], nearby: list[Token], taken: set[str | None]) -> bool:
    """A pronoun counts unless an earlier person, of a gender in `taken`, accounts for it."""
    if any(gender_of(token) or token.among("other_gender") for token in own):
        return True
    pronouns = {_PRONOUN_GENDERS[token.text] for token in nearby if token.text in _PRONOUN_GENDERS}
    return bool(pronouns - taken)


def gender_of(token: Token) -> str | None:
    """The gender that a word itself states, "female" or "male"."""
    if token.among("female") or token.lemma.endswith(("woman", "girl")):
        return "female"
    if token.among("male") or token.lemma.endswith("boy"):
        return "male"
    return "male" if token.lemma.endswith("man") and not token.among("not_male") else None


def _states_skin(own: list[Token], nearby: list[Token]) -> bool:
    pairs = list(pairwise(nearby))
    # The "black" of "a black haired man" is not about skin.
    taken = {first.start for first, second in pairs if second.among("takes_colour")}
    return (
        any(token.among("skin_word") and token.start not in taken for token in own)
        or any(token.text.endswith(("skinned", "-skin")) for token in nearby)
        or any(t.among("skin_tone") and noun.text in ("skin", "complexion") for t, noun in pairs)
    )


def _states_age(own: list[Token], nearby: list[Token]) -> bool:
    return (
        any(token.among("age_word") for token in own)
        or any(token.among("age_phrase") or _AGE_IN_YEARS.fullmatch(token.text) for token in nearby)
        or any(
            (first.text in ("age", "aged") and second.tag is Tag.NUMBER)
            or (first.tag is Tag.POSSESSIVE and re.fullmatch(r"\d0s", second.text))
            for first, second in pairwise(nearby)
        )
    )


def _offer(person: Phrase, attributes: list[str], namesake: Phrase | None) -> Ambiguity:
    readings = []
    for attribute in attributes:
        verb, wording, labels = _CHOICES[attribute]
        group = f"{person.head.lemma}.{attribute}".replace(" ", "_")
        for label in labels:
            said = wording.format(label).removeprefix("a " if person.is_plural else "")
            choice = claim(person, said, verb, unlike=namesake)
            readings.append(choice.reading("identity", group, label))
    start, end = [*person.kind_words, person.head][0].start, person.head.end
    question = f"Do you want to choose the {either(attributes)} of {name(person, namesake)}?"
    span = person.parsed.prompt[start:end]
    return Ambiguity("identity", span, start, end, question, tuple(readings))
