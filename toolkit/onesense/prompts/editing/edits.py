"""Edits that rename a noun, qualify it or add a clause, so that the sentence still reads."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from onesense.core.prompt_syntax import Edit, Syntax
from onesense.detection.lexicon import is_english, look_up
from onesense.detection.lexicon import words as word_list
from onesense.detection.phrases import Parse
from onesense.detection.scene import SENTENCE_END
from onesense.detection.tokens import OPENERS, Tag, Token
from onesense.prompts.editing.noun_phrases import NounPhrase, forms_of, indefinite_article
from onesense.prompts.rewording.words import words

_ONE = frozenset({"a", "an", "one", "1", "this", "each", "every", "another"})
_SEVERAL = frozenset({"these", "those", "many", "several", "few", "both"})
# A sense's own word of one of these kinds gives way to the writer's.
_QUALITIES = ("size_or_age", "colour", "material")
_SMALL_WORDS = frozenset({"a", "an", "the", "of", "in", "on", "with", "and", "or", "for"})
_CLAUSE_END = re.compile(r"[,;|\n]|[.!?](?![^\s\"”])")
_POSSESSIVE = re.compile(r"['’][sS]\b|(?<=[sS])['’](?!\w)")


@dataclass(frozen=True)
class Place:
    """Where a noun, `prompt[start:end]`, stands. At the end, `following` is an empty token."""

    syntax: Syntax
    start: int
    end: int
    opener: Token | None
    modifiers: tuple[Token, ...]
    following: Token

    @property
    def span(self) -> str:
        return self.syntax.text[self.start : self.end]

    @property
    def article(self) -> str:
        return self.opener.text if self.opener else ""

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
        if self.article in _ONE:
            return False
        is_counted = self.article in _SEVERAL | word_list("number") and not self.modifies_next
        return is_counted or look_up(self.span.casefold().split()[-1]).plural

    @property
    def modifies_next(self) -> bool:
        """As in "a crane's neck", "crane-shaped" and "a crane logo"."""
        is_owner = _POSSESSIVE.match(self.syntax.text, self.end)
        is_joined = self.syntax.prose.startswith("-", self.end)
        return bool(is_owner or is_joined or self.following.tag is Tag.NOUN)

    @property
    def is_plain(self) -> bool:
        """Whether any singular noun phrase fits here as it is."""
        has_tail = self.following.text in ("of", "made", "with")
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
    opener = (
        before[first - 1] if first and before[first - 1].tag in (*OPENERS, Tag.GENITIVE) else None
    )
    following = next((token for token in tokens if token.start >= end), Token("", end, end))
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
    if ending := _POSSESSIVE.match(place.syntax.text, end):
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


def add_clause(parsed: Parse, after: int | None, text: str) -> Edit:
    """At the end of the scene's sentence that holds `after`, or of its last: ahead of any tags."""
    prompt, syntax, scene = parsed.prompt, parsed.syntax, parsed.scene_span or (0, 0)
    after = scene[1] if after is None else max(after, scene[0])
    stop = SENTENCE_END.search(syntax.prose, after)
    value_ends = [p.start for p in syntax.parts if p.kind == "structure" and p.start >= after]
    earliest = max(after, min(scene[1], stop.start() if stop else len(prompt), *value_ends))
    end = next(end for end in _clause_ends(syntax) if end >= earliest)
    end = max(len(prompt[:end].rstrip()), earliest)
    end = next((p.end for p in syntax.parts if p.kind != "prose" and p.start < end < p.end), end)
    clause = " ".join(text.split()).rstrip(".")
    return Edit(end, end, f", {clause}" if prompt[:end].strip() else f"{clause} ")


def _clause_ends(syntax: Syntax) -> Iterator[int]:
    """Offsets outside every bracket, so that what is added there is not weighted."""
    depth = 0
    for part in syntax.parts:
        if part.kind == "prose":
            marks = () if depth else _CLAUSE_END.finditer(part.text)
            yield from (part.start + mark.start() for mark in marks)
        elif part.kind == "weight" and "::" not in part.text.replace(" ", ""):
            depth = max(0, depth + part.brackets_opened)
        elif part.kind not in ("wildcard", "lettering"):
            yield part.start
    yield len(syntax.text)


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
        return earlier in (*OPENERS, Tag.ADJECTIVE)
    later = tokens[index + 1].tag if tokens[index + 1 :] else None
    return token.tag in (Tag.CONJUNCTION, Tag.COMMA) and earlier is later is Tag.ADJECTIVE


def _without_repeats(place: Place, name: NounPhrase) -> tuple[Place, NounPhrase]:
    """The place takes in "baseball" of "baseball bat". The name loses what the writer has set."""
    while place.modifiers and place.modifiers[-1].text in name.modifiers:
        if not (wider := place.with_last_modifier()):
            break
        place = wider
    said = {token.text for token in place.modifiers}
    is_made_of = place.following.text == "made"
    for quality in _QUALITIES:
        if said & word_list(quality) or (is_made_of and quality == "material"):
            rest = [word for word in name.modifiers if word not in word_list(quality)]
            if rest or name.head not in forms_of(place.span):
                name = replace(name, modifiers=tuple(rest))
    if place.following.text == name.head and name.modifiers:  # "a bass guitar"
        name = replace(name, modifiers=name.modifiers[:-1], head=name.modifiers[-1])
    return place, replace(name, modifiers=tuple(w for w in name.modifiers if w not in said))


def _in_number(place: Place, name: NounPhrase) -> NounPhrase:
    if place.article in _ONE:
        return name.in_singular()
    if not place.is_plural:
        return name
    is_counted = place.opener and place.opener.tag is Tag.NUMBER
    if name.head == "pair" and name.tail[1:] and not is_counted:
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
    elif place.modifiers or words(
        place.syntax.text[opener.end : place.start]
    ):  # "a {red|tan} bass"
        return []
    else:
        article = indefinite_article(name.text)
    typed = place.syntax.text[opener.start : opener.end]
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
    before = place.syntax.prose[: place.start].rstrip(" \"“'‘")
    return not before or before.endswith((".", "!", "?", "\n"))


def _is_title(place: Place) -> bool:
    """Whether the words after the noun have capitals too: "Crane At Dawn"."""
    clause = re.split(r"[,.;\n]", place.syntax.prose[place.end :], maxsplit=1)[0]
    later = [word for word in re.findall(r"[^\W\d_]{2,}", clause) if word not in _SMALL_WORDS]
    return bool(later) and all(word[0].isupper() for word in later)
