"""The functions behind `onesense run`, `rewrite`, `generate` and `judge`."""

from collections.abc import Sequence
from pathlib import Path

from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.core.user_code import Function
from onesense.judges import JudgeChoice
from onesense.runs import stages
from onesense.runs.plan import share_of
from onesense.runs.request import Request, prepare_run, store_with_judges, with_strategies
from onesense.runs.store import Run, open_run


def plan(folder: str | Path, request: Request, runtime: Runtime | None = None) -> Run:
    """Start a run or add to it, and do none of the work yet. The arguments are those of `run`."""
    return prepare_run(Path(folder), request, runtime or Runtime(), only_planning=True)


def run(folder: str | Path, request: Request | None = None, runtime: Runtime | None = None) -> Run:
    """Add a request to a run, and do all that its models and judges lack.

    Args:
        folder: A new run's folder, or one to go on with.
        request: See `Request`. Without one, the run is finished as it stands.
        runtime: See `Runtime`.
    """
    request, runtime = request or Request(), runtime or Runtime()
    opened = prepare_run(Path(folder), request, runtime)
    models = [model.shown_as for model in request.model_choices] or list(opened.spec.models)
    stages.rewrite_prompts(opened, runtime)
    stages.generate_images(opened, runtime, models)
    stages.judge_images(opened, runtime, _judges(opened, request))
    return opened


def rewrite(folder: str | Path, runtime: Runtime | None = None) -> Run:
    """Write a run's missing prompts. The arguments are those of `run`."""
    opened = open_run(folder)
    if opened.spec.strategies:  # A run of format 1 may not know its own strategies yet.
        opened.spec = with_strategies(opened.spec, ())
    stages.rewrite_prompts(opened, runtime or Runtime())
    return opened


def generate(folder: str | Path, runtime: Runtime | None = None) -> Run:
    """Draw a run's missing images. The arguments are those of `run`."""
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
    """Score the images that a judge has not seen.

    Args:
        folder: The run.
        judges: As in `Request`. By default the run's own, or else the default judge.
        runtime: See `Runtime`.
    """
    opened, request, runtime = open_run(folder), Request(judges=judges), runtime or Runtime()
    store_with_judges(opened, opened.spec, request, runtime)
    stages.judge_images(opened, runtime, _judges(opened, request))
    return opened


def _judges(opened: Run, request: Request) -> list[str]:
    named = [judge.shown_as for judge in request.judge_choices]
    return opened.spec.model_judges if request.judges is None else named
