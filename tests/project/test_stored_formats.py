"""What a release stored still opens. Databases and result files are tested with their packages."""

import json
import shutil
import sys

import pytest

import onesense
from support import user_code
from support.paths import ROOT

STORED = ROOT / "tests/data"
EXPORTED = list(map(json.loads, (STORED / "run-format-1.export.jsonl").read_text().splitlines()))


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(STORED / "run-format-1", tmp_path / "run")


def test_a_run_opens_whole(run):
    for row, stored in zip(onesense.export(run), EXPORTED, strict=True):
        assert {key: row[key] for key in stored} == stored
    assert onesense.verify(run)["damage"] == []
    status = onesense.status(run)
    assert status["complete"] and [problem["stage"] for problem in status["problems"]] == [
        "rewrite"
    ]


@pytest.mark.parametrize(("number", "strategies"), [(2, 3), (3, 2)])
def test_a_run_of_a_later_format_opens_whole(number, strategies):
    run = STORED / f"run-format-{number}"
    stored = run.with_suffix(".export.jsonl").read_text().splitlines()
    for row, line in zip(onesense.export(run), stored, strict=True):
        assert json.loads(line).items() <= json.loads(json.dumps(row)).items()
    assert len({row["strategy"] for row in onesense.report(run)["results"]}) == strategies


def test_a_run_of_format_2_grows_with_code_that_its_user_names(cli, tmp_path, monkeypatch):
    run = shutil.copytree(STORED / "run-format-2", tmp_path / "run")
    (tmp_path / "our_lab.py").write_text(user_code.MODEL + user_code.JUDGE + user_code.STRATEGY)
    monkeypatch.syspath_prepend(tmp_path)
    refusal = cli("run", "--out", run, "--seeds", 1, code=2).err
    cli("run", "--out", run, *refusal.partition("add: ")[2].split())
    del sys.modules["our_lab"]
    assert len(list(onesense.export(run))) == 8


def test_a_run_keeps_its_rates_and_audit(run):
    report = onesense.report(run)
    raw = {r["judge"]: r["hdr"]["value"] for r in report["results"] if r["strategy"] == "raw"}
    assert (raw["yes-probability:seer"], raw["human"], len(raw)) == (50, 0, 3)
    assert {row["strategy"] for row in report["corrected"]} == {"raw", "expanded", "clarified"}


def test_a_run_takes_new_work_and_repeats_none(cli, run):
    """Its servers are gone, so any repeated request would fail."""
    cli("run", "--out", run, "--retries", 0)
    cli("run", "--out", run, "--model", "pictograms", "--judge", "none")
    cli("rescore", run, "votes:seer", "--threshold", 0.5)
    rows = list(onesense.export(run))
    assert [row["path"] for row in rows if not row["control"]] == [r["path"] for r in EXPORTED]
    assert len(rows) == 2 * len(EXPORTED)


@pytest.mark.parametrize(("stored", "wording"), [(1, 1), (2, 1), (None, 2)])
def test_a_run_grows_into_format_3_and_keeps_its_wording(tmp_path, stored, wording):
    if stored:
        shutil.copytree(STORED / f"run-format-{stored}", tmp_path, dirs_exist_ok=True)
    for seeds in ("1", "2"):
        onesense.plan(tmp_path, onesense.Request(models=["pictograms"], seeds=seeds, judges=[]))
        spec = json.loads((tmp_path / "spec.json").read_text())
        assert (spec["format"], spec["wording"], spec["vocabulary"]) == (3, wording, {})


def test_a_dataset_is_read_back(tmp_path):
    onesense.import_images(STORED / "dataset-format-1", tmp_path)

    def kept(rows, judge):
        return {
            (row["case"], row["strategy"], row["intended"]): (row["prompt"], row["scores"][judge])
            for row in rows
        }

    imported = kept(onesense.export(tmp_path), "dataset-yes-probability:seer")
    assert imported == kept(EXPORTED, "yes-probability:seer")
