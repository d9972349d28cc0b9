import io
from functools import partial

import pytest

import onesense
from onesense import Reading, Rewriting, Runtime, load_benchmark
from onesense.core.errors import ItemError
from onesense.core.inventory import inventory
from onesense.prompts.questions.users import SimulatedUser, typed_answer
from onesense.prompts.resolving import rewriter_for
from onesense.prompts.rewording.words import keeps_answer
from onesense.prompts.strategies import paraphrased, rewritten
from support.servers import completion


def readings(group, *phrases):
    return [Reading(p, "structural", group, p, "?", p) for p in phrases]


FLYING = readings("scope", "the llama is flying", "the llama is not flying")
HOLDING = readings("who", "the pilot is holding a cup", "the clown is holding a cup")
GENDER = readings("gender", "the pilot is a female", "the pilot is a male")
AGE = readings("age", "the pilot is young", "the pilot is old")
CRANE = list(inventory()["crane"])
BIRD = next(sense for sense in CRANE if sense.id == "bird")


@pytest.mark.parametrize(
    ("intended", "question", "yes"),
    [
        (FLYING[0], "Is the llama flying?", True),
        (FLYING[1], "is the llama flying", False),
        # Negations
        (FLYING[0], "Is the llama not flying?", False),
        (FLYING[1], "Is the llama not flying?", True),
        (HOLDING[0], "Is the clown not holding a cup?", True),
        # Paraphrases
        (FLYING[0], "Is the llama in the air?", True),
        (FLYING[1], "Does the llama fly?", False),
        (HOLDING[0], "Does the pilot have a cup?", True),
        (HOLDING[0], "Is the clown carrying a cup?", False),
        (GENDER[0], "Is the pilot a woman?", True),
        (GENDER[0], "Is the pilot a man?", False),
        (AGE[0], "Is the pilot elderly?", False),
        (BIRD, "Is there a bird?", True),
        # Of no help
        (FLYING[0], "Is the llama purple?", None),
        (FLYING[0], "Is the weather nice?", None),
        (HOLDING[0], "Is the pilot holding a balloon?", None),
        (HOLDING[0], "Is someone holding a cup?", None),
        (GENDER[0], "Is the pilot old?", None),
        (GENDER[0], "What is the pilot doing?", None),
        (GENDER[0], "", None),
    ],
    ids=lambda value: value.phrase if isinstance(value, Reading) else str(value),
)
def test_the_simulated_user_answers_what_helps(intended, question, yes):
    entails = rewriter_for(Rewriting(), Runtime(), "user_model").entails
    user = SimulatedUser([*FLYING, *HOLDING, *GENDER, *AGE, *CRANE], intended, entails)
    turn = user.answer(question)
    assert (turn.yes, turn.answer) == (yes, None if yes is None else intended.phrase)


def test_the_simulated_user_picks_only_a_setup_that_fits():
    user = SimulatedUser(
        GENDER, GENDER[0], rewriter_for(Rewriting(), Runtime(), "user_model").entails
    )
    setups = ["The pilot is tall.", "The pilot is a male.", "The pilot is a woman."]
    assert user.choose("?", setups).answer == "The pilot is a woman."
    assert user.choose("?", setups[:2]).answer is None


def test_tabs_own_questions_are_answered_without_a_model(tab):
    for case in load_benchmark("tab").cases[::25]:
        for intended in case.readings:
            user = SimulatedUser(case.readings, intended, lambda *sentences: False)
            assert user.answer(intended.question).yes is True, intended


@pytest.mark.parametrize(
    ("question", "typed", "answer"),
    [
        ("Is the tram driver smiling?", "Yes.", "the tram driver is smiling"),
        ("Are the owl and the cat in a boat?", "n", "the owl and the cat are not in a boat"),
        ("Is the old sofa not green?", "no", "the old sofa is green"),
        ("Does the cook have a hat?", "no", "the cook does not have a hat"),
        ("Which one do you mean?", "yes", None),
        ("Is it red?", " bright pink ", "bright pink"),
        ("Is it red?", "", None),
    ],
)
def test_a_typed_reply_becomes_text_for_the_prompt(question, typed, answer):
    assert typed_answer(question, typed).answer == answer


