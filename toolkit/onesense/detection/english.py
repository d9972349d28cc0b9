"""Refusing text that the rules cannot read, since an empty result would call it clear."""

import unicodedata

from onesense.core.errors import OnesenseError
from onesense.detection.phrases import Parse


def check_english(parsed: Parse) -> None:
    # A tag such as "8k" does not make a prompt in another script readable.
    content = "".join(token.text for token in parsed.tokens if not token.is_style)
    is_foreign = any(map(str.isalpha, content)) and not _has_latin_letter(content)
    if is_foreign or not _has_latin_letter(parsed.prompt):
        raise OnesenseError("Detection reads English, and the prompt has no Latin-script words.")


def _has_latin_letter(text: str) -> bool:
    return any(char.isalpha() and "LATIN" in unicodedata.name(char, "") for char in text)
