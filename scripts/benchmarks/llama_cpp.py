"""Local models beside llama.cpp's server, with the same float32 weights and threads.

onesense talks to the server as it does in a run, eight requests at a time. Both sides decode
greedily.
"""

import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import torch
from tenacity import retry, stop_after_delay, wait_fixed

from benchmarks.gguf_files import write_language_model, write_vision_model
from benchmarks.judging import RUNTIME, WORDS, pictograms
from benchmarks.timing import Options, race
from onesense import OnesenseError
from onesense.core.background import overlapped
from onesense.judges import votes as vote_judge
from onesense.judges._vote_prompts import list_senses
from onesense.models.language import (
    DEFAULT_LANGUAGE_MODEL,
    LanguageModel,
    load_language_model,
    load_vision_model,
)
from onesense.models.local.seed_batches import seeds_together
from onesense.models.messages import Conversation, Sampling
from onesense.models.weights import Weights, pin
from onesense.prompts.rewording.expansion import Expansion

_PATIENT = replace(RUNTIME, timeout=600)
_TOGETHER = RUNTIME.concurrency


def expansion_llama_cpp(options: Options) -> dict[str, Any]:
    """Eight seeds of a word together, as with `--batch-size 8`, and also one at a time."""
    task, seeds = replace(Expansion().english, sampling=Sampling(0, 1, 120)), range(_TOGETHER)

    def expand(model: LanguageModel, word: str, seed: int) -> tuple[tuple[str, int], str]:
        return (word, seed), next(task.replies(word, seed, model)).text.strip()

    def in_a_batch(word: str) -> dict[tuple[str, int], str]:
        with seeds_together(seeds):
            return dict(expand(ours, word, seed) for seed in seeds)

    def at_once(word: str) -> dict[tuple[str, int], str]:
        return dict(overlapped(partial(expand, theirs, word), seeds, _TOGETHER))

    with TemporaryDirectory() as folder:
        write_language_model(DEFAULT_LANGUAGE_MODEL, file := Path(folder, "model.gguf"))
        with _serving(file) as served:
            ours = load_language_model(pin(DEFAULT_LANGUAGE_MODEL), RUNTIME)
            theirs, words = load_language_model(served, _PATIENT), [c.id for c in WORDS[:10]]
            in_a_batch("mole"), at_once("mole")
            together = race(words[:4], in_a_batch, at_once, "llama.cpp's server")
            singly = race(
                words[4:],
                lambda word: dict([expand(ours, word, 0)]),
                lambda word: dict([expand(theirs, word, 0)]),
                "the same, one at a time",
            )
    return together | {"one_at_a_time": singly}


def votes_llama_cpp(options: Options) -> dict[str, Any]:
    """Ten samples an image, of up to 32 tokens.

    llama.cpp frames an image with two more tokens, so the replies differ and are not compared.
    """
    settings, sampling, case = vote_judge.Settings(), Sampling(0, 1, 32), WORDS[0]
    senses = list_senses(case.readings, settings.senses)
    request = settings.templates[settings.prompt].format(prompt=case.text, senses=senses)
    pictures = pictograms([word.readings[0].phrase for word in WORDS[:9]])

    def vote(model: Any, together: int, numbers: range) -> dict[int, list[str]]:
        def one(number: int) -> tuple[int, list[str]]:
            samples = [Conversation(0, seed) for seed in range(settings.samples)]
            replies = model.discuss([pictures[number]], request)(samples, sampling)
            return number, [reply.text.strip() for reply in replies]

        return dict(overlapped(one, numbers, together))

    with TemporaryDirectory() as folder:
        files = Path(folder, "model.gguf"), Path(folder, "projector.gguf")
        write_vision_model(vote_judge.DEFAULT_MODEL, *files)
        with _serving(files[0], "--mmproj", str(files[1])) as served:
            ours, theirs = (
                partial(vote, load_vision_model(weights, _PATIENT, settings.image_side), together)
                for weights, together in ((pin(vote_judge.DEFAULT_MODEL), 1), (served, _TOGETHER))
            )
            ours(range(8, 9)), theirs(range(8, 9))
            measured = race([range(4), range(4, 8)], ours, theirs, "llama.cpp's server")
    return measured | {"same_result": None}


@contextmanager
def _serving(model: Path, *flags: str) -> Iterator[Weights]:
    if not shutil.which("llama-server"):
        raise OnesenseError("This benchmark needs llama.cpp's llama-server on the PATH.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "--model", str(model), "--port", str(port), "--offline", *flags]
    command += ["--threads", str(torch.get_num_threads()), "--parallel", "8", "--ctx-size", "8192"]
    address = f"http://127.0.0.1:{port}"

    @retry(stop=stop_after_delay(120), wait=wait_fixed(0.5), reraise=True)
    def wait_until_ready() -> None:
        httpx2.get(f"{address}/health").raise_for_status()

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until_ready()
            yield pin("peer", url=f"{address}/v1")
        finally:
            server.kill()
