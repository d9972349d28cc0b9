"""Who does what to whom: what the structural rules share."""

from collections.abc import Sequence
from dataclasses import dataclass

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.lexicon import inflect
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.realisation import Claim, quote
from onesense.detection.tokens import Tag

# How many phrases back a subject or antecedent is looked for. It also keeps the rules linear.
REACH = 24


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


def relation_to(parsed: Parse, index: int) -> Relation | None:
    """The relation whose target is the noun phrase at an index."""
    link = index - 1
    preposition = verb = None
    while parsed.at(link).tag is Tag.PREPOSITION and index - link < 3:
        preposition = preposition or parsed.at(link)
        link -= 1
    target = parsed.at(index)
    # In "throws a ball to a dog" the verb reaches over its object.
    if preposition and preposition.text in ("to", "at") and target.is_animate:
        link -= parsed.at(link).is_noun and parsed.at(link - 1).is_verb
    if parsed.at(link).is_verb:
        verb = parsed.at(link)
    elif preposition is None:
        return None
    subject = subject_before(parsed, link + 1)
    return Relation(subject, verb, preposition, target) if subject else None


def subject_before(parsed: Parse, index: int) -> Phrase | None:
    """The clause's first person or animal, or failing that its first noun."""
    nouns: list[Phrase] = []
    for earlier in range(index - 1, max(index - REACH, -1), -1):
        phrase = parsed.at(earlier)
        if phrase.tag is Tag.STOP or (parsed.ends_clause(earlier) and nouns):
            break
        # The "I" of "I chased a goat" is in the picture, and that of "I want a goat" is not.
        if phrase.text == "i" and parsed.at(earlier + 1).among("distance_verb"):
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


def predicate_end(parsed: Parse, index: int) -> int:
    """The offset where the verb at an index ends, with its first object or prepositional phrase."""
    last = index
    while parsed.at(last + 1).tag is Tag.PREPOSITION:
        last += 1
    if parsed.at(last + 1).tag in (Tag.NOUN, Tag.PRONOUN, Tag.ADJECTIVE):
        return parsed.at(last + 1).end
    # With no object, adverbs complete the verb: "running fast".
    trailing = parsed.between(parsed.at(last).end, parsed.at(last + 1).start)
    return trailing[-1].end if trailing else parsed.at(last).end


def predicate_at(parsed: Parse, index: int) -> tuple[str, str, int] | None:
    """What the finite verb at an index says, as a claim's `verb` and `rest`, and where it ends."""
    verb, said = parsed.at(index), parsed.at(index + 1)
    if verb.tag is Tag.BE and not parsed.ends_clause(index + 1):
        first = index if said.tag is Tag.PREPOSITION else index + 1
        end = said.end if said.is_noun else predicate_end(parsed, first)
        return "be", quote(parsed, verb.end, end), end
    if verb.tag is Tag.BE and (adverbs := parsed.between(verb.end, said.start)):
        return "be", quote(parsed, verb.end, said.start), adverbs[-1].end  # "is upside down"
    if verb.tag is not Tag.VERB:
        return None
    end = predicate_end(parsed, index)
    rest = quote(parsed, verb.end, end)
    if verb.among("state_verb"):
        return verb.head.lemma, rest, end
    return "be", f"{inflect(verb.head.lemma, 'VBG')} {rest}".strip(), end


def acts_together(parsed: Parse, index: int) -> bool:
    """Whether the verb at an index needs two to do it, or its clause says that both do."""
    verb, following = parsed.at(index), parsed.at(index + 1)
    if verb.among("mutual_verb") and not following.is_noun:
        partner = parsed.at(index + 2)
        if not (following.text in ("to", "with") or partner.among("device")):
            return True
    last = next((i for i in range(index, index + REACH) if parsed.ends_clause(i)), index)
    clause = parsed.between(parsed.at(index - 1).end, parsed.at(last).start)
    return any(token.among("jointly") for token in clause)


def structural(
    parsed: Parse, rule: str, start: int, end: int, claims: Sequence[Claim]
) -> Ambiguity:
    """An ambiguity whose readings are the claims, and whose question asks about the first."""
    readings = tuple(
        claim.reading("structural", rule, str(number)) for number, claim in enumerate(claims, 1)
    )
    span = parsed.prompt[start:end]
    return Ambiguity("structural", span, start, end, readings[0].question, readings)
