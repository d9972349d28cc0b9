"""A pronoun that two earlier nouns could stand behind."""

from collections.abc import Iterator

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.identity import gender_of
from onesense.detection.lexicon import inflect, plural_of
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.realisation import Claim, claim, name, with_article
from onesense.detection.structure.clauses import REACH, predicate_at, structural, subject_before
from onesense.detection.tokens import Tag

_SUBJECT_FORM = {"its": "it", "his": "he", "her": "she", "their": "they"}
_SUBJECTS = ("it", "he", "she", "they", "one of them")
_OBJECTS = {"it": "it", "him": "he", "her": "she", "them": "they"}


def find_pronouns(parsed: Parse) -> Iterator[Ambiguity]:
    for index, phrase in enumerate(parsed.phrases):
        follows_preposition = parsed.at(index - 1).tag is Tag.PREPOSITION
        if phrase.tag is Tag.PRONOUN and follows_preposition and phrase.text in _OBJECTS:
            pronoun, claims = phrase.head, _where_is_it(parsed, index)
        elif phrase.tag is Tag.PRONOUN and _is_object(parsed, index):
            pronoun, claims = phrase.head, _done_to_whom(parsed, index)
        elif phrase.tag is Tag.PRONOUN and phrase.text in _SUBJECTS:
            pronoun, claims = phrase.head, _who_does_it(parsed, index)
        elif phrase.text in ("one", "ones") and _is_quality(parsed.at(index - 1)):
            pronoun, claims = phrase.head, _which_kind(parsed, index)
        elif phrase.is_noun and phrase.opener and phrase.opener.text in _SUBJECT_FORM:
            pronoun, claims = phrase.opener, _whose_is_it(parsed, index, phrase.opener.text)
        else:
            continue
        if len(claims) > 1:
            yield structural(parsed, "pronoun", pronoun.start, pronoun.end, claims)


def _who_does_it(parsed: Parse, index: int) -> list[Claim]:
    verb, said = parsed.at(index + 1), parsed.at(index + 2)
    if (predicate := predicate_at(parsed, index + 1)) is None:
        return []
    if parsed.at(index).text == "it" and (verb.among("weather") or said.among("weather")):
        return []  # the "it" of "it is raining" stands for nothing
    base, rest, _ = predicate
    nouns = _antecedents(parsed, index, parsed.at(index).text)
    if verb.among("agent_verb", "animal_verb") or said.among("feeling"):
        nouns = [noun for noun in nouns if noun.is_animate or not noun.among("concrete")]
    return [claim(noun, rest, base, unlike=_rival(noun, nouns)) for noun in nouns]


def _is_object(parsed: Parse, index: int) -> bool:
    has_own_verb = parsed.at(index + 1).tag in (Tag.VERB, Tag.BE)
    return parsed.at(index).text in _OBJECTS and parsed.at(index - 1).is_verb and not has_own_verb


def _done_to_whom(parsed: Parse, index: int) -> list[Claim]:
    """In "a dog takes a bone from a bowl and licks it", what is licked?"""
    if (doer := subject_before(parsed, index)) is None:
        return []
    action = inflect(parsed.at(index - 1).head.lemma, "VBG")
    candidates = _antecedents(parsed, index, _OBJECTS[parsed.at(index).text])
    nouns = [noun for noun in candidates if noun is not doer]
    return [claim(doer, f"{action} {name(noun, _rival(noun, nouns))}") for noun in nouns]


def _where_is_it(parsed: Parse, index: int) -> list[Claim]:
    """In "a cat by a box with a hat on it", where is the hat?"""
    position = index - 2 if parsed.at(index - 2).is_noun else index - 3
    thing, preposition = parsed.at(position), parsed.at(index - 1).text
    if not thing.is_noun or thing.is_setting:
        return []
    # In "a box that has a hat on it" and "a sign with a fox drawn on it", it is the last one named.
    if parsed.at(position - 1).head.lemma == "have" or parsed.at(index - 2).among("marking_verb"):
        return []
    nouns = _antecedents(parsed, position, _OBJECTS[parsed.at(index).text])
    return [claim(thing, f"{preposition} {name(noun, _rival(noun, nouns))}") for noun in nouns]


