"""People whose gender, skin colour or age the prompt leaves open.

Detection offers the choices. It never makes one, and never infers one from an occupation.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise, takewhile

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.lexicon import is_english, look_up
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.realisation import Claim, claim, either, name
from onesense.detection.tokens import Tag, Token

_PRONOUN_GENDERS = {
    **dict.fromkeys(("she", "her", "herself"), "female"),
    **dict.fromkeys(("he", "his", "him", "himself"), "male"),
}
_ADDRESSED = re.compile(
    r"\b(?:you(?: are| were|['’]re)|act(?:ing)? as|role\W*:|i am|i['’]m)[^.\n]*\Z"
)
_AGE_IN_YEARS = re.compile(r".*years?[- ]old|\d{1,2}(yo|-?something)|(mid|late|early)-\d0s")


def find_open_identities(parsed: Parse, things: Collection[int] = ()) -> Iterator[Ambiguity]:
    """`things` are the offsets of words that may name a person, and do not here."""
    people = [
        (index, person)
        for index, person in _people(parsed)
        if person.head.start not in things and not _is_someone_in_particular(parsed, person)
    ]
    people = [(index, person) for index, person in people if _is_pictured(parsed, index, person)]
    # Each person owns the words up to the next one, so a lone person owns every tag.
    bounds = [0, *(_description_start(person) for _, person in people[1:]), len(parsed.prompt)]
    namesakes: dict[str, list[Phrase]] = defaultdict(list)
    for _, person in people:
        namesakes[person.text].append(person)
    genders_named: set[str | None] = set()
    for (index, person), (start, end) in zip(people, pairwise(bounds), strict=False):
        nearby = parsed.between(start, end)
        own = [*person.modifiers, person.head, *_said_of(parsed, index, end)]
        stated = {
            "gender": _states_gender(own, nearby, genders_named),
            "skin color": _states_skin(own, nearby),
            "age": _states_age(own, nearby),
        }
        genders_named.update(map(gender_of, own))
        if attributes := [attribute for attribute, known in stated.items() if not known]:
            namesake = next(
                (other for other in namesakes[person.text] if other is not person), None
            )
            yield _offer(parsed, person, attributes, namesake)


def _description_start(person: Phrase) -> int:
    """Where a person's own words start: the "her" of "her baby" describes someone else."""
    return [*person.modifiers, person.head][0].start


def _people(parsed: Parse) -> list[tuple[int, Phrase]]:
    """Each person at their first mention."""
    people: list[tuple[int, Phrase]] = []
    seen: set[str] = set()
    for index, phrase in parsed.nouns():
        for person in (phrase.possessor, phrase, phrase.complement):
            if person is None or person.among("crowd"):
                continue
            if not (person.is_person or (person is phrase and _acts_like_a_person(parsed, index))):
                continue
            if person is phrase.possessor and not phrase.among("body_part", "animate", "medium"):
                continue  # "a chef's knife" shows no chef
            if people and person.opener is None and person.among("describing_noun"):
                continue  # the tag in "a pilot, female" describes the pilot
            if parsed.at(index - 1).text in ("no", "without", "as"):
                continue
            opener = person.opener.text if person.opener else "the"
            if opener != "no" and (person.text not in seen or opener != "the"):
                seen.add(person.text)
                people.append((index, person))
    return people


def _is_someone_in_particular(parsed: Parse, person: Phrase) -> bool:
    """A name has its looks already: "Jane Altman", "the singer Jane Doe", "Lord of the Rings"."""
    if parsed.is_proper_name(person.head):
        return True
    named = [token for token in person.modifiers if parsed.prompt[token.start].isupper()]
    is_capital = parsed.prompt[person.head.start].isupper()
    return is_capital and any(t.among("given_name") or not is_english(t.text) for t in named)


