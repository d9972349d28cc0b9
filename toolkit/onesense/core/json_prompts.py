"""Prompts written as JSON, whose values describe the picture and whose keys only arrange them.

People's JSON is often cut short, commented or set among prose, and offsets must hold, so it is
scanned and not parsed.
"""

import re
from collections.abc import Iterator
from typing import Literal

Stretch = tuple[Literal["structure", "prose", "negative", "lettering"], int, int]

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_OPENING = re.compile(
    rf"""(?:\[\s*)?\{{\s*(?:{_STRING})\s*:(?!\s*[\d.]+\s*\}})  # not the weight {{"word":1.2}}
    | \A\s*(?:\[\s*(?:{_STRING})\s*[,\]] | "[\w ]+"\s*:\s*["{{\[])""",
    re.VERBOSE,
)
_PIECE = re.compile(rf"(?P<string>{_STRING})(?P<colon>\s*:)?|[{{}}\[\]]")
# The last word of a key says what its value is: "negative_prompt", "headline_text".
_EXCLUDING = re.compile(r"negative|avoid|exclu|forbid|unwanted", re.IGNORECASE)
_WRITTEN = re.compile(
    r"(?:\b|_|(?<=[a-z])(?=[A-Z]))(?i:text|(?:sub)?title|headline|label|slogan|tagline|lettering"
    r"|word)s?\W*$"
)


def json_stretches(prompt: str) -> Iterator[Stretch]:
    """In order, the stretches of the prompt that are JSON. Each value is one."""
    done = 0
    while opening := _OPENING.search(prompt, done):
        done, keys = opening.start(), [""]
        end = len(prompt)
        for piece in _PIECE.finditer(prompt, done):
            if piece["colon"]:
                keys[-1] = piece["string"]
            elif piece["string"]:
                yield "structure", done, piece.start() + 1
                done = piece.end() - 1
                yield _kind_of_value(keys, piece["string"]), piece.start() + 1, done
            elif piece[0] in "{[":
                keys.append("")
            elif len(keys) > 2 or (len(keys) == 2 and keys[0]):
                keys.pop()
            else:
                end = piece.end()
                break
        yield "structure", done, end
        done = end


def _kind_of_value(keys: list[str], value: str) -> Literal["prose", "negative", "lettering"]:
    if any(map(_EXCLUDING.search, keys)):
        return "negative"
    named = [key for key in keys if key]
    # In {"text": "a crane at dawn"}, as APIs take it, the text is the prompt.
    is_prompt = named == ['"text"'] and re.match(r'"(?:an?|the) ', value, re.IGNORECASE)
    return "lettering" if named and _WRITTEN.search(named[-1]) and not is_prompt else "prose"
