"""The peak memory of building a dataset and of importing, at one size and at ten times that."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image, PngImagePlugin

from benchmarks.synthetic import cost, synthesise
from benchmarks.timing import Options

# A real screen's weights would add the same large amount to both sides, and hide any growth.
_BUILD = """
import sys, types, onesense
screen = types.SimpleNamespace(flags=lambda picture: None)
onesense.build_dataset(sys.argv[1], sys.argv[2], screen=screen)
"""


def dataset_memory(options: Options) -> dict[str, Any]:
    """`ratio` is the large build's peak over the small one's, so lower is better."""
    by_size, whole = {}, True
    for seeds in (20, 200):
        with TemporaryDirectory() as folder:
            run, out = Path(folder, "run"), Path(folder, "dataset")
            # Ten reasoned votes for each image are the largest records that a run holds.
            images = synthesise(run, models=1, words=100, seeds=seeds, side=128, replies=10)
            by_size[images] = cost("-c", _BUILD, str(run), str(out))
            embedded = sum(shard.stat().st_size for shard in out.glob("data/images*/*"))
            whole &= embedded >= sum(file.stat().st_size for file in run.rglob("*.png"))
    return _growth(by_size, whole)


def import_memory(options: Options) -> dict[str, Any]:
    """AUTOMATIC1111's folders, with 100 prompts and 20 kB of other metadata in each file."""
    by_size, whole = {}, True
    for images in (2_000, 20_000):
        with TemporaryDirectory() as folder:
            source, run = Path(folder, "outputs"), Path(folder, "run")
            for seed in range(images):
                texts, file = PngImagePlugin.PngInfo(), source / f"day-{seed // 500}/{seed}.png"
                settings = f"Steps: 20, Sampler: Euler, Seed: {seed}, Model: sdxl"
                texts.add_text("parameters", f"a crane and {seed % 100} boats\n{settings}")
                texts.add_text("workflow", "node " * 4_000)
                file.parent.mkdir(parents=True, exist_ok=True)
                noise = random.Random(seed).randbytes(3 * 128**2)
                Image.frombytes("RGB", (128, 128), noise).save(file, pnginfo=texts)
            by_size[images] = cost("-m", "onesense", "import", str(source), "--out", str(run))
            whole &= sum(1 for _ in run.rglob("*.png")) == images
    return _growth(by_size, whole)


def _growth(by_size: dict[int, dict[str, float]], whole: bool) -> dict[str, Any]:
    small, large = by_size.values()
    return {
        "ratio": round(large["peak_mb"] / small["peak_mb"], 2),
        "baseline": "the same work on a tenth of the images",
        "same_result": whole,
        "by_size": by_size,
    }
