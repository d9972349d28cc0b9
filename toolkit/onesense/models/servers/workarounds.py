"""Asking again in another way where a server refuses part of a request."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import cast

from onesense.models.messages import SYSTEM_AS_USER, Message, without_system_role
from onesense.models.servers.server_errors import RejectionError

Fields = Mapping[str, object]
# Servers otherwise apply the model's own top_k and penalties, or those they were started with.
_NOT_OPENAI = {"top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}
_LLAMA_CPP = {"repeat_penalty": 1.0, "dry_multiplier": 0.0}
_OPENAI = {"presence_penalty": 0.0, "frequency_penalty": 0.0}
NEUTRAL: Fields = _NOT_OPENAI | _LLAMA_CPP | _OPENAI
THINKING_TOKENS = 4096
_FEWER_LOGPROBS = 5


@dataclass(frozen=True, eq=False)
class Workaround:
    """`fallback` is recorded with the result, unless the model's output cannot differ."""

    is_called_for: Callable[[RejectionError], object]
    changes: Callable[[Fields], Fields]
    fallback: str | None = None


def _leaving_out(*names: str, fallback: str | None) -> Workaround:
    return Workaround(
        lambda problem: problem.names(names),
        lambda fields: {name: None for name in names if fields.get(name) is not None},
        fallback,
    )


def _folded(fields: Fields) -> Fields:
    messages = cast("list[Message]", fields.get("messages", []))
    folded = without_system_role(messages)
    return {"messages": folded} if folded != messages else {}


THINKING = Workaround(
    lambda problem: re.search("model output limit was reached", problem.reason),
    lambda fields: {"max_tokens": cast(int, fields["max_tokens"]) + THINKING_TOKENS},
    f"the model thinks first, so it was given {THINKING_TOKENS:,} more tokens",
)
NO_LOGPROBS = _leaving_out("logprobs", "top_logprobs", fallback=None)
# Both tried and applied in this order.
WORKAROUNDS = (
    _leaving_out(
        *_NOT_OPENAI,
        fallback="the server's own top_k, min_p and repetition_penalty could not be unset",
    ),
    # A server that does not know these penalties applies none.
    _leaving_out(*_LLAMA_CPP, fallback=None),
    _leaving_out(*_OPENAI, fallback=None),
    THINKING,
    Workaround(
        lambda problem: problem.names(["max_tokens", "max_completion_tokens"]),
        lambda fields: {"max_tokens": None, "max_completion_tokens": fields["max_tokens"]},
    ),
    *(
        _leaving_out(name, fallback=f"the server takes no {name}, so its own applied")
        for name in ("temperature", "top_p", "seed")
    ),
    _leaving_out("stop", fallback=None),
    Workaround(
        lambda problem: problem.names(["top_logprobs", "logprobs"]),
        lambda fields: {"top_logprobs": _FEWER_LOGPROBS} if fields.get("top_logprobs") else {},
    ),
    NO_LOGPROBS,
    Workaround(
        lambda problem: problem.names(["response_format", "json_schema"]),
        lambda fields: {"response_format": None} if "response_format" in fields else {},
        "the server takes no JSON schema, so the reply was not held to one",
    ),
    Workaround(lambda problem: problem.names(["system", "roles"]), _folded, SYSTEM_AS_USER),
)


def worked_around(fields: Fields, made: frozenset[Workaround]) -> tuple[Fields, list[str]]:
    """The request after the workarounds, and the fallbacks among those that changed it."""
    fallbacks = []
    for workaround in WORKAROUNDS:
        if workaround in made and (changes := workaround.changes(fields)):
            fields = {**fields, **changes}
            fallbacks += [workaround.fallback] if workaround.fallback else []
    return fields, fallbacks


def next_workaround(
    problem: RejectionError, fields: Fields, made: frozenset[Workaround]
) -> Workaround | None:
    useful = (c for c in WORKAROUNDS if c not in made and c.changes(fields))
    return next((workaround for workaround in useful if workaround.is_called_for(problem)), None)
