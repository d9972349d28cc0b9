"""One comparison: a prompt under each strategy, drawn with the same seeds."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest

from onesense.demo import visitors
from onesense.demo.backend import Backend, Source
from onesense.demo.questions import Meaning, case_to_judge, meaning_of
from onesense.demo.rewriting import expand, from_russian, read_prompt, rewrite, russian_case
from onesense.demo.shots import Shot, against_own_words, describe, draw_checked
from onesense.demo.visitors import VisitorError, told_as
from onesense.detection import Findings
from onesense.judges import JudgeSpec
from onesense.models.generators import ModelSpec
from onesense.prompts.editing.settling import settle
from onesense.prompts.questions.answers import Answer
from onesense.prompts.resolving import JOINS
from onesense.reports.rendering.tiles import boxes_of
from onesense.stats.metrics import shown_readings

STRATEGIES = ("raw", "expanded", "clarified")
STEERED, CHECKED = "steered", "checked"
_UNANSWERED = "The same as raw. Answer a question in step 2, then compare again."
_CLEAR = "The same as raw, since there was nothing to ask."
_NOT_READ = "The same as raw. The prompt was not read, so nothing was asked or judged."


@dataclass(frozen=True, kw_only=True)
class Order:
    """What a visitor asks for. `answers` are their replies to the questions.

    `about` holds the key of each answer's question, where that is known.
    """

    prompt: str
    answers: tuple[str, ...] = ()
    about: tuple[str, ...] = ()
    model: str | None = None
    images: int = 1
    seed: int = 0
    join: str = "concatenate"
    russian: bool = False
    steered: bool = False
    check: bool = False

    def checked(self, backend: Backend) -> "Order":
        if len(self.answers) > visitors.ANSWERS:
            raise VisitorError(f"The limit is {visitors.ANSWERS} answers.")
        if self.join not in JOINS:
            raise VisitorError(f"Answers are joined by one of: {', '.join(JOINS)}.")
        given = zip_longest(self.answers, self.about[: len(self.answers)])
        checked = dict.fromkeys(tuple(map(visitors.checked_answer, pair)) for pair in given)
        return replace(
            self,
            prompt=visitors.checked_prompt(self.prompt).strip(),
            answers=tuple(answer for answer, _ in checked if answer),
            about=tuple(key for answer, key in checked if answer),
            images=visitors.checked_number(self.images, "number of images", 1, visitors.IMAGES),
            seed=visitors.checked_seed(self.seed),
            model=backend.model_named(self.model),
        )


@dataclass
class Comparison:
    """`findings` is None for a prompt that was not read."""

    order: Order
    columns: dict[str, list[Shot]]
    english: str | None = None
    findings: Findings | None = None
    meaning: Meaning = field(default_factory=Meaning)
    source: Source | None = None
    model: ModelSpec | None = None
    judge: JudgeSpec | None = None

    @property
    def shots(self) -> list[Shot]:
        return [shot for column in self.columns.values() for shot in column]


def compare(backend: Backend, order: Order, *, judged: bool = True) -> Iterator[Comparison]:
    """Yields the comparison before each slow step and at the end. To cancel, stop asking."""
    order = order.checked(backend)
    seeds = range(order.seed, order.seed + order.images)
    names = STRATEGIES + (STEERED,) * order.steered + (CHECKED,) * order.check
    result = Comparison(order, {name: [Shot(seed) for seed in seeds] for name in names})
    slow_ones_last = sorted(names, key=lambda name: name in ("expanded", CHECKED))
    for strategy in slow_ones_last:
        for shot in result.columns[strategy]:
            with _ending(shot):
                for step in _steps(backend, result, strategy, shot, judged):
                    shot.doing = step
                    yield result
    yield result


def preview(backend: Backend, order: Order) -> Iterator[Comparison]:
    """One image for each reading, not judged, in a column named by the answer that it shows."""
    order = order.checked(backend)
    result = Comparison(order, {})
    _read(backend, result)
    findings = result.findings or Findings(order.prompt)
    answers = {r.phrase: Answer(one, r.phrase) for one in findings.alarms for r in one.readings}
    if not answers:
        raise VisitorError("This prompt has no readings to choose between.")
    result.columns = {phrase: [Shot(order.seed)] for phrase in list(answers)[: visitors.PREVIEWS]}
    for phrase, (shot,) in result.columns.items():
        with _ending(shot):
            shot.doing = "Drawing"
            yield result
            shot.prompt = settle(findings.parsed, [answers[phrase]], findings.risks).prompt
            _draw(backend, result, shot)
    yield result


@contextmanager
def _ending(shot: Shot) -> Iterator[None]:
    """A failure stays with its shot."""
    try:
        yield
    except VisitorError as error:
        shot.problem = str(error)
    shot.doing = None


def _read(backend: Backend, result: Comparison) -> None:
    order = result.order
    english = from_russian(backend, order.prompt) if order.russian else order.prompt
    replies = [
        from_russian(backend, reply) if order.russian and not reply.isascii() else reply
        for reply in order.answers
    ]
    with suppress(VisitorError):
        result.findings = read_prompt(backend, english)
    result.english = english
    given = zip(replies, order.about, strict=True)
    result.meaning = meaning_of(given, result.findings or Findings(english))


def _steps(
    backend: Backend, result: Comparison, strategy: str, shot: Shot, judged: bool
) -> Iterator[str]:
    order = result.order
    yield "Writing the prompt"
    if result.english is None:
        _read(backend, result)
    if strategy == "expanded":
        shot.prompt = expand(backend, order.prompt, shot.seed, russian=order.russian)
    elif strategy == "raw":
        shot.prompt = result.english
    else:
        _clarify(backend, result, shot, strategy in (STEERED, CHECKED))
    if strategy == CHECKED and result.findings:
        yield from _check(backend, result, shot)
        return
    raw = result.columns["raw"][shot.seed - order.seed]
    if shot is not raw and (shot.prompt, shot.negative_prompt) == (raw.prompt, None):
        shot.picture, shot.finding, shot.boxes = raw.picture, raw.finding, raw.boxes
        shot.scores, shot.problem = raw.scores, raw.problem
        return
    yield "Loading the models" if backend.is_loading else "Drawing"
    _draw(backend, result, shot)
    # A judge would fail any image against a prompt that it cannot read.
    if judged and backend.setup.judges != () and result.findings:
        yield "Judging"
        _judge(backend, result, shot)


def _clarify(backend: Backend, result: Comparison, shot: Shot, steer: bool) -> None:
    """Steering is what the guard does, so without an answer it guesses as the guard would."""
    english, meaning, findings = str(result.english), result.meaning, result.findings
    answers = [*meaning.answers, *(meaning.guesses if steer else ())]
    shot.notes += meaning.notes
    if not (answers or (steer and findings and findings.risks)):
        unasked = _NOT_READ if findings is None else _CLEAR
        shot.notes.append(_UNANSWERED if findings and findings.ambiguities else unasked)
        shot.prompt = english
        return
    if steer and meaning.guesses:
        shot.notes.append("Where you gave no answer, this guesses the usual sense.")
    if steer or result.order.join == "replace":
        read = findings or Findings(english)
        fixed = settle(read.parsed, answers, () if read.notes else read.risks, steer=steer)
        shot.notes += fixed.notes
        shot.prompt, shot.negative_prompt = fixed.prompt, fixed.negative_prompt
        return
    texts = [answer.text for answer in answers]
    try:
        shot.prompt = rewrite(backend, JOINS[result.order.join], english, shot.seed, texts)
    except VisitorError as error:
        shot.notes.append(f"{error} Your answer was appended instead.")
        shot.prompt = rewrite(backend, "clarified", english, shot.seed, texts)


def _check(backend: Backend, result: Comparison, shot: Shot) -> Iterator[str]:
    """As in the guard, a picture must follow the visitor's answers, and need not follow a guess."""
    asked = str(shot.prompt if result.meaning.answers else result.english)
    # Later tries have other seeds, so the column is no longer "the same as raw".
    shot.notes = [note for note in shot.notes if note not in (_UNANSWERED, _CLEAR)]
    yield from draw_checked(
        shot, partial(_draw, backend, result), lambda picture: backend.score(picture, asked)
    )


