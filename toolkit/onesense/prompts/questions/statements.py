"""Reading a yes/no question or a setup as a plain statement that is affirmed or denied."""

import re
from dataclasses import dataclass

from onesense.detection.phrases import parse
from onesense.detection.tokens import Tag

_AUXILIARY = "is|are|was|were|does|do|did|can|has|have"
_NEGATION = re.compile(rf"\b({_AUXILIARY})(?: not|n['’]t)\b|\b(?:not|never) ")
_IN_SUBJECT = (Tag.DETERMINER, Tag.POSSESSIVE, Tag.GENITIVE, Tag.NUMBER, Tag.CONJUNCTION)


@dataclass(frozen=True)
class Statement:
    """`text` has no negation of its own; `denied` says whether the original had one."""

    text: str
    denied: bool

    def worded(self, holds: bool) -> str:
        """What to tell an image model once the user has said whether the original holds."""
        if holds != self.denied:
            return self.text
        denial, found = re.subn(rf"\b({_AUXILIARY})\b", r"\1 not", self.text, count=1)
        return denial if found else f"it is not so that {self.text}"


def read_statement(sentence: str) -> Statement | None:
    """None for a question that "yes" or "no" would not answer."""
    text = " ".join(sentence.casefold().split()).rstrip("?.! ")
    text, negations = _NEGATION.subn(lambda match: match[1] or "", text)
    if question := re.fullmatch(rf"({_AUXILIARY}) (.+)", text):
        auxiliary, clause = question.groups()
        end = _subject_end(clause)
        text = f"{clause[:end]} {auxiliary}{clause[end:]}"
    elif not text or sentence.rstrip().endswith("?"):
        return None
    return Statement(text, denied=negations % 2 == 1)


def _subject_end(clause: str) -> int:
    """Where "the bus driver" ends in "the bus driver holding a cup"."""
    tokens = parse(clause).tokens
    if not tokens or tokens[0].tag is Tag.PRONOUN or tokens[0].text == "there":
        return len(clause.split()[0])
    end, has_noun = tokens[0].end, tokens[0].tag is Tag.NOUN
    for token in tokens[1:-1]:  # The last word is always part of what is asked.
        continues = token.tag in (Tag.NOUN, Tag.CONJUNCTION, Tag.GENITIVE)
        if has_noun and (not continues or token.text.endswith("ing")):
            break
        if token.tag is not Tag.CONJUNCTION:
            end = token.end
        has_noun = token.tag not in (*_IN_SUBJECT, Tag.ADJECTIVE)
    return end
