"""The second stage: each model draws each distinct prompt and seed once."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from onesense.core.background import behind, until_interrupted
from onesense.core.nouns import ImageRecord, Prompt
from onesense.core.plugins import MODELS
from onesense.core.progress import batches, work_through
from onesense.core.runtime import Runtime
from onesense.models.cache import ModelCache
from onesense.models.generators import (
    CONTROL,
    CONTROL_NOTICE,
    IMPORTED,
    Generator,
    ModelSpec,
    Rendering,
    Steerable,
    generator_module,
)
from onesense.runs.identity import Part
from onesense.runs.plan import image_id, image_path, share_of
from onesense.runs.rechecking import admit
from onesense.runs.stages.supervision import Supervisor
from onesense.runs.store import GATE_FILE, Run
from onesense.runs.views import group_rows

logger = logging.getLogger(__name__)


def generate_images(
    run: Run, runtime: Runtime, models: Sequence[str], kept: ModelCache | None = None
) -> None:
    is_mine, files = share_of(run.spec, runtime.process), run.image_files()
    by_model = group_rows(run.rows(with_verdicts=False), lambda row: row.model)
    for model in models:
        spec, rows = run.spec.models[model], by_model.get(model, [])
        if spec.source == CONTROL and not (kept and kept.peek(Part("model", model))):
            logger.info(CONTROL_NOTICE)
        if spec.source == IMPORTED:
            continue
        part, is_users = Part("model", model), spec.source not in MODELS.built_in
        supervisor = Supervisor(part, runtime, is_users, has_worked=any(row.path for row in rows))
        mine = [row for row in rows if row.prompt.text and is_mine(row.case, row.prompt.seed)]
        due = [row for row in mine if not row.image or (row.path and row.path not in files)]
        due += [row for row in mine if row.error and supervisor.retries_failures]
        prompts: dict[str, Prompt] = {}
        for row in due:
            prompts.setdefault(image_id(model, row.prompt), row.prompt)
        if prompts:
            admit(run, part, runtime)
            (run.folder / GATE_FILE).unlink(missing_ok=True)  # It was about fewer images.
            load, chosen = partial(_load, spec, runtime), list(prompts.values())
            # Passed straight on, so that one model is freed before the next is loaded.
            draw_with(run, model, supervisor.load(load, kept), chosen, runtime, supervisor)


def _load(spec: ModelSpec, runtime: Runtime) -> Generator:
    return generator_module(spec.source).load(spec, runtime)


def draw_with(
    run: Run,
    model: str,
    generator: Generator,
    prompts: Sequence[Prompt],
    runtime: Runtime,
    supervisor: Supervisor | None = None,
) -> None:
    supervisor = supervisor or Supervisor(Part("model", model), runtime)
    steers = isinstance(generator, Steerable) and generator.uses_negative_prompt
    if not steers and any(prompt.negative_prompt for prompt in prompts):
        logger.warning("%s takes no negative prompt, so strategies cannot steer it.", model)
    warned: set[str] = set()

    def render(batch: list[Prompt]) -> list[Rendering]:
        text, seeds = str(batch[0].text), [prompt.seed for prompt in batch]
        if (negative := batch[0].negative_prompt) and steers and isinstance(generator, Steerable):
            return generator.render_steered(text, negative, seeds)
        return generator.render(text, seeds)

    def draw(batch: list[Prompt]) -> list[tuple[Prompt, Rendering]]:
        drawn = zip(batch, supervisor.attempt(render, batch), strict=True)
        return [(p, Rendering(None, error=r) if isinstance(r, str) else r) for p, r in drawn]

    def store(drawn: tuple[Prompt, Rendering]) -> None:
        prompt, made = drawn
        run.confirm_settings()
        record = ImageRecord(
            image_id(model, prompt),
            model,
            rank=runtime.process.rank,
            warnings=made.warnings,
            error=made.error,
            revised_prompt=made.revised_prompt,
            negative_prompt_ignored=bool(prompt.negative_prompt) and not steers,
        )
        if made.picture:
            path = image_path(model, prompt, record.id)
            record = replace(record, path=path, checksum=run.save_picture(path, made.picture))
        append(record)
        for warning in record.warnings:
            if (encoder := warning.split()[0]) not in warned:
                warned.add(encoder)
                logger.warning("%s: %s. The report counts such images.", record.path, warning)

    remote = run.spec.models[model].is_remote
    size = 1 if remote else runtime.batch_size
    work = batches(prompts, lambda prompt: (prompt.text, prompt.negative_prompt), size)
    if remote:
        logger.info("%s: sending %s.", model, _billed(len(work)))
    # Ctrl-C must lose nothing that is paid for.
    paid = until_interrupted(work) if remote else nullcontext(work)
    with paid as sent, run.images.appending() as append, behind(store) as store_later:
        title = f"Drawing with {model}"
        for drawn in work_through(title, sent, len(prompts), draw, runtime, remote=remote):
            store_later(drawn)
            supervisor.count(drawn[1].error)


def announce_planned_requests(run: Run) -> None:
    """Prompts that are not written yet are taken to differ, unless they are raw."""
    remote = [label for label, model in run.spec.models.items() if model.is_remote]
    due: dict[str, set[object]] = defaultdict(set)
    for row in run.rows(with_verdicts=False) if remote else ():
        prompt = row.prompt
        if row.model in remote and not (row.image or row.error):
            unwritten = (row.case.text, prompt.seed) if prompt.strategy == "raw" else prompt.key
            due[row.model].add(image_id(row.model, prompt) if prompt.text else unwritten)
    for model, requests in due.items():
        logger.info("%s needs up to %s.", model, _billed(len(requests)))


def _billed(count: int) -> str:
    return f"{count:,} request{'s' * (count != 1)}, which its server may bill for"
