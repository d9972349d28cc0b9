"""Edits that put other words in a noun's place, so that the sentence around them still reads."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from onesense.core.prompt_syntax import Edit, Syntax
from onesense.detection.lexicon import is_english, look_up
from onesense.detection.lexicon import words as word_list
from onesense.detection.phrases import Parse
from onesense.detection.tokens import Tag, Token
from onesense.prompts.editing.noun_phrases import NounPhrase, forms_of, indefinite_article
from onesense.prompts.rewording.words import words

_ONE = frozenset({"a", "an", "one", "1", "this", "each", "every", "another"})
_SEVERAL = frozenset({"these", "those", "many", "several", "few", "both"})
# A sense's own word of one of these kinds gives way to the writer's.
_QUALITIES = ("size_or_age", "colour", "material")
_SMALL_WORDS = frozenset({"a", "an", "the", "of", "in", "on", "with", "and", "or", "for"})
_POSSESSIVE = re.compile(r"['’][sS]\b|(?<=[sS])['’](?!\w)")


@dataclass(frozen=True)
class Place:
    """Where a noun, `prompt[start:end]`, stands in its phrase."""

    syntax: Syntax
    start: int
    end: int
    opener: Token | None
    modifiers: tuple[Token, ...]
    following: Token | None

    @property
    def prompt(self) -> str:
        return self.syntax.text

    @property
    def span(self) -> str:
        return self.prompt[self.start : self.end]

    @property
    def is_whole_prompt(self) -> bool:
        return words(self.syntax.prose) == words(self.span)

    @property
    def is_verb(self) -> bool:
        span = self.span.casefold()
        return span.endswith(("ing", "ed")) and look_up(span).verb not in (None, span)

    @property
    def is_plural(self) -> bool:
        """The opener decides for "two bass"."""
        opener = self.opener
        if opener and opener.text in _ONE:
            return False
        counted = opener and opener.text in _SEVERAL | word_list("number")
        return look_up(self.span.casefold().split()[-1]).plural or bool(
            counted and not self.modifies_next
        )

    @property
    def modifies_next(self) -> bool:
        """As in "a crane's neck", "crane-shaped" and "a crane logo"."""
        if _POSSESSIVE.match(self.prompt, self.end) or self.syntax.prose.startswith("-", self.end):
            return True
        return self.following is not None and self.following.tag is Tag.NOUN

    @property
    def is_plain(self) -> bool:
        """Whether any singular noun phrase fits here as it is."""
        has_tail = self.following is not None and self.following.text in ("of", "made", "with")
        return not (self.modifiers or self.is_plural or self.modifies_next or has_tail)

    def with_last_modifier(self) -> "Place | None":
        """The place one word wider, unless syntax lies between the two."""
        start = self.modifiers[-1].start
        wider = replace(self, start=start, modifiers=self.modifiers[:-1])
        return wider if self.syntax.is_prose(start, self.end) else None


def place_of(parsed: Parse, start: int, end: int) -> Place:
    tokens = parsed.tokens
    before = [token for token in tokens if token.end <= start]
    first = len(before)
    while first and _is_modifier(before, first - 1):
        first -= 1
    openers = (Tag.DETERMINER, Tag.POSSESSIVE, Tag.NUMBER, Tag.GENITIVE)
    opener = before[first - 1] if first and before[first - 1].tag in openers else None
    following = next((token for token in tokens if token.start >= end), None)
    return Place(parsed.syntax, start, end, opener, tuple(before[first:]), following)


def rename(place: Place, name: NounPhrase) -> list[Edit]:
    """Put `name` in the noun's place, number and capitals. No edits if it is already there."""
    place, name = _without_repeats(place, name)
    name = _in_number(place, name)
    if place.modifies_next and name.tail[:1] != ("of",):
        name = replace(name, tail=())
    # "Made of marble" names a substance, which "slab of marble" would turn into an object.
    is_substance = not (place.opener or place.is_plural or place.is_whole_prompt)
    if is_substance and name.tail[:1] == ("of",) and name.tail[-1] == place.span.casefold():
        name = NounPhrase("some", name.tail[1:-1], name.tail[-1])
    if name.text.casefold() == place.span.casefold():
        return []
    text, end = name.text, place.end
    if not (place.opener or place.modifiers or place.modifies_next):
        if name.article == "the":
            text = f"the {text}"
        elif name.article in ("a", "an") and place.is_whole_prompt:
            text = f"{indefinite_article(text)} {text}"
    if ending := _POSSESSIVE.match(place.prompt, end):
        wanted = ending[0][0] + ("" if name.is_plural and text.endswith("s") else "s")
        if wanted != ending[0].casefold() and place.syntax.is_prose(*ending.span()):
            text, end = text + wanted, ending.end()
    return [*_article_edits(place, name), _weighted(place, end, _in_case(place, text))]


