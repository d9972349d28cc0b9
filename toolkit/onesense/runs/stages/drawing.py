"""The second stage: each model draws each distinct prompt and seed once."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from onesense.core.background import behind
from onesense.core.nouns import ImageRecord, Prompt
from onesense.core.progress import batches, work_through
from onesense.core.runtime import Runtime
from onesense.models.generators import (
    CONTROL,
    CONTROL_NOTICE,
    IMPORTED,
    Generator,
    Rendering,
    generator_module,
)
from onesense.runs.plan import image_id, image_path, is_due, share_of
from onesense.runs.store import Run

logger = logging.getLogger(__name__)


def generate_images(run: Run, runtime: Runtime, models: Sequence[str]) -> None:
    due = _due_prompts(run, runtime)
    for model in models:
        if run.spec.models[model].source == CONTROL:
            logger.info(CONTROL_NOTICE)
        if prompts := list(due[model].values()):
            spec = run.spec.models[model]
            # Passed straight on, so that one model is freed before the next is loaded.
            draw_with(
                run, model, generator_module(spec.source).load(spec, runtime), prompts, runtime
            )


def _due_prompts(run: Run, runtime: Runtime) -> dict[str, dict[str, Prompt]]:
    is_mine, files = share_of(run.spec, runtime.process), run.image_files()
    due: dict[str, dict[str, Prompt]] = defaultdict(dict)
    for row in run.rows(with_verdicts=False):
        drawable = row.prompt.text and run.spec.models[row.model].source != IMPORTED
        lost = row.path and row.path not in files
        if drawable and (lost or is_due(row.image, runtime)) and is_mine(row.case, row.prompt.seed):
            due[row.model].setdefault(image_id(row.model, row.prompt), row.prompt)
    return due


def draw_with(
    run: Run, model: str, generator: Generator, prompts: Sequence[Prompt], runtime: Runtime
) -> None:
    warned: set[str] = set()

    def draw(batch: list[Prompt]) -> list[tuple[Prompt, Rendering]]:
        renderings = generator.render(str(batch[0].text), [prompt.seed for prompt in batch])
        return list(zip(batch, renderings, strict=True))

    def store(drawn: tuple[Prompt, Rendering]) -> None:
        prompt, made = drawn
        run.confirm_settings()
        identifier, rank = image_id(model, prompt), runtime.process.rank
        record = ImageRecord(identifier, model, rank=rank, warnings=made.warnings, error=made.error)
        if made.picture:
            path = image_path(model, prompt, identifier)
            record = replace(record, path=path, checksum=run.save_picture(path, made.picture))
        append(record)
        for warning in record.warnings:
            if (encoder := warning.split()[0]) not in warned:
                warned.add(encoder)
                logger.warning("%s: %s. The report counts such images.", record.path, warning)

    remote = run.spec.models[model].provider is not None
    work = batches(prompts, lambda prompt: prompt.text, 1 if remote else runtime.batch_size)
    with run.images.appending() as append, behind(store) as store_later:
        title = f"Drawing with {model}"
        for drawn in work_through(title, work, len(prompts), draw, runtime, remote=remote):
            store_later(drawn)
