"""Gold answers, split answers and redrawn images never bend a label."""

import json

import pytest
from PIL import Image
from scripted import NO_CHECKS, QUICK_ENTRY, Team, small_run, truth, write_csv, wrong

import onesense
from onesense.labels import commands
from onesense.labels.audit import load_audit
from onesense.labels.organiser import Organiser
from onesense.labels.study import Study


def human_scores(run):
    return [row["scores"].get("human") for row in onesense.export(run)]


def test_gold_is_no_label_and_a_disputed_one_is_flagged(cli, tmp_path):
    run = small_run(tmp_path / "run", words=1, seeds=1)
    (task,) = Study(run).tasks
    cli("labels", "import", run, write_csv(tmp_path / "g.csv", [("", task, "a")]), "--gold")
    assert human_scores(run) == [None]
    cli("labels", "import", run, write_csv(tmp_path / "f.csv", [(w, task, "b") for w in "uvw"]))
    assert human_scores(run) == [{"a": 0, "b": 1}]
    assert commands.status(run)["disputed_gold"] == [
        {"task": task, "answers": {"b": 3}, "gold": "a"}
    ]
    assert "Disputed gold answers: 1" in cli("labels", "status", run).out


def test_a_split_stays_open_until_the_organiser_or_more_answers_settle_it(cli, tmp_path):
    run = small_run(tmp_path / "run", words=1, seeds=1)
    (task,) = Study(run).tasks
    rows = [("u", task, "a|b"), ("v", task, "a|b"), ("w", task, "a"), ("U", task, "a|b")]
    imported = cli("labels", "import", run, write_csv(tmp_path / "f.csv", rows), "--json").json
    assert (imported["repeats"], imported["pending"]) == (1, 1)
    assert cli("labels", "aggregate", tmp_path / "f.csv", "--json").json == {task: "pending"}
    assert "disagree" in cli("export", run).json["unscored"]["human"]
    assert commands.status(run)["split"][0]["answers"] == {"a|b": 2, "a": 1}
    cli("labels", "settle", run, task, "B")
    assert f"Ruling on {task}: b" in cli("labels", "status", run).out
    cli("labels", "settle", run, task, "--undo")
    assert human_scores(run) == [None]
    assert "no ruling" in cli("labels", "settle", run, task, "--undo", code=2).err
    cli("labels", "settle", run, task, "B")
    assert human_scores(run) == [{"a": 0, "b": 1}]
    cli("labels", "import", run, write_csv(tmp_path / "f.csv", [("x", task, "a|b")]))
    assert human_scores(run) == [{"a": 1, "b": 1}]


def test_a_corrected_rate_allows_for_the_images_that_people_split_on(cli, tmp_path):
    run = small_run(tmp_path / "run", words=40, seeds=2)
    cli("audit", run, "--size", 80)
    assert len(load_audit(run).in_labelling_order()) == 80
    rows = [
        (worker, key, "a" if worker == "w" or len(truth(task.case.id)) < 2 else "a|b")
        for key, task in Study(run).tasks.items()
        for worker in "uvw"
    ]
    cli("labels", "import", run, write_csv(tmp_path / "f.csv", rows))
    (result,) = onesense.report(run)["corrected"]
    assert (result["waiting"], result["hdr"]["value"]) == (20, 0)
    assert result["hdr"]["high"] > 25


def test_unblocking_undoes_a_failed_exam_behind_a_later_block(tmp_path):
    rules = NO_CHECKS | {"exam_tasks": 2, "exam_pass": 2}
    team = Team(small_run(tmp_path), "u", golds=2, **rules)
    team.work("u", wrong)
    commands.block(tmp_path, "U")
    commands.unblock(tmp_path, "U")
    screen = team.dispatcher.screen("u")
    assert (screen.kind, screen.done) == ("exam", 0)


@pytest.mark.parametrize(("test", "stalled"), [("exam", 0), ("training", 2)])
def test_after_a_retake_the_run_finishes_or_says_what_it_needs(cli, tmp_path, test, stalled):
    rules = NO_CHECKS | {f"{test}_tasks": 2, "exam_pass": 2 * (test == "exam")}
    team = Team(small_run(tmp_path, words=3, seeds=1), *"uvwx", "organiser", golds=2, **rules)
    team.work("u", wrong)
    commands.unblock(tmp_path, "u")
    for name in "uvw":
        team.work(name)
    assert (
        human_scores(tmp_path).count(None) == len(commands.status(tmp_path)["stalled"]) == stalled
    )
    assert ("invite another annotator" in cli("labels", "status", tmp_path).out) == bool(stalled)
    assert Organiser(team.study).dispute_screen("organiser").total == (stalled or 2)
    team.work("x")
    assert None not in human_scores(tmp_path)


