from concurrent.futures import ThreadPoolExecutor

import pytest
from scripted import NO_CHECKS, QUICK_ENTRY, Team, small_run, truth, wrong

import onesense
from onesense import Case, OnesenseError, Reading
from onesense.labels import commands
from onesense.labels.dispatcher import DAY, RESERVED_SECONDS
from onesense.labels.kappa import annotator_agreement
from onesense.labels.organiser import Organiser
from onesense.labels.people import password_matches
from onesense.runs.store import open_run
from support.fabricated import fabricate


def human(folder):
    results = onesense.report(folder)["results"]
    return next((result for result in results if result["judge"] == "human"), None)


def answers(folder):
    return {person["name"]: person["answers"] for person in commands.status(folder)["annotators"]}


@pytest.mark.parametrize(
    ("training", "exam", "outcome"), [(2, None, "training"), (3, 17, "exam"), (3, 18, "labelling")]
)
def test_the_papers_pass_marks(tmp_path, training, exam, outcome):
    team = Team(small_run(tmp_path), "u", golds=27)
    assert team.dispatcher.screen("u").kind == "age"
    trained = set()
    team.dispatcher.confirm_age("u")
    for number in range(5):
        feedback = team.answer("u", truth if number < training else wrong)
        assert feedback.right == "|".join(truth(feedback.task.case.id))
        trained.add(feedback.task.id)
    for number in range(21 if exam else 0):
        assert team.dispatcher.screen("u").task.id not in trained
        assert team.answer("u", truth if number < exam else wrong).right == ""
    screen = team.dispatcher.screen("u")
    assert (screen.cause or screen.kind) == outcome
    commands.unblock(tmp_path, "u")
    assert (team.dispatcher.screen("u").kind, team.dispatcher.screen("u").done) == (outcome, 0)


def test_nobody_starts_without_enough_gold(tmp_path):
    team = Team(small_run(tmp_path), "u", golds=26)
    assert team.dispatcher.confirm_age("u").kind == "not_ready"


def test_honeypots_are_a_tenth_and_the_day_has_200_tasks(tmp_path):
    team = Team(small_run(tmp_path, seeds=60), "u", golds=8, **QUICK_ENTRY)
    assert len(team.work("u")) == 200
    assert team.dispatcher.screen("u").kind == "limit"
    team.now += DAY
    assert len(team.work("u")) == 200
    (person,) = commands.status(tmp_path)["annotators"]
    assert 25 <= person["honeypot"]["right"] == 400 - person["answers"] <= 55


def test_a_failed_honeypot_blocks_for_good(tmp_path):
    team = Team(small_run(tmp_path), "u", golds=2, **QUICK_ENTRY, honeypot_share=0.5)
    assert team.work("u", wrong)[-1].id in list(team.study.tasks)[:2]
    team.now += 1000 * DAY
    assert team.dispatcher.screen("u").cause == "honeypot"


def test_a_hasty_answer_is_dropped_and_blocks_for_14_days(tmp_path):
    team = Team(small_run(tmp_path), "u", **NO_CHECKS)
    assert team.answer("u", seconds=1).kind == "labelling"
    assert team.answer("u", seconds=0.99).cause == "speed"
    assert answers(tmp_path) == {"u": 1}
    team.now += 14 * DAY - 1
    assert team.dispatcher.screen("u").kind == "blocked"
    team.now += 1
    assert team.dispatcher.screen("u").kind == "labelling"


def test_reloads_restarts_and_double_clicks_lose_and_double_nothing(tmp_path):
    team = Team(small_run(tmp_path), "u", "v", **NO_CHECKS)
    first = team.dispatcher.screen("u")
    team.now += 5
    team.restart()
    assert team.dispatcher.screen("u") == first
    team.dispatcher.answer("v", first.token, ["a"])
    with pytest.raises(OnesenseError, match="contradicts"):
        team.dispatcher.answer("u", first.token, ["a", "none"])
    with ThreadPoolExecutor(6) as pool:
        screens = list(
            pool.map(lambda _: team.dispatcher.answer("u", first.token, ["a"]), range(6))
        )
    assert {(screen.kind, screen.done) for screen in screens} == {("labelling", 1)}
    assert answers(tmp_path) == {"u": 1, "v": 0}


