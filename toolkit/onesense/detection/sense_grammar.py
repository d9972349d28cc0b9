"""What a sentence says of a homonym's senses, by rules that hold for every word."""

import re
from collections.abc import Iterable
from functools import lru_cache

from onesense.core.vocabulary import Sense
from onesense.detection.denials import Denial
from onesense.detection.lexicon import look_up, words
from onesense.detection.mentions import Mention
from onesense.detection.phrases import Phrase
from onesense.detection.structure.clauses import subject_before
from onesense.detection.tokens import Tag

# Everyday words for the kinds that the vocabulary names otherwise.
_KIND_WORDS = {
    "animal": "animal creature wildlife pet",
    "person": "person people human",
    "worn": "clothing clothes garment",
    "device": "device machine machinery equipment electronics",
    "tool": "tool equipment",
    "place": "place building",
    "shape": "shape symbol",
}


def is_named(mention: Mention, sense: Sense) -> bool:
    """Whether the word beside it makes the sense's own name: "a wax seal", "palm of her hand"."""
    owner = mention.phrase.possessor.head if mention.phrase and mention.phrase.possessor else None
    beside = {t.lemma for t in (mention.before, mention.after, mention.complement, owner) if t}
    own = lemmas(f"{sense.name} {sense.reading.phrase}") - words("neutral", "material")
    return not beside.isdisjoint(own - {mention.word}) or _is_spelled_out(mention, sense)


def spelled_out(mention: Mention) -> int | None:
    """The only sense whose very name the prompt has: "a light bulb", "a crane bird"."""
    found = [n for n, sense in enumerate(mention.senses) if _is_spelled_out(mention, sense)]
    return found[0] if len(found) == 1 else None


def acting_creature(mention: Mention) -> int | None:
    """The usual sense, if it alone is a creature and the word does what creatures do."""
    verb = mention.at(1)
    if not acts_alone(mention):  # After "and a baseball", the tagger may take "fly" for a noun.
        verb = mention.at(3) if mention.at(3).is_verb else mention.at(2)
    is_subject = mention.phrase is mention.at(0) and mention.at(-1).is_break
    is_plain = mention.is_head and not (mention.is_compound_head or mention.is_name)
    if not (is_subject and is_plain and verb.among("creature_verb")):
        return None
    is_verb = verb.is_verb or (not acts_alone(mention) and verb.is_noun)
    living = [n for n, sense in enumerate(mention.senses) if sense.kind == "animal"]
    is_usual = living and mention.senses[living[0]].share == max(s.share for s in mention.senses)
    is_named_otherwise = any(is_named(mention, sense) for sense in mention.senses)
    return living[0] if is_verb and is_usual and not (living[1:] or is_named_otherwise) else None


def acts_alone(mention: Mention) -> bool:
    return mention.at(1).text != "and"


def fits_the_sentence(mention: Mention, sense: Sense) -> bool:
    """Whether it is of a kind that the sentence asks for, as "wearing" asks for something worn."""
    noun = mention.phrase
    if noun is None or noun is not noun.at(0) or not mention.is_head:
        return False
    link, before, opener = noun.previous, noun.at(-2), noun.article
    has_figure = before.is_animate or (before.is_verb and before.previous.is_animate)
    # The "at" of "looking at" takes any kind of thing.
    is_aimed = before.is_verb and before.among("sight_verb", "distance_verb")
    is_owned = opener in ("his", "her", "my") or bool(noun.possessor and noun.possessor.is_animate)
    needs = [
        (_is_alive(noun), {"animal", "person"}),
        (link.text in ("in", "during") and opener in ("", "the"), {"time"}),
        (has_figure and link.text == "in", {"place", "worn"}),
        (has_figure and link.text in ("inside", "into", "at") and not is_aimed, {"place", "event"}),
        (link.is_verb and link.among("wearing_verb"), {"worn"}),
        # "With horns" is a feature; "with a horn" may be in the hand.
        (is_owned or (has_figure and link.text == "with" and not opener), {"worn", "body"}),
        (_is_drawn_flat(mention), {"shape"}),
    ]
    return any(is_needed and sense.kind in kinds for is_needed, kinds in needs)


