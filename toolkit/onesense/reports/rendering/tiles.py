"""A picture as pages show it: small, with its verdict and where each sense was seen."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from PIL import Image

from onesense.core.errors import OnesenseError
from onesense.core.nouns import Case, Region
from onesense.core.pictures import data_url, read_picture
from onesense.reports.rendering.presentation import finding, model_name, what_was_meant
from onesense.runs.store import Row, Run
from onesense.runs.views import JudgeView
from onesense.stats.metrics import sense_name

SIDE = 256
_COLOURS = ("#ffd23f", "#4cc9f0", "#ff8fc7", "#8be36a", "#ffa552")
_READERS = 4


class Box(NamedTuple):
    sense: str
    region: Region
    colour: str


class Tile(NamedTuple):
    """`image` is a data URL, or None where there is no file to read."""

    row: Row
    view: JudgeView
    image: str | None
    model: str
    finding: str
    meant: str | None
    boxes: list[Box]


def tiles(run: Run, rows: Sequence[Row], view: JudgeView) -> list[Tile]:
    with ThreadPoolExecutor(_READERS) as readers:  # Decoding is most of a page's time.
        return list(readers.map(lambda row: _tile(run, row, view), rows))


def picture_of(run: Run, row: Row) -> Image.Image | None:
    try:
        return read_picture(run.file(row.path)) if row.path else None
    except OnesenseError:
        return None  # The scores outlive the file.


def boxes(row: Row, view: JudgeView) -> list[Box]:
    verdict = row.verdicts.get(view.judge or "")
    return boxes_of(row.case, view.shown(row), verdict.regions if verdict else {})


def boxes_of(case: Case, shown: set[str] | None, regions: Mapping[str, Region]) -> list[Box]:
    """For the senses that count as shown. A sense has the same colour in each of its pictures."""
    return [
        Box(sense_name(reading), regions[reading.id], _COLOURS[index % len(_COLOURS)])
        for index, reading in enumerate(case.readings)
        if shown and reading.id in shown and reading.id in regions
    ]


def _tile(run: Run, row: Row, view: JudgeView) -> Tile:
    picture, control = picture_of(run, row), run.spec.models[row.model].is_control
    return Tile(
        row=row,
        view=view,
        image=data_url(picture, SIDE) if picture else None,
        model=model_name({"model": row.model, "control": control}),
        finding=finding(row.case, view.shown(row), brief=True),
        meant=what_was_meant(row.case, row.meant),
        boxes=boxes(row, view),
    )
