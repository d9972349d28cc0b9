"""One picture of a column, its verdict in words, and drawing it again as the guard does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from PIL import Image

from onesense.checks import Score
from onesense.checks.redrawing import TRIES, Try, best, draw_until_ok
from onesense.core.nouns import Case, Reading
from onesense.demo.visitors import VisitorError
from onesense.reports.rendering.presentation import finding
from onesense.reports.rendering.tiles import Box, boxes_of
from onesense.stats.metrics import is_miss, outcomes

# Each label's metric and the value that earns it. The worst come first.
_LABELS = {
    "Several senses": ("hdr", True),
    "No sense found": ("pffr", True),
    "Not as meant": ("faithfulness", False),
    "As meant": ("faithfulness", True),
    "One sense": ("single_sense", True),
}
_UNSCORED = "Not scored"
LABELS = (*_LABELS, _UNSCORED)


@dataclass(frozen=True)
class Finding:
    """`good` is None where the verdict is neither good nor bad news."""

    text: str
    labels: tuple[str, ...] = ()
    good: bool | None = None


def describe(case: Case, shown: set[str] | None, meant: tuple[str, ...]) -> Finding:
    text = finding(case, shown)
    if shown is None:
        return Finding(text, (_UNSCORED,))
    if case.type == "prompt":  # Its one reading is the prompt itself.
        text = "shows the prompt" if shown else "does not show the prompt"
    elif not shown:
        text = f"shows none of: {', '.join(_name(reading) for reading in case.readings)}"
    seen = {(outcome.metric, outcome.hit) for outcome in outcomes(case, shown, meant)}
    if meant:  # Showing one of a group's meant readings is enough.
        wanted = [reading for reading in case.readings if reading.id in meant]
        met = {r.group for r in wanted} == {r.group for r in wanted if r.id in shown}
        seen.discard(("faithfulness", not met))
    labels = tuple(label for label, rule in _LABELS.items() if rule in seen)
    return Finding(text, labels, not is_miss(case, shown, meant) if labels else None)


def _name(reading: Reading) -> str:
    return reading.id if reading.group == "sense" else reading.phrase


def against_own_words(found: Finding) -> Finding:
    """The judge knows the listed readings only, so it cannot say that other words were met."""
    if found.labels[:1] == ("Several senses",):
        return found
    return Finding(found.text, ("Not judged against your answer",))


@dataclass
class Shot:
    """One column's work for one seed. `doing` is None once it has ended, well or not."""

    seed: int
    doing: str | None = "Waiting"
    prompt: str | None = None
    negative_prompt: str | None = None
    picture: Image.Image | None = None
    finding: Finding | None = None
    scores: dict[str, float] = field(default_factory=dict)
    boxes: list[Box] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problem: str | None = None
    matches_filter: bool = False
    rejected: list["Shot"] = field(default_factory=list)


def draw_checked(
    shot: Shot, draw: Callable[[Shot], None], check: Callable[[Image.Image], Score]
) -> Iterator[str]:
    """Yields what it is about to do. A step that fails ends the tries, and costs no picture."""
    drawn, tries = list[Shot](), list[Try]()

    def draw_try(seed: int) -> Image.Image | None:
        draw(attempt := replace(shot, seed=seed, doing=None, notes=[], rejected=[]))
        drawn.append(attempt)
        return attempt.picture

    try:
        yield "Drawing and checking"
        for made in draw_until_ok(draw_try, check, shot.seed):
            tries.append(made)
            _show_score(drawn[-1], made)
            if not made.score.ok and made.number < TRIES:
                shot.rejected = list(drawn)
                yield f"Drawing and checking try {made.number + 1}"
    except VisitorError as error:
        if not drawn:
            raise
        shot.notes.append(f"Try {len(tries) + 1} went unchecked. {error}")
    kept = drawn[best(tries).number - 1 if tries else 0]
    if kept.finding and not kept.finding.good:
        kept.finding = replace(kept.finding, labels=("No try passed; this is the best",))
    rejected = [attempt for attempt in drawn[: len(tries)] if attempt is not kept]
    vars(shot).update(vars(kept), notes=shot.notes + kept.notes, rejected=rejected)


def _show_score(attempt: Shot, made: Try) -> None:
    score = made.score
    label = f"Try {made.number} {'passed' if score.ok else 'was rejected'}"
    attempt.finding = Finding(" ".join(score.reasons), (label,), score.ok)
    attempt.scores, attempt.notes = score.scores, attempt.notes + score.notes
    if score.case:
        attempt.boxes = boxes_of(score.case, set(score.shows), score.regions)
