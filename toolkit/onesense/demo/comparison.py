"""One comparison: three strategies, drawn with the same seeds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from PIL import Image

from onesense.core.nouns import Case
from onesense.demo import visitors
from onesense.demo.backend import Backend, Source
from onesense.demo.findings import Finding, describe
from onesense.demo.questions import case_to_judge, from_russian, russian_case
from onesense.demo.visitors import VisitorError, told_as
from onesense.detection import detect_if_readable
from onesense.judges import JudgeSpec
from onesense.models.generators import ModelSpec
from onesense.prompts.resolving import JOINS
from onesense.prompts.rewriting_options import needed_parts
from onesense.prompts.strategies import strategy_named
from onesense.prompts.users import AnsweredUser
from onesense.stats.metrics import shown_readings

STRATEGIES = ("raw", "expanded", "clarified")
_UNANSWERED = "The same as raw. Answer a question in step 2, then compare again."
_CLEAR = "The same as raw, since there was nothing to ask."


@dataclass(frozen=True, kw_only=True)
class Order:
    """What a visitor asks for. `answers` are the texts to join to the prompt."""

    prompt: str
    answers: tuple[str, ...] = ()
    model: str | None = None
    images: int = 1
    seed: int = 0
    join: str = "concatenate"
    russian: bool = False

    def checked(self) -> "Order":
        if len(self.answers) > visitors.ANSWERS:
            raise VisitorError(f"The limit is {visitors.ANSWERS} answers.")
        if self.join not in JOINS:
            raise VisitorError(f"Answers are joined by one of: {', '.join(JOINS)}.")
        answers = (
            visitors.checked_text(a, "answer", visitors.ANSWER_CHARACTERS) for a in self.answers
        )
        return replace(
            self,
            prompt=visitors.checked_prompt(self.prompt),
            answers=tuple(dict.fromkeys(filter(None, answers))),
            images=visitors.checked_number(self.images, "number of images", 1, visitors.IMAGES),
            seed=visitors.checked_number(self.seed, "seed", 0, visitors.LARGEST_SEED),
        )


@dataclass
class Shot:
    """One column's work for one seed. `doing` is None once it has ended, well or not."""

    seed: int
    doing: str | None = "Waiting"
    prompt: str | None = None
    picture: Image.Image | None = None
    finding: Finding | None = None
    scores: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    problem: str | None = None


@dataclass
class Comparison:
    order: Order
    columns: dict[str, list[Shot]]
    english: str | None = None
    source: Source | None = None
    model: ModelSpec | None = None
    judge: JudgeSpec | None = None

    @property
    def shots(self) -> list[Shot]:
        return [shot for column in self.columns.values() for shot in column]


def compare(backend: Backend, order: Order, *, judged: bool = True) -> Iterator[Comparison]:
    """Yields the comparison before each slow step and at the end. To cancel, stop asking."""
    order = replace(order.checked(), model=backend.model_named(order.model))
    seeds = range(order.seed, order.seed + order.images)
    result = Comparison(order, {name: [Shot(seed) for seed in seeds] for name in STRATEGIES})
    for strategy in ("raw", "clarified", "expanded"):  # The slowest goes last.
        for shot in result.columns[strategy]:
            try:
                for step in _steps(backend, result, strategy, shot, judged):
                    shot.doing = step
                    yield result
            except VisitorError as error:
                shot.problem = str(error)
            shot.doing = None
    yield result


def expand(backend: Backend, prompt: str, seed: int, *, russian: bool = False) -> str:
    case = Case(prompt, prompt, "prompt", (), language="ru" if russian else "en")
    failure = "The language model wrote no usable scene. Try another seed."
    return _rewrite(backend, "expanded", case, seed, (), failure)


def _rewrite(
    backend: Backend, name: str, case: Case, seed: int, answers: Sequence[str], failure: str
) -> str:
    strategy = strategy_named(name)
    rewriter = backend.rewriter(*sorted(needed_parts(strategy.NEEDS, None, [case])))
    with told_as(failure):
        made = strategy.rewrite(case, seed, AnsweredUser(answers), rewriter)
    return made.text if made.language == "en" else from_russian(backend, made.text)


def _steps(
    backend: Backend, result: Comparison, strategy: str, shot: Shot, judged: bool
) -> Iterator[str]:
    order = result.order
    yield "Writing the prompt"
    if result.english is None:
        result.english = from_russian(backend, order.prompt) if order.russian else order.prompt
    if strategy == "expanded":
        shot.prompt = expand(backend, order.prompt, shot.seed, russian=order.russian)
    elif strategy == "clarified":
        shot.prompt = _clarify(backend, order, result.english, shot)
    else:
        shot.prompt = result.english

    raw = result.columns["raw"][shot.seed - order.seed]
    if shot is not raw and shot.prompt == raw.prompt:
        shot.picture, shot.finding = raw.picture, raw.finding
        shot.scores, shot.problem = raw.scores, raw.problem
        return
    yield "Loading the models" if backend.is_loading else "Drawing"
    shot.picture = _draw(backend, result, shot.prompt, shot)
    if judged and backend.setup.judges != ():
        yield "Judging"
        known = russian_case(order.prompt) if order.russian else None
        _judge(backend, result, case_to_judge(result.english, order.answers, known), shot)


def _clarify(backend: Backend, order: Order, english: str, shot: Shot) -> str:
    answers = [
        from_russian(backend, answer) if order.russian and not answer.isascii() else answer
        for answer in order.answers
    ]
    if not answers:
        shot.notes.append(_UNANSWERED if detect_if_readable(english) else _CLEAR)
        return english
    case = Case(english, english, "prompt", ())
    failure = f"The {order.join} failed or did not keep your meaning."
    try:
        return _rewrite(backend, JOINS[order.join], case, shot.seed, answers, failure)
    except VisitorError as error:
        shot.notes.append(f"{error} Your answer was appended instead.")
        return _rewrite(backend, "clarified", case, shot.seed, answers, failure)


def _draw(backend: Backend, result: Comparison, prompt: str, shot: Shot) -> Image.Image:
    result.source = backend.source(result.order.model)
    result.model, render = backend.painter(result.source)
    backend.screen()  # Without it, nothing drawn could be shown.
    with told_as("The image model failed, is busy or is out of quota. Try again later."):
        (rendering,) = render(prompt, [shot.seed])
    shot.notes += [f"{warning}." for warning in rendering.warnings]
    if rendering.picture is None:  # Its error may quote a provider's reply.
        raise VisitorError("The image model gave no usable image. Try another seed.")
    if reason := backend.withheld(rendering.picture):
        raise VisitorError(reason)
    return rendering.picture


def _judge(backend: Backend, result: Comparison, case: Case, shot: Shot) -> None:
    assert shot.picture
    shown = None
    try:
        result.judge, judge = backend.judge(case)
        with told_as("The judge failed on this image."):
            (assessment,) = judge.assess(case, [shot.picture])
        if not assessment.error:
            shot.scores = assessment.scores
            shown = shown_readings(shot.scores, result.judge.threshold)
    except VisitorError as error:
        shot.notes.append(str(error))
    shot.finding = describe(case, shown, case.meant)
