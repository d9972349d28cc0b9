"""A model behind an OpenAI-compatible server, such as vLLM or llama.cpp."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import openai
from PIL import Image

from onesense.core.errors import ItemError, OnesenseError
from onesense.core.pictures import data_url
from onesense.core.runtime import Runtime
from onesense.models.language import (
    Discussion,
    Message,
    Reply,
    Sampling,
    answer_word,
    picture_messages,
)
from onesense.models.weights import Weights

_MOST_LOGPROBS = 20  # The ceiling of vLLM and of OpenAI's API.
_SEED_RANGE = 2**32 - 1  # llama.cpp reads 32 bits and takes all ones as "random".


class ServedModel:
    """The client retries time-outs, dropped connections, 429 and 5xx, and honours Retry-After."""

    def __init__(self, weights: Weights, runtime: Runtime, image_side: int = 512) -> None:
        self._weights, self._runtime, self._image_side = weights, runtime, image_side
        self._client = openai.OpenAI(
            base_url=weights.url,
            # Never OPENAI_API_KEY: a run from elsewhere may name any server.
            api_key=os.environ.get("ONESENSE_API_KEY") or "unset",
            timeout=runtime.timeout,
            max_retries=runtime.retries,
        )
        # Servers otherwise apply the model's own top_k and penalties. These are not in OpenAI's
        # API, and strict servers refuse them.
        self._neutral: dict[str, float] = {"top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}

    def chat(self, messages: Sequence[Message], sampling: Sampling, seed: int) -> Reply:
        choice = self._ask(list(messages), sampling, seed)
        return Reply(choice.message.content or "", choice.finish_reason != "length")

    def complete(self, texts: Sequence[str], stop: str, max_tokens: int) -> list[Reply]:
        def continued(text: str) -> Reply:
            greedy = Sampling(temperature=0.0, top_p=1.0, max_tokens=max_tokens)
            choice = self._request(self._client.completions, greedy, 0, prompt=text, stop=[stop])
            return Reply(choice.text.partition(stop)[0], choice.finish_reason != "length")

        with ThreadPoolExecutor(self._runtime.concurrency) as pool:
            return list(pool.map(continued, texts))

    def yes_no(self, picture: Image.Image, questions: Sequence[str]) -> list[tuple[float, float]]:
        image = self._image_part(picture)
        answers = []
        for question in questions:
            choice = self._ask(
                picture_messages(image, [question]),
                Sampling(temperature=1.0, top_p=1.0, max_tokens=1),
                seed=0,
                logprobs=True,
                top_logprobs=_MOST_LOGPROBS,
            )
            if not (choice.logprobs and choice.logprobs.content):
                raise OnesenseError(f"{self._server} returns no logprobs, which this judge needs.")
            top = choice.logprobs.content[0].top_logprobs
            yes, no = (
                math.fsum(math.exp(e.logprob) for e in top if answer_word(e.token) == word)
                for word in ("yes", "no")
            )
            answers.append((yes, no))
        return answers

    def discuss(self, pictures: Sequence[Image.Image], request: str) -> Discussion:
        images = [self._image_part(picture) for picture in pictures]
        # One request for each sample, since not every server takes `n`.
        return lambda conversations, sampling: [
            self.chat(picture_messages(images[t.picture], [request, *t.turns]), sampling, t.seed)
            for t in conversations
        ]

    def _image_part(self, picture: Image.Image) -> dict[str, Any]:
        url = data_url(picture, self._image_side, "PNG")
        return {"type": "image_url", "image_url": {"url": url}}

    @property
    def _server(self) -> str:
        return f"The server at {self._weights.url}"

    def _ask(self, messages: list[Any], sampling: Sampling, seed: int, **options: Any) -> Any:
        return self._request(
            self._client.chat.completions, sampling, seed, messages=messages, **options
        )

    def _request(self, route: Any, sampling: Sampling, seed: int, **options: Any) -> Any:
        neutral = self._neutral
        try:
            response = route.create(
                model=self._weights.name,
                temperature=sampling.temperature,
                top_p=sampling.top_p,
                max_tokens=sampling.max_tokens,
                seed=seed % _SEED_RANGE,
                extra_body=neutral,
                **options,
            )
        except openai.APIStatusError as error:
            if error.status_code in (400, 422) and any(n in error.response.text for n in neutral):
                self._neutral = {}
                return self._request(route, sampling, seed, **options)
            raise self._refusal(error) from error
        except openai.APIConnectionError as error:
            raise OnesenseError(
                f"{self._server} did not answer in {self._runtime.retries + 1} tries: {error}"
            ) from error
        except ValueError:
            response = None
        if not getattr(response, "choices", None):
            raise OnesenseError(
                f"{self._server} sent no completion. Should its address end in /v1?"
            )
        return response.choices[0]

    def _refusal(self, error: openai.APIStatusError) -> OnesenseError:
        detail = f"status {error.status_code}, {' '.join(error.response.text.split())[:300]}"
        if error.status_code in (401, 403):
            return OnesenseError(f"{self._server} refused the key. Set it in ONESENSE_API_KEY.")
        if error.status_code in (400, 413) and "context" in detail.casefold():
            return ItemError(f"the request is too long for the server: {detail}")
        return OnesenseError(f"{self._server} failed for the model {self._weights.name}: {detail}")
