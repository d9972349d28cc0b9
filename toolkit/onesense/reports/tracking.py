"""A report's rates and worst pictures, sent to an experiment tracker through accelerate."""

import math
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from onesense.core.errors import OnesenseError, unknown
from onesense.reports import gallery
from onesense.reports.results import TARGET_WIDTH, run_report
from onesense.reports.shapes import Report
from onesense.reports.tiles import SIDE, boxes, picture_of
from onesense.runs.store import Row, Run, open_run
from onesense.runs.views import JudgeView, judge_view
from onesense.stats.metrics import METRICS

if TYPE_CHECKING:
    from accelerate.tracking import GeneralTracker

TRACKERS = ("tensorboard", "wandb", "mlflow")
_PROJECT = "onesense"
_PICTURES = f"{_PROJECT}/worst_pictures"
_COLUMNS, _ROWS = 4, 3
_CAPTION_HEIGHT = 20


def log_report(
    folder: str | Path,
    log_with: "str | GeneralTracker",
    *,
    step: int | None = None,
    log_dir: str | Path = "logs",
    judge: str | None = None,
) -> None:
    """Log a run's rates and a sheet of its worst pictures.

    `log_with` is tensorboard, which writes under `log_dir`, wandb or mlflow. In a training loop,
    pass `accelerator.get_tracker(name)` instead, which is left open.
    """
    check_tracker(log_with, step)
    run = open_run(folder)
    rows = list(run.rows())
    result = run_report(run, rows, TARGET_WIDTH, judge)
    if not (figures := dict(_figures(result))):
        raise OnesenseError(f"{folder} has no rates to log. Run `onesense judge` on it first.")
    view = judge_view(run.spec, result["judge"])
    worst = gallery.worst(gallery.ranked(rows, view))[: _COLUMNS * _ROWS]
    sheet = _contact_sheet(run, [entry.row for entry in worst], view)
    with _opened(log_with, log_dir) as tracker:
        tracker.log(figures, step=step)
        if sheet:
            _log_sheet(tracker, sheet, step)


def check_tracker(log_with: "str | GeneralTracker", step: int | None) -> None:
    if step is not None and not 0 <= step < 2**63:
        raise OnesenseError(f"--step must be a whole number from 0 up, not {step}.")
    name = log_with if isinstance(log_with, str) else log_with.name
    if name not in TRACKERS:
        raise unknown("tracker", name, TRACKERS)
    if not find_spec(name):
        raise OnesenseError(f"--log-with {name} needs that package. Run `pip install {name}`.")


@contextmanager
def _opened(log_with: "str | GeneralTracker", log_dir: str | Path) -> Iterator["GeneralTracker"]:
    if not isinstance(log_with, str):
        yield log_with
        return
    from accelerate import PartialState, tracking

    PartialState()  # Trackers ask it which process they are in.
    if log_with == "tensorboard":
        tracker = tracking.TensorBoardTracker(_PROJECT, log_dir)
    elif log_with == "wandb":
        tracker = tracking.WandBTracker(os.environ.get("WANDB_PROJECT", _PROJECT))
    else:
        tracker = tracking.MLflowTracker(_PROJECT)
    try:
        tracker.start()
    except Exception as error:  # Each tracker has errors of its own for a missing login or store.
        raise OnesenseError(f"Cannot start {log_with}: {error}") from error
    try:
        yield tracker
    finally:
        tracker.finish()


def _figures(result: Report) -> Iterator[tuple[str, float]]:
    """A lone model is not named, so that the runs of successive checkpoints make one curve."""
    several = len({row["model"] for row in result["results"]}) > 1

    def tag(row: Mapping[str, Any], figure: str) -> str:
        parts = [*[row["model"]] * several, row["strategy"], str(row["judge"]), figure]
        # MLflow takes only these characters, and no part that reads as a relative path.
        return "/".join([_PROJECT, *(re.sub(r"[^\w.-]|^\.", "_", part) for part in parts)])

    sections: dict[str, Sequence[Mapping[str, Any]]] = {
        "": [*result["pooled"], *result["results"]],
        "corrected_": result["corrected"],
    }
    for prefix, rows in sections.items():
        for row in rows:
            for metric in (metric for metric in METRICS if row[metric]):
                yield tag(row, prefix + metric), row[metric]["value"]
                for end in ("low", "high"):
                    yield tag(row, f"{prefix}{metric}_{end}"), row[metric][end]
    for words in result["diversity"]:
        yield tag(words, "entropy"), words["entropy"]


def _contact_sheet(run: Run, rows: Sequence[Row], view: JudgeView) -> Image.Image | None:
    pictures = [(row, picture) for row in rows if (picture := picture_of(run, row))]
    if not pictures:
        return None
    height = SIDE + _CAPTION_HEIGHT
    size = min(len(pictures), _COLUMNS) * SIDE, math.ceil(len(pictures) / _COLUMNS) * height
    sheet = Image.new("RGB", size, "white")
    for index, (row, picture) in enumerate(pictures):
        cell = Image.new("RGB", (SIDE, height), "white")
        small = ImageOps.contain(picture, (SIDE, SIDE))
        cell.paste(small)
        pen = ImageDraw.Draw(cell)
        for sense, region, colour in boxes(row, view):
            corners = [share * length for share, length in zip(region, small.size * 2, strict=True)]
            pen.rectangle(corners, outline=colour, width=2)
            pen.text(
                (corners[0] + 4, corners[1] + 2),
                sense,
                colour,
                font_size=13,
                stroke_width=1,
                stroke_fill="black",
            )
        caption = f"{row.prompt.strategy}, seed {row.prompt.seed}: {gallery.subjects(row.case)[0]}"
        pen.text((4, SIDE + 2), " ".join(caption.split()), "black", font_size=13)
        sheet.paste(cell, (index % _COLUMNS * SIDE, index // _COLUMNS * height))
    return sheet


def _log_sheet(tracker: "GeneralTracker", sheet: Image.Image, step: int | None) -> None:
    if tracker.name == "tensorboard":
        tracker.log_images({_PICTURES: np.asarray(sheet)}, step=step, dataformats="HWC")
    elif tracker.name == "wandb":
        tracker.log_images({_PICTURES: [sheet]}, step=step)
    else:
        with tempfile.TemporaryDirectory() as folder:
            sheet.save(path := Path(folder, f"step-{step or 0}.png"))
            tracker.log_artifact(str(path), _PICTURES)
