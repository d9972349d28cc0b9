"""Runs whose verdicts are set by the test, for checking the arithmetic without any model."""

from collections import defaultdict
from dataclasses import replace

from PIL import Image

from onesense.core.files import write_atomically
from onesense.core.nouns import Case, ImageRecord, Prompt, Reading, Verdict
from onesense.core.pictures import encode
from onesense.judges import JudgeSpec
from onesense.models.generators import ModelSpec
from onesense.runs.plan import image_id, slots
from onesense.runs.spec import Spec
from onesense.runs.store import Run, open_if_run

UNSCORED, FAILED = object(), object()
SET = JudgeSpec("set", None, {"threshold": 0.5})


def homonym(word, senses="ab", **changes):
    readings = tuple(Reading(s, "lexical", "sense", s, f"Is it {s}?", f"the {s}") for s in senses)
    return replace(Case(word, word, "homonym", readings), **changes)


def fabricate(
    folder, cases, shows, *, strategies=("raw",), seeds=range(10), model="m", judge=SET, **fields
):
    """`shows(slot)` gives the ids of the readings shown, or their scores, UNSCORED or FAILED.

    `fields` may add to the model's `settings` and to all `prompts`, `images` and `verdicts`.
    """
    fields = defaultdict(dict, fields)
    spec = Spec(
        benchmark="homonyms",
        benchmark_version="test",
        cases=tuple(cases),
        strategies=tuple(strategies),
        seeds=tuple(seeds),
        models={model: ModelSpec(source="diffusers", **fields["settings"])},
        judges={"set": judge},
    )
    if run := open_if_run(folder):  # It grows.
        spec = replace(spec, models=run.spec.models | spec.models)
    run = run or Run(folder, spec)
    run.save_spec(spec)
    write_atomically(folder / "images/any.png", encode(Image.radial_gradient("L").resize((32, 32))))
    with (
        run.prompts.appending() as add_prompt,
        run.images.appending() as add_image,
        run.verdicts.appending() as add_verdict,
    ):
        for slot in slots(spec):
            text = f"{slot.case.text} {slot.strategy} {slot.intended}"
            prompt = Prompt(*slot.key, text=text, **fields["prompts"])
            identifier, shown = image_id(model, prompt), shows(slot)
            add_prompt(prompt)
            if shown is FAILED:
                add_image(ImageRecord(identifier, model, error="the image has NaN values"))
                continue
            add_image(ImageRecord(identifier, model, "images/any.png", **fields["images"]))
            if shown is UNSCORED:
                add_verdict(Verdict(identifier, slot.case.id, "set", error="no answer"))
            else:
                scores = {r.id: float(r.id in shown) for r in slot.case.readings}
                scores = shown if isinstance(shown, dict) else scores
                add_verdict(Verdict(identifier, slot.case.id, "set", scores, **fields["verdicts"]))
    return folder
