"""Adding a statement to the scene, ahead of the tags, flags and negative section that follow it."""

import re
from collections.abc import Iterator

from onesense.core.prompt_syntax import Edit, Part, Syntax
from onesense.detection.phrases import Parse

_SENTENCE_END = re.compile(r"[.!?;](?!\S)|\n")
_CLAUSE_END = re.compile(r"[,;|\n]|[.!?](?![^\s\"”])")


def add_clause(parsed: Parse, after: int | None, text: str) -> Edit:
    """An insertion at the end of the scene's sentence that holds `after`, or else of its last."""
    prompt, syntax, scene = parsed.prompt, parsed.syntax, parsed.scene_span or (0, 0)
    after = scene[1] if after is None else max(after, scene[0])
    stop = _SENTENCE_END.search(syntax.prose, after)
    value_ends = [p.start for p in syntax.parts if p.kind == "structure" and p.start >= after]
    earliest = max(after, min(scene[1], stop.start() if stop else len(prompt), *value_ends))
    end = next(end for end in _clause_ends(syntax) if end >= earliest)
    end = max(len(prompt[:end].rstrip()), earliest)
    end = max([end, *(part.end for part in syntax.parts if _splits(part, end))])
    clause = " ".join(text.split()).rstrip(".")
    return Edit(end, end, f", {clause}" if prompt[:end].strip() else f"{clause} ")


def _splits(part: Part, offset: int) -> bool:
    return part.kind != "prose" and part.start < offset < part.end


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
