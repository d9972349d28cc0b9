"""A language or vision model behind an OpenAI-compatible server, such as vLLM or llama.cpp."""

import logging
from collections.abc import Sequence

from PIL import Image

from onesense.core.background import overlapped
from onesense.core.errors import ItemError, OnesenseError
from onesense.core.fallbacks import note_fallbacks
from onesense.core.pictures import data_url
from onesense.core.runtime import Runtime
from onesense.models.messages import (
    Discussion,
    JsonSchema,
    Message,
    Reply,
    Sampling,
    picture_messages,
)
from onesense.models.servers.completions import Choice, Completion
from onesense.models.servers.ollama import FINGERPRINT, ask_ollama
from onesense.models.servers.openai_api import Server
from onesense.models.servers.remote import FailureStreak, RefusalError
from onesense.models.servers.request_fields import read_fields
from onesense.models.servers.server_errors import RejectionError
from onesense.models.servers.workarounds import (
    NEUTRAL,
    NO_LOGPROBS,
    THINKING,
    THINKING_TOKENS,
    Fields,
    Workaround,
    next_workaround,
    worked_around,
)
from onesense.models.weights import Weights

logger = logging.getLogger(__name__)
_CHAT, _TEXT = "chat/completions", "completions"
_MOST_LOGPROBS = 20  # The ceiling of vLLM and of OpenAI's API.
_SEED_RANGE = 2**32 - 1  # llama.cpp reads 32 bits and takes all ones as "random".
_ANSWER_SAMPLES = 10
_CONTINUE = "Continue the user's text from where it stops. Reply with the continuation alone."
SAMPLED = f"the server gives no log-probabilities, so {_ANSWER_SAMPLES} answers were sampled"
BY_CHAT = "the server has no text completions, so the examples were continued in a chat"
MAY_CUT = "Ollama's own /api is out of reach, so a prompt past its context may have been cut"
_LEAST_ANSWER = 0.05  # Where "yes" and "no" together are less likely, the reply opens otherwise.


class _NoTextRouteError(Exception):
    pass


