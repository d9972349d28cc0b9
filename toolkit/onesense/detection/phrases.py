"""Group tagged tokens into the flat run of phrases that the rules read."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile

from onesense.core.prompt_syntax import Syntax
from onesense.detection.lexicon import look_up, words
from onesense.detection.segments import scene_tokens, split_segments
from onesense.detection.tagger import tag_tokens
from onesense.detection.tokens import OPENERS, Tag, Token, tokenize

# How many phrases away a subject or antecedent is looked for. It also keeps the rules linear.
REACH = 24
_KNOWN_KINDS = ("concrete", "abstract", "style", "instrument", "fitting", "material")


@dataclass(slots=True, eq=False)
class Phrase:
    """A noun with its modifiers, a verb with its auxiliary, or any other single token.

    A noun phrase takes in its "of" phrase. In "a cup of tea" that is `complement`; in "a flock of
    geese" and "a photo of a goose" the birds are the phrase, and what comes before is dropped.
    Each phrase knows its neighbours. A possessor or complement has those of the phrase it is in.
    """

    parsed: "Parse"
    tag: Tag
    head: Token
    start: int
    end: int
    opener: Token | None = None
    modifiers: list[Token] = field(default_factory=list)
    possessor: "Phrase | None" = None
    complement: "Phrase | None" = None
    index: int = 0

    def at(self, step: int) -> "Phrase":
        """The phrase that many places later, or earlier for a negative step."""
        return self.parsed.at(self.index + step)

    @property
    def previous(self) -> "Phrase":
        return self.at(-1)

    @property
    def next(self) -> "Phrase":
        return self.at(1)

    @property
    def earlier(self) -> list["Phrase"]:
        """The phrases before it that are within reach, nearest first."""
        return [self.at(-step) for step in range(1, min(REACH, self.index + 1))]

    @property
    def is_break(self) -> bool:
        """Whether it parts one clause from the next."""
        return self.tag in (Tag.STOP, Tag.COMMA, Tag.SUBORDINATOR)

    def among(self, *names: str) -> bool:
        return self.head.among(*names)

    @property
    def text(self) -> str:
        return self.head.text

    @property
    def article(self) -> str:
        """The word that opens it, such as "a", "her" or "two", or else nothing."""
        return self.opener.text if self.opener else ""

    @property
    def own_tokens(self) -> list[Token]:
        return [*self.modifiers, self.head]

    @property
    def is_noun(self) -> bool:
        return self.tag is Tag.NOUN

    @property
    def is_verb(self) -> bool:
        return self.tag in (Tag.VERB, Tag.ING)

    @property
    def is_plural(self) -> bool:
        return look_up(self.text).plural

    @property
    def is_person(self) -> bool:
        if not self.is_noun or self.among("not_person"):
            return False
        lemma = self.head.lemma.rpartition("-")[2]
        if self.among("person") or lemma in words("person"):
            return not any(modifier.among("makes_a_thing") for modifier in self.modifiers[-1:])
        has_ending = len(lemma) > 5 and lemma.endswith((*words("person_ending"),))
        return has_ending and not self.among("concrete")

    @property
    def is_named(self) -> bool:
        return self.is_noun and self.opener is None and self.among("given_name")

    @property
    def is_animate(self) -> bool:
        is_creature = self.is_noun and self.among("animal", "creature")
        return is_creature or self.is_person or self.is_named

    @property
    def is_unlisted(self) -> bool:
        """Whether no word list says what the noun is, so that no reading can be ruled out."""
        return self.is_noun and not self.is_animate and not self.among(*_KNOWN_KINDS)

    @property
    def is_setting(self) -> bool:
        return self.among("place", "scenery", "abstract")

    @property
    def is_possessed(self) -> bool:
        return bool(self.possessor or (self.opener and self.opener.tag is Tag.POSSESSIVE))

    @property
    def adjectives(self) -> list[Token]:
        """The modifiers that say what the thing is like, rather than what kind of thing it is."""
        return [t for t in self.modifiers if t.tag is Tag.ADJECTIVE or t.among("material")]

    @property
    def kind_words(self) -> list[Token]:
        """The nouns just before the head, which say what kind of thing it is."""
        nouns = takewhile(
            lambda token: token.tag is Tag.NOUN and not token.among("describing_noun"),
            reversed(self.modifiers),
        )
        return [token for token in nouns if not token.is_style][::-1]


class Parse:
    """A prompt, read once: its syntax and segments, and its scene's tokens and phrases.

    Adverbs are among the tokens only.
    """

    def __init__(self, prompt: str) -> None:
        self.prompt, self.syntax = prompt, Syntax.of(prompt)
        every_token = tokenize(self.syntax)
        self.segments = split_segments(self.syntax, every_token)
        self.tokens = scene_tokens(every_token, self.segments)
        tag_tokens(self.tokens)
        self.phrases: list[Phrase] = []
        for run in _runs([token for token in self.tokens if token.tag is not Tag.ADVERB]):
            for phrase in _phrases_of(run, self):
                _attach(phrase, self.phrases)
        self.nouns = [phrase for phrase in self.phrases if phrase.is_noun]

    @property
    def lettering(self) -> tuple[str, ...]:
        return tuple(segment.lettering for segment in self.segments if segment.lettering)

    @property
    def scene_span(self) -> tuple[int, int] | None:
        """Where the scene starts, and where the first tag, credit or lettering cuts it off."""
        rest = list(dropwhile(lambda segment: segment.role != "scene", self.segments))
        if not rest:
            return None
        *_, last = takewhile(lambda segment: segment.role == "scene", rest)
        start, cuts = rest[0].start, [s.start for s in rest if s.role == "lettering"]
        return start, start + len(self.prompt[start : min([last.end, *cuts])].rstrip())

    def at(self, index: int) -> Phrase:
        """The phrase at an index, or a full stop beyond either end."""
        if 0 <= index < len(self.phrases):
            return self.phrases[index]
        edge = 0 if index < 0 else len(self.prompt)
        return Phrase(self, Tag.STOP, Token(".", edge, edge), edge, edge, index=index)

    def between(self, start: int, end: int) -> list[Token]:
        """The tokens within two character offsets."""
        first = bisect_left(self.tokens, start, key=lambda token: token.start)
        last = bisect_left(self.tokens, end, key=lambda token: token.start)
        return self.tokens[first:last]

    def is_proper_name(self, token: Token) -> bool:
        """Whether a word is capitalised in mid-sentence, by a writer who capitalises few words."""
        typed = [self.prompt[other.start : other.end] for other in self.tokens if other.is_word]
        before = self.between(0, token.start)
        if not before or not before[-1].is_word or not any(map(str.islower, typed[1:])):
            return False
        return self.prompt[token.start : token.end].istitle()


def parse(prompt: str) -> Parse:
    return Parse(prompt)


def _runs(tokens: list[Token]) -> Iterator[list[Token]]:
    """Each run of determiners, adjectives and nouns, and every other token alone."""
    start = 0
    while start < len(tokens):
        end = start
        while end < len(tokens) and tokens[end].tag in OPENERS:
            end += 1
        while end < len(tokens) and (
            tokens[end].tag in (Tag.ADJECTIVE, Tag.NOUN)
            or (end > start and _joins_adjectives(tokens[end - 1 : end + 2], tokens[start]))
        ):
            end += 1
        end = max(end, start + 1)
        yield tokens[start:end]
        start = end


def _joins_adjectives(three: list[Token], first: Token) -> bool:
    """Whether the middle token is the link in "a tall, thin man" or "red and white stripes"."""
    if len(three) < 3 or not three[0].tag is three[2].tag is Tag.ADJECTIVE:
        return False
    return three[1].tag is Tag.CONJUNCTION or (three[1].tag is Tag.COMMA and first.tag in OPENERS)


def _phrases_of(run: list[Token], parsed: Parse) -> list[Phrase]:
    """A run's noun phrase, then one phrase for each token left over."""
    last = max((index for index, token in enumerate(run) if token.tag is Tag.NOUN), default=-1)
    rest = [Phrase(parsed, token.tag, token, token.start, token.end) for token in run[last + 1 :]]
    if last < 0:
        return rest
    head = run[last]
    opener = run[0] if run[0].tag in OPENERS else None
    modifiers = [token for token in run[:last] if token.tag not in (*OPENERS, Tag.COMMA)]
    return [Phrase(parsed, Tag.NOUN, head, run[0].start, head.end, opener, modifiers), *rest]


def _attach(phrase: Phrase, phrases: list[Phrase]) -> None:
    """Add a phrase, merging it with those before it where together they are one."""
    if phrase.tag is Tag.ING and phrases and phrases[-1].tag is Tag.BE:
        phrase.tag, phrase.start = Tag.VERB, phrases.pop().start
    elif phrase.is_noun and len(phrases) > 1 and phrases[-2].is_noun:
        first, link = phrases[-2:]
        if link.tag is Tag.GENITIVE:
            del phrases[-2:]
            phrase.possessor, phrase.start = first, first.start
        elif link.text == "of" and first.complement is None:
            del phrases[-2:]
            is_frame = first.head.is_style and not (phrases and phrases[-1].is_verb)
            if not (is_frame or first.among("collective")):
                first.complement, first.end, phrase.index = phrase, phrase.end, first.index
                phrase = first
    phrase.index = len(phrases)
    phrases.append(phrase)
