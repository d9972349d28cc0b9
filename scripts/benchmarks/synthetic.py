"""Finished runs of any size with made-up scores, and what a command costs on them."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from PIL import Image

import onesense
from onesense.core.files import checksum
from onesense.core.nouns import ImageRecord, Prompt, Verdict
from onesense.core.pictures import encode
from onesense.judges import JudgeSpec
from onesense.models.generators import ModelSpec
from onesense.models.weights import Weights
from onesense.runs.plan import image_id, image_path, slots
from onesense.runs.spec import Spec
from onesense.runs.store import Run


def synthesise(
    folder: Path, *, models: int, words: int, seeds: int, side: int = 0, replies: int = 0
) -> int:
    """Images are noise, or empty files where `side` is 0. A stored reply is 1,000 characters."""
    benchmark, chance = onesense.load_benchmark("homonyms"), random.Random(0)
    spec = Spec(
        benchmark=benchmark.name,
        benchmark_version=benchmark.version,
        cases=benchmark.cases[:words],
        strategies=("raw",),
        seeds=tuple(range(seeds)),
        models={f"synthetic-{n}": ModelSpec(source="diffusers") for n in range(models)},
        judges={"random": JudgeSpec("similarity", Weights("random"), {"threshold": 0.5})},
    )
    run = Run(folder, spec)
    run.save_spec(spec)
    with (
        run.prompts.appending() as add_prompt,
        run.images.appending() as add_image,
        run.verdicts.appending() as add_verdict,
    ):
        for slot in slots(spec):
            add_prompt(prompt := Prompt(*slot.key, text=slot.case.text))
            for model in spec.models:
                identifier, noise = image_id(model, prompt), chance.randbytes(3 * side**2)
                path = image_path(model, prompt, identifier)
                content = noise and encode(Image.frombytes("RGB", (side, side), noise))
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)
                mark = checksum(content)
                add_image(ImageRecord(identifier, model, path, checksum=mark))
                scores = {reading.id: round(chance.random(), 6) for reading in slot.case.readings}
                raw: Any = {"deviations": list(scores.values())}
                if replies:
                    raw["replies"] = [chance.randbytes(500).hex() for _ in range(replies)]
                add_verdict(Verdict(identifier, slot.case.id, "random", scores, raw, checksum=mark))
    return models * len(spec.cases) * seeds


def cost(*arguments: str) -> dict[str, float]:
    """Of Python with these arguments, in a process of its own, since a peak never falls."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, arguments)
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return {"seconds": round(time.perf_counter() - start, 2), "peak_mb": round(kilobytes / 1000)}
