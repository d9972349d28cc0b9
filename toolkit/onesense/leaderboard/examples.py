"""The few images that a result shows as examples."""

from collections.abc import Sequence
from itertools import filterfalse, islice
from statistics import fmean

from onesense.core.errors import OnesenseError
from onesense.core.pictures import data_url, read_picture
from onesense.core.privacy import public_text
from onesense.leaderboard.results import EXAMPLES, THUMBNAIL_SIDE, Example
from onesense.models.screening import Screen
from onesense.reports.methods import TEXT_CHARACTERS
from onesense.reports.rendering.presentation import finding
from onesense.runs.store import Row, Run
from onesense.runs.views import JudgeView, group_rows

_MISSES = 4


def choose_examples(
    run: Run, rows: Sequence[Row], view: JudgeView, screen: Screen | None
) -> tuple[Example, ...]:
    """A miss from each of the worst cases, then a success from each of the best.

    A rule picks them so that a submitter cannot. Flagged prompts are never shown, and a
    thumbnail only where `screen` passes it.
    """
    scored = (row for row in rows if not row.case.flags and view.shown(row) is not None)
    cases = list(group_rows(scored, lambda row: row.case.id).values())
    cases.sort(key=lambda group: -fmean(bool(view.missed(row)) for row in group))
    misses = [row for group in cases for row in islice(filter(view.missed, group), 1)]
    successes = [row for group in cases[::-1] for row in islice(filterfalse(view.missed, group), 1)]
    return tuple(
        Example(
            case=public_text(row.case.id),
            prompt=public_text(row.prompt.text or row.case.text, TEXT_CHARACTERS),
            finding=public_text(finding(row.case, view.shown(row)), TEXT_CHARACTERS),
            missed=bool(view.missed(row)),
            thumbnail=_thumbnail(run, row, screen) if screen else None,
        )
        for row in (misses[:_MISSES] + successes)[:EXAMPLES]
    )


def _thumbnail(run: Run, row: Row, screen: Screen) -> str | None:
    try:
        picture = read_picture(run.file(str(row.path)))
    except OnesenseError:
        return None
    return data_url(picture, THUMBNAIL_SIDE) if screen.flags(picture) is None else None