@pytest.mark.parametrize("mend", ["change", "remove"])
@pytest.mark.parametrize(
    "rules",
    [{"training_tasks": 1}, {"exam_tasks": 1, "exam_pass": 1}, {"honeypot_share": 0.9}],
    ids=["training", "exam", "honeypot"],
)
def test_mending_a_wrong_gold_answer_releases_its_victim_alone(tmp_path, rules, mend):
    team = Team(small_run(tmp_path), "victim", "careless", "organiser", **NO_CHECKS | rules)
    organiser, (task, spare, *_) = Organiser(team.study), team.study.tasks
    organiser.answer_gold("organiser", task, ["b"])
    team.work("victim")
    team.work("careless", lambda _: ["none"])
    assert [person["blocked"] for person in commands.status(tmp_path)["annotators"]] == [True] * 2
    if mend == "change":
        organiser.answer_gold("organiser", task, ["a"])
    else:
        organiser.answer_gold("organiser", spare, ["a"])
        organiser.remove_gold("organiser", task)
    blocked = [person["blocked"] for person in commands.status(tmp_path)["annotators"]]
    assert blocked == [mend == "change", False]
    assert team.dispatcher.screen("victim").task


def test_the_answer_that_blocks_is_no_vote(cli, tmp_path):
    team = Team(
        small_run(tmp_path), "u", "v", "organiser", golds=1, **QUICK_ENTRY, honeypot_share=0.9
    )
    honeypot = team.work("u", wrong)[-1]
    while team.dispatcher.screen("v").task != honeypot:
        team.answer("v")
    team.answer("v")

    def voters():
        return [
            row[0] for row in cli("labels", "export", tmp_path).out.split() if honeypot.id in row
        ]

    assert voters() == ["v"]
    commands.unblock(tmp_path, "u")
    assert voters() == ["v"]
    Organiser(team.study).answer_gold("organiser", honeypot.id, ["b"])
    assert voters() == ["u", "v"]


def test_undo_treats_a_honeypot_like_any_task_and_gold_cannot_run_short(tmp_path):
    rules = QUICK_ENTRY | {"honeypot_share": 0.5}
    team = Team(small_run(tmp_path), "u", "organiser", golds=1, **rules)
    for _ in range(8):
        task = team.dispatcher.screen("u").task
        assert team.answer("u").can_undo
        again = team.dispatcher.undo("u")
        assert (again.task, again.given) == (task, "|".join(truth(task.case.id)))
        assert team.answer("u", seconds=0).kind == "labelling"
    (person,) = commands.status(tmp_path)["annotators"]
    assert 0 < person["honeypot"]["answered"] == 8 - person["answers"] < 8
    with pytest.raises(onesense.OnesenseError, match="need every gold answer"):
        Organiser(team.study).remove_gold("organiser", next(iter(team.study.tasks)))


@pytest.mark.parametrize("with_checksums", [True, False])
def test_labels_do_not_outlive_a_redrawn_image(cli, tmp_path, with_checksums):
    run, colours = tmp_path / "run", ["red", "red", "blue", "red"]
    models = [lambda prompt, seed: Image.new("RGB", (8, 8), colours.pop(0))]

    def draw():
        for file in run.rglob("*.png"):
            file.unlink()
        onesense.run(run, onesense.Request(only=["palm"], models=models, judges=[]))

    draw()
    (task,) = Study(run).tasks
    answers = write_csv(tmp_path / "f.csv", [(worker, task, "tree") for worker in "uvw"])
    cli("labels", "import", run, answers)
    if not with_checksums:  # As the first release wrote them.
        verdict = json.loads((log := run / "records/verdicts/human.jsonl").read_text())
        del verdict["checksum"]
        log.write_text(json.dumps(verdict) + "\n")
    labelled = [{"tree": 1, "hand": 0}]
    draw()
    assert human_scores(run) == labelled
    draw()
    assert human_scores(run) == [None]
    assert "made again" in cli("labels", "import", run, answers).err
    assert "made again" in cli("labels", "export", run).err
    assert (human_scores(run), commands.status(run)["tasks"]["answers_due"]) == ([None], 3)
    draw()
    cli("labels", "protocol", run)
    assert human_scores(run) == labelled
