"""Telling the prompt in a chat model's reply from what the model says around it."""

import re
import unicodedata
from collections import Counter

from onesense.core.errors import ItemError, OnesenseError
from onesense.detection.english import check_english
from onesense.detection.phrases import parse
from onesense.prompts.rewording.words import without_lettering, words

_NO_PROSE = re.compile(r"^[ \t]*(?:```.*|#+ .*|[-*_=]{3,}|.*:[*_]*)[ \t]*$", re.MULTILINE)
_ITEM = re.compile(r"^[ \t]*(?:[-*+•]|\d+[.)]|option \w+[:.]) +", re.MULTILINE | re.IGNORECASE)
_MARKUP = re.compile(r"[*`]+|^[ \t]*> ?|(?<!\w)_(?=[^\W_])|(?<=[^\s_])_(?!\w)", re.MULTILINE)
# A quotation is never split, and ends its sentence where a capital follows.
_SENTENCE = re.compile(r'(?:"[^"]*"|“[^”]*”|.)+?(?:(?<=[.!?]) |(?<=[.!?]["”]) (?=[A-Z])|$)')
_LABEL = re.compile(
    r'^[^:"]{0,80}\b(?:prompt|scene|description|version|answer|output|response|here)\b'
    r'[^:"]{0,60}: *',
    re.IGNORECASE,
)
_TO_THE_USER = re.compile(
    r"\b(?:i|me|you|your|prompt|hope this|feel free)\b"
    r"|^\W*(?:sure|certainly|of course|okay|ok|absolutely|enjoy|great|got it)[!.]"
    r"|^\W*(?:note\b|this (?:scene|description|version|keeps)\b)",
    re.IGNORECASE,
)


def prompt_in(reply: str, original: str) -> str:
    """The reply less its Markdown and chat, or ItemError where no prompt is left.

    Whatever `original` itself has, such as a question or "you", is no sign of chat.
    """
    text = _MARKUP.sub("", _ITEM.sub("\0", _NO_PROSE.sub("", reply.replace("**", ""))))
    if text.count("\0") > 1:
        raise ItemError("the reply is a list")
    sentences = []
    for paragraph in re.split(r"\n\s*\n", text.replace("\0", "")):
        for sentence in _SENTENCE.findall(" ".join(paragraph.split())):
            label = _LABEL.match(sentence := sentence.strip())
            if label and label[0].casefold() not in original.casefold():
                sentence = sentence[label.end() :]
            signs = _TO_THE_USER.findall(without_lettering(_unquoted(sentence)))
            if set(words(" ".join(signs))) <= set(words(original)):
                sentences.append(sentence)
    prompt = _unquoted(" ".join(filter(None, sentences)))
    if not prompt:
        raise ItemError("the reply speaks to the user and holds no prompt")
    if "?" in without_lettering(prompt) and "?" not in original:
        raise ItemError("the reply asks a question")
    if _script(prompt) != _script(original) or (not _is_english(prompt) and _is_english(original)):
        raise ItemError("the reply is in another language")
    return prompt


def _unquoted(text: str) -> str:
    quoted = re.fullmatch(r'"([^"]*)"\.?|“([^“”]*)”\.?|«([^«»]*)»\.?', text)
    return "".join(quoted.groups("")) if quoted else text


def _script(text: str) -> list[str]:
    names = (unicodedata.name(letter, "?").split()[0] for letter in text if letter.isalpha())
    # Japanese mixes its own scripts with Chinese characters.
    scripts = Counter("CJK" if name.endswith(("GANA", "KANA")) else name for name in names)
    return [name for name, _ in scripts.most_common(1)]


def _is_english(text: str) -> bool:
    try:
        check_english(parse(without_lettering(text)))
    except OnesenseError:
        return False
    return True
