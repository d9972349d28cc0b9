"""A report's rates and worst pictures, sent to an experiment tracker."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from onesense.core.errors import OnesenseError, unknown
from onesense.reports.rendering import gallery
from onesense.reports.rendering.tiles import SIDE, boxes, picture_of
from onesense.reports.results import TARGET_WIDTH, run_report
from onesense.reports.shapes import Report
from onesense.runs.store import Row, Run, open_run
from onesense.runs.views import JudgeView, judge_view
from onesense.stats.metrics import METRICS

if TYPE_CHECKING:
    from accelerate.tracking import GeneralTracker

TRACKERS = ("tensorboard", "wandb", "mlflow")
_PROJECT = "onesense"
_PICTURES = f"{_PROJECT}/worst_pictures"
_STEP = f"{_PROJECT}/step"
_COLUMNS, _ROWS = 4, 3
_CAPTION_HEIGHT = 20
_Figures = dict[str, float]
_Sheet = Image.Image | None
# By W&B run, the row of its history that holds our last report.
_wandb_rows: dict[str, int] = {}


def log_report(
    folder: str | Path,
    log_with: "str | GeneralTracker",
    *,
    step: int | None = None,
    log_dir: str | Path = "logs",
    judge: str | None = None,
) -> None:
    """Log a run's rates and a sheet of its worst pictures.

    Args:
        folder: The run.
        log_with: tensorboard, wandb or mlflow. A W&B or MLflow run that is open is used and left
            open. So is `accelerator.get_tracker(name)`, which may be given on every rank: only the
            main process logs.
        step: The training step to log them at.
        log_dir: Where tensorboard writes.
        judge: As in `report`.
    """
    if not (isinstance(log_with, str) or hasattr(log_with, "tracker")):
        return  # accelerate starts its trackers on the main process alone.
    name = log_with if isinstance(log_with, str) else log_with.name
    check_tracker(name, step)
    run = open_run(folder)
    rows = list(run.rows())
    result = run_report(run, rows, TARGET_WIDTH, judge)
    if not (figures := dict(_figures(result))):
        raise OnesenseError(f"{folder} has no rates to log. Run `onesense judge` on it first.")
    view = judge_view(run.spec, result["judge"])
    worst = gallery.worst(gallery.ranked(rows, view))[: _COLUMNS * _ROWS]
    sheet = _contact_sheet(run, [entry.row for entry in worst], view)
    with ExitStack() as closing:
        try:
            tracker = (
                _open(name, log_dir, closing) if isinstance(log_with, str) else log_with.tracker
            )
        except Exception as error:  # Each has errors of its own for a missing login or store.
            raise OnesenseError(f"Cannot start {name}: {error}") from error
        log = {"tensorboard": _to_tensorboard, "wandb": _to_wandb, "mlflow": _to_mlflow}[name]
        log(tracker, figures, sheet, step)


def check_tracker(name: str, step: int | None) -> None:
    if step is not None and not 0 <= step < 2**63:
        raise OnesenseError(f"--step must be a whole number from 0 up, not {step}.")
    if name not in TRACKERS:
        raise unknown("tracker", name, TRACKERS)
    if not find_spec(name):
        raise OnesenseError(f"--log-with {name} needs that package. Run `pip install {name}`.")


def _open(name: str, log_dir: str | Path, closing: ExitStack) -> Any:
    """The caller's run where one is open, or else one that `closing` ends."""
    if name == "tensorboard":
        from torch.utils.tensorboard import SummaryWriter

        return closing.enter_context(SummaryWriter(str(Path(log_dir, _PROJECT))))
    if name == "wandb":
        import wandb

        project = os.environ.get("WANDB_PROJECT", _PROJECT)
        return wandb.run or closing.enter_context(wandb.init(project=project))
    import mlflow

    if active := mlflow.active_run():
        return active
    if "MLFLOW_RUN_ID" in os.environ:
        return closing.enter_context(mlflow.start_run())
    # Not `set_experiment`, which would send the caller's later runs there too.
    project = os.environ.get("MLFLOW_EXPERIMENT_NAME", _PROJECT)
    known = mlflow.get_experiment_by_name(project)
    experiment = known.experiment_id if known else mlflow.create_experiment(project)
    return closing.enter_context(mlflow.start_run(experiment_id=experiment))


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
            place = corners[0] + 4, corners[1] + 2
            pen.text(place, sense, colour, font_size=13, stroke_width=1, stroke_fill="black")
        caption = f"{row.prompt.strategy}, seed {row.prompt.seed}: {gallery.subjects(row.case)[0]}"
        pen.text((4, SIDE + 2), " ".join(caption.split()), "black", font_size=13)
        sheet.paste(cell, (index % _COLUMNS * SIDE, index // _COLUMNS * height))
    return sheet


def _to_tensorboard(writer: Any, figures: _Figures, sheet: _Sheet, step: int | None) -> None:
    for tag, value in figures.items():
        writer.add_scalar(tag, value, step)
    if sheet:
        writer.add_image(_PICTURES, np.asarray(sheet), step, dataformats="HWC")
    writer.flush()


def _to_wandb(run: Any, figures: _Figures, sheet: _Sheet, step: int | None) -> None:
    """W&B drops whatever is logged below its own step, which only rises.

    So a report has a step axis of its own, and joins the row in hand without moving W&B's on.
    """
    import wandb

    values: dict[str, Any] = {**figures, **({_PICTURES: wandb.Image(sheet)} if sheet else {})}
    if step is not None:
        for tag in values:
            run.define_metric(tag, step_metric=_STEP)
        values[_STEP] = step
    if _wandb_rows.get(run.id) == run.step:
        run.log({}, commit=True)  # A row holds one report.
    run.log(values, commit=False)
    _wandb_rows[run.id] = run.step


def _to_mlflow(run: Any, figures: _Figures, sheet: _Sheet, step: int | None) -> None:
    import mlflow

    mlflow.log_metrics(figures, step=step, run_id=run.info.run_id)
    if sheet:
        file = f"{_PICTURES}/step-{step or 0}.png"
        mlflow.MlflowClient().log_image(run.info.run_id, sheet, file)
