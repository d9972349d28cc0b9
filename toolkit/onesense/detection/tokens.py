"""Split a prompt into words, setting aside the syntax of image tools."""

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, auto

from onesense.core.prompt_syntax import Part, Syntax
from onesense.detection.lexicon import words


class Tag(Enum):
    DETERMINER = auto()
    POSSESSIVE = auto()
    GENITIVE = auto()
    NUMBER = auto()
    ADJECTIVE = auto()
    NOUN = auto()
    PRONOUN = auto()
    VERB = auto()
    BE = auto()
    ING = auto()
    PARTICIPLE = auto()
    INFINITIVE = auto()
    ADVERB = auto()
    PREPOSITION = auto()
    CONJUNCTION = auto()
    RELATIVE = auto()
    SUBORDINATOR = auto()
    COMMA = auto()
    STOP = auto()


OPENERS = (Tag.DETERMINER, Tag.POSSESSIVE, Tag.NUMBER)


@dataclass(slots=True)
class Token:
    """A lower-case word, fixed expression or mark. The tagger fills in `tag` and `lemma`."""

    text: str
    start: int
    end: int
    tag: Tag = Tag.STOP
    lemma: str = ""

    def among(self, *names: str) -> bool:
        """Whether the word or its base form is in any of the named word lists."""
        return self.text in words(*names) or self.lemma in words(*names)

    @property
    def is_word(self) -> bool:
        return any(map(str.isalpha, self.text))

    @property
    def is_style(self) -> bool:
        return self.among("style") or _MEASURE.fullmatch(self.text) is not None


_MEASURE = re.compile(r"\d+(k|mm|d|s|p|x\d*|bit|-bit)?|f\d*|iso\d*")
_TOKEN = re.compile(
    r"\d+(?:\.\d+)+"
    r"|(?i:\b(?:do|does|did|is|are|was|were|has|have)(?=n['’]t\b)|n['’]t\b)"
    r"|[^\W_]+(?=-(?:shaped|themed|inspired)\b)"
    r"|[^\W_]+(?:-[^\W_]+)*|(?<=\w)['’][sS]\b|[,，.;:!?|&\n—–]|(?<= )-(?= )"
)
_MARKS = {
    "&": "and",
    "’s": "'s",
    **dict.fromkeys(("n't", "n’t"), "not"),
    **dict.fromkeys(":|—–-\n", ","),
}
_LONGEST_EXPRESSION = 4


def tokenize(syntax: Syntax) -> list[Token]:
    """Tokens whose offsets point into the prompt as typed."""
    plain = "".join(map(_as_prose, syntax.parts))
    tokens = [Token(_normalise(match.group()), *match.span()) for match in _TOKEN.finditer(plain)]
    return _join_expressions(tokens)


def _as_prose(part: Part) -> str:
    """Syntax is blanked, not cut, so that offsets hold. Some of it parts the text like a comma."""
    if part.kind == "prose":
        return part.text
    if part.kind == "structure":
        return ".".ljust(len(part.text))
    separates = part.kind in ("flag", "keyword") or "::" in part.text
    return ("," if separates else "").ljust(len(part.text))


def _normalise(text: str) -> str:
    lower = unicodedata.normalize("NFKC", text).lower()
    return _MARKS.get(lower, lower)


def _join_expressions(tokens: list[Token]) -> list[Token]:
    """Make one token of "in front of", "oil painting" and "ice cream"."""
    joined = []
    index = 0
    while index < len(tokens):
        run = _longest_expression(tokens[index : index + _LONGEST_EXPRESSION])
        after = tokens[index + len(run) : index + len(run) + 1]
        if run[-1].text == "too" and after and after[0].text.isalpha():
            run = run[:1]  # "is too big" leaves nothing out
        joined.append(Token(" ".join(token.text for token in run), run[0].start, run[-1].end))
        index += len(run)
    return joined


def _longest_expression(tokens: list[Token]) -> list[Token]:
    for length in range(len(tokens), 1, -1):
        text = " ".join(token.text for token in tokens[:length])
        if text in words("expression") or text.removesuffix("s") in words("expression"):
            return tokens[:length]
    return tokens[:1]
