"""Taking the scene out of a prompt for a language model, and putting its rewording back."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile

from onesense.core.errors import ItemError
from onesense.core.prompt_syntax import Part, Syntax
from onesense.detection.phrases import Parse, parse
from onesense.prompts.rewording.words import words

_ENDS_SCENE = ("negative", "settings", "flag", "keyword", "structure")


@dataclass(frozen=True)
class SceneText:
    """`prompt[start:end]`, as the parts that make it up."""

    syntax: Syntax
    start: int
    end: int
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        """What a language model is shown."""
        if all(part.kind == "prose" for part in self.parts):
            return self.syntax.text[self.start : self.end]
        return _readable(self.parts)

    def rewritten(self, reply: str) -> str:
        """The prompt with `reply` for its scene, and the scene's own syntax back in place.

        Where the reply has no place for that syntax, it follows the scene and replaces nothing.
        """
        before, after = self.syntax.text[: self.start], self.syntax.text[self.end :]
        reply = reply.rstrip(".!?") if after.strip() else reply
        reply = self.syntax.escaped(reply, self.start)
        marked = _with_syntax(reply, self.parts)
        if marked is None:
            marked = f"{self.syntax.text[self.start : self.end]}. {reply}"
        return before + marked + after


def read_scene(prompt: str, language: str = "en") -> SceneText:
    """The first stretch that describes the picture. Raises ItemError where there is none."""
    parsed = parse(prompt)
    parts = parsed.syntax.parts
    described = [part for part in parts if part.kind == "prose" and words(part.text)]
    if not described:
        raise ItemError("no scene to expand: the prompt has only syntax")
    # Only in English can tags be told from the scene.
    span = parsed.scene_span if language == "en" else None
    start, end = span or (described[0].start, described[-1].end)
    end = _past_lettering(parsed, end) if span else end
    within = takewhile(lambda p: p.kind not in _ENDS_SCENE, (p for p in parts if p.end > start))
    end = min(end, max(part.end for part in within))
    start, end = _with_whole_groups(parts, start, end)
    text = prompt[start:end]
    start, end = end - len(text.lstrip()), start + len(text.rstrip())
    inside = (part for part in parts if part.start < end and start < part.end)
    cuts = ((part.kind, max(part.start, start), min(part.end, end)) for part in inside)
    clipped = (Part(kind, first, last, prompt[first:last]) for kind, first, last in cuts)
    return SceneText(parsed.syntax, start, end, tuple(clipped))


def _past_lettering(parsed: Parse, end: int) -> int:
    """In 'a sign that says "HI"', the clause would dangle from any other ending."""
    for segment in parsed.segments:
        is_next = segment.start >= end and not parsed.prompt[end : segment.start].strip()
        if is_next and segment.role == "lettering":
            return end if parsed.syntax.is_prose(segment.start, segment.end) else segment.end
    return end


def _with_whole_groups(parts: Sequence[Part], start: int, end: int) -> tuple[int, int]:
    """Widened to whole weighted groups, so that no added word takes on a weight."""
    for group in _groups(parts):
        if group[0].start < end and start < group[-1].end and group[0].brackets_opened > 0:
            start, end = min(start, group[0].start), max(end, group[-1].end)
    return start, end


def _groups(parts: Sequence[Part]) -> Iterator[Sequence[Part]]:
    """Each bracketed group as one, and every other part alone."""
    index = 0
    while index < len(parts):
        depths = accumulate(part.brackets_opened for part in parts[index:])
        length = next((count for count, depth in enumerate(depths, 1) if depth <= 0), 1)
        yield parts[index : index + length]
        index += length


def _readable(parts: Sequence[Part]) -> str:
    shown = (
        p.text if p.kind in ("prose", "lettering") else " " * (p.kind != "weight") for p in parts
    )
    return " ".join("".join(shown).split())


def _with_syntax(reply: str, parts: Sequence[Part]) -> str | None:
    """The reply with each weighted group and lettering as typed, in order, or None."""
    pieces, done = [], 0
    for group in _groups(parts):
        if group[0].kind == "prose":
            continue
        plain = _readable(group)
        found = re.compile(rf"(?<!\w){re.escape(plain)}(?!\w)", re.I).search(reply, done)
        if not plain or not found:
            return None
        pieces += [reply[done : found.start()], *(part.text for part in group)]
        done = found.end()
    return "".join([*pieces, reply[done:]])