def may_be_a_name(mention: Mention) -> bool:
    """Whether it has a capital and a sense that is written so, as in "Jaguar at night"."""
    name = mention.word.capitalize()
    return mention.span.istitle() and any(name in sense.name for sense in mention.senses)


def shared_words(mention: Mention, sense: Sense, scene: Iterable[str]) -> int:
    """How many of the scene's words the vocabulary uses of this sense, and of no other."""
    others = frozenset().union(*(_words_of(s) for s in mention.senses if s is not sense))
    return len((_words_of(sense) - others - words("neutral")).intersection(scene))


def denied_senses(word: str, senses: tuple[Sense, ...], denials: Iterable[Denial]) -> set[str]:
    """The ids of the senses that denials name: "not the animal", "no birds". Never all of them."""
    denied: set[str] = set()
    for denial in denials:
        said = lemmas(denial.thing) - {word, f"{word}s", "one", "kind", "type"}
        if not denial.corrects and denial.head != word:
            said &= {denial.head}
        # "No water" denies no water bird, but "not the flying one" may quote any of its words.
        describe = _words_of if denial.corrects else _nouns_for
        fits = {sense.id: len(said & (describe(sense) | _kind_words(sense))) for sense in senses}
        denied |= {sense for sense, count in fits.items() if count == max(fits.values()) > 0}
    return denied if len(denied) < len(senses) else set()


def _is_spelled_out(mention: Mention, sense: Sense) -> bool:
    name = sense.name.removeprefix("some ").casefold().split()
    word, before, after = mention.word, mention.before, mention.after
    if after and name == [word, after.lemma]:
        return True
    if before is None:
        return False
    is_in_phrase = f" {before.text} {word} " in f" {sense.reading.phrase.casefold()} "
    is_telling = is_in_phrase and not before.among("neutral", "material", "adjective")
    return is_telling or name in ([before.lemma, word], [before.text, word])


def _kind_words(sense: Sense) -> frozenset[str]:
    return frozenset(_KIND_WORDS.get(sense.kind, sense.kind).split())


def _words_of(sense: Sense) -> frozenset[str]:
    reading = sense.reading
    return lemmas(f"{sense.id} {sense.name} {reading.phrase} {reading.description}")


def _nouns_for(sense: Sense) -> frozenset[str]:
    """Its id and name, and the nouns that its phrase and description are about."""
    links = "|".join(words("preposition", "relative") | {"used", "made"})
    texts = (sense.reading.phrase, sense.reading.description)
    heads = (re.split(rf",| (?:{links}) ", text)[0].split()[-1] for text in texts)
    return lemmas(" ".join([sense.id, sense.name, *heads]))


@lru_cache(maxsize=8192)
def lemmas(text: str) -> frozenset[str]:
    """The base forms of a text's content words."""
    grammar = words("determiner", "preposition", "conjunction", "relative", "be")
    typed = set(re.findall(r"[^\W\d_]{2,}", text.casefold())) - grammar
    entries = ((word, look_up(word)) for word in typed)
    return frozenset(e.verb if e.usual == "VBG" and e.verb else e.noun or w for w, e in entries)


def _is_alive(noun: Phrase) -> bool:
    verb, thing = noun.next, noun.at(2)
    if any(token.among("lifelike") for token in noun.modifiers):
        return True
    if noun.previous.among("preying_verb"):
        hunter = subject_before(noun.previous)
        return hunter is not None and hunter.among("animal")
    # In "a man with a bat wearing a cap" the verb may be the man's.
    if not noun.previous.is_break:
        return False
    if verb.is_verb or verb.tag is Tag.PARTICIPLE:
        return verb.among("living_verb")
    return verb.text in ("in", "with") and thing.is_noun and thing.among("garment", "weapon")


def _is_drawn_flat(mention: Mention) -> bool:
    """Whether it is "a red heart", "a heart made of ice" or "the letter A"."""
    parsed, following = mention.parsed, mention.at(1)
    return (
        bool(mention.before and mention.before.among("colour"))
        or (len(following.text) == 1 and following.text.isalpha())
        or following.text in ("made", "carved", "forged")
        or any(token.among("sign_medium") for token in parsed.tokens)
    )
