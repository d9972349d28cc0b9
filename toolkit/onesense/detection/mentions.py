"""Where a prompt uses a known homonym as a noun, and what grammar says of it there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from onesense.core.nouns import Reading
from onesense.core.vocabulary import Sense, Vocabulary
from onesense.detection.lexicon import look_up
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.scene import Scene
from onesense.detection.tokens import Tag, Token

_LONGEST_TERM = 4
_SAYS = re.compile(r" (?:that |which )?(?:says|saying|reads|reading)\b")
_SENTENCE_START = re.compile(r"(?:\A|[.!?:\n])[\W\d]*\Z")


@dataclass(frozen=True)
class Mention:
    """`token` is a form of `word`, within `phrase` where it is part of a noun phrase."""

    word: str
    senses: tuple[Sense, ...]
    token: Token
    parsed: Parse
    phrase: Phrase | None

    def at(self, step: int) -> Phrase:
        """As `Phrase.at`. A word outside any noun phrase counts as standing before the first."""
        return self.phrase.at(step) if self.phrase else self.parsed.at(step - 1)

    @property
    def start(self) -> int:
        return self.token.start

    @property
    def end(self) -> int:
        return self.token.end

    @property
    def span(self) -> str:
        return self.parsed.prompt[self.start : self.end]

    @property
    def place(self) -> tuple[str, int, int]:
        return self.span, self.start, self.end

    @cached_property
    def readings(self) -> tuple[Reading, ...]:
        """The senses, with ids and a group that stay apart from those of a prompt's other words."""
        return tuple(
            replace(sense.reading, id=f"{self.word}.{sense.id}", group=self.word)
            for sense in self.senses
        )

    @cached_property
    def before(self) -> Token | None:
        """The word just before it in its phrase."""
        return next((t for t in reversed(self._neighbours) if t.end <= self.start), None)

    @cached_property
    def after(self) -> Token | None:
        """The word just after it in its phrase, unless it is the head."""
        return next((token for token in self._neighbours if token.start >= self.end), None)

    @cached_property
    def _neighbours(self) -> list[Token]:
        return list(_single_words(self.phrase.own_tokens, self.parsed)) if self.phrase else []

    @property
    def is_head(self) -> bool:
        return self.after is None

    @property
    def modifies_a_noun(self) -> bool:
        """Not one that only shows it, as in "a crane logo" and "bat-shaped"."""
        return self.after is not None and not self.after.among("depicting")

    @property
    def complement(self) -> Token | None:
        """The "fog" of "a bank of fog"."""
        phrase = self.phrase
        return phrase.complement.head if phrase and phrase.complement and self.is_head else None

    @property
    def is_compound_head(self) -> bool:
        """As in "spring rolls". A material before it fits any sense."""
        if not (self.phrase and self.is_head):
            return False
        kinds = (t for t in self.phrase.kind_words if t.end <= self.start)
        is_fixed = self.phrase.head.start < self.start
        return is_fixed or any(not token.among("material") for token in kinds)

    @property
    def is_tied(self) -> bool:
        """Whether it goes with another word: "bass guitar", "bank of fog", "cinematic light"."""
        has_opener = self.phrase and self.phrase.opener
        is_styled = self.before and self.before.is_style
        return bool(
            self.is_compound_head
            or self.modifies_a_noun
            or self.complement
            or (is_styled and (self.token.among("publication") or not has_opener))
            or _SAYS.match(self.parsed.syntax.prose, self.end)
        )

    @cached_property
    def is_name(self) -> bool:
        """Whether its capitals are not explained by its place, or by how the writer types."""
        if not self.span[0].isupper():
            return False
        prose = self.parsed.syntax.prose
        typed = [prose[t.start : t.end] for t in self.parsed.tokens if t.is_word]
        if not any(word.islower() for word in typed if word not in ("a", "an", "the", "of")):
            return self.is_part_of_a_name and not self.span.isupper()
        opens = _SENTENCE_START.search(prose, 0, self.start)
        return self.span.isupper() or not opens or self.is_part_of_a_name or not self.is_head

    @property
    def is_part_of_a_name(self) -> bool:
        """As in "Star Wars" and "Times Square"."""
        beside = [t for t in (self.before, self.after) if t and t.tag is Tag.NOUN]
        capitals = (self.parsed.prompt[t.start].isupper() for t in (self.token, *beside))
        return bool(beside) and all(capitals)


def find_mentions(parsed: Parse, scene: Scene, vocabulary: Vocabulary) -> list[Mention]:
    holders = {
        token.start: phrase
        for outer in parsed.nouns
        for phrase in _with_inner_phrases(outer)
        for token in _single_words(phrase.own_tokens, parsed)
    }
    is_bare = len(scene.depicted) == 1 and not parsed.lettering
    found: list[Mention] = []
    content = list(_single_words(scene.content, parsed))
    for position, token in enumerate(content):
        if found and token.start < found[-1].end:
            continue
        term, word = _term_at(content[position : position + _LONGEST_TERM], parsed, vocabulary)
        is_own_adjective = word in vocabulary.own_words and term.tag is Tag.ADJECTIVE
        is_noun = term.tag is Tag.NOUN or is_own_adjective
        if word and (is_noun or (is_bare and token.lemma in scene.depicted)):
            holder = holders.get(token.start)
            found.append(Mention(word, vocabulary.words[word], term, parsed, holder))
    return found


def _single_words(tokens: Sequence[Token], parsed: Parse) -> Iterator[Token]:
    """The tokens, with a fixed name such as "coffee table" as its words."""
    for token in tokens:
        if " " not in token.text or token.tag is not Tag.NOUN or token.is_style:
            yield token
            continue
        for word in re.compile(r"\w+").finditer(parsed.syntax.prose, token.start, token.end):
            text = word[0].casefold()
            yield Token(text, *word.span(), Tag.NOUN, look_up(text).noun or text)


def _with_inner_phrases(phrase: Phrase | None) -> Iterator[Phrase]:
    if phrase:
        yield from _with_inner_phrases(phrase.possessor)
        yield phrase
        yield from _with_inner_phrases(phrase.complement)


def _term_at(tokens: Sequence[Token], parsed: Parse, vocabulary: Vocabulary) -> tuple[Token, str]:
    """The homonym that the tokens start with, if any. A user's own may be several words."""
    first = tokens[0]
    for last in reversed(tokens[1:] if vocabulary.own_words else ()):
        text = " ".join(parsed.syntax.prose[first.start : last.end].casefold().split())
        for form in (text, text.removesuffix("s")):
            if form in vocabulary.words:
                return Token(text, first.start, last.end, Tag.NOUN, form), form
    return first, _listed_form(first, vocabulary)


def _listed_form(token: Token, vocabulary: Vocabulary) -> str:
    known, entry = vocabulary.words, look_up(token.text)
    forms = [token.text, entry.noun, f"{token.text}s"]
    if entry.plural:  # The dictionary lacks some plurals, and files others under another word.
        forms += [token.text.removesuffix("s"), token.text.removesuffix("es")]
    # "Bowing" is a form of the homonym "bow"; "matching" shares only letters with a match.
    if any(sense.reading.pos == "verb" for sense in known.get(entry.verb or "", ())):
        forms.append(entry.verb)
    return next((form for form in forms if form and form in known), "")