def _is_pictured(parsed: Parse, index: int, person: Phrase) -> bool:
    """Not who asks for the picture, makes it or will see it, nor a thing that is named so."""
    sentence = parsed.syntax.prose[: parsed.at(index).start].casefold()
    if _ADDRESSED.search(sentence[-60:]):
        return False
    if parsed.at(index - 1).text in ("for", "by", "from", "to") and not _has_an_actor(
        parsed, index
    ):
        return False
    # A word that is also a verb or adjective is often no person: "colour guides".
    entry, is_first = look_up(person.text), not any(p.is_noun for p in parsed.phrases[:index])
    following = parsed.between(person.head.end, person.head.end + 2)[:1]
    if any(_is_described_by_it(token, entry.adjective) for token in following):
        return False
    if not (entry.verb or entry.adjective) or person.among("female", "male", "aged_person"):
        return True
    if _acts(parsed, index, person) or (person.opener and person.opener.text != "this"):
        return True
    return not person.kind_words and (is_first or not entry.adjective)


def _is_described_by_it(following: Token, can_describe: bool) -> bool:
    """As in "teacher outfits", "a hero shot" and "an official embossed seal"."""
    if following.among("garment") or following.is_style:
        return following.tag is not Tag.ING and not following.among("wearing_verb")
    return can_describe and following.tag in (Tag.ADJECTIVE, Tag.NOUN)


def _has_an_actor(parsed: Parse, index: int) -> bool:
    """Whether a figure or a thing of the scene comes earlier in the sentence."""
    earlier = takewhile(lambda p: p.tag is not Tag.STOP, reversed(parsed.phrases[:index]))
    return any(p.is_animate or (p.is_noun and p.among("concrete")) for p in earlier)


def _acts(parsed: Parse, index: int, person: Phrase) -> bool:
    verb = parsed.at(index + 1)
    is_described = any(t.among("human_manner") or t.among("age_word") for t in person.modifiers)
    return is_described or (verb.is_verb and verb.among("human_verb", "agent_verb", "posture_verb"))


def _acts_like_a_person(parsed: Parse, index: int) -> bool:
    """Whether an unlisted "-er" noun does what people do: "a gaffer smiling", not "a toaster"."""
    noun, following = parsed.at(index), parsed.at(index + 1)
    if not noun.is_unlisted or not noun.head.lemma.endswith(
        ("er", "or", "ian", "ant", "ee", "ess")
    ):
        return False
    at_work = following.text == "at" and parsed.at(index + 2).text == "work"
    has_manner = any(token.among("human_manner") for token in noun.modifiers)
    return at_work or has_manner or (following.is_verb and following.among("human_verb"))


def _said_of(parsed: Parse, index: int, end: int) -> Iterator[Token]:
    """Descriptions that follow a person: "who is old", or a tag such as "elderly"."""
    index += 1
    while (phrase := parsed.at(index)).start < end:
        follows_link = parsed.ends_clause(index - 1) or parsed.at(index - 1).tag in (
            Tag.BE,
            Tag.CONJUNCTION,
        )
        if follows_link and (phrase.tag is Tag.ADJECTIVE or phrase.among("describing_noun")):
            is_bare_colour = phrase.among("colour") and parsed.at(index - 1).tag is not Tag.BE
            if not is_bare_colour:
                yield phrase.head
        index += 1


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
        or any(
            tone.among("skin_tone") and noun.text in ("skin", "complexion") for tone, noun in pairs
        )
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


def _choices(person: Phrase, attribute: str, namesake: Phrase | None) -> dict[str, Claim]:
    if attribute == "gender":
        article = "" if person.is_plural else "a "
        return {
            label: claim(person, f"{article}{label}", unlike=namesake)
            for label in ("female", "male")
        }
    if attribute == "skin color":
        return {
            label: claim(person, f"{label} skin color", "have", unlike=namesake)
            for label in ("dark", "light")
        }
    return {label: claim(person, label, unlike=namesake) for label in ("young", "old")}


def _offer(
    parsed: Parse, person: Phrase, attributes: list[str], namesake: Phrase | None
) -> Ambiguity:
    readings = tuple(
        choice.reading("identity", f"{person.head.lemma}.{attribute}".replace(" ", "_"), label)
        for attribute in attributes
        for label, choice in _choices(person, attribute, namesake).items()
    )
    start, end = [*person.kind_words, person.head][0].start, person.head.end
    question = f"Do you want to choose the {either(attributes)} of {name(person, namesake)}?"
    return Ambiguity("identity", parsed.prompt[start:end], start, end, question, readings)