class ServedModel:
    """Learns what its server refuses. What may change a result is noted as a fallback."""

    def __init__(self, weights: Weights, runtime: Runtime, image_side: int = 512) -> None:
        self._runtime, self._image_side = runtime, image_side
        self._server = Server(weights, runtime)
        self._users_fields = read_fields(weights.request_fields)
        self._streak = FailureStreak(self._server.name)
        self._workarounds: dict[str, frozenset[Workaround]] = {}
        self._gives_logprobs, self._lacks_text_route = False, False
        self._is_ollama, self._is_known_to_answer = False, False
        self._announced: set[str] = set()

    def chat(
        self,
        messages: Sequence[Message],
        sampling: Sampling,
        seed: int,
        schema: JsonSchema | None = None,
    ) -> Reply:
        shape = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        options = {"response_format": shape} if schema else {}
        return self._ask(_CHAT, sampling, seed, messages=list(messages), **options).reply

    def complete(self, texts: Sequence[str], stop: str, max_tokens: int) -> list[Reply]:
        greedy = Sampling(temperature=0.0, top_p=1.0, max_tokens=max_tokens)
        if len(texts) == 1:
            return [self._continue(texts[0], stop, greedy)]

        def continued(index: int) -> tuple[int, Reply]:
            try:
                return index, self._continue(texts[index], stop, greedy)
            except ItemError as error:  # One text must not cost the others.
                logger.warning("Text %d has no continuation: %s", index + 1, error)
                return index, Reply("", finished=False)

        replies = dict(overlapped(continued, range(len(texts)), self._runtime.concurrency))
        return [replies[index] for index in range(len(texts))]

    def yes_no(self, picture: Image.Image, questions: Sequence[str]) -> list[tuple[float, float]]:
        image = self._image_part(picture)
        return [self._yes_no(picture_messages(image, [question])) for question in questions]

    def discuss(self, pictures: Sequence[Image.Image], request: str) -> Discussion:
        images = [self._image_part(picture) for picture in pictures]
        # One request for each sample, since not every server takes `n`.
        return lambda conversations, sampling: [
            self.chat(picture_messages(images[t.picture], [request, *t.turns]), sampling, t.seed)
            for t in conversations
        ]

    def _image_part(self, picture: Image.Image) -> dict[str, object]:
        url = data_url(picture, self._image_side, "PNG")
        return {"type": "image_url", "image_url": {"url": url}}

    def _continue(self, text: str, stop: str, sampling: Sampling) -> Reply:
        try:
            if self._lacks_text_route:
                raise _NoTextRouteError
            reply = self._ask(_TEXT, sampling, 0, prompt=text, stop=[stop]).reply
            written = reply.text
        except _NoTextRouteError:
            messages = [{"role": "system", "content": _CONTINUE}, {"role": "user", "content": text}]
            reply = self.chat(messages, sampling, 0)
            self._lacks_text_route = True
            self._note(BY_CHAT)
            answer = Reply(reply.text).answer()
            # A chat model often begins by repeating the unfinished line.
            written = " " + answer.removeprefix(text.rpartition("\n")[2]).lstrip()
        return Reply(written.partition(stop)[0], reply.finished or stop in written)

    def _yes_no(self, messages: object) -> tuple[float, float]:
        if NO_LOGPROBS not in self._workarounds.get(_CHAT, ()):
            first_token = Sampling(temperature=1.0, top_p=1.0, max_tokens=1)
            logprobs = {"logprobs": True, "top_logprobs": _MOST_LOGPROBS}
            choice = self._ask(_CHAT, first_token, 0, messages=messages, **logprobs)
            if choice.ran_out_thinking:
                raise ItemError("the reply was cut off by the length limit before its answer")
            if found := choice.yes_and_no():
                self._gives_logprobs = True
                if not self._is_known_to_answer and sum(found) < _LEAST_ANSWER:
                    self._refuse_unmarked_thinking(messages)
                self._is_known_to_answer = True
                return found
            if self._gives_logprobs:  # Sampling now would mix two measures in one judge.
                ending = self._server.shareable(str(choice.finish_reason))
                raise ItemError(f"the server sent no logprobs this time (finish_reason {ending})")
        self._note(SAMPLED)
        few_words = Sampling(temperature=1.0, top_p=1.0, max_tokens=16)
        samples = (
            self._ask(_CHAT, few_words, s, messages=messages) for s in range(_ANSWER_SAMPLES)
        )
        words = [sample.first_word for sample in samples]
        if not self._is_known_to_answer and not {"yes", "no"} & set(words):
            self._refuse_unmarked_thinking(messages)
        self._is_known_to_answer = True
        return words.count("yes") / _ANSWER_SAMPLES, words.count("no") / _ANSWER_SAMPLES

    def _refuse_unmarked_thinking(self, messages: object) -> None:
        """Where the chat template opens <think>, only the end of a whole reply shows it."""
        if THINKING in self._workarounds.get(_CHAT, ()):
            return
        whole = Sampling(temperature=1.0, top_p=1.0, max_tokens=THINKING_TOKENS)
        try:
            reply = self._ask(_CHAT, whole, 0, messages=messages).reply
        except ItemError:  # Its context may not hold so many tokens.
            return
        if "</think>" in reply.text or not reply.finished:
            raise OnesenseError(
                f"{self._server.name} sends the model's thinking as its answer, so the first word"
                " is neither yes nor no. Start vLLM with --reasoning-parser, or add --judge-field"
                """ 'chat_template_kwargs={"enable_thinking": false}'."""
            )

    def _ask(self, route: str, sampling: Sampling, seed: int, **options: object) -> Choice:
        asked = {**vars(sampling), "seed": seed % _SEED_RANGE, **NEUTRAL, **options}
        sets_limit = {"max_tokens", "max_completion_tokens"} & self._users_fields.keys()
        made = self._workarounds.get(route, frozenset())
        with self._streak.counting():
            while True:
                fields, fallbacks = worked_around(asked, made)
                if sets_limit:
                    fields = {**fields, "max_tokens": None, "max_completion_tokens": None}
                fields = {**fields, **self._users_fields}
                try:
                    choice = self._choice(route, fields)
                except RejectionError as rejection:
                    if not (workaround := next_workaround(rejection, asked, made)):
                        raise self._failure(route, rejection, fields) from rejection
                else:
                    may_think = route == _CHAT and not sets_limit and THINKING not in made
                    if not (may_think and choice.ran_out_thinking):
                        break
                    workaround = THINKING
                made |= {workaround}
        # Kept only now that they have worked: an error may merely quote the whole request.
        self._workarounds[route] = made | self._workarounds.get(route, frozenset())
        self._note(*fallbacks)
        return choice

    def _send(self, route: str, fields: Fields) -> Choice:
        """Ollama is known by its first reply. From then on it is asked through its own API."""
        if not self._is_ollama:
            completion = self._server.post(route, fields, Completion)
            if completion.system_fingerprint != FINGERPRINT:
                return completion.choices[0]
            self._is_ollama = True
        try:
            return ask_ollama(self._server, fields)
        except RejectionError as rejection:
            if rejection.status not in (401, 403, 404, 405):
                raise
        if route == _TEXT:
            raise OnesenseError(
                f"{self._server.name} is Ollama, whose /v1/completions wraps a text in the chat"
                " template, and its /api/generate is out of reach. Give Ollama's own address."
            )
        self._note(MAY_CUT)
        return self._server.post(route, fields, Completion).choices[0]

    def _choice(self, route: str, fields: Fields) -> Choice:
        choice = self._send(route, fields)
        if choice.error:
            raise RejectionError(200, {"error": choice.error})
        if refusal := choice.refusal:
            raise RefusalError(f"the server refused the request: {self._server.shareable(refusal)}")
        is_empty = choice.message is None and choice.text is None
        if is_empty or choice.finish_reason in ("error", "abort"):
            ending = self._server.shareable(str(choice.finish_reason))
            raise ItemError(f"the server sent no whole message (finish_reason {ending})")
        try:
            choice.reply.text.encode()
        except UnicodeEncodeError as error:
            raise ItemError("the server's reply is not valid Unicode: a lone surrogate") from error
        return choice

    def _failure(self, route: str, problem: RejectionError, fields: Fields) -> Exception:
        never_worked = route == _TEXT and _TEXT not in self._workarounds
        unserved = problem.status in (200, 400, 404, 405, 422, 501)
        if never_worked and unserved and not problem.is_about_item:
            return _NoTextRouteError()
        settings = {n: value for n, value in fields.items() if n not in ("messages", "prompt")}
        return self._server.explain(problem, settings)

    def _note(self, *fallbacks: str) -> None:
        note_fallbacks(*fallbacks)
        for fallback in set(fallbacks) - self._announced:
            self._announced.add(fallback)
            logger.warning("%s: %s.", self._server.name, fallback)
