"""A pronoun that two earlier nouns could stand behind."""

from onesense.detection.identity import gender_of
from onesense.detection.lexicon import inflect
from onesense.detection.phrases import REACH, Phrase
from onesense.detection.realisation import Claim, as_text, claim, name, namesake_of, with_article
from onesense.detection.structure import clauses
from onesense.detection.tokens import Tag

_SUBJECT_FORM = {"its": "it", "his": "he", "her": "she", "their": "they"}
_SUBJECTS = ("it", "he", "she", "they", "one of them")
_OBJECTS = {"it": "it", "him": "he", "her": "she", "them": "they"}


def pronoun(phrase: Phrase) -> clauses.Construction | None:
    word, before = phrase.head, phrase.previous
    is_object = phrase.tag is Tag.PRONOUN and phrase.text in _OBJECTS
    is_described = before.tag is Tag.ADJECTIVE or before.among("colour", "size_or_age")
    if is_object and before.tag is Tag.PREPOSITION:
        claims = _where_is_it(phrase)
    elif is_object and before.is_verb and phrase.next.tag not in (Tag.VERB, Tag.BE):
        claims = _done_to_whom(phrase)
    elif phrase.tag is Tag.PRONOUN and phrase.text in _SUBJECTS:
        claims = _who_does_it(phrase)
    elif phrase.text in ("one", "ones") and is_described:
        claims = _which_kind(phrase)
    elif phrase.opener and phrase.article in _SUBJECT_FORM:
        word, claims = phrase.opener, _whose_is_it(phrase)
    else:
        return None
    return clauses.Construction("pronoun", word.start, word.end, claims)


def _who_does_it(subject: Phrase) -> list[Claim]:
    verb, said = subject.next, subject.at(2)
    if (predicate := clauses.predicate_of(verb)) is None:
        return []
    if subject.text == "it" and (verb.among("weather") or said.among("weather")):
        return []  # the "it" of "it is raining" stands for nothing
    base, rest, _ = predicate
    nouns = _antecedents(subject, subject.text)
    if verb.among("agent_verb", "animal_verb") or said.among("feeling"):
        nouns = [noun for noun in nouns if noun.is_animate or not noun.among("concrete")]
    return [claim(noun, rest, base, unlike=namesake_of(noun, nouns)) for noun in nouns]


def _done_to_whom(it: Phrase) -> list[Claim]:
    """In "a dog takes a bone from a bowl and licks it", what is licked?"""
    if (doer := clauses.subject_before(it)) is None:
        return []
    action = inflect(it.previous.head.lemma, "VBG")
    nouns = [noun for noun in _antecedents(it, _OBJECTS[it.text]) if noun is not doer]
    return [claim(doer, f"{action} {each}") for each in _names(nouns)]


def _where_is_it(it: Phrase) -> list[Claim]:
    """In "a cat by a box with a hat on it", where is the hat?"""
    thing = it.at(-2) if it.at(-2).is_noun else it.at(-3)
    if not thing.is_noun or thing.is_setting:
        return []
    # In "a box that has a hat on it" and "a sign with a fox drawn on it", it is the last one named.
    if thing.previous.head.lemma == "have" or it.at(-2).among("marking_verb"):
        return []
    nouns = _antecedents(thing, _OBJECTS[it.text])
    return [claim(thing, f"{it.previous.text} {each}") for each in _names(nouns)]


def _which_kind(one: Phrase) -> list[Claim]:
    """In "a red canoe with a paddle and a blue one", is the blue one a canoe or a paddle?"""
    subject, plural = f"the {one.previous.text} {one.text}", one.text == "ones"
    nouns = (noun for noun in map(one.at, range(-REACH, -1)) if noun.is_noun)
    kinds = dict.fromkeys(n.head.lemma for n in nouns if not (n.is_setting or n.head.is_style))
    return [
        Claim(subject, inflect(kind, "NNS") if plural else with_article(kind), plural=plural)
        for kind in list(kinds)[-3:]
    ]


def _whose_is_it(thing: Phrase) -> list[Claim]:
    if thing.previous.tag is Tag.PREPOSITION and thing.among("carrying_part"):
        return []  # "in her arms" is always the carrier's
    if thing.previous.tag is Tag.CONJUNCTION and thing.is_animate:
        return []
    nouns = _antecedents(thing, _SUBJECT_FORM[thing.article])
    # Whoever is "his son" is not the "his" of the next phrase either.
    owners = [noun for noun in nouns if noun.is_animate and not noun.is_possessed]
    # Unless that one is given or shown the thing: "gives her friend her necklace".
    if nouns and nouns[0] is thing.previous and nouns[0].is_possessed:
        owners.insert(0, nouns[0])
    if thing.article in ("its", "their") and len(owners) < 2 and not thing.among("body_part"):
        owners = nouns
    subject = f"the {as_text(thing.own_tokens)}"
    return [Claim(subject, f"to {owner}", "belong", thing.is_plural) for owner in _names(owners)]


def _antecedents(later: Phrase, pronoun: str) -> list[Phrase]:
    """The nouns before a phrase that agree with a pronoun, nearest first."""
    found: dict[str | int, Phrase] = {}
    for noun in later.earlier:
        if noun.is_noun and _agrees(noun, pronoun):
            is_new = noun.article in ("a", "an", "another")
            found.setdefault(noun.index if is_new else noun.text, noun)
    nearest = list(found.values())[:3]
    # A pair joined by "and" outweighs the subject that acts on them.
    return nearest[:2] if nearest and nearest[0].previous.tag is Tag.CONJUNCTION else nearest


def _agrees(noun: Phrase, pronoun: str) -> bool:
    if noun.head.is_style or clauses.is_surroundings(noun) or noun.among("body_part", "backdrop"):
        return False
    if pronoun == "one of them":
        return not noun.is_plural
    if noun.is_plural != (pronoun == "they"):
        return False
    if noun.is_named:
        return pronoun in ("he", "she") and noun.among(f"{pronoun}_name")
    if pronoun in ("he", "she"):
        stated = {gender_of(token) for token in noun.own_tokens}
        is_creature = noun.among("creature") and not noun.among("likeness", "plaything")
        could_be = noun.is_person or is_creature
        return could_be and ("male" if pronoun == "she" else "female") not in stated
    return pronoun == "they" or not noun.is_person


def _names(nouns: list[Phrase]) -> list[str]:
    return [name(noun, namesake_of(noun, nouns)) for noun in nouns]
