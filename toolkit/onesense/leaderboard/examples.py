"""The few images that a result shows as examples."""

from collections.abc import Callable, Sequence

from PIL import Image

from onesense.core.errors import OnesenseError
from onesense.core.pictures import data_url, read_picture
from onesense.core.privacy import public_text
from onesense.leaderboard.results import EXAMPLES, THUMBNAIL_SIDE, Example
from onesense.reports.methods import TEXT_CHARACTERS
from onesense.reports.rendering.presentation import finding
from onesense.runs.store import Row, Run
from onesense.runs.views import JudgeView, group_rows

ImageCheck = Callable[[Image.Image], bool]
_MISSES = 4


def choose_examples(
    run: Run, rows: Sequence[Row], view: JudgeView, may_show: ImageCheck | None
) -> tuple[Example, ...]:
    """A miss from each of the worst cases, then a success from each of the best.

    A rule picks them so that a submitter cannot. Flagged prompts are never shown.
    """
    scored = (row for row in rows if not row.case.flags and view.shown(row) is not None)
    cases = [
        [(bool(view.missed(row)), row) for row in group]
        for group in group_rows(scored, lambda row: row.case.id).values()
    ]
    cases.sort(key=lambda marks: -sum(missed for missed, _ in marks) / len(marks))
    misses = [row for marks in cases if (row := _first(marks, missed=True))][:_MISSES]
    successes = [row for marks in reversed(cases) if (row := _first(marks, missed=False))]
    return tuple(
        Example(
            case=public_text(row.case.id),
            prompt=public_text(row.prompt.text or row.case.text, TEXT_CHARACTERS),
            finding=public_text(finding(row.case, view.shown(row)), TEXT_CHARACTERS),
            missed=bool(view.missed(row)),
            thumbnail=_thumbnail(run, row, may_show) if may_show else None,
        )
        for row in (misses + successes)[:EXAMPLES]
    )


def _first(marks: Sequence[tuple[bool, Row]], *, missed: bool) -> Row | None:
    return next((row for mark, row in marks if mark == missed), None)


def _thumbnail(run: Run, row: Row, may_show: ImageCheck) -> str | None:
    try:
        picture = read_picture(run.file(str(row.path)))
    except OnesenseError:
        return None
    return data_url(picture, THUMBNAIL_SIDE) if may_show(picture) else None