def _draw(backend: Backend, result: Comparison, shot: Shot) -> None:
    result.source = result.source or backend.source(result.order.model)
    result.model, can_steer, render = backend.painter(result.source)
    backend.screen()  # Without it, nothing drawn could be shown.
    if shot.negative_prompt and not can_steer:
        shot.notes.append(
            f"This model takes no negative prompt, so “{shot.negative_prompt}” is unused."
        )
        shot.negative_prompt = None
    with told_as("The image model failed, is busy or is out of quota. Try again later."):
        rendering = render(str(shot.prompt), shot.negative_prompt, shot.seed)
    shot.notes += [f"{warning}." for warning in rendering.warnings]
    if rendering.picture is None:  # Its error may quote a provider's reply.
        raise VisitorError("The image model gave no usable image. Try another seed.")
    if reason := backend.withheld(rendering.picture):
        raise VisitorError(reason)
    shot.picture = rendering.picture


def _judge(backend: Backend, result: Comparison, shot: Shot) -> None:
    assert shot.picture and result.findings
    known = russian_case(result.order.prompt) if result.order.russian else None
    case, shown = case_to_judge(result.findings, result.meaning, known), None
    try:
        result.judge, judge = backend.judge()
        with told_as("The judge failed on this image."):
            (assessment,) = judge.assess(case, [shot.picture])
        if not assessment.error:
            shot.scores = assessment.scores
            shown = shown_readings(shot.scores, result.judge.threshold)
            shot.boxes = boxes_of(case, shown, assessment.regions)
    except VisitorError as error:
        shot.notes.append(str(error))
    shot.finding = describe(case, shown, case.meant)
    if shown is not None and result.meaning.has_own_words:
        shot.finding = against_own_words(shot.finding)
