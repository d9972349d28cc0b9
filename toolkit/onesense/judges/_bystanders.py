"""The other things that a prompt asks for. Its baseball must not pass for a baseball bat."""

import re

from onesense.core.nouns import Case

# Each costs a pass of the text encoder.
_MOST = 12
_WORD = re.compile(r"[^\W\d_]{2,}")
# Fixed here, and not shared with detection, since a change would alter stored runs' scores.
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


def bystanders(case: Case, group: str) -> list[str]:
    """The prompt's words that stand nearest to the homonym after which `group` is named.

    Empty where the homonym is not found in the prompt, since it must never be its own rival.
    """
    words = _WORD.findall(case.text.casefold())
    stems = tuple(re.sub(r"(?<=...)[esy]$", "", part) for part in _WORD.findall(group.casefold()))
    places = [place for place, word in enumerate(words) if word.startswith(stems)]
    if not places or case.language != "en":
        return []
    nearest = sorted(enumerate(words), key=lambda found: abs(found[0] - places[0]))
    others = (word for _, word in nearest if word not in _NOT_THINGS and not word.startswith(stems))
    return list(dict.fromkeys(others))[:_MOST]
