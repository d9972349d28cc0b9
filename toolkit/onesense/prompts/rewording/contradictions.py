"""Whether a model's rewording of an English prompt changed a denial, a count or a colour."""

import re
from collections.abc import Iterator, Mapping

from onesense.prompts.rewording.words import content_words, without_lettering

_NUMBERS = "one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {word: word for word in _NUMBERS.split()}
_COUNTS |= {str(number): word for number, word in enumerate(_NUMBERS.split(), 1)}
_COUNTS |= dict.fromkeys(("a", "an", "single", "lone"), "one") | {"pair": "two", "dozen": "twelve"}
_COUNTS |= dict.fromkeys(("several", "many", "few", "multiple"), "several")
_NAMES = "red orange yellow green blue purple violet pink brown black white grey gold silver beige"
_COLOURS = {name: name for name in _NAMES.split()} | {"gray": "grey", "golden": "gold"}
_DENIAL = re.compile(
    r"\b(?:no|not|never|without|neither|except|minus|lack(?:s|ing)?|(?:free|devoid|empty) of)\b"
    r"|n['’]t\b"
)
_BEFORE_A_NAME = re.compile(r"a|an|the|any|of|its|his|her|their|have|has|wearing|even|single")
_AFTER_A_NAME = ("but", "nor", "while", "near", "under", "over", "beside", "behind", "next", "just")


def contradiction(original: str, rewritten: str) -> str | None:
    """What `rewritten` says against `original`, or None."""
    before, after = (without_lettering(text).casefold() for text in (original, rewritten))
    return (
        _changed_denial(before, after)
        or _changed_value(before, after, _COUNTS, "count")
        or _changed_value(before, after, _COLOURS, "colour")
    )


def _changed_denial(before: str, after: str) -> str | None:
    (denied, asked), (still_denied, shown) = _denials(before), _denials(after)
    anywhere = {_stem(word) for name in still_denied for word in name}
    for name in denied:
        # A name may run on into its verb, so the part that is still denied counts.
        meant = [word for word in name if _stem(word) in anywhere] or name
        if back := [word for word in meant if _stem(word) in shown - asked]:
            return f"the reply shows {back[0]!r}, which the prompt denies"
        if anywhere.isdisjoint(map(_stem, name)):
            return f"the reply no longer denies {name[0]!r}"
    for first, *_ in still_denied:
        if _stem(first) in asked - shown - {_stem(word) for name in denied for word in name}:
            return f"the reply denies {first!r}, which the prompt asks for"
    return None


def _denials(text: str) -> tuple[list[list[str]], set[str]]:
    """The names of what is denied, and the stems of all other words."""
    first, *rest = _DENIAL.split(re.sub(r"(\w+)-free\b", r"no \1,", text))
    denied, others = [], _tokens(first)
    for tokens in map(_tokens, rest):
        while True:
            name, tokens = _opening_name(tokens)
            denied += [name] if name else []
            is_listed = tokens[:1] == ["and"] and bool(content_words(" ".join(tokens[1:2])))
            if not (is_listed or tokens[:1] in (["or"], ["nor"])):
                break
            tokens = tokens[1:]
        others += tokens
    return denied, set(map(_stem, others))


def _changed_value(before: str, after: str, values: Mapping[str, str], noun: str) -> str | None:
    said = list(_qualified(after, values))
    for word, name in _qualified(before, values):
        if (value := values[word]) == "several":
            continue
        same_thing = {values[other] for other, other_name in said if name & other_name}
        # Only another count can contradict an article.
        is_lost = value != "one" and value not in (values[other] for other, _ in said)
        if is_lost or (same_thing and value not in same_thing):
            return f"the reply changed the {noun} {word!r}"
    return None


def _qualified(text: str, values: Mapping[str, str]) -> Iterator[tuple[str, set[str]]]:
    """Each count or colour, with the stems of the name that follows it."""
    tokens = _tokens(text)
    for index, token in enumerate(tokens):
        if token in values:
            rest = tokens[index + 1 :]
            while rest[1:] and rest[0] in ("and", ",") and rest[1] in _COLOURS:
                rest = rest[2:]
            name, _ = _opening_name(rest)
            # In "a few cats" and "a two-storey house", the article counts nothing that we can see.
            if not (token in ("a", "an") and name and name[0] in values):
                yield token, {_stem(word) for word in name if word not in _COLOURS}


def _opening_name(tokens: list[str]) -> tuple[list[str], list[str]]:
    """The content words that `tokens` open with, and the tokens after them."""
    start = next((i for i, t in enumerate(tokens) if not _BEFORE_A_NAME.fullmatch(t)), len(tokens))
    end = start
    while end < len(tokens) and content_words(tokens[end]) and tokens[end] not in _AFTER_A_NAME:
        end += 1
        if tokens[end - 1].endswith("ing") and end > start + 1:
            return tokens[start : end - 1], tokens[end - 1 :]
    return tokens[start:end], tokens[end:]


def _tokens(text: str) -> list[str]:
    return re.findall(r"\w+(?:[.:]\d+)?|[^\w\s-]", text)


def _stem(word: str) -> str:
    return word.rstrip("es")
