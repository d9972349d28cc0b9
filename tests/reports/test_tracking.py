"""Logging a report to TensorBoard, read back with TensorBoard's own reader."""

import io

import pytest
from accelerate import PartialState
from accelerate.tracking import TensorBoardTracker
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from onesense.reports import tracking
from support.fabricated import UNSCORED, fabricate, homonym


@pytest.fixture(autouse=True)
def fresh_accelerate():
    yield
    PartialState._reset_state()


def checkpoint(folder, duplicates):
    def shows(slot):
        return "ab" if slot.seed < duplicates else "a"

    marks = {"regions": {"a": (0, 0, 0.5, 0.5)}}
    return fabricate(folder, [homonym("bat")], shows, model=folder.name, verdicts=marks)


def logged(folder):
    return EventAccumulator(str(folder)).Reload()


def test_checkpoints_make_one_curve_with_their_worst_pictures(cli, tmp_path):
    for step, duplicates in ((100, 5), (200, 2)):
        run = checkpoint(tmp_path / f"step-{step}", duplicates)
        flags = ("--log-with", "tensorboard", "--step", step, "--log-dir", tmp_path / "logs")
        assert cli("report", run, "--json", *flags).json["results"]
    events = logged(tmp_path / "logs/onesense")
    assert [(e.step, e.value) for e in events.Scalars("onesense/raw/set/hdr")] == [
        (100, 50),
        (200, 20),
    ]
    sheets = events.Images("onesense/worst_pictures")
    assert [(sheet.width // 256, sheet.height // 256) for sheet in sheets] == [(4, 2), (2, 1)]
    assert Image.open(io.BytesIO(sheets[0].encoded_image_string)).getpixel((0, 60)) == (
        255,
        210,
        63,
    )


def test_a_training_loops_own_tracker_stays_open(tmp_path):
    PartialState()
    tracker = TensorBoardTracker("training", tmp_path)
    tracker.start()
    writer = tracker.writer.file_writer
    tracking.log_report(checkpoint(tmp_path / "run", 1), tracker, step=7)
    assert tracker.writer.file_writer is writer
    tracker.finish()
    assert logged(tmp_path / "training").Scalars("onesense/raw/set/hdr")[0].step == 7


def test_mistakes_are_named(cli, tmp_path, monkeypatch):
    run = fabricate(tmp_path / "unscored", [homonym("bat")], lambda slot: UNSCORED)
    assert "no rates to log" in cli("report", run, "--log-with", "tensorboard", code=2).err
    run, file = checkpoint(tmp_path / "run", 1), tmp_path / "run/spec.json"
    flags = ("report", run, "--log-with", "tensorboard")
    assert "Cannot start tensorboard" in cli(*flags, "--log-dir", file, code=2).err
    assert "from 0 up" in cli(*flags, "--step", -1, code=2).err
    assert "needs --log-with" in cli("report", run, "--step", 1, code=2).err
    monkeypatch.setattr(tracking, "find_spec", lambda name: None)
    assert "pip install wandb" in cli("report", run, "--log-with", "wandb", code=2).err
