"""A prompt as its writers lay it out: a scene, then style tags, credits and lettering."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, groupby
from typing import Literal

from onesense.core.prompt_syntax import Syntax
from onesense.detection.lexicon import is_english, words
from onesense.detection.tokens import Token

Role = Literal["scene", "style", "credit", "lettering"]

# Matched where each quotation is a run of quotation marks. Without one, the clause is the text.
_QUOTED = '(?P<text>"+)'
_CAPITALS = r"(?P<text>(?-i:[A-Z][A-Z\d'’&!-]+(?:[ ][A-Z\d][A-Z\d'’&!-]*)*))\b"
_FEW_WORDS = r"(?P<text>(?:(?!\b(?:with|has|an?|the)\b)[\w'’&!-]+[ ]){0,3}?[\w'’&!-]+)"
# Unquoted lettering ends with its clause, or where the sentence goes on to say where it is.
_TO_THE_END = r"""(?P<text>[^\s",.;|][^,.;|\n]*?)
    (?=[ ](?:on|in|at|above|over|under|across|beside|near|next[ ]to)[ ](?:an?|the|it|its)\b
      |[,.;|\n]|\Z)"""
_LETTERING = [
    re.compile(pattern, re.IGNORECASE | re.VERBOSE)
    for pattern in (
        rf"""(?:\b(?:that|which)[ ])?
            \b(?:says?|saying|reads?|reading|labell?ed|spelling|(?:en)?titled)\b[ :,]*{_QUOTED}""",
        rf"""(?:\bwith[ ])?(?:\b(?:the|a)[ ])?
            \b(?:text|words?|caption|letters?|phrase)\b[ :]*{_QUOTED}""",
        rf"""(?:\bwith[ ])?{_QUOTED}(?:[ ](?:written|printed|painted))?
            (?:[ ]on[ ]it\b|[ ]in[ \w]{{0,20}}[ ]letters\b)?""",
        rf"""\b(?:(?:that|which)[ ](?:says?|spells?|reads(?![ ](?:an?|the|his|her|to)\b))|saying
            |spelling(?:[ ]out)?|(?:en)?titled|captioned|labell?ed(?![ ](?:with|parts)\b)
            |(?:with[ ])?the[ ](?:words?|phrase|slogan|inscription)
            |with[ ](?:the[ ])?(?:text|caption|title|name)(?![ ](?:in|on|at|and|of)\b))
            \b[ :]+{_TO_THE_END}""",
        rf"""\b(?:reads?|reading|says?|text|word|letters|lettering|title|name)[ :]+{_CAPITALS}""",
        rf"""(?:\bwith[ ])?\b{_CAPITALS}[ ](?:printed|painted|engraved|embroidered|carved|stamped)\b
            (?:[ ]on[ ]it\b)?""",
        rf"""(?:\b(?:with|has)[ ]|^|(?<=[,.;][ ]))(?!(?:an?|the|with|has)\b){_FEW_WORDS}[ ]
            (?:(?:written|spelled|spelt|typed|lettered)\b(?:[ ]out)?(?:[ ]on[ ]it\b)?
              |in[ \w]{{0,20}}[ ](?:letters|lettering|font)\b)""",
    )
]
_MARKS = frozenset(",.;!?")


@dataclass(frozen=True, slots=True)
class Segment:
    """`prompt[start:end]`, which is what to draw ("scene") or says how to draw it.

    `lettering` is what a segment of that role asks to have written.
    """

    role: Role
    start: int
    end: int
    lettering: str = ""


def split_segments(syntax: Syntax, tokens: list[Token]) -> list[Segment]:
    """The segments in order. Punctuation and an image tool's syntax lie between them."""
    lettering = _lettering(syntax)
    segments: list[Segment] = []
    for is_mark, run in groupby(_outside(tokens, lettering), _is_mark):
        for role, clause in () if is_mark else _split_credits(syntax.text, list(run)):
            role = _role_of(syntax.text, clause, segments) if role == "scene" else role
            segments.append(Segment(role, clause[0].start, clause[-1].end))
    return sorted([*segments, *lettering], key=lambda segment: segment.start)


def scene_tokens(tokens: list[Token], segments: list[Segment]) -> list[Token]:
    """The scene's tokens, with the marks that part them."""
    left_out = [segment for segment in segments if segment.role != "scene"]
    return list(dropwhile(_is_mark, _outside(tokens, left_out)))


def _outside(tokens: list[Token], segments: list[Segment]) -> list[Token]:
    covered = {offset for segment in segments for offset in range(segment.start, segment.end)}
    return [token for token in tokens if token.start not in covered]


def _is_mark(token: Token) -> bool:
    return token.text in _MARKS


def _lettering(syntax: Syntax) -> list[Segment]:
    fill = {"lettering": '"', "structure": "."}
    marked = "".join(
        part.text.replace('"', " ")
        if part.kind == "prose"
        else fill.get(part.kind, " ") * len(part.text)
        for part in syntax.parts
    )
    found: list[Segment] = []
    for match in (match for pattern in _LETTERING for match in pattern.finditer(marked)):
        start, end = match.span()
        if not any(start < other.end and other.start < end for other in found):
            text = syntax.text[slice(*match.span("text"))].strip("\\\"'“”„‘’«» ")
            found.append(Segment("lettering", start, end, text))
    return found


def _split_credits(prompt: str, tokens: list[Token]) -> Iterator[tuple[Role, list[Token]]]:
    """A clause's credits and what lies around them: "a painting | by Monet | of a crane"."""
    scene_start = index = 0
    while index < len(tokens):
        if not (opener := _credit_opener(prompt, tokens, index)):
            index += 1
            continue
        end = next(
            (
                i
                for i in range(index + opener + 1, len(tokens))
                if _resumes_scene(tokens[i : i + 2])
            ),
            len(tokens),
        )
        if scene_start < index:
            yield "scene", tokens[scene_start:index]
        yield "credit", tokens[index:end]
        scene_start = index = end
    if scene_start < len(tokens):
        yield "scene", tokens[scene_start:]


def _credit_opener(prompt: str, tokens: list[Token], index: int) -> int:
    """How many tokens open a credit at an index, as "painted by" does. Zero where none opens."""
    texts = [token.text for token in tokens[index : index + 3]]
    for length in (3, 2, 1):
        if len(texts) >= length and " ".join(texts[:length]) in words("credit"):
            return length
    if texts[0] != "by" or len(texts) < 2 or _opens_phrase(tokens[index + 1]):
        return 0
    if index == 0 or tokens[index - 1].is_style:
        return 1
    has_agent = tokens[index - 1].text.endswith(("ed", "ing", "en"))  # "chased by Batman"
    return int(not has_agent and any(_is_name(prompt, t) for t in tokens[index + 1 : index + 3]))


def _resumes_scene(pair: list[Token]) -> bool:
    return pair[0].text in ("a", "an") or (
        len(pair) == 2 and pair[0].text in words("resumes_scene") and pair[1].text in ("a", "an")
    )


def _role_of(prompt: str, tokens: list[Token], earlier: list[Segment]) -> Role:
    """Whether a stretch between commas adds to the scene, or is a tag or one more name."""
    if all(token.is_style for token in tokens):
        return "style"
    if not any(segment.role == "scene" for segment in earlier):
        return "scene"  # "crane logo"
    if _is_style_tag(tokens):
        return "style"
    named = [token for token in tokens if token.text != "and"]
    if any(map(_opens_phrase, named)) or any(t.among("concrete") for t in named[-1:]):
        return "scene"
    names = sum(_is_name(prompt, token) for token in named)
    if earlier[-1].role == "credit":
        return "credit" if 2 * names >= len(named) else "scene"
    is_unknown = not all(is_english(token.text) for token in named)
    return "credit" if names == len(named) > 1 and is_unknown else "scene"


def _is_style_tag(tokens: list[Token]) -> bool:
    if any(token.text in words("preposition") for token in tokens[1:]):
        return False  # "a crane in dramatic lighting"
    if tokens[-1].is_style or tokens[-1].among("technique"):
        # In "wall art, a crane logo" the article marks a thing to draw.
        return not (_opens_phrase(tokens[0]) and tokens[-1].among("medium") and len(tokens) > 2)
    return any(token.among("equipment") for token in tokens)


def _opens_phrase(token: Token) -> bool:
    return token.among("determiner", "possessive")


def _is_name(prompt: str, token: Token) -> bool:
    return prompt[token.start : token.end].istitle() or not is_english(token.text)
