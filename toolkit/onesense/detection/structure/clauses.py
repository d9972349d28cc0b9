"""Who does what to whom: what the structural rules share."""

from dataclasses import dataclass
from typing import NamedTuple

from onesense.detection.lexicon import inflect
from onesense.detection.phrases import REACH, Phrase
from onesense.detection.realisation import Claim, quote
from onesense.detection.tokens import Tag


class Construction(NamedTuple):
    """What a rule finds at `prompt[start:end]`. It is ambiguous with two or more `claims`."""

    kind: str
    start: int
    end: int
    claims: list[Claim]


@dataclass(frozen=True, slots=True)
class Relation:
    """A subject tied to a target by a verb, a preposition or both: "a cat looks at a dog"."""

    subject: Phrase
    verb: Phrase | None
    preposition: Phrase | None
    target: Phrase

    def verb_among(self, *names: str) -> bool:
        return self.verb is not None and self.verb.among(*names)

    def preposition_among(self, *names: str) -> bool:
        return self.preposition is not None and self.preposition.among(*names)

    @property
    def action(self) -> str:
        """The verb and preposition as they follow "is": "looking at"."""
        verb = [inflect(self.verb.head.lemma, "VBG")] if self.verb else []
        return " ".join([*verb, *([self.preposition.text] if self.preposition else [])])


def relation_to(target: Phrase) -> Relation | None:
    link, preposition = target.previous, None
    while link.tag is Tag.PREPOSITION and target.index - link.index < 3:
        link, preposition = link.previous, preposition or link
    # In "throws a ball to a dog" the verb reaches over its object.
    is_recipient = preposition and preposition.text in ("to", "at") and target.is_animate
    if is_recipient and link.is_noun and link.previous.is_verb:
        link = link.previous
    verb = link if link.is_verb else None
    subject = subject_before(link.next) if verb or preposition else None
    return Relation(subject, verb, preposition, target) if subject else None


def subject_before(later: Phrase) -> Phrase | None:
    """The clause's first person or animal, or failing that its first noun."""
    nouns: list[Phrase] = []
    for phrase in later.earlier:
        if phrase.tag is Tag.STOP or (phrase.is_break and nouns):
            break
        # The "I" of "I chased a goat" is in the picture, and that of "I want a goat" is not.
        if phrase.text == "i" and phrase.next.among("distance_verb"):
            return phrase
        is_subject_pronoun = phrase.tag is Tag.PRONOUN and phrase.text in ("he", "she")
        if (phrase.is_noun and not phrase.head.is_style) or is_subject_pronoun:
            nouns.insert(0, phrase)
    return next((noun for noun in nouns if noun.is_animate), nouns[0] if nouns else None)


def can_act(relation: Relation) -> bool:
    """Whether the subject is alive. A noun in no word list is taken to be if it does something."""
    subject = relation.subject
    if subject.is_animate or subject.tag is Tag.PRONOUN:
        return True
    meets_another = relation.verb is not None and relation.target.is_animate
    return not subject.among("concrete") and (meets_another or relation.verb_among("agent_verb"))


def predicate_end(verb: Phrase) -> int:
    """The offset where a verb ends, with its first object or prepositional phrase."""
    last = verb
    while last.next.tag is Tag.PREPOSITION:
        last = last.next
    if last.next.tag in (Tag.NOUN, Tag.PRONOUN, Tag.ADJECTIVE):
        return last.next.end
    # With no object, adverbs complete the verb: "running fast".
    trailing = verb.parsed.between(last.end, last.next.start)
    return trailing[-1].end if trailing else last.end


def predicate_of(verb: Phrase) -> tuple[str, str, int] | None:
    """What a finite verb says, as a claim's `verb` and `rest`, and where it ends."""
    parsed, said = verb.parsed, verb.next
    if verb.tag is Tag.BE and not said.is_break:
        first = verb if said.tag is Tag.PREPOSITION else said
        end = said.end if said.is_noun else predicate_end(first)
        return "be", quote(parsed, verb.end, end), end
    if verb.tag is Tag.BE and (adverbs := parsed.between(verb.end, said.start)):
        return "be", quote(parsed, verb.end, said.start), adverbs[-1].end  # "is upside down"
    if verb.tag is not Tag.VERB:
        return None
    end = predicate_end(verb)
    rest = quote(parsed, verb.end, end)
    if verb.among("state_verb"):
        return verb.head.lemma, rest, end
    return "be", f"{inflect(verb.head.lemma, 'VBG')} {rest}".strip(), end


def acts_together(verb: Phrase) -> bool:
    """Whether a verb needs two to do it, or its clause says that both do."""
    has_partner = verb.next.is_noun or verb.next.text in ("to", "with")
    if verb.among("mutual_verb") and not (has_partner or verb.at(2).among("device")):
        return True
    last = next((phrase for phrase in map(verb.at, range(REACH)) if phrase.is_break), verb)
    clause = verb.parsed.between(verb.previous.end, last.start)
    return any(token.among("jointly") for token in clause)


def is_surroundings(noun: Phrase) -> bool:
    """Whether it is no thing that a pronoun or a clause would single out. A building is one."""
    return noun.among("scenery", "abstract") or (noun.among("place") and not noun.among("building"))
