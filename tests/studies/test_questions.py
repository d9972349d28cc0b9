import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onesense import Runtime, load_benchmark
from onesense.models.language import load_language_model
from onesense.models.local.pretrained import sample_replies
from onesense.models.messages import Sampling
from onesense.models.weights import pin
from onesense.prompts.questions.few_shot import OWN_SHOTS, read_shots
from onesense.studies.text_metrics import ClarificationScores, score_texts
from support.servers import completion

GPT2 = "openai-community/gpt2"


def test_scores_of_edge_cases():
    russian = "Летит ли этот большой слон?"
    assert score_texts([[russian]], [[russian]]) == {"bleu4": 1, "rouge1": 1, "exact": 1}
    assert score_texts([[]], [["is it red"]]) == {"bleu4": 0, "rouge1": 0, "exact": 0}
    # Exact ignores articles and reads the first output. ROUGE averages over every pair.
    scores = score_texts([["Is a cat red?", "dog"]], [["is the cat red", "dog"]])
    assert (scores["exact"], scores["rouge1"]) == (1, (0.75 + 0 + 0 + 1) / 4)


@given(
    st.lists(st.text(max_size=20), max_size=2),
    st.lists(st.text(max_size=20), min_size=1, max_size=3),
)
def test_scores_stay_between_zero_and_one(outputs, references):
    scores = ClarificationScores._compute(None, [outputs], [references])
    assert all(0 <= value <= 1 for value in scores.values())


def test_the_default_clarifier_meets_its_targets_beside_a_constant(cli, tab, tmp_path):
    result = cli("questions", "--json", "--predictions", tmp_path / "p.jsonl").json
    assert result["total"]["bleu4"] >= 0.65
    assert result["total"]["exact"] >= 0.60
    assert result["constant"]["bleu4"] == pytest.approx(0.29, abs=0.01)
    assert len(result["by_type"]) == 9
    predictions = [json.loads(line) for line in (tmp_path / "p.jsonl").read_text().splitlines()]
    assert [p["prompt"] for p in predictions] == [c.text for c in load_benchmark("tab").cases]


def test_gpt2_asks_like_the_paper_on_a_sample(cli, tab, data):
    shots = data / "papers/tab_shots.jsonl"
    result = cli(
        "questions", "--lm", GPT2, "--shots", shots, "--sample", 24, "--dialogue", "--json"
    ).json
    assert result["total"]["rouge1"] == pytest.approx(0.58, abs=0.08)
    assert 0 < result["total"]["answered"] < 1
    assert -1 <= result["answered_correlation"]["rouge1"] <= 1


def test_shared_and_batched_decoding_equals_one_call_for_each_text():
    model = load_language_model(pin(GPT2), Runtime())
    start = "Animal: cow\nSound: moo\nAnimal: "
    texts = [f"{start}{animal}\nSound:" for animal in ("cat", "dog", "very large bee", "duck")]
    alone = [
        sample_replies(
            model._model,
            model._tokenizer,
            model._tokenizer(text, return_tensors="pt"),
            Sampling(0, 1, 4),
            [0],
            "\n",
        )[0]
        for text in texts
    ]
    assert model.complete(texts, "\n", 4) == alone


@pytest.mark.parametrize(
    ("mode", "reply", "outputs"),
    [
        ("question", completion(" Is it red?"), ["Is it red?"]),
        ("question", completion(" Is it red and", "length"), []),
        (
            "questions",
            completion(" A?\nQuestion: B?\nQuestion: A?\nContext: x\nQuestion: C?"),
            ["A?", "B?"],
        ),
        ("setups", completion(" One.\nSetup: Two.\nSetup: Thr", "length"), ["One.", "Two."]),
    ],
)
def test_each_mode_reads_whole_lines_only(cli, tab, serve, tmp_path, mode, reply, outputs):
    server = serve(lambda request: reply)
    lm = ("--lm", "w", "--lm-url", server.url)
    cli("questions", *lm, "--mode", mode, "--sample", 1, "--predictions", tmp_path / "p")
    assert json.loads((tmp_path / "p").read_text())["outputs"] == outputs
    sent = server.requests[0].json["prompt"]
    assert sent.count("Context:") == 7
    assert (sent.count("Question:") == 7) == (mode == "question")


def test_both_ablations(cli, tab, serve):
    result = cli("ablate", "complexity", "--json").json
    assert result["prompts"] == 266
    assert result["simple"] != result["complex"]
    server = serve(lambda request: completion(" Is it?"))
    lm = ("--lm", "w", "--lm-url", server.url)
    result = cli("ablate", "shots", "--type", "ellipsis", *lm, "--sample", 1, "--json").json
    assert [entry["shots"] for entry in result["results"]] == [1, 2, 3, 4, 5, 6]
    assert [request.json["prompt"].count("Also the") for request in server.requests] == [
        1,
        2,
        3,
        4,
        5,
        6,
    ]


def test_our_examples_are_not_tabs(tab):
    prompts = {case.text.casefold().rstrip(".") for case in load_benchmark("tab").cases}
    assert not prompts & {
        shot.prompt.casefold().rstrip(".") for shot in read_shots(OWN_SHOTS, "setups")
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "line 1: this is not valid JSON"),
        ('{"prompt": "x", "questions": ["y"]}', "'setups'"),
    ],
)
def test_a_faulty_shots_file_is_refused(cli, tab, tmp_path, line, cause):
    (tmp_path / "s.jsonl").write_text(line)
    assert (
        cause in cli("questions", "--shots", tmp_path / "s.jsonl", "--mode", "setups", code=2).err
    )