def _is_quality(phrase: Phrase) -> bool:
    return phrase.tag is Tag.ADJECTIVE or phrase.among("colour", "size_or_age")


def _which_kind(parsed: Parse, index: int) -> list[Claim]:
    """In "a red canoe with a paddle and a blue one", is the blue one a canoe or a paddle?"""
    plural = parsed.at(index).text == "ones"
    subject = f"the {parsed.at(index - 1).text} {parsed.at(index).text}"
    earlier = (parsed.at(position) for position in range(max(index - REACH, 0), index - 1))
    kinds = dict.fromkeys(
        noun.head.lemma
        for noun in earlier
        if noun.is_noun and not noun.is_setting and not noun.head.is_style
    )
    return [
        Claim(subject, plural_of(kind) if plural else with_article(kind), plural=plural)
        for kind in list(kinds)[-3:]
    ]


def _whose_is_it(parsed: Parse, index: int, pronoun: str) -> list[Claim]:
    thing = parsed.at(index)
    if parsed.at(index - 1).tag is Tag.PREPOSITION and thing.among("carrying_part"):
        return []  # "in her arms" is always the carrier's
    if parsed.at(index - 1).tag is Tag.CONJUNCTION and thing.is_animate:
        return []
    nouns = _antecedents(parsed, index, _SUBJECT_FORM[pronoun])
    # Whoever is "his son" is not the "his" of the next phrase either.
    owners = [noun for noun in nouns if noun.is_animate and not noun.is_possessed]
    # Unless that one is given or shown the thing: "gives her friend her necklace".
    if nouns and nouns[0] is parsed.at(index - 1) and nouns[0].is_possessed:
        owners.insert(0, nouns[0])
    if pronoun in ("its", "their") and len(owners) < 2 and not thing.among("body_part"):
        owners = nouns
    subject = " ".join(["the", *(token.text for token in thing.modifiers), thing.text])
    return [
        Claim(subject, f"to {name(owner, _rival(owner, owners))}", "belong", thing.is_plural)
        for owner in owners
    ]


def _antecedents(parsed: Parse, index: int, pronoun: str) -> list[Phrase]:
    """The nouns before an index that agree with a pronoun, nearest first."""
    found: dict[str, tuple[int, Phrase]] = {}
    for earlier in range(index - 1, max(index - REACH, -1), -1):
        noun = parsed.at(earlier)
        if noun.is_noun and _agrees(noun, pronoun):
            is_new = noun.opener is not None and noun.opener.text in ("a", "an", "another")
            found.setdefault(f"{noun.text} {earlier if is_new else ''}", (earlier, noun))
    nearest = list(found.values())[:3]
    # A pair joined by "and" outweighs the subject that acts on them.
    if len(nearest) == 3 and parsed.at(nearest[0][0] - 1).tag is Tag.CONJUNCTION:
        nearest = nearest[:2]
    return [noun for _, noun in nearest]


def _agrees(noun: Phrase, pronoun: str) -> bool:
    if noun.head.is_style or noun.among("scenery", "abstract", "body_part", "backdrop"):
        return False
    if noun.among("place") and not noun.among("building"):
        return False
    if pronoun == "one of them":
        return not noun.is_plural
    if noun.is_plural != (pronoun == "they"):
        return False
    if noun.is_named:
        return pronoun in ("he", "she") and noun.among(f"{pronoun}_name")
    if pronoun in ("he", "she"):
        stated = {gender_of(token) for token in [*noun.modifiers, noun.head]}
        could_be = noun.is_person or (
            noun.among("creature") and not noun.among("likeness", "plaything")
        )
        return could_be and ("male" if pronoun == "she" else "female") not in stated
    return pronoun == "they" or not noun.is_person


def _rival(noun: Phrase, nouns: list[Phrase]) -> Phrase | None:
    return next((other for other in nouns if other is not noun and other.text == noun.text), None)