def test_a_person_at_the_terminal_picks_or_skips(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("9\n1\n"))
    phrase = onesense.detect("a crane")[0].readings[0].phrase
    clarify = partial(cli, "clarify", "a nurse and a crane, 35mm", "--kinds", "lexical")
    assert clarify().out == f"a nurse and {phrase}, 35mm\n"
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n"))
    assert clarify("--join", "concatenate").out == f"a nurse and a crane, 35mm, {phrase}\n"
    monkeypatch.setattr("sys.stdin", io.StringIO("no\n"))
    assert cli("clarify", "two cranes", "--mode", "question").out == "two crane birds\n"
    monkeypatch.setattr("sys.stdin", io.StringIO("no\n"))
    answered = cli("clarify", "a llama and a goose flying", "--mode", "question")
    assert answered.out == "a llama and a goose flying, the llama is not flying\n"


@pytest.mark.parametrize(
    ("answer", "reply", "kept"),
    [
        ("the llama is flying", "The llama is flying, and so is a goose.", True),
        ("the llama is flying", "A flying llama and a flying goose.", True),
        ("the llama is flying", "A llama and a goose flying.", False),
        ("the llama is flying", "A goose is flying and the llama is not flying.", False),
        ("the llama is not flying", "A goose flies over a llama that isn't flying.", True),
        ("the llama is not flying", "The llama is flying and a goose is flying.", False),
        ("the llama is purple", "A purple llama and a goose flying.", True),
        ("the llama is purple", "A llama and a goose flying.", False),
    ],
)
def test_a_dropped_answer_is_caught(answer, reply, kept):
    assert keeps_answer("a llama and a goose flying", answer, reply) == kept


def test_a_real_paraphraser_keeps_the_answer():
    rewriter = rewriter_for(Rewriting(), Runtime(), "paraphraser")
    text = paraphrased.join("A potter at work.", ["the potter is young"], 0, rewriter)
    assert "young" in text
    assert "potter" in text


def test_a_chat_rewrite_that_drops_the_answer_is_retried_then_fails(serve):
    replies = iter(
        ["a potter at work", "a young woman, a potter, at work", "a young potter at work"]
    )
    server = serve(lambda request: completion(next(replies, "a potter at work")))
    rewriter = rewriter_for(Rewriting(lm="w", lm_url=server.url), Runtime(), "lm", "merging")
    rewrite = partial(rewritten.join, "a potter at work", ["the potter is young"], 0, rewriter)
    assert rewrite() == "a young potter at work"
    with pytest.raises(ItemError, match="dropped the user's answer"):
        rewrite()


def test_generated_questions_reach_the_judge_and_the_report(cli, serve, tiny, tmp_path):
    (tmp_path / "p.txt").write_text("a llama and a goose flying\n")
    writer = serve(lambda request: completion(" Is the llama not flying?"))
    judge = serve(lambda request: completion("No", top_logprobs={"No": -0.1, "Yes": -3}))
    report = cli(
        *("run", "--benchmark", tmp_path / "p.txt", "--model", tiny("sd"), "--steps", 2),
        *("--strategy", "raw,clarified", "--clarifier", "few-shot", "--lm", "w"),
        *("--lm-url", writer.url, "--judge", "yes-probability:v", "--judge-url", judge.url),
        *("--out", tmp_path / "run", "--json"),
    ).json
    raw, flying, grounded = cli("export", tmp_path / "run").lines
    assert [row["dialogue"][0]["yes"] for row in (flying, grounded)] == [False, True]
    assert grounded["prompt"] == "a llama and a goose flying, the llama is not flying"
    assert list(raw["asked"]["yes-probability:v"]) == ["Is the llama not flying?"]
    clarified = report["results"][1]
    # A judge that always says "no" never finds a reading, but agrees with the user who said "no".
    assert [clarified[m]["value"] for m in ("answered", "faithfulness", "faithfulness_asked")] == [
        100,
        0,
        50,
    ]
    assert report["differences"][0]["faithfulness_asked"]["before"] == 50
    assert all("not flying" not in request.json["prompt"][-60:] for request in writer.requests)
    changed = cli("run", "--clarifier", "detector", "--out", tmp_path / "run", code=2)
    assert "'few-shot', not 'detector'" in changed.err
