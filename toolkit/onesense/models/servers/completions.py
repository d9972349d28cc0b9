"""A chat or text completion as servers really send it."""

import math
import re
from itertools import accumulate

from pydantic import BaseModel, Field

from onesense.models.messages import Reply, answer_word

_FILTERED = ("content_filter", "refusal", "safety", "sensitive", "prohibited_content")


class Token(BaseModel):
    token: str | None = None
    logprob: float | None = None
    top_logprobs: "list[Token] | None" = None


class _Logprobs(BaseModel):
    content: list[Token] | None = None


class _Part(BaseModel):
    type: str = "text"
    text: object = None
    refusal: str | None = None


class _Message(BaseModel):
    content: str | list[_Part | str] | None = None
    refusal: str | None = None
    reasoning: object = None
    reasoning_content: object = None


class Choice(BaseModel):
    message: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None
    error: object = None

    @property
    def reply(self) -> Reply:
        text = "".join(p.text for p in self._parts if p.type == "text" and isinstance(p.text, str))
        return Reply(text, self.finish_reason != "length")

    @property
    def refusal(self) -> str | None:
        said = [part.refusal for part in (self.message, *self._parts) if part]
        ending = (self.finish_reason or "").casefold()
        return next(filter(None, said), ending if ending.startswith(_FILTERED) else None)

    @property
    def ran_out_thinking(self) -> bool:
        """Whether the length limit came in, or soon after, reasoning that is not the answer."""
        apart = self.message and (self.message.reasoning or self.message.reasoning_content)
        text = self.reply.text
        return not self.reply.finished and bool(apart or not text.strip() or "think>" in text)

    @property
    def first_word(self) -> str:
        found = re.match(r"[\W_]*([^\W_]+)", self._answer)
        return found[1].casefold() if found else ""

    def yes_and_no(self) -> tuple[float, float] | None:
        """The probability of each as the answer's first token, or None without logprobs."""
        tokens = (self.logprobs and self.logprobs.content) or []
        texts = [token.token or "" for token in tokens]
        # Some servers give the reasoning's tokens too, and the answer's come last.
        start = "".join(texts).rfind(self._answer) if len(tokens) > 1 else 0
        ends = accumulate(map(len, texts)) if len(tokens) > 1 else [1] * len(tokens)
        first = next((t for t, end in zip(tokens, ends, strict=True) if end > start >= 0), None)
        top = [
            (answer_word(rival.token or ""), math.exp(min(rival.logprob, 0)))
            for rival in (first and first.top_logprobs) or ()
            if rival.logprob is not None and not math.isnan(rival.logprob)
        ]
        yes, no = (math.fsum(p for word, p in top if word == asked) for asked in ("yes", "no"))
        return (yes, no) if top else None

    @property
    def _answer(self) -> str:
        return self.reply.text.rpartition("</think>")[2].strip()

    @property
    def _parts(self) -> list[_Part]:
        content = self.message.content if self.message else self.text
        parts = content if isinstance(content, list) else [content or ""]
        return [_Part(text=part) if isinstance(part, str) else part for part in parts]


class Completion(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    system_fingerprint: object = None
