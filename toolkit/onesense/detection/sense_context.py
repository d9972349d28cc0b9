"""The stretch of a prompt that the text encoder reads for a homonym."""

import re
from collections.abc import Sequence

from onesense.detection.denials import Denial
from onesense.detection.mentions import Mention
from onesense.detection.phrases import Parse

# The encoder reads 64 tokens, and a word's own sentence says most about it.
_MOST_CHARACTERS = 200
_SENTENCE_END = re.compile(r"[.!?;](?!\S)|\n")


def readable_text(parsed: Parse, denials: Sequence[Denial]) -> str:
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


def context_of(mention: Mention, readable: str) -> str:
    """The text to read. A short prompt's words share one text."""
    start, end = 0, len(readable)
    if len(_tidy(readable)) > _MOST_CHARACTERS:
        start = max(
            (m.end() for m in _SENTENCE_END.finditer(readable, 0, mention.start)), default=0
        )
        end = stop.start() if (stop := _SENTENCE_END.search(readable, mention.end)) else end
    if len(_tidy(readable[start:end])) > _MOST_CHARACTERS:
        # On a grid, so that neighbouring words still share a text.
        step = _MOST_CHARACTERS // 2
        first = start + max(0, (mention.start - start - step // 2) // step * step)
        start = readable.rfind(" ", start, first) + 1 or start
        end = min(end, readable.find(" ", max(first + 2 * step, mention.end)) % (len(readable) + 1))
    return _tidy(readable[start:end])


def _tidy(text: str) -> str:
    spaced = " ".join(text.lower().split())
    return re.sub(r"(?: ?[,.])+", lambda marks: marks[0].strip()[0], spaced).strip(",. ")
