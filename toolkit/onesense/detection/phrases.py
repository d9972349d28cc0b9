"""Group tagged tokens into the flat run of phrases that the rules read."""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile

from onesense.core.prompt_syntax import Syntax
from onesense.detection.lexicon import look_up
from onesense.detection.segments import Segment, scene_tokens, split_segments
from onesense.detection.tagger import tag_tokens
from onesense.detection.tokens import Tag, Token, tokenize
from onesense.detection.wordlists import words

_OPENERS = (Tag.DETERMINER, Tag.POSSESSIVE, Tag.NUMBER)
_KNOWN_KINDS = ("concrete", "abstract", "style", "instrument", "fitting", "material")
_PERSON_ENDINGS = (
    "ist",
    "ician",
    "arian",
    "ographer",
    "man",
    "smith",
    "keeper",
    "worker",
    "person",
    "maker",
    "monger",
    "wright",
    "broker",
    "owner",
    "seller",
    "goer",
    "herd",
    "master",
    "ologer",
    "preneur",
    "naut",
    "mason",
)


@dataclass(slots=True)
class Phrase:
    """A noun with its modifiers, a verb with its auxiliary, or any other single token.

    A noun phrase takes in its "of" phrase. In "a cup of tea" that is `complement`; in "a flock of
    geese" and "a photo of a goose" the birds are the phrase, and what comes before is dropped.
    """

    tag: Tag
    head: Token
    start: int
    end: int
    opener: Token | None = None
    modifiers: list[Token] = field(default_factory=list)
    possessor: "Phrase | None" = None
    complement: "Phrase | None" = None

    def among(self, *names: str) -> bool:
        return any(self.head.among(name) for name in names)

    @property
    def text(self) -> str:
        return self.head.text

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
        return len(lemma) > 5 and lemma.endswith(_PERSON_ENDINGS) and not self.among("concrete")

    @property
    def is_named(self) -> bool:
        return self.is_noun and self.opener is None and self.among("given_name")

    @property
    def is_animate(self) -> bool:
        if self.is_person or self.is_named:
            return True
        return self.is_noun and self.among("animal", "creature")

    @property
    def is_unlisted(self) -> bool:
        """Whether no word list says what the noun is, so that no reading can be ruled out."""
        return self.is_noun and not self.is_animate and not self.among(*_KNOWN_KINDS)

    @property
    def is_setting(self) -> bool:
        return self.among("place", "scenery", "abstract")

    @property
    def is_possessed(self) -> bool:
        return self.possessor is not None or (
            self.opener is not None and self.opener.tag is Tag.POSSESSIVE
        )

    @property
    def adjectives(self) -> list[Token]:
        """The modifiers that say what the thing is like, rather than what kind of thing it is."""
        return [
            token
            for token in self.modifiers
            if token.tag is Tag.ADJECTIVE or token.among("material")
        ]

    @property
    def kind_words(self) -> list[Token]:
        """The nouns just before the head, which say what kind of thing it is."""
        nouns = takewhile(
            lambda token: token.tag is Tag.NOUN and not token.among("describing_noun"),
            reversed(self.modifiers),
        )
        return [token for token in nouns if not token.is_style][::-1]


@dataclass(frozen=True, slots=True)
class Parse:
    """A prompt, read once: its syntax and segments, and its scene's tokens and phrases.

    Adverbs are among the tokens only.
    """

    syntax: Syntax
    segments: list[Segment]
    tokens: list[Token]
    phrases: list[Phrase]

    @property
    def prompt(self) -> str:
        return self.syntax.text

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
        return Phrase(Tag.STOP, Token(".", edge, edge), edge, edge)

    def nouns(self) -> list[tuple[int, Phrase]]:
        return [(index, phrase) for index, phrase in enumerate(self.phrases) if phrase.is_noun]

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

    def ends_clause(self, index: int) -> bool:
        return self.at(index).tag in (Tag.STOP, Tag.COMMA, Tag.SUBORDINATOR)


def parse(prompt: str) -> Parse:
    syntax = Syntax.of(prompt)
    every_token = tokenize(syntax)
    segments = split_segments(syntax, every_token)
    tokens = scene_tokens(every_token, segments)
    tag_tokens(tokens)
    kept = [token for token in tokens if token.tag is not Tag.ADVERB]
    phrases: list[Phrase] = []
    index = 0
    while index < len(kept):
        end = _nominal_end(kept, index)
        for phrase in _phrases_of(kept[index:end]):
            _attach(phrase, phrases)
        index = end
    return Parse(syntax, segments, tokens, phrases)


def _nominal_end(tokens: list[Token], start: int) -> int:
    """Where the run of determiners, adjectives and nouns at `start` ends: at least one token on."""
    index = start
    while index < len(tokens) and tokens[index].tag in _OPENERS:
        index += 1
    while index < len(tokens):
        if tokens[index].tag not in (Tag.ADJECTIVE, Tag.NOUN) and not (
            index > start and _joins_adjectives(tokens[index - 1 : index + 2], tokens[start])
        ):
            break
        index += 1
    return max(index, start + 1)


def _joins_adjectives(three: list[Token], first: Token) -> bool:
    """Whether the middle token is the link in "a tall, thin man" or "red and white stripes"."""
    if len(three) < 3 or not three[0].tag is three[2].tag is Tag.ADJECTIVE:
        return False
    return three[1].tag is Tag.CONJUNCTION or (three[1].tag is Tag.COMMA and first.tag in _OPENERS)


def _phrases_of(run: list[Token]) -> list[Phrase]:
    """A run's noun phrase, then one phrase for each token left over."""
    last = max((index for index, token in enumerate(run) if token.tag is Tag.NOUN), default=-1)
    rest = [Phrase(token.tag, token, token.start, token.end) for token in run[last + 1 :]]
    if last < 0:
        return rest
    head = run[last]
    opener = run[0] if run[0].tag in _OPENERS else None
    modifiers = [token for token in run[:last] if token.tag not in (*_OPENERS, Tag.COMMA)]
    return [Phrase(Tag.NOUN, head, run[0].start, head.end, opener, modifiers), *rest]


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
                first.complement, first.end = phrase, phrase.end
                phrase = first
    phrases.append(phrase)
