"""Drawing, in one process and in two."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

import onesense
from benchmarks.timing import ROOT, Options, race
from onesense.runs.store import Run

_RANDOM_WEIGHTS = "a tiny SDXL with random weights"


def _model(options: Options, folder: Path, steps: int) -> onesense.Model:
    if options.model:
        return onesense.Model(options.model)
    sys.path.append(str(ROOT / "tests"))
    from support.tiny_pipelines import build

    build("sdxl").save_pretrained(folder / "random-sdxl")
    return onesense.Model(str(folder / "random-sdxl"), size=64, steps=steps)


def _planned(folder: Path, model: onesense.Model, words: list[str]) -> Run:
    onesense.plan(folder, onesense.Request(only=words, models=[model], seeds="0-49", judges=[]))
    return onesense.rewrite(folder)


def _drawn(folder: Path) -> dict[tuple[str, int], Path]:
    return {(r["case"], r["seed"]): folder / str(r["path"]) for r in onesense.export(folder)}


def _alike(ours: Path, theirs: Path) -> bool:
    """Another batch size adds numbers in another order, which moves pixels slightly."""
    first, second = (np.asarray(Image.open(file), float) for file in (ours, theirs))
    return bool(np.abs(first - second).mean() < 2)


def generate(options: Options) -> dict[str, Any]:
    import torch

    from onesense.models.generators import _pipelines
    from onesense.models.generators.diffusers import DiffusersGenerator, pipeline_arguments
    from onesense.runs.stages.drawing import draw_with

    runtime = onesense.Runtime(batch_size=5)
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        model = _model(options, folder, steps=4)
        runs = {word: _planned(folder / word, model, [word]) for word in ("palm", "crane", "bark")}
        spec = runs["palm"].spec.models[model.shown_as]
        pipeline = _pipelines.load_pipeline(spec, runtime)
        # A second pipeline object on the same weights, since the product changes its own.
        plain = type(pipeline)(**pipeline.components)
        plain.set_progress_bar_config(disable=True)
        generator, arguments = DiffusersGenerator(pipeline, spec), pipeline_arguments(plain, spec)
        generator.render("warm-up", range(runtime.batch_size)), plain("warm-up", **arguments)

        def product(word: str) -> dict[tuple[str, int], Path]:
            prompts = list(runs[word].prompts.read().values())
            draw_with(runs[word], model.shown_as, generator, prompts, runtime)
            return _drawn(runs[word].folder)

        def baseline(word: str) -> dict[tuple[str, int], Path]:
            files = {(word, seed): folder / f"{word}-{seed}.png" for seed in range(50)}
            for (_, seed), file in files.items():
                noise = torch.Generator("cpu").manual_seed(seed)
                plain(word, generator=noise, **arguments).images[0].save(file)
            return files

        description = "one pipeline call and one save per image"
        measured = race(list(runs), product, baseline, description, _alike)
    return measured | {"model": options.model or _RANDOM_WEIGHTS, "device": runtime.torch_device()}


def two_processes(options: Options) -> dict[str, Any]:
    """`ratio` covers the drawing, from the first process's start on it to the last image."""
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes=2",
    ]
    drawing = {1: 0.0, 2: 0.0}
    with TemporaryDirectory() as temporary:
        model = _model(options, Path(temporary), steps=40)

        def draw(words: list[str], processes: int) -> dict[tuple[str, int], Path]:
            folder = _planned(Path(temporary, f"{words[0]}-{processes}"), model, words).folder
            command = [*(launch if processes == 2 else launch[:1]), ROOT / "scripts/generate.py"]
            one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
            subprocess.run([*map(str, command), folder], env=one_thread, check=True)
            logs = list(folder.glob("records/images/*"))  # Each is named for when it was opened.
            began = min(int(log.name.partition("-")[0]) for log in logs)
            drawing[processes] += max(log.stat().st_mtime_ns for log in logs) - began
            return _drawn(folder)

        measured = race(
            [["palm", "crane"], ["bark", "trunk"]],
            lambda words: draw(words, 2),
            lambda words: draw(words, 1),
            "one process, with one thread like each of the two",
            _alike,
        )
    return {name: measured[name] for name in ("baseline", "same_result", "peak_mb")} | {
        "ratio": round(drawing[1] / drawing[2], 2),
        "with_start_up": measured["ratio"],
        "model": options.model or _RANDOM_WEIGHTS,
    }
