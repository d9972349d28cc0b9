"""A verdict on one image, as a sentence and as labels to filter by."""

from dataclasses import dataclass

from onesense.core.nouns import Case, Reading
from onesense.reports.rendering.presentation import finding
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
