"""The prompt model: which stretches are prose, and which are an image tool's syntax.

It covers the conventions of AUTOMATIC1111, ComfyUI, Compel, NovelAI, Dynamic Prompts and
Midjourney, and JSON. Nothing is interpreted, so the parts add up to the prompt as typed.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, cast

PartKind = Literal[
    "prose", "negative", "settings", "flag", "network", "link", "wildcard", "lettering", "keyword",
    "weight", "structure",
]  # fmt: skip

Stretch = tuple[PartKind, int, int]

_NUMBER = r"-?(?:\d+(?:\.\d*)?|\.\d+)"
# Phones turn two hyphens into a dash, which prose uses too, so only known names follow one.
_FLAG_NAMES = "ar|aspect|chaos|hd|iw|neg|niji|no|q|quality|s|seed|style|stylize|tile|upbeta|v"
_FLAG = rf"(?:(?<![\w-])--(?=[a-z])|(?<!\S)(?:[—–]|-[ ]?-[ ])(?=(?:{_FLAG_NAMES})\b))"
_SYNTAX = re.compile(
    rf"""
      (?P<negative> (?:\bnegative[ _-]?prompts?|(?<!\w)(?<!\w[ ])negatives?)[ ]*[:=](?s:.*) )
    | (?P<settings> ^Steps:[ ]\d+,(?s:.*) )
    | (?P<flag> {_FLAG}(?:
          (?:no|neg|negative)\b(?:(?!{_FLAG}).)*                # --no cars, people
        | (?:style|profile|p|sref|cref|oref)[ ]+[^\s,-][^\s,]*  # --style raw
        | [a-z][\w-]*(?:[ =]+\d[\d.:/x]*(?:[ ]?:[ ]?\d+)?)?     # --ar 16:9
      ) | (?<!\S)-[a-z][ ]\d[\d.]* )                            # -n 4
    | (?P<network> <[^<>\s][^<>\n]{{0,200}}> | \bembedding:[\w./-]+ )
    | (?P<link> https?://\S+ )
    | (?P<wildcard>
          __[\w*/.-]+?__
        | \$\{{[^{{}}]*\}}
        | \{{(?=(?:[^{{}}]|\{{[^{{}}]*\}})*?(?:\||\{{[^{{}}]*\|))(?:[^{{}}]|\{{[^{{}}]*\}})*\}}
        | \[[^\[\]|]*\|[^\[\]]*\]                               # [cow|horse], step by step
        | \[[^\[\]:]*:[^\[\]:]*:[ ]?{_NUMBER}\]                 # [cow:horse:0.5]
      )
    | (?P<lettering>
          (?<!\d)["“„][^"“”]{{0,500}}["”“]
        | «[^«»]{{0,500}}»
        | (?<!\w)['‘](?!\d\ds|s\b)(?:[^'‘’\n]|(?<=\w)['’](?=\w)){{1,200}}['’](?!\w)
      )
    | (?P<keyword> (?-i:\b(?:BREAK|ADD(?:BASE|COL|COMM|ROW))\b | (?<=[^A-Z\s][ ])AND(?=[ ][^A-Z])) )
    | (?P<weight>
          [ ]?:[ ]?:(?:[ ]?{_NUMBER})?                          # crane::2
        | (?<!\d):[ ]?{_NUMBER}(?=[ ]*(?:[,\n]|\Z|AND\b))       # crane:1.2
        | (?::[ ]?{_NUMBER}[ ]*)?(?<!\\)[)\]}}](?:\d*\.\d+|[+-]+(?!\w))?  # (crane:1.2), (crane)1.2
        | (?<!\\)[(\[{{]
        | (?<=[a-z]{{2}})(?:\++(?![\w+]) | -+(?=[ ,.]|\Z))      # crane++, crane-
      )
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_SYNTAX_IN_JSON = re.compile(
    rf"""(?P<escaped_lettering> \\"[^"]*\\" ) | (?P<structure> \\(?:u\w{{4}}|.) )
    | {_SYNTAX.pattern}""",
    _SYNTAX.flags,
)
# Quotation marks around a whole prompt came with pasting it, and mark no lettering.
_WHOLLY_QUOTED = re.compile(r"""\s*(?:["“]([^"“”\s]*\s[^"“”]*)["”]|'([^'\s]*\s[^']*)')\s*""")
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_JSON_OPENING = re.compile(
    rf"""(?:\[\s*)?\{{\s*(?:{_STRING})\s*:(?!\s*[\d.]+\s*\}})  # not the weight {{"word":1.2}}
    | \A\s*(?:\[\s*(?:{_STRING})\s*[,\]] | "[\w ]+"\s*:\s*["{{\[])""",
    re.VERBOSE,
)
_JSON_PIECE = re.compile(rf"(?P<string>{_STRING})(?P<colon>\s*:)?|[{{}}\[\]]")
# The last word of a key says what its value is: "negative_prompt", "headline_text".
_EXCLUDING = re.compile(r"negative|avoid|exclu|forbid|unwanted", re.IGNORECASE)
_WRITTEN = re.compile(
    r"(?:\b|_|(?<=[a-z])(?=[A-Z]))(?i:text|(?:sub)?title|headline|label|slogan|tagline|lettering"
    r"|word)s?\W*$"
)


@dataclass(frozen=True, slots=True)
class Part:
    """`prompt[start:end]`. A "weight" is a bracket or a number; the words it weighs are prose."""

    kind: PartKind
    start: int
    end: int
    text: str

    @property
    def brackets_opened(self) -> int:
        """1 for a bracket that opens a weighted group, -1 for one that closes it, else 0."""
        if self.kind != "weight":
            return 0
        return sum(map(self.text.count, "([{")) - sum(map(self.text.count, ")]}"))

    @property
    def excludes(self) -> bool:
        """Whether it lists what is not wanted, as a negative section and `--no` do."""
        is_flag = self.kind == "flag" and re.match(r"\W+(no|neg|negative)\b", self.text)
        return self.kind == "negative" or bool(is_flag)


@dataclass(frozen=True, slots=True)
class Edit:
    """Puts `text` in place of `prompt[start:end]`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Syntax:
    """A prompt's `text`, and the parts that add up to it."""

    text: str
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, prompt: str) -> "Syntax":
        return cls(prompt, split_prompt(prompt))

    @cached_property
    def prose(self) -> str:
        """The prompt with spaces in place of its syntax, so that offsets hold."""
        return "".join(p.text if p.kind == "prose" else " " * len(p.text) for p in self.parts)

    def is_prose(self, start: int, end: int) -> bool:
        """Whether `text[start:end]` can be edited. An empty stretch can, outside syntax."""
        return not any(p.kind != "prose" and start < p.end and p.start < end for p in self.parts)

    def escaped(self, text: str, offset: int) -> str:
        """`text` as it must be written at `offset`, which may be within a JSON value."""
        before = (p for p in reversed(self.parts) if p.kind == "structure" and p.end <= offset)
        quote = next((p.text[-1] for p in before if not p.text.startswith("\\")), "")
        if quote not in ('"', "'"):
            return text
        return json.dumps(text, ensure_ascii=False)[1:-1].replace(
            "'", "\\'" if quote == "'" else "'"
        )

    def edited(self, edits: Iterable[Edit]) -> str:
        """The prompt with every edit made. Offsets are those of the prompt as given."""
        pieces, done = [], 0
        for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
            if not done <= edit.start <= edit.end <= len(self.text):
                raise ValueError(f"{edit} overlaps another edit, or lies outside the prompt")
            if not self.is_prose(edit.start, edit.end):
                raise ValueError(f"{edit} would change the prompt's syntax")
            pieces += [self.text[done : edit.start], self.escaped(edit.text, edit.start)]
            done = edit.end
        return "".join([*pieces, self.text[done:]])


def split_prompt(prompt: str) -> tuple[Part, ...]:
    """The parts of a prompt, in order. Their texts add up to the prompt."""
    parts, done = [], 0
    for kind, start, end in _syntax_in(prompt):
        parts.append(Part("prose", done, start, prompt[done:start]))
        parts.append(Part(kind, start, end, prompt[start:end]))
        done = end
    parts.append(Part("prose", done, len(prompt), prompt[done:]))
    return tuple(part for part in parts if part.text)


def _syntax_in(prompt: str) -> Iterator[Stretch]:
    if quoted := _WHOLLY_QUOTED.fullmatch(prompt):
        yield from _matches(_SYNTAX, prompt, *quoted.span(quoted.lastindex or 0))
        return
    done = 0
    for kind, start, end in _json_stretches(prompt):
        yield from _matches(_SYNTAX, prompt, done, start)
        if kind == "prose":
            yield from _matches(_SYNTAX_IN_JSON, prompt, start, end)
        else:
            yield kind, start, end
        done = end
    yield from _matches(_SYNTAX, prompt, done, len(prompt))


def _matches(syntax: re.Pattern[str], prompt: str, start: int, end: int) -> Iterator[Stretch]:
    for match in syntax.finditer(prompt, start, end):
        yield cast(PartKind, (match.lastgroup or "").removeprefix("escaped_")), *match.span()


def _json_stretches(prompt: str) -> Iterator[Stretch]:
    """In order, the stretches that are JSON. Values describe the picture; keys only arrange them.

    People's JSON is often cut short, commented or set among prose, and offsets must hold, so it is
    scanned and not parsed.
    """
    done = 0
    while opening := _JSON_OPENING.search(prompt, done):
        done, keys = opening.start(), [""]
        end = len(prompt)
        for piece in _JSON_PIECE.finditer(prompt, done):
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


def _kind_of_value(keys: list[str], value: str) -> PartKind:
    if any(map(_EXCLUDING.search, keys)):
        return "negative"
    named = [key for key in keys if key]
    # In {"text": "a crane at dawn"}, as APIs take it, the text is the prompt.
    is_prompt = named == ['"text"'] and re.match(r'"(?:an?|the) ', value, re.IGNORECASE)
    return "lettering" if named and _WRITTEN.search(named[-1]) and not is_prompt else "prose"
