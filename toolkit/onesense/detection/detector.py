"""Run every rule over one prompt."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from onesense.core.errors import OnesenseError
from onesense.core.limits import check_prompt
from onesense.detection.ambiguity import Ambiguity
from onesense.detection.identity import find_open_identities
from onesense.detection.lexical import find_homonyms
from onesense.detection.phrases import Parse, parse
from onesense.detection.structure import find_structural


def detect(prompt: str) -> list[Ambiguity]:
    """The ambiguities of an English prompt: structural first, then lexical, then identity."""
    check_prompt(prompt)
    if not prompt.strip():
        return []
    parsed = parse(prompt)
    _check_readable(parsed)
    found = [*find_structural(parsed), *find_homonyms(parsed), *find_open_identities(parsed)]
    return list(_number_repeats(found))


def detect_if_readable(prompt: str) -> list[Ambiguity]:
    """For callers that go on with the prompt either way, and do not call it clear."""
    try:
        return detect(prompt)
    except OnesenseError:
        return []


def _check_readable(parsed: Parse) -> None:
    """Refuse what was not read, since an empty result would call it clear."""
    # A tag such as "8k" does not make a prompt in another script readable.
    content = "".join(token.text for token in parsed.tokens if not token.is_style)
    is_foreign = any(map(str.isalpha, content)) and not _has_latin_letter(content)
    if is_foreign or not _has_latin_letter(parsed.prompt):
        raise OnesenseError("Detection reads English, and the prompt has no Latin-script words.")


def _has_latin_letter(text: str) -> bool:
    return any(char.isalpha() and "LATIN" in unicodedata.name(char, "") for char in text)


def _number_repeats(ambiguities: Iterable[Ambiguity]) -> Iterator[Ambiguity]:
    """Keep ids and groups apart where a word, a construction or a kind of person recurs."""
    seen: Counter[str] = Counter()
    for ambiguity in ambiguities:
        seen.update({reading.group for reading in ambiguity.readings})
        readings = tuple(
            replace(reading, id=f"{reading.id}#{count}", group=f"{reading.group}#{count}")
            if (count := seen[reading.group]) > 1
            else reading
            for reading in ambiguity.readings
        )
        yield replace(ambiguity, readings=readings)
