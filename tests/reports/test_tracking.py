"""Logging a report to TensorBoard and to W&B offline, read back from their own files."""

import io
import json

import pytest
from accelerate import Accelerator, PartialState
from accelerate.state import AcceleratorState
from accelerate.tracking import TensorBoardTracker
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from onesense.reports.rendering import tracking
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


def test_the_tracker_that_other_ranks_get_logs_nothing(tmp_path):
    blank = Accelerator(cpu=True).get_tracker("wandb")  # Only the main process starts any.
    tracking.log_report(tmp_path / "not written yet", blank, step=1)
    AcceleratorState._reset_state()


def test_an_open_wandb_run_stays_open_and_keeps_late_reports_and_its_own_steps(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for folder in ("DATA", "CACHE", "CONFIG"):
        monkeypatch.setenv(f"WANDB_{folder}_DIR", str(tmp_path))
    import wandb
    from wandb.proto.wandb_internal_pb2 import Record

    with wandb.init(mode="offline", dir=tmp_path, settings={"console": "off"}) as run:
        run.log({"loss": 3}, step=900)
        for step, duplicates in ((100, 5), (200, 2)):
            tracking.log_report(checkpoint(tmp_path / str(step), duplicates), "wandb", step=step)
            assert wandb.run is run
        run.log({"loss": 2}, step=901)
    wandb.teardown()
    content, rows = next(tmp_path.rglob("*.wandb")).read_bytes(), []
    for record in map(Record.FromString, leveldb_records(content)):
        rows.append(
            {"/".join(i.nested_key) or i.key: json.loads(i.value_json) for i in record.history.item}
        )
    hdr = "onesense/raw/set/hdr"
    assert [(row["onesense/step"], row[hdr]) for row in rows if hdr in row] == [
        (100, 50),
        (200, 20),
    ]
    assert [(row["_step"], row["loss"]) for row in rows if "loss" in row] == [(900, 3), (901, 2)]


def leveldb_records(content):
    """After W&B's header, pieces have a checksum, a length and a kind, in blocks of 32 KiB."""
    place, record = 7, b""
    while place + 7 <= len(content):
        length, kind = int.from_bytes(content[place + 4 : place + 6], "little"), content[place + 6]
        record += content[place + 7 : place + 7 + length]
        place += 7 + length
        place += -place % 2**15 * (-place % 2**15 < 7)
        if kind in (1, 4):  # The whole record, or its last piece.
            yield record
            record = b""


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
