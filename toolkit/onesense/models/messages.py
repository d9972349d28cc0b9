"""What is sent to a language model, and what comes back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, cycle
from typing import Any

from onesense.core.errors import ItemError

Message = dict[str, str]
JsonSchema = Mapping[str, object]
SYSTEM_AS_USER = "the model has no system role, so the instruction opened the user's turn"

_REFUSAL = re.compile(
    r"(?:(?:(?:i['’]m|i am) (?:\w+ )?)?sorry|i apologi[sz]e|unfortunately|as an ai[\w ]*)?[,.!]? ?"
    r"(?:but )?i(?: can['’]?t| cannot| won['’]t| will not|(?:['’]m| am) (?:unable|not able) to) "
    r"(?:assist|comply|fulfil|provide|create|generate|write|produce|describe|analy[sz]e|do that"
    r"|help(?: you| with|\.|$))",
    re.IGNORECASE,
)
# A longer reply that opens in this way has usually gone on to do the task.
_LONGEST_REFUSAL = 400


@dataclass(frozen=True)
class Sampling:
    """Every sampling setting. A model's own defaults never apply. Temperature 0 is greedy."""

    temperature: float
    top_p: float
    max_tokens: int


@dataclass(frozen=True)
class Reply:
    text: str
    finished: bool = True

    def answer(self) -> str:
        """The text after any hidden reasoning, or ItemError where there is no whole answer."""
        if not self.finished:
            raise ItemError("the reply was cut off by the length limit")
        # Some chat templates open <think> themselves, so only its end may be in the reply.
        text = self.text.rpartition("</think>")[2].strip()
        if "<think>" in text:
            raise ItemError("the reply never closed its <think> block")
        if not text:
            raise ItemError("the reply was empty")
        if len(text) <= _LONGEST_REFUSAL and _REFUSAL.match(text):
            raise ItemError(f"the model refused: {' '.join(text.split())}")
        return text


@dataclass(frozen=True)
class Conversation:
    """One conversation: its picture's index, its seed, and the turns after the opening request."""

    picture: int
    seed: int
    turns: tuple[str, ...] = ()


Discussion = Callable[[Sequence[Conversation], Sampling], list[Reply]]


def picture_messages(image_part: dict[str, Any], turns: Sequence[str]) -> list[dict[str, Any]]:
    """The user's and the model's turns alternate, and the first comes with the image."""
    return [
        {
            "role": "assistant" if index % 2 else "user",
            "content": [*([] if index else [image_part]), {"type": "text", "text": turn}],
        }
        for index, turn in enumerate(turns)
    ]


def without_system_role(messages: Sequence[Message]) -> list[Message]:
    """An opening instruction becomes the start of the user's first turn."""
    if len(messages) < 2 or messages[0]["role"] != "system":
        return list(messages)
    system, first, *rest = messages
    return [{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest]


def answer_word(token: str) -> str:
    """One spelling for "Yes", " yes", "YES" and the tokenizers' marked forms of them."""
    return re.sub(r"^[\sĠ▁]+", "", token).rstrip().casefold()


Example = tuple[str, str]


def after_examples(system: str | None, examples: Sequence[Example], text: str) -> list[Message]:
    """A chat in which the model has answered the examples, and is now given `text`."""
    turns = zip(cycle(("user", "assistant")), [*chain.from_iterable(examples), text])
    opening = [] if system is None else [("system", system)]
    return [{"role": role, "content": content} for role, content in (*opening, *turns)]
