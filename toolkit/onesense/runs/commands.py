"""The functions behind `onesense run`, `rewrite`, `generate` and `judge`."""

from collections.abc import Sequence
from pathlib import Path

from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.core.user_code import Function
from onesense.judges import JudgeChoice
from onesense.runs import stages
from onesense.runs.plan import share_of
from onesense.runs.request import (
    Request,
    judge_choice,
    named_in,
    prepare_run,
    store_request,
    used_by,
    with_judges,
)
from onesense.runs.store import Run, open_run
from onesense.runs.strategies import with_strategies
from onesense.runs.trust import signed


def plan(folder: str | Path, request: Request, runtime: Runtime | None = None) -> Run:
    """Start a run or add to it, and do none of the work yet."""
    return prepare_run(Path(folder), request, runtime or Runtime(), only_planning=True)


def run(folder: str | Path, request: Request | None = None, runtime: Runtime | None = None) -> Run:
    """Add the request to the run in `folder`, and do all that its models and judges lack."""
    request, runtime = request or Request(), runtime or Runtime()
    opened = prepare_run(Path(folder), request, runtime)
    models = [model.shown_as for model in request.model_choices] or list(opened.spec.models)
    stages.rewrite_prompts(opened, runtime)
    stages.generate_images(opened, runtime, models)
    stages.judge_images(opened, runtime, _labels(opened, request.judges))
    return opened


def rewrite(folder: str | Path, runtime: Runtime | None = None) -> Run:
    """Write a run's missing prompts."""
    opened = open_run(folder)
    if opened.spec.strategies:  # A run of format 1 may not know its own strategies yet.
        opened.spec = with_strategies(opened.spec, ())
    stages.rewrite_prompts(opened, runtime or Runtime())
    return opened


def generate(folder: str | Path, runtime: Runtime | None = None) -> Run:
    """Draw a run's missing images."""
    opened, runtime = open_run(folder), runtime or Runtime()
    is_mine = share_of(opened.spec, runtime.process)
    prompts = (
        row.prompt for row in opened.rows(with_verdicts=False) if is_mine(row.case, row.prompt.seed)
    )
    if any(prompt.text is None and prompt.error is None for prompt in prompts):
        raise OnesenseError(f"Some prompts are not written yet. Run `onesense rewrite {folder}`.")
    stages.generate_images(opened, runtime, list(opened.spec.models))
    return opened


def judge(
    folder: str | Path,
    judges: Sequence[JudgeChoice | str | Function] | None = None,
    runtime: Runtime | None = None,
) -> Run:
    """Judge with `judges`, or else with the run's own, or else with the default."""
    opened, runtime = open_run(folder), runtime or Runtime()
    request = Request(judges=judges)
    asked = signed(with_judges(opened.spec, judges, runtime), named_in(request))
    store_request(opened, asked, runtime, used_by(request))
    stages.judge_images(opened, runtime, _labels(opened, judges))
    return opened


def _labels(opened: Run, judges: Sequence[JudgeChoice | str | Function] | None) -> list[str]:
    if judges is None:
        return opened.spec.model_judges
    return [judge_choice(choice).shown_as for choice in judges]