def test_overlap_grows_only_with_disagreement(tmp_path):
    team = Team(small_run(tmp_path, words=4, seeds=1), *"uvwxy", **NO_CHECKS)
    assert annotator_agreement(team.study.run)["kappa"] is None
    team.work("u", lambda word: wrong(word) if word == "w2" else truth(word))
    team.work("v")
    assert human(tmp_path) is None
    team.work("w")
    assert (human(tmp_path)["unscored"], human(tmp_path)["hdr"]["value"]) == (1, 0)
    assert [task.case.id for task in team.work("x")] == ["w2"]
    assert team.work("y") == []
    assert (human(tmp_path)["unscored"], human(tmp_path)["hdr"]["value"]) == (0, 25)
    agreement = annotator_agreement(open_run(tmp_path))
    assert (agreement["answers"], agreement["annotators"]) == (13, 4)
    assert agreement["exact_agreement"] == 87.5
    # Of 8 readings one has 3 of 4 ticks, so half of its pairs agree; 15/32 of all ticks are yes.
    chance = (15**2 + 17**2) / 32**2
    assert agreement["kappa"] == pytest.approx((7.5 / 8 - chance) / (1 - chance))


def test_an_open_task_is_reserved_for_a_while(tmp_path):
    team = Team(small_run(tmp_path, words=1, seeds=1), *"uvwx", **NO_CHECKS)
    assert [team.dispatcher.screen(name).kind for name in "uvwx"] == ["labelling"] * 3 + [
        "finished"
    ]
    team.now += RESERVED_SECONDS + 1
    assert team.dispatcher.screen("x").kind == "labelling"


def test_discarding_answers_withdraws_their_labels(cli, tmp_path):
    team = Team(small_run(tmp_path, words=2, seeds=1), *"uvw", **NO_CHECKS)
    for name in "uvw":
        team.work(name)
    before = human(tmp_path)
    cli("labels", "block", tmp_path, "u", "--discard")
    assert human(tmp_path) is None
    assert "answers discarded" in cli("labels", "status", tmp_path).out
    cli("labels", "unblock", tmp_path, "u")
    assert before and human(tmp_path) == before


def test_questions_go_to_three_people_and_the_majority_wins(tmp_path):
    readings = tuple(Reading(r, "structural", "structure", r, f"Is it {r}?", r) for r in "ab")
    case = Case("pp-001", "an ambiguous prompt", "pp", readings, meant=("a", "b"))
    team = Team(fabricate(tmp_path, [case], lambda slot: "", seeds=[0]), *"uvwx", **NO_CHECKS)
    assert {task.question for task in team.work("u", lambda _: ["no"])} == {"Is it a?", "Is it b?"}
    team.work("v", lambda _: ["yes"])
    team.answer("w", lambda _: ["yes"])
    assert human(tmp_path) is None
    team.answer("w", lambda _: ["no"])
    assert team.work("x") == []
    assert (human(tmp_path)["faithfulness"]["value"], human(tmp_path)["hdr"]) == (50, None)


def test_accounts(cli, tmp_path):
    team = Team(small_run(tmp_path), "u", "v")
    assert password_matches(tmp_path, "u", team.passwords["u"])
    assert not password_matches(tmp_path, "v", team.passwords["u"])
    assert not password_matches(tmp_path, "nobody", "")
    assert team.passwords["u"].encode() not in (tmp_path / "labels.sqlite").read_bytes()
    assert "already invited" in cli("labels", "invite", tmp_path, "new", "u", code=2).err
    assert answers(tmp_path).keys() == {"u", "v"}
    renewed = cli("labels", "invite", tmp_path, "u", "--reset", "--json").json["u"]
    assert password_matches(tmp_path, "u", renewed)
    assert not password_matches(tmp_path, "u", team.passwords["u"])


def test_only_the_organiser_makes_gold(tmp_path):
    organiser = Organiser(Team(small_run(tmp_path), "u", "organiser").study)
    first = organiser.gold_screen("organiser")
    with pytest.raises(OnesenseError, match="Only the organiser"):
        organiser.answer_gold("u", first.token, ["a"])
    second = organiser.skip_gold("organiser", first.token)
    assert (second.done, second.task == first.task) == (0, False)
    assert organiser.answer_gold("organiser", second.token, ["a"]).done == 1
    again = organiser.review_gold("organiser")
    assert (again.task, again.given, again.done) == (second.task, "a", 1)
    assert organiser.remove_gold("organiser", again.token) == second