def qualify(place: Place, before: Sequence[str], after: Sequence[str] = ()) -> list[Edit]:
    """Put words around the noun: "a nurse" becomes "an old nurse with a beard"."""
    name = NounPhrase("a", tuple(before), place.span)
    moves_capital = _opens_sentence(place) and place.span.istitle() and not _is_title(place)
    noun = place.span.casefold() if moves_capital and before else place.span
    added = [_in_case(place, " ".join(before))] if before else []
    text = " ".join([*added, noun, *after])
    return [*_article_edits(place, name), _weighted(place, place.end, text)]


def _weighted(place: Place, end: int, text: str) -> Edit:
    """The weight in "crane++" is on one word, so several that take its place need brackets."""
    signs = (part.start for part in place.syntax.parts if not part.text.strip("+-"))
    is_weighted = end in signs and not place.syntax.is_prose(end, end + 1)
    return Edit(place.start, end, f"({text})" if is_weighted and " " in text else text)


def _is_modifier(tokens: list[Token], index: int) -> bool:
    token = tokens[index]
    if token.tag in (Tag.ADJECTIVE, Tag.NOUN):
        return True
    earlier = tokens[index - 1].tag if index else Tag.STOP
    if token.tag in (Tag.ADVERB, Tag.PARTICIPLE, Tag.ING):  # "a very old", "a flying"
        return earlier in (Tag.DETERMINER, Tag.POSSESSIVE, Tag.NUMBER, Tag.ADJECTIVE)
    later = tokens[index + 1].tag if tokens[index + 1 :] else None
    return token.tag in (Tag.CONJUNCTION, Tag.COMMA) and earlier is later is Tag.ADJECTIVE


def _without_repeats(place: Place, name: NounPhrase) -> tuple[Place, NounPhrase]:
    """The place takes in "baseball" of "baseball bat". The name loses what the writer has set."""
    while place.modifiers and place.modifiers[-1].text in name.modifiers:
        if not (wider := place.with_last_modifier()):
            break
        place = wider
    said = {token.text for token in place.modifiers}
    is_made_of = place.following is not None and place.following.text == "made"
    for quality in _QUALITIES:
        if said & word_list(quality) or (is_made_of and quality == "material"):
            rest = [word for word in name.modifiers if word not in word_list(quality)]
            if rest or name.head not in forms_of(place.span):
                name = replace(name, modifiers=tuple(rest))
    if place.following and place.following.text == name.head and name.modifiers:  # "a bass guitar"
        name = replace(name, modifiers=name.modifiers[:-1], head=name.modifiers[-1])
    return place, replace(name, modifiers=tuple(w for w in name.modifiers if w not in said))


def _in_number(place: Place, name: NounPhrase) -> NounPhrase:
    if place.opener and place.opener.text in _ONE:
        return name.in_singular()
    if not place.is_plural:
        return name
    if (
        name.head == "pair"
        and name.tail[1:]
        and not (place.opener and place.opener.tag is Tag.NUMBER)
    ):
        return NounPhrase("some", name.tail[1:-1], name.tail[-1])
    is_mass = name.article in ("", "some") and name.head not in forms_of(place.span)
    # The detector "lm" reads other languages, whose plurals are not ours to make.
    is_foreign = not any(is_english(word) for word in words(name.text))
    return name if is_mass or is_foreign else name.in_plural()


def _article_edits(place: Place, name: NounPhrase) -> list[Edit]:
    opener = place.opener
    if opener is None or opener.text not in ("a", "an"):
        return []
    if name.article in ("the", "some") and not place.modifies_next:
        article = name.article
    elif place.modifiers or words(place.prompt[opener.end : place.start]):  # "a {red|tan} bass"
        return []
    else:
        article = indefinite_article(name.text)
    typed = place.prompt[opener.start : opener.end]
    if typed[0].isupper():
        article = article.upper() if place.span.isupper() else article.capitalize()
    return [] if article == typed else [Edit(opener.start, opener.end, article)]


def _in_case(place: Place, text: str) -> str:
    if place.span.isupper():
        return text.upper()
    # "The planet Mars" has the capital that "Mars" had.
    if not place.span[0].isupper() or (place.span in text and not _opens_sentence(place)):
        return text
    if not _opens_sentence(place) or _is_title(place):
        text = " ".join(w if w in _SMALL_WORDS else w[0].upper() + w[1:] for w in text.split())
    return text[0].upper() + text[1:] if _opens_sentence(place) else text


def _opens_sentence(place: Place) -> bool:
    return place.syntax.prose[: place.start].rstrip(" \"“'‘")[-1:] in (
        "",
        ".",
        "!",
        "?",
        "\n",
    )


def _is_title(place: Place) -> bool:
    """Whether the words after the noun have capitals too: "Crane At Dawn"."""
    clause = re.split(r"[,.;\n]", place.syntax.prose[place.end :], maxsplit=1)[0]
    later = [word for word in re.findall(r"[^\W\d_]{2,}", clause) if word not in _SMALL_WORDS]
    return bool(later) and all(word[0].isupper() for word in later)
