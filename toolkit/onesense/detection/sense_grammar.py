"""What a sentence says of a homonym's senses, by rules that hold for every word."""

import re
from collections.abc import Iterable
from functools import lru_cache

from onesense.core.vocabulary import Sense
from onesense.detection.denials import Denial
from onesense.detection.lexicon import look_up
from onesense.detection.mentions import Mention
from onesense.detection.phrases import Parse
from onesense.detection.structure.clauses import subject_before
from onesense.detection.tokens import Tag
from onesense.detection.wordlists import words

_LIVING = frozenset({"animal", "person"})
_ON_THE_BODY = frozenset({"worn", "body"})
_WITHIN = ("inside", "into", "at")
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
    phrase = mention.phrase
    complement = (
        phrase.complement.head if phrase and phrase.complement and mention.is_head else None
    )
    owner = phrase.possessor.head if phrase and phrase.possessor else None
    beside = {t.lemma for t in (mention.before, mention.after, complement, owner) if t}
    own = lemmas(f"{sense.name} {sense.reading.phrase}") - words("neutral") - words("material")
    return not beside.isdisjoint(own - {mention.word}) or _is_spelled_out(mention, sense)


def spelled_out(mention: Mention) -> int | None:
    """The only sense whose very name the prompt has: "a light bulb", "a crane bird"."""
    found = [n for n, sense in enumerate(mention.senses) if _is_spelled_out(mention, sense)]
    return found[0] if len(found) == 1 else None


def acting_creature(mention: Mention) -> int | None:
    """The usual sense, if it alone is a creature and the word does what creatures do."""
    parsed, index = mention.parsed, mention.index
    verb = parsed.at(index + 1)
    if not acts_alone(mention):  # After "and a baseball", the tagger may take "fly" for a noun.
        verb = parsed.at(index + 3) if parsed.at(index + 3).is_verb else parsed.at(index + 2)
    is_subject = mention.phrase is parsed.at(index) and parsed.ends_clause(index - 1)
    is_plain = mention.is_head and not (mention.is_compound_head or mention.is_name)
    if not (is_subject and is_plain and verb.among("creature_verb")):
        return None
    is_verb = verb.is_verb or (not acts_alone(mention) and verb.is_noun)
    living = [n for n, sense in enumerate(mention.senses) if sense.kind == "animal"]
    is_usual = living and mention.senses[living[0]].share == max(s.share for s in mention.senses)
    is_named_otherwise = any(is_named(mention, sense) for sense in mention.senses)
    return living[0] if is_verb and is_usual and not (living[1:] or is_named_otherwise) else None


def acts_alone(mention: Mention) -> bool:
    return mention.parsed.at(mention.index + 1).text != "and"


def fits_the_sentence(mention: Mention, sense: Sense) -> bool:
    """Whether it is of a kind that the sentence asks for, as "wearing" asks for something worn."""
    return any(sense.kind in kinds for kinds in _needed_kinds(mention))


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
    pairs = [[t.lemma, mention.word] for t in [mention.before] if t]
    pairs += [[mention.word, t.lemma] for t in [mention.after] if t]
    pairs += [[t.text, mention.word] for t in [mention.before] if t]
    before = mention.before
    if before and not any(map(before.among, ("neutral", "material", "adjective"))):
        pair = f" {before.text} {mention.word} "
        return name in pairs or pair in f" {sense.reading.phrase.casefold()} "
    return name in pairs


def _kind_words(sense: Sense) -> frozenset[str]:
    return frozenset(_KIND_WORDS.get(sense.kind, sense.kind).split())


def _words_of(sense: Sense) -> frozenset[str]:
    reading = sense.reading
    return lemmas(f"{sense.id} {sense.name} {reading.phrase} {reading.description}")


def _nouns_for(sense: Sense) -> frozenset[str]:
    """Its id and name, and the nouns that its phrase and description are about."""
    links = "|".join(words("preposition") | words("relative") | {"used", "made"})
    texts = (sense.reading.phrase, sense.reading.description)
    heads = (re.split(rf",| (?:{links}) ", text)[0].split()[-1] for text in texts)
    return lemmas(" ".join([sense.id, sense.name, *heads]))


@lru_cache(maxsize=8192)
def lemmas(text: str) -> frozenset[str]:
    """The base forms of a text's content words."""
    grammar = words("determiner") | words("preposition") | words("conjunction") | words("relative")
    typed = set(re.findall(r"[^\W\d_]{2,}", text.casefold())) - grammar - words("be")
    entries = ((word, look_up(word)) for word in typed)
    return frozenset(e.verb if e.usual == "VBG" and e.verb else e.noun or w for w, e in entries)


def _needed_kinds(mention: Mention) -> list[frozenset[str]]:
    parsed, index, noun = mention.parsed, mention.index, mention.phrase
    if noun is None or noun is not parsed.at(index) or not mention.is_head:
        return []
    link, has_figure = parsed.at(index - 1), _follows_a_figure(parsed, index)
    opener = noun.opener.text if noun.opener else ""
    is_owned = opener in ("his", "her", "my") or bool(noun.possessor and noun.possessor.is_animate)
    needs = [
        (_is_alive(parsed, index), _LIVING),
        (link.text in ("in", "during") and opener in ("", "the"), {"time"}),
        (has_figure and link.text == "in", {"place", "worn"}),
        (has_figure and link.text in _WITHIN and not _is_aimed(parsed, index), {"place", "event"}),
        (link.is_verb and link.among("wearing_verb"), {"worn"}),
        # "With horns" is a feature; "with a horn" may be in the hand.
        (is_owned or (has_figure and link.text == "with" and not opener), _ON_THE_BODY),
        (_is_drawn_flat(mention), {"shape"}),
    ]
    return [frozenset(kinds) for is_needed, kinds in needs if is_needed]


def _is_alive(parsed: Parse, index: int) -> bool:
    noun, verb, thing = (parsed.at(index + step) for step in range(3))
    if any(token.among("lifelike") for token in noun.modifiers):
        return True
    if parsed.at(index - 1).among("preying_verb"):
        hunter = subject_before(parsed, index - 1)
        return hunter is not None and hunter.among("animal")
    # In "a man with a bat wearing a cap" the verb may be the man's.
    if not parsed.ends_clause(index - 1):
        return False
    if verb.is_verb or verb.tag is Tag.PARTICIPLE:
        return verb.among("living_verb")
    return verb.text in ("in", "with") and thing.is_noun and thing.among("garment", "weapon")


def _follows_a_figure(parsed: Parse, index: int) -> bool:
    """Whether the noun's preposition comes after a person or animal, or after what they do."""
    before = parsed.at(index - 2)
    return before.is_animate or (before.is_verb and parsed.at(index - 3).is_animate)


def _is_aimed(parsed: Parse, index: int) -> bool:
    """Whether "at" is that of "looking at", which takes any kind of thing."""
    verb = parsed.at(index - 2)
    return verb.is_verb and verb.among("sight_verb", "distance_verb")


def _is_drawn_flat(mention: Mention) -> bool:
    """Whether it is "a red heart", "a heart made of ice" or "the letter A"."""
    parsed, following = mention.parsed, mention.parsed.at(mention.index + 1)
    return (
        bool(mention.before and mention.before.among("colour"))
        or (len(following.text) == 1 and following.text.isalpha())
        or following.text in ("made", "carved", "forged")
        or any(token.among("sign_medium") for token in parsed.tokens)
    )
