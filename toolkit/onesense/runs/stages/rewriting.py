"""The first stage: each strategy makes its prompts, and foreign ones are then translated."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from onesense.core.errors import ItemError
from onesense.core.nouns import Prompt
from onesense.core.progress import work_through
from onesense.core.runtime import Runtime
from onesense.models.weights import Weights
from onesense.prompts.rewriter import Rewriter
from onesense.prompts.strategies import strategy_named
from onesense.prompts.users import SimulatedUser
from onesense.runs.plan import Slot, is_due, share_of, slots
from onesense.runs.store import Run

# A prompt, and whether it is a draft in its case's language.
Written = tuple[Prompt, bool]


def rewrite_prompts(run: Run, runtime: Runtime) -> None:
    is_mine, stored = share_of(run.spec, runtime.process), run.prompts.read()
    due = [
        slot
        for slot in slots(run.spec)
        if is_mine(slot.case, slot.seed) and is_due(stored.get(slot.key), runtime)
    ]
    spec, drafts = run.spec.rewriting, run.drafts.read()
    rewriter = Rewriter(spec, runtime)

    def write(slot: Slot) -> Written:
        intended = slot.case.reading(slot.intended) if slot.intended else None
        user = SimulatedUser(slot.case.readings, intended, rewriter.entails)
        unbiased = replace(slot.case, meant=())
        made = strategy_named(slot.strategy).rewrite(unbiased, slot.seed, user, rewriter)
        return Prompt(*slot.key, text=made.text, dialogue=made.dialogue), made.language != "en"

    def translate(slot: Slot) -> Written:
        draft = drafts[slot.key]
        return replace(draft, text=rewriter.translate(str(draft.text), slot.case.language)), False

    _do("Rewriting", write, [s for s in due if s.key not in drafts], spec.lm, run, runtime)
    if spec.translator != spec.lm:
        rewriter = Rewriter(spec, runtime)  # Frees the expander: one GPU rarely holds both.
    drafts = run.drafts.read()
    _do(
        "Translating", translate, [s for s in due if s.key in drafts], spec.translator, run, runtime
    )


def _do(
    title: str,
    make: Callable[[Slot], Written],
    due: Sequence[Slot],
    model: Weights | None,
    run: Run,
    runtime: Runtime,
) -> None:
    def attempt(batch: list[Slot]) -> list[Written]:
        try:
            return [make(batch[0])]
        except ItemError as error:
            return [(Prompt(*batch[0].key, error=str(error)), False)]

    if not due:
        return
    work, remote = [[slot] for slot in due], bool(model and model.url)
    with run.prompts.appending() as add_prompt, run.drafts.appending() as add_draft:
        for prompt, is_draft in work_through(
            title, work, len(work), attempt, runtime, remote=remote
        ):
            run.confirm_settings()
            (add_draft if is_draft else add_prompt)(prompt)
