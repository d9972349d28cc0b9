"""Ollama's own API, which can be told what its OpenAI-style one cannot.

That one wraps a text in the chat template, cuts the start off a long prompt in silence, and keeps
the Modelfile's `top_k` and penalties.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from onesense.models.servers.completions import Choice, Token
from onesense.models.servers.openai_api import Server

FINGERPRINT = "fp_ollama"
_AS_THEY_ARE = ("prompt", "logprobs", "top_logprobs", "think", "keep_alive", "format")
_UNKNOWN_THERE = ("repetition_penalty", "dry_multiplier")


class _Message(BaseModel):
    content: str = ""
    thinking: str | None = None


class _Reply(BaseModel):
    done_reason: str
    message: _Message | None = None
    response: str | None = None
    logprobs: list[Token] | None = None


def ask_ollama(server: Server, fields: Mapping[str, Any]) -> Choice:
    """`fields` are those of an OpenAI-style request. Any that are left over become `options`."""
    left = {
        n: value for n, value in fields.items() if value is not None and n not in _UNKNOWN_THERE
    }
    body = {name: left.pop(name) for name in _AS_THEY_ARE if name in left}
    body |= {"stream": False, "truncate": False, "shift": False}
    if "prompt" in body:
        route, body["raw"] = "generate", True
    else:
        route, body["messages"] = "chat", [_message(**turn) for turn in left.pop("messages")]
    if shape := left.pop("response_format", None):
        body["format"] = shape.get("json_schema", {}).get("schema", "json")
    if effort := left.pop("reasoning_effort", None) or left.pop("reasoning", {}).get("effort"):
        body["think"] = effort != "none" and effort
    options = {"num_predict": left.pop("max_tokens", None), **left.pop("options", {})}
    body["options"] = left | options
    reply = server.post(f"{server.url.rstrip('/').removesuffix('/v1')}/api/{route}", body, _Reply)
    said = reply.message and {"content": reply.message.content, "reasoning": reply.message.thinking}
    return Choice.model_validate(
        {
            "message": said,
            "text": reply.response,
            "finish_reason": reply.done_reason,
            "logprobs": {"content": reply.logprobs},
        }
    )


def _message(role: str, content: str | list[dict[str, Any]]) -> dict[str, object]:
    if isinstance(content, str):
        return {"role": role, "content": content}
    return {
        "role": role,
        "content": "".join(part.get("text", "") for part in content),
        "images": [p["image_url"]["url"].partition(",")[2] for p in content if "image_url" in p],
    }
