"""Refusing text that the rules cannot read, since an empty result would call it clear."""

import unicodedata
from functools import cache
from typing import TYPE_CHECKING

from onesense.core.errors import OnesenseError
from onesense.detection.lexicon import is_english, words
from onesense.detection.phrases import Parse
from onesense.detection.tokens import Token

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

_LATIN_SCRIPT = "en es pt fr de it nl pl tr id vi sv da no fi cs sk ro hu ca hr sl lt lv et tl sw"
_ADVICE = "--detector lm reads other languages."
# Names and rare words sway a language identifier, so it only hears text with many unknown words.
_MOST_ENGLISH_WORDS = 0.7
_UNLIKELY, _LIKELY = 0.15, 0.6


def check_english(parsed: Parse) -> None:
    # A tag such as "8k" does not make a prompt in another language readable.
    tokens = [token for token in parsed.tokens if token.is_word and not token.is_style]
    written = [token.text for token in tokens]
    # Chinese and Japanese put no spaces between words, so other scripts are counted in letters.
    letters = [char for word in written for char in word if char.isalpha()]
    latin = sum(map(_is_latin, letters))
    if not any(map(_is_latin, parsed.prompt)):
        raise OnesenseError(
            f"Detection reads English, and the prompt has no Latin-script words. {_ADVICE}"
        )
    if 2 * latin < len(letters) or _is_foreign(_without_names(parsed, tokens)):
        raise OnesenseError(
            f"Detection reads English, and the prompt seems to be in another language. {_ADVICE}"
        )


def _is_latin(char: str) -> bool:
    return char.isalpha() and "LATIN" in unicodedata.name(char, "")


def _without_names(parsed: Parse, tokens: list[Token]) -> list[str]:
    """The Latin-script words, less the capitalised unknown ones if English is all that remains."""
    latin = [token for token in tokens if _is_latin(token.text[0])]
    rest = [t.text for t in latin if is_english(t.text) or not parsed.prompt[t.start].isupper()]
    is_plain = all(is_english(word) and word not in words("foreign_grammar") for word in rest)
    return rest if is_plain and 2 * len(rest) > len(latin) else [token.text for token in latin]


def _is_foreign(written: list[str]) -> bool:
    grammar = [word for word in written if word in words("foreign_grammar")]
    known = sum(is_english(word) and word not in grammar for word in written)
    if known >= _MOST_ENGLISH_WORDS * len(written):
        return False
    if len(written) - known < 2 and written[0] in ("a", "an", "the"):
        return False
    ranked = _identifier().rank(" ".join(written))
    if dict(ranked)["en"] >= _UNLIKELY:
        return False
    # Short texts leave the language open, and a name is as unlike English as any of them.
    return ranked[0][1] >= _LIKELY or (bool(grammar) and len(written) > 1)


@cache
def _identifier() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(_LATIN_SCRIPT.split())
    return identifier
