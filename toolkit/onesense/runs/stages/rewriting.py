"""The first stage: each strategy makes its prompts, and foreign ones are then translated."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from onesense.core.errors import ItemError
from onesense.core.fallbacks import collecting_fallbacks
from onesense.core.nouns import Prompt
from onesense.core.plugins import STRATEGIES
from onesense.core.progress import batches, work_through
from onesense.core.runtime import Runtime
from onesense.core.vocabulary import load_vocabulary
from onesense.models.cache import ModelCache
from onesense.models.local.seed_batches import seeds_together
from onesense.models.weights import Weights
from onesense.prompts.questions.users import SimulatedUser
from onesense.prompts.rewriter import Rewriter
from onesense.prompts.strategies import strategy_named
from onesense.runs.identity import Part, dropped, refuse_other_drops
from onesense.runs.plan import Slot, share_of, slots
from onesense.runs.rechecking import admit
from onesense.runs.stages.supervision import Supervisor
from onesense.runs.store import Run
from onesense.runs.trust import refuse_unnamed

# A prompt, and whether it is a draft in its case's language.
Written = tuple[Prompt, bool]
# These ignore the seed, so a new seed gets the stored words, whichever release wrote them.
_IN_PLACE = ("replaced", "steered")


def rewrite_prompts(run: Run, runtime: Runtime, kept: ModelCache | None = None) -> None:
    is_mine, stored = share_of(run.spec, runtime.process), run.prompts.read()
    spec, drafts = run.spec.rewriting, run.drafts.read()
    worked = {prompt.strategy for prompt in stored.values() if prompt.text}
    built_in = STRATEGIES.built_in
    supervisors = {
        name: Supervisor(Part("strategy", name), runtime, name not in built_in, name in worked)
        for name in run.spec.strategies
    }
    mine = [slot for slot in slots(run.spec) if is_mine(slot.case, slot.seed)]
    failed = [slot for slot in mine if slot.key in stored and stored[slot.key].error]
    due = [slot for slot in mine if slot.key not in stored]
    due += [slot for slot in failed if supervisors[slot.strategy].retries_failures]
    vocabulary = load_vocabulary(run.spec.vocabulary)
    new_rewriter = partial(Rewriter, spec, runtime, vocabulary=vocabulary, wording=run.spec.wording)
    strategies, rewriter = {}, (kept or ModelCache()).get("rewriter", new_rewriter)
    for name in dict.fromkeys(slot.strategy for slot in due):
        refuse_unnamed(run.spec, [Part("setting", part) for part in vars(spec)], runtime)
        admit(run, Part("strategy", name), runtime)
        code = run.spec.strategy(name).code
        strategies[name] = supervisors[name].load(partial(strategy_named, name, code))

    def drops_of(prompts: Iterable[Prompt]) -> list[str]:
        """Of expansions, since those always ask the language model."""
        return [dropped(p.warnings) for p in prompts if p.text and p.strategy in expanding]

    expanding = {name for name in supervisors if "expansion" in run.spec.strategy(name).needs}
    drops = list(dict.fromkeys(drops_of(stored.values())))

    in_place = {
        (prompt.case, prompt.strategy, prompt.intended): prompt
        for prompt in stored.values()
        if prompt.text and prompt.strategy in _IN_PLACE
    }

    def write(slot: Slot) -> Written:
        if earlier := in_place.get(_variant(slot)):
            return replace(earlier, seed=slot.seed), False
        intended = slot.case.reading(slot.intended) if slot.intended else None
        user = SimulatedUser(slot.case.readings, intended, rewriter.entails)
        unbiased = replace(slot.case, meant=())
        with supervisors[slot.strategy].working():
            made = strategies[slot.strategy].rewrite(unbiased, slot.seed, user, rewriter)
            if not made.text.strip():
                raise ItemError("the prompt is empty")
            made.text.encode()  # A lone surrogate could not be stored.
        prompt = Prompt(*slot.key, made.text, made.dialogue, negative_prompt=made.negative_prompt)
        return prompt, made.language != "en"

    def translate(slot: Slot) -> Written:
        draft = drafts[slot.key]
        return replace(draft, text=rewriter.translate(str(draft.text), slot.case.language)), False

    def do(
        title: str, make: Callable[[Slot], Written], chosen: list[Slot], model: Weights | None
    ) -> None:
        remote = bool(model and model.url)
        work = batches(chosen, _variant, runtime.batch_size if model and not remote else 1)
        attempts = work_through(
            title, work, len(chosen), partial(_attempts, make), runtime, remote=remote
        )
        with run.prompts.appending() as add_prompt, run.drafts.appending() as add_draft:
            for prompt, is_draft in attempts if work else ():
                run.confirm_settings()
                refuse_other_drops(Part("setting", "lm"), drops, drops_of([prompt]))
                (add_draft if is_draft else add_prompt)(prompt)
                supervisors[prompt.strategy].count(prompt.error)

    do("Rewriting", write, [slot for slot in due if slot.key not in drafts], spec.lm)
    if spec.translator != spec.lm and not kept:
        rewriter = new_rewriter()  # Frees the expander: one GPU rarely holds both.
    drafts = run.drafts.read()
    do("Translating", translate, [slot for slot in due if slot.key in drafts], spec.translator)


def _variant(slot: Slot) -> tuple[str, str, str | None]:
    return slot.case.id, slot.strategy, slot.intended


def _attempts(make: Callable[[Slot], Written], batch: list[Slot]) -> list[Written]:
    with seeds_together([slot.seed for slot in batch]):
        return [_attempt(make, slot) for slot in batch]


def _attempt(make: Callable[[Slot], Written], slot: Slot) -> Written:
    try:
        with collecting_fallbacks() as noted:
            prompt, is_draft = make(slot)
        return replace(prompt, warnings=tuple(sorted({*prompt.warnings, *noted}))), is_draft
    except ItemError as error:
        return Prompt(*slot.key, error=str(error)), False
