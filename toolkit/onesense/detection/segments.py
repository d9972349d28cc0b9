"""A prompt as its writers lay it out: a scene, then style tags, credits and lettering."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, groupby, takewhile
from typing import Literal

from onesense.core.prompt_syntax import split_prompt
from onesense.detection.lexicon import is_english
from onesense.detection.tokens import Token, tokenize
from onesense.detection.wordlists import words

Role = Literal["scene", "style", "credit", "lettering"]

# Matched where each quotation is a run of quotation marks. Without one, the clause is the text.
_LETTERING = re.compile(
    r"""(?:\b(?:that|which)[ ])?\b(?:says?|saying|reads?|reading|labell?ed|spelling)\b[ :,]*"+
      | (?:\bwith[ ])?(?:\b(?:the|a)[ ])?\b(?:text|words?|caption|letters?|phrase)\b[ :]*"+
      | (?:\bwith[ ])?"+(?:[ ](?:written|printed|painted))?
          (?:[ ]on[ ]it\b|[ ]in[ \w]{0,20}[ ]letters\b)?
      | \b(?:(?:that|which)[ ](?:says?|reads(?![ ](?:an?|the|his|her|to)\b))|saying
          |with[ ]the[ ](?:text|words?|caption))\b[^,.;|\n]*
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MARKS = frozenset(",.;!?")


@dataclass(frozen=True, slots=True)
class Segment:
    """`prompt[start:end]`, which is what to draw ("scene") or says how to draw it."""

    role: Role
    start: int
    end: int


def split_segments(prompt: str) -> list[Segment]:
    """The segments in order. Punctuation and an image tool's syntax lie between them."""
    lettering = list(_lettering(prompt))
    segments: list[Segment] = []
    for is_mark, run in groupby(_outside(tokenize(prompt), lettering), _is_mark):
        for role, tokens in () if is_mark else _split_credits(prompt, list(run)):
            role = _role_of(prompt, tokens, segments) if role == "scene" else role
            segments.append(Segment(role, tokens[0].start, tokens[-1].end))
    return sorted([*segments, *lettering], key=lambda segment: segment.start)


def scene_span(prompt: str) -> tuple[int, int] | None:
    """Where the scene starts, and where the first tag, credit or lettering after it cuts it off."""
    segments = split_segments(prompt)
    first = next((i for i, segment in enumerate(segments) if segment.role == "scene"), None)
    if first is None:
        return None
    *_, last = takewhile(lambda segment: segment.role == "scene", segments[first:])
    start = segments[first].start
    cuts = (segment.start for segment in segments[first:] if segment.role == "lettering")
    end = min(last.end, next(cuts, last.end))
    return start, start + len(prompt[start:end].rstrip())


def scene_tokens(prompt: str, segments: list[Segment]) -> list[Token]:
    """The scene's tokens, with the marks that part them."""
    left_out = [segment for segment in segments if segment.role != "scene"]
    return list(dropwhile(_is_mark, _outside(tokenize(prompt), left_out)))


def _outside(tokens: list[Token], segments: list[Segment]) -> list[Token]:
    covered = {offset for segment in segments for offset in range(segment.start, segment.end)}
    return [token for token in tokens if token.start not in covered]


def _is_mark(token: Token) -> bool:
    return token.text in _MARKS


def _lettering(prompt: str) -> Iterator[Segment]:
    fill = {"lettering": '"'}
    marked = "".join(
        part.text.replace('"', " ")
        if part.kind == "prose"
        else fill.get(part.kind, " ") * len(part.text)
        for part in split_prompt(prompt)
    )
    for match in _LETTERING.finditer(marked):
        yield Segment("lettering", *match.span())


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
    return token.among("determiner") or token.among("possessive")


def _is_name(prompt: str, token: Token) -> bool:
    return prompt[token.start : token.end].istitle() or not is_english(token.text)
