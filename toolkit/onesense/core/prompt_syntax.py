"""The prompt model: which stretches are prose, and which are an image tool's syntax.

It covers the conventions of AUTOMATIC1111, ComfyUI, Compel, NovelAI, Dynamic Prompts and
Midjourney. Nothing is interpreted, so a prompt put together from its parts is the prompt as typed.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, cast

PartKind = Literal[
    "prose", "negative", "settings", "flag", "network", "link", "wildcard", "lettering", "keyword",
    "weight",
]  # fmt: skip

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
        | (?<=[a-z]{{2}})\++(?![\w+])                           # crane++
      )
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
# Quotation marks around a whole prompt came with pasting it, and mark no lettering.
_WHOLLY_QUOTED = re.compile(r"""\s*(?:["“]([^"“”\s]*\s[^"“”]*)["”]|'([^'\s]*\s[^']*)')\s*""")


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


@dataclass(frozen=True, slots=True)
class Edit:
    """Puts `text` in place of `prompt[start:end]`."""

    start: int
    end: int
    text: str


@lru_cache(maxsize=256)
def split_prompt(prompt: str) -> tuple[Part, ...]:
    """The parts of a prompt, in order. Their texts add up to the prompt."""
    quoted = _WHOLLY_QUOTED.fullmatch(prompt)
    parts, done = [], 0
    inside = quoted.span(quoted.lastindex or 0) if quoted else (0, len(prompt))
    for match in _SYNTAX.finditer(prompt, *inside):
        parts.append(Part("prose", done, match.start(), prompt[done : match.start()]))
        parts.append(Part(cast(PartKind, match.lastgroup), *match.span(), match[0]))
        done = match.end()
    parts.append(Part("prose", done, len(prompt), prompt[done:]))
    return tuple(part for part in parts if part.text)


def prose_only(prompt: str) -> str:
    """The prompt with spaces in place of its syntax, so that offsets hold."""
    return "".join(
        part.text if part.kind == "prose" else " " * len(part.text) for part in split_prompt(prompt)
    )


def is_prose(prompt: str, start: int, end: int) -> bool:
    """Whether `prompt[start:end]` can be edited. An empty stretch can, unless it splits syntax."""
    return not any(
        part.kind != "prose" and start < part.end and part.start < end
        for part in split_prompt(prompt)
    )


def apply_edits(prompt: str, edits: Iterable[Edit]) -> str:
    """The prompt with every edit made. Offsets are those of the prompt as given."""
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if not done <= edit.start <= edit.end <= len(prompt):
            raise ValueError(f"{edit} overlaps another edit, or lies outside the prompt")
        if not is_prose(prompt, edit.start, edit.end):
            raise ValueError(f"{edit} would change the prompt's syntax")
        pieces += [prompt[done : edit.start], edit.text]
        done = edit.end
    return "".join([*pieces, prompt[done:]])
