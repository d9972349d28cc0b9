"""What a prompt depicts, as opposed to how it is to be drawn."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from onesense.detection.denials import Denial, find_denials
from onesense.detection.phrases import Parse
from onesense.detection.tokens import Tag, Token

_CONTENT = (Tag.NOUN, Tag.ADJECTIVE, Tag.VERB, Tag.ING, Tag.PARTICIPLE)
# The encoder reads 64 tokens, and a word's own sentence says most about it.
_MOST_CHARACTERS = 200
SENTENCE_END = re.compile(r"[.!?;](?!\S)|\n")


@dataclass(frozen=True, slots=True)
class Scene:
    """The context in which a homonym is read.

    `content` is every word but grammar and style. `depicted` leaves out the trailing tags that
    name nothing, and `specific` the neutral words as well. `owners` gives, by offset, the noun
    that each colour, material or other quality describes, and what each "wearing" or "eating"
    applies to. Everyday clothes that someone wears are their own owners, and so bear on nothing.
    """

    content: list[Token]
    depicted: set[str]
    specific: list[Token]
    owners: dict[int, Token]
    subject: Token | None
    denials: list[Denial]
    readable: str

    def bearing_on(self, noun: Token, tokens: list[Token]) -> list[Token]:
        """The tokens that say something about a noun: not "wooden" in "a bat on a wooden box"."""
        return [
            token
            for token in tokens
            if token.lemma != noun.lemma and self.owners.get(token.start, noun) is noun
        ]

    def text_around(self, word: Token) -> str:
        """What the text encoder reads for a word. A short prompt's words share one text."""
        text, start, end = self.readable, 0, len(self.readable)
        if len(_tidy(text)) > _MOST_CHARACTERS:
            start = max((m.end() for m in SENTENCE_END.finditer(text, 0, word.start)), default=0)
            end = stop.start() if (stop := SENTENCE_END.search(text, word.end)) else end
        if len(_tidy(text[start:end])) > _MOST_CHARACTERS:
            # On a grid, so that neighbouring words still share a text.
            step = _MOST_CHARACTERS // 2
            first = start + max(0, (word.start - start - step // 2) // step * step)
            start = text.rfind(" ", start, first) + 1 or start
            end = min(end, text.find(" ", max(first + 2 * step, word.end)) % (len(text) + 1))
        return _tidy(text[start:end])


def read_scene(parsed: Parse) -> Scene:
    denials = find_denials(parsed)
    styling = {token.start for token in _style_words(parsed)}
    tags = [
        [token for token in tokens if _is_content(token) and token.start not in styling]
        for _, tokens in groupby(parsed.tokens, lambda token: token.tag in (Tag.COMMA, Tag.STOP))
    ]
    tags = [tag for tag in tags if tag]
    content = [token for tag in tags for token in tag]
    # No list holds every mood and camera, so a later tag counts only if it names a known thing.
    naming = [tag for tag in tags if tag is tags[0] or any(map(_names_a_thing, tag))]
    depicted = [token for tag in naming for token in tag]
    starts = {token.start for token in content}
    nouns = (token for noun in parsed.nouns for token in (noun.head, *noun.kind_words))
    return Scene(
        content=content,
        depicted={token.lemma for token in depicted},
        specific=[token for token in depicted if not token.among("neutral")],
        owners=dict([*_qualities(parsed), *_errands(parsed)]),
        subject=next((token for token in nouns if token.start in starts), None),
        denials=denials,
        readable=_readable_text(parsed, denials),
    )


def _qualities(parsed: Parse) -> Iterator[tuple[int, Token]]:
    for phrase in parsed.nouns:
        # What a setting is like ("a tropical beach") bears on everything in it.
        if not phrase.among("place", "scenery", "style"):
            yield from ((token.start, phrase.head) for token in phrase.adjectives)
        elif phrase.text in ("background", "backdrop"):
            tints = (token for token in phrase.modifiers if token.among("colour", "food"))
            yield from ((token.start, phrase.head) for token in tints)


def _errands(parsed: Parse) -> Iterator[tuple[int, Token]]:
    """What a person wears or eats says nothing of the rest: "a boy in a hat eating by a bat"."""
    for thing in parsed.nouns:
        verb, doer = thing.previous, thing.at(-2)
        if verb.is_verb and doer.is_person and verb.head.lemma in ("wear", "eat"):
            yield verb.head.start, thing.head
        is_worn = verb.text == "in" or verb.among("wearing_verb")
        if is_worn and doer.is_person and thing.among("plain_clothes"):
            yield thing.head.start, thing.head


def _names_a_thing(token: Token) -> bool:
    is_ambience = token.among("scenery") and token.among("neutral")
    return token.among("concrete") and not is_ambience


def _is_content(token: Token) -> bool:
    return token.tag in _CONTENT and not token.is_style and not token.among("request")


def _style_words(parsed: Parse) -> Iterator[Token]:
    """The words that describe a style within the scene: "in harsh flash lighting"."""
    for phrase in parsed.nouns:
        if phrase.previous.tag is Tag.COMMA and phrase.among("format") and not phrase.opener:
            yield from phrase.own_tokens
        if phrase.head.is_style and not (phrase.among("medium") and phrase.index == 0):
            yield from phrase.modifiers


def _readable_text(parsed: Parse, denials: list[Denial]) -> str:
    """The prompt at the same offsets, less syntax, credits, lettering and what it denies.

    An encoder takes "not the animal" for a mention of the animal. JSON keys stay: "bird": "crane".
    """
    text = list(parsed.syntax.prose)
    for part in parsed.syntax.parts:
        if part.kind == "structure" and not part.text.startswith("\\"):
            text[part.start : part.end] = "." + re.sub(r"[\W_]", " ", part.text[1:])
    unread = [segment for segment in parsed.segments if segment.role in ("credit", "lettering")]
    for start, end in [(s.start, s.end) for s in unread] + [(d.start, d.end) for d in denials]:
        text[start:end] = " " * (end - start)
    return "".join(text)


def _tidy(text: str) -> str:
    spaced = " ".join(text.lower().split())
    return re.sub(r"(?: ?[,.])+", lambda marks: marks[0].strip()[0], spaced).strip(",. ")
