"""Runs in which every image differs, and a screen that needs no model."""

import random
from dataclasses import replace

from datasets import load_dataset
from PIL import Image

from onesense import build_dataset
from onesense.core.files import write_atomically
from onesense.core.nouns import ImageRecord, Prompt, Turn, Verdict
from onesense.core.pictures import encode
from onesense.datasets.reading import BuiltDataset
from onesense.judges import JudgeSpec
from onesense.models.generators import ModelSpec
from onesense.runs.plan import image_id, image_path, slots
from onesense.runs.spec import Spec
from onesense.runs.store import Run
from support.fabricated import homonym

RED = Image.new("RGB", (8, 8), "red")
JUDGE = JudgeSpec("similarity", None, {"threshold": 0.4})


class NoRed:
    """Flags a red corner, and fails on a blue one."""

    def flags(self, picture):
        if picture.getpixel((0, 0)) == (0, 0, 255):
            raise RuntimeError("out of memory")
        return "red things" if picture.getpixel((0, 0)) == (255, 0, 0) else None


def make_run(folder, *, side=8, salt="", **changes):
    spec = Spec(
        benchmark="homonyms",
        benchmark_version="1",
        cases=(homonym("palm"), homonym("train")),
        strategies=("raw",),
        seeds=(0, 1),
        models={"m": ModelSpec(source="diffusers", steps=4)},
        judges={"j": JUDGE},
    )
    run = Run(folder, replace(spec, **changes))
    run.save_spec(run.spec)
    with (
        run.prompts.appending() as add_prompt,
        run.images.appending() as add_image,
        run.verdicts.appending() as add_verdict,
    ):
        for slot in slots(run.spec):
            prompt = Prompt(*slot.key, text=slot.case.text)
            if slot.strategy == "clarified":
                turn = Turn("Is it a?", f"the {slot.intended}", slot.intended == "a")
                prompt = replace(prompt, text=f"{prompt.text}, {turn.answer}", dialogue=(turn,))
            add_prompt(prompt)
            for model in run.spec.models:
                name = image_id(model, prompt)
                noise = random.Random(name + salt).randbytes(3 * side**2)
                path = image_path(model, prompt, name)
                write_atomically(folder / path, encode(Image.frombytes("RGB", (side, side), noise)))
                add_image(ImageRecord(name, model, path))
                for judge in (j for j, spec in run.spec.judges.items() if not spec.rescored_from):
                    chance = random.Random(name + judge)
                    scores = {r.id: round(chance.random(), 6) for r in slot.case.readings}
                    asked = {turn.question: 0.9 for turn in prompt.dialogue}
                    add_verdict(Verdict(name, slot.case.id, judge, scores, asked=asked))
    return run


def files_of(run):
    return [run.folder / row.path for row in run.rows()]


def build(out, *sources, **options):
    names = [source.folder if isinstance(source, Run) else source for source in sources]
    build_dataset(names, out, **{"screen": NoRed()} | options)
    return out


def load(folder, configuration=None, **options):
    """Every dataset of a test shares one cache, as on a user's machine."""
    cache = str(folder.parent / "cache")
    return load_dataset(str(folder), configuration, split="train", cache_dir=cache, **options)


def rows_of(folder):
    return [row for row, _ in BuiltDataset(folder).image_rows()]


def relative_snapshot(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
