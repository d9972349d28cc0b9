"""Adding a statement to the scene, ahead of the tags, flags and negative section that follow it."""

import re
from collections.abc import Iterator

from onesense.core.prompt_syntax import Edit, Part, prose_only, split_prompt
from onesense.detection import scene_span

_SENTENCE_END = re.compile(r"[.!?;](?!\S)|\n")
_CLAUSE_END = re.compile(r"[,;|\n]|[.!?](?![^\s\"”])")


def add_clause(prompt: str, after: int | None, text: str) -> Edit:
    """An insertion at the end of the scene's sentence that holds `after`, or else of its last."""
    scene = scene_span(prompt) or (0, 0)
    after = scene[1] if after is None else max(after, scene[0])
    stop = _SENTENCE_END.search(prose_only(prompt), after)
    earliest = max(after, min(scene[1], stop.start() if stop else len(prompt)))
    end = next(end for end in _clause_ends(prompt) if end >= earliest)
    end = max(len(prompt[:end].rstrip()), earliest)
    end = max([end, *(part.end for part in split_prompt(prompt) if _splits(part, end))])
    clause = " ".join(text.split()).rstrip(".")
    return Edit(end, end, f", {clause}" if prompt[:end].strip() else f"{clause} ")


def _splits(part: Part, offset: int) -> bool:
    return part.kind != "prose" and part.start < offset < part.end


def _clause_ends(prompt: str) -> Iterator[int]:
    """Offsets outside every bracket, so that what is added there is not weighted."""
    depth = 0
    for part in split_prompt(prompt):
        if part.kind == "prose":
            marks = () if depth else _CLAUSE_END.finditer(part.text)
            yield from (part.start + mark.start() for mark in marks)
        elif part.kind == "weight" and "::" not in part.text.replace(" ", ""):
            depth = max(0, depth + part.brackets_opened)
        elif part.kind not in ("wildcard", "lettering"):
            yield part.start
    yield len(prompt)
