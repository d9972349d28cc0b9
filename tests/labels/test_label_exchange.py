import csv
import io
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from scripted import MODEL, small_run, truth, write_csv

from onesense.labels.kappa import annotator_agreement
from onesense.labels.people import password_matches
from onesense.labels.study import Study
from onesense.runs.store import open_run
from support.paths import snapshot

WORKERS = ("=worker-one()", "worker'); DROP TABLE answers;--", "worker-three")


def unanimous(folder):
    tasks = Study(folder).tasks.items()
    return [(w, key, "|".join(truth(t.case.id)[::-1]).upper()) for key, t in tasks for w in WORKERS]


def test_imported_labels_reach_the_report_and_names_stay_behind(cli, tmp_path):
    run = small_run(tmp_path / "run")
    assert annotator_agreement(open_run(run)) is None
    file = write_csv(tmp_path / "f.csv", unanimous(run))
    assert cli("labels", "import", run, file, "--json").json["settled"] == 32
    _, human = cli("report", run, "--json", "--out", run).json["results"]
    assert (human["judge"], human["hdr"]["value"], human["pffr"]["value"]) == ("human", 25, 25)
    scores = {line["case"]: line["scores"]["human"] for line in cli("export", run).lines}
    assert scores["w1"] == {"a": 0, "b": 1}
    naming = [path.name for path, content in snapshot(run).items() if b"worker" in content]
    assert naming == ["labels.sqlite"]

    exported = cli("labels", "export", run).out
    assert next(csv.DictReader(io.StringIO(exported)))["worker"] == "'=worker-one()"
    file.write_text(exported, encoding="utf-8")
    again = cli("labels", "import", run, file, "--json").json
    assert (again["added"], again["repeats"]) == (0, 96)


def test_disagreement_is_unscored_until_another_method_settles_it(cli, tmp_path):
    run = small_run(tmp_path / "run", words=1, seeds=1)
    rows = [(f"u{number}", "images/any.png", label) for number, label in enumerate("ababababa")]
    cli("labels", "import", run, write_csv(tmp_path / "f.csv", rows))
    assert cli("export", run).json["unscored"] == {"human": "not_aggregated"}
    cli("labels", "protocol", run, "--method", "majority")
    assert cli("export", run).json["scores"]["human"] == {"a": 1, "b": 0}


@pytest.mark.parametrize(
    ("task", "label", "cause"),
    [
        ("t0", "a", "is no task or image"),
        ("images/any.png", "a", "has several tasks"),
        (None, "c", "Choose from: a, b, none"),
        (None, "a|none", "contradicts"),
    ],
)
def test_one_bad_row_refuses_the_whole_import(cli, tmp_path, task, label, cause):
    run = small_run(tmp_path / "run")
    rows = unanimous(run)
    file = write_csv(tmp_path / "f.csv", [*rows, ("u", task or rows[0][1], label)])
    before = snapshot(run)
    error = cli("labels", "import", run, file, code=2).err
    assert cause in error and "line 98" in error
    assert snapshot(run) == before


def test_the_task_sheet_hides_the_model_and_comes_back_as_gold(cli, tmp_path):
    run, out = small_run(tmp_path / "run"), tmp_path / "out"
    cli("labels", "tasks", run, "--out", out)
    sheet = (out / "tasks.csv").read_text(encoding="utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(sheet)))
    assert len(rows) == 32 and all((out / row["image"]).is_file() for row in rows)
    assert MODEL not in sheet and "raw" not in sheet
    (out / "tasks.csv").write_text(sheet.replace(",,\n", ",,b|a\n", 2), encoding="utf-8")
    assert cli("labels", "import", run, out / "tasks.csv", "--gold", "--json").json == {"gold": 2}
    gold = csv.DictReader(io.StringIO(cli("labels", "export", run, "--what", "gold").out))
    assert [(g["task"], g["label"]) for g in gold] == [(row["task"], "a|b") for row in rows[:2]]


def run_with_stored_labels(folder, dump):
    run = small_run(folder, words=4, seeds=1)
    with closing(sqlite3.connect(run / "labels.sqlite")) as db:
        db.executescript(Path(__file__).with_name(dump).read_text())
    return run


def test_a_format_2_database_opens_whole(cli, tmp_path):
    run = run_with_stored_labels(tmp_path, "format_2.sql")
    assert cli("labels", "protocol", run, "--json").json["exam_tasks"] == 1
    status = cli("labels", "status", run, "--json").json
    assert (status["gold"], status["tasks"]["settled_by_organiser"]) == (1, 1)
    assert [split["answers"] for split in status["split"]] == [{"b": 2, "a": 1}]
    assert [(p["name"], p["state"], p["answers"]) for p in status["annotators"]] == [
        *((name, "labelling", 3) for name in "uvw"),
        ("x", "failed the exam", 0),
    ]
    assert password_matches(run, "u", "dff32e-c9c8dd-1f080c-5944a0")
    labels = [row["scores"].get("human") for row in cli("export", run).lines]
    assert labels == [{"a": 1, "b": 0}, None, {"a": 1, "b": 1}, {"a": 0, "b": 0}]


def test_a_format_1_database_opens_and_a_later_one_is_refused(cli, tmp_path):
    run = run_with_stored_labels(tmp_path, "format_1.sql")
    assert cli("labels", "protocol", run, "--json").json["exam_tasks"] == 0
    status = cli("labels", "status", run, "--json").json
    assert (status["gold"], [p["answers"] for p in status["annotators"]]) == (1, [3, 3, 3])
    assert cli("report", run, "--json").json["results"][1]["hdr"]["value"] == 25

    with closing(sqlite3.connect(run / "labels.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "Upgrade onesense" in cli("labels", "status", run, code=2).err
    (run / "labels.sqlite").write_text("not a database, but long enough to have a header")
    assert "labels.sqlite" in cli("labels", "status", run, code=2).err
