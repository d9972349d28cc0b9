"""Runs whose verdicts are set by the test, for checking the arithmetic without any model."""

from dataclasses import replace

from PIL import Image

from onesense.core.files import write_atomically
from onesense.core.nouns import Case, ImageRecord, Prompt, Reading, Verdict
from onesense.core.pictures import encode
from onesense.judges import JudgeSpec
from onesense.models.generators import ModelSpec
from onesense.runs.plan import image_id, slots
from onesense.runs.spec import Spec
from onesense.runs.store import Run

UNSCORED, FAILED = object(), object()


def homonym(word, senses="ab", **changes):
    readings = tuple(Reading(s, "lexical", "sense", s, f"Is it {s}?", f"the {s}") for s in senses)
    return replace(Case(word, word, "homonym", readings), **changes)


def fabricate(folder, cases, shows, *, strategies=("raw",), seeds=range(10), model="m"):
    """`shows(slot)` gives the ids of the readings that the image shows, UNSCORED or FAILED."""
    spec = Spec(
        benchmark="homonyms",
        benchmark_version="test",
        cases=tuple(cases),
        strategies=tuple(strategies),
        seeds=tuple(seeds),
        models={model: ModelSpec(source="diffusers")},
        judges={"set": JudgeSpec("set", None, {"threshold": 0.5})},
    )
    run = Run(folder, spec)
    run.save_spec(spec)
    write_atomically(folder / "images/any.png", encode(Image.radial_gradient("L").resize((32, 32))))
    with (
        run.prompts.appending() as add_prompt,
        run.images.appending() as add_image,
        run.verdicts.appending() as add_verdict,
    ):
        for slot in slots(spec):
            prompt = Prompt(*slot.key, text=f"{slot.case.text} {slot.strategy} {slot.intended}")
            identifier, shown = image_id(model, prompt), shows(slot)
            add_prompt(prompt)
            if shown is FAILED:
                add_image(ImageRecord(identifier, model, error="the image has NaN values"))
                continue
            add_image(ImageRecord(identifier, model, "images/any.png"))
            if shown is UNSCORED:
                add_verdict(Verdict(identifier, slot.case.id, "set", error="no answer"))
            else:
                scores = {r.id: float(r.id in shown) for r in slot.case.readings}
                add_verdict(Verdict(identifier, slot.case.id, "set", scores))
    return folder
