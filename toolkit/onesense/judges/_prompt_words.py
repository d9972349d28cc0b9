"""What the judges take from a prompt's wording.

The rules are fixed here, and not shared with detection, since a change would alter the scores of
stored runs as they grow.
"""

import re
import textwrap
from itertools import groupby

from onesense.core.nouns import Case, Reading
from onesense.stats.metrics import word_of

# Each costs a pass of the text encoder.
_MOST = 12
_WORD = re.compile(r"[^\W\d_]{2,}")
# fmt: off
_NOT_THINGS = frozenset((
    "about", "above", "across", "after", "against", "all", "along", "an", "and", "are", "around",
    "as", "at", "be", "been", "before", "behind", "being", "below", "beside", "between", "both",
    "but", "by", "down", "during", "each", "for", "from", "had", "has", "have", "he", "her", "his",
    "image", "in", "inside", "into", "is", "it", "its", "like", "my", "near", "next", "no", "not",
    "of", "off", "on", "one", "onto", "or", "our", "out", "outside", "over", "photo", "photograph",
    "picture", "she", "some", "that", "the", "their", "there", "these", "they", "this", "those",
    "through", "to", "two", "under", "up", "very", "was", "were", "which", "while", "who", "with",
    "without", "your",
))
# fmt: on
_BETWEEN_THINGS = _NOT_THINGS | {
    *("a", "where", "you", "can", "made", "left", "right", "front", "top", "any")
}
# About as much as SigLIP reads, and as BLIP's longest questions in training.
_PASSAGE_CHARACTERS = 200
_CLAUSE_END = r"[,.;:!?()\[\]{}|\"\n]"
# Tags such as <lora:x:1>, flags such as --ar 16:9, weights such as (cat:1.2), and JSON's keys.
_SYNTAX = re.compile(r'<[^<>]*>|(?<!\S)--\w+(?: +[\d:.]+)?|:+\d*\.?\d+(?=\s*[)\]])|"[\w -]+"\s*:')
_DENIED = re.compile(
    r"(?:(?<!\S)--no\b|\bnegative prompt\W).*|"
    rf"\b(?:(?:with|and|but) )?(?:no|not|without)\s.+?"
    rf"(?={_CLAUSE_END}|\s(?:at|by|but|in|near|on|under|while|with)\s|$)",
    re.IGNORECASE,
)
_LETTERING = re.compile(
    r"[\"“«]|(?<!\w)['‘]\w|\b(?:captions?|fonts?|letter(?:s|ing)?|logos?|reads|say(?:s|ing)|spell\w*"
    r"|text|title[ds]?|typography|words?|writ(?:ing|ten))\b",
    re.IGNORECASE,
)


def bystanders(case: Case, group: str) -> list[str]:
    """The prompt's words that stand nearest to the homonym after which `group` is named.

    Its baseball must not pass for a baseball bat. Empty where the homonym is not found in the
    prompt, since it must never be its own rival.
    """
    words = _WORD.findall(case.text.casefold())
    stems = tuple(re.sub(r"(?<=...)[esy]$", "", part) for part in _WORD.findall(group.casefold()))
    places = [place for place, word in enumerate(words) if word.startswith(stems)]
    if not places or case.language != "en":
        return []
    nearest = sorted(enumerate(words), key=lambda found: abs(found[0] - places[0]))
    others = (word for _, word in nearest if word not in _NOT_THINGS and not word.startswith(stems))
    return list(dict.fromkeys(others))[:_MOST]


def related_object(case: Case, sense: Reading) -> str | None:
    """The word before the homonym in a sense's phrase: "a computer" for "a computer mouse"."""
    word = re.escape(word_of(case, sense))
    found = re.search(rf"({_WORD.pattern}) {word}(?:e?s)?\b", sense.phrase, re.IGNORECASE)
    return f"a {found[1]}" if found and found[1].casefold() not in _NOT_THINGS else None


def asks_for_lettering(prompt: str) -> bool:
    return bool(_LETTERING.search(prompt))


def passages(prompt: str) -> list[str]:
    """All that a prompt asks for, in pieces that the models read whole.

    What it denies is left out, since they would look for it.
    """
    asked, found = _SYNTAX.sub(" ", _DENIED.sub("", prompt)), [""]
    asked = asked if _WORD.search(asked) else prompt
    for sentence in re.split(r"(?<=[.!?;])\s|\n", asked):
        for piece in textwrap.wrap(" ".join(sentence.split()), _PASSAGE_CHARACTERS):
            if len(found[-1]) + len(piece) > _PASSAGE_CHARACTERS:
                found.append("")
            found[-1] += f" {piece}"
    return [passage.strip(" .,") for passage in found]


def things(passage: str) -> list[str]:
    """Its runs of content words, such as "brown bear" and "snowy forest"."""
    runs = (
        " ".join(words)
        for clause in re.split(_CLAUSE_END, passage.casefold())
        for between, words in groupby(clause.split(), _BETWEEN_THINGS.__contains__)
        if not between
    )
    return list(dict.fromkeys(run for run in runs if _WORD.search(run)))
