"""BLIP, and the judge that gives each reading to the model for its kind."""

from dataclasses import replace

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from onesense import Case, JudgeChoice, Reading, Runtime, load_benchmark
from onesense.checks.scoring import judge_for
from onesense.core.pictures import read_picture
from onesense.judges import load_judge, resolve_judge
from onesense.judges._prompt_words import passages, things
from onesense.runs.store import open_run

PICTURE = Image.effect_mandelbrot((90, 60), (-2, -1, 1, 1), 50).convert("RGB")


def asking(*questions):
    return tuple(Reading(q, "structural", q, q, q, q) for q in questions)


@pytest.fixture(scope="module")
def tiny_blip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blip")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "yes", "no", "is", "it", "red"]
    tower = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2}
    tower |= {"num_attention_heads": 2, "initializer_range": 0.4}
    text = tower | {"vocab_size": len(words), "bos_token_id": 4, "sep_token_id": 3}
    vision = tower | {"image_size": 32, "patch_size": 8}
    torch.manual_seed(0)
    config = transformers.BlipConfig(text_config=text, vision_config=vision, initializer_range=0.4)
    model = transformers.BlipForQuestionAnswering(config).eval()
    processor = transformers.BlipProcessor(
        transformers.BlipImageProcessorPil(size={"height": 32, "width": 32}),
        transformers.BertTokenizer(vocab={word: n for n, word in enumerate(words)}),
    )
    model.save_pretrained(folder), processor.save_pretrained(folder)
    return folder, model, processor


def test_questions_asked_together_score_as_in_transformers_one_by_one(tiny_blip):
    folder, model, processor = tiny_blip
    questions = ("is it red", "red", "it is red it is no red")
    judge = load_judge(resolve_judge(JudgeChoice(f"vqa:{folder}"), None), Runtime())
    (found,) = judge.assess(Case("c", "c", "question", asking(*questions)), [PICTURE])
    assert len({round(score, 4) for score in found.scores.values()}) == 3
    for question in questions:
        first_step = {"max_new_tokens": 1, "output_logits": True, "return_dict_in_generate": True}
        answer = model.generate(**processor(PICTURE, question, return_tensors="pt"), **first_step)
        expected = answer.logits[0][0, 5:7].softmax(0)[0].item()
        assert found.scores[question] == pytest.approx(expected, abs=1e-5)
    (cut,) = judge.assess(Case("c", "c", "question", asking("red " * 600)), [PICTURE])
    assert "first 512 tokens" in cut.warnings[0]


def test_senses_score_the_same_beside_questions(data):
    _, judge = judge_for(None, Runtime())
    (crane,) = (case for case in load_benchmark("homonyms").cases if case.id == "crane")
    picture = read_picture(data / "real_senses/stable-diffusion-2/crane/4.jpg")
    questions = asking("Is there a bird?", "Is there a car?")
    mixed = replace(crane, readings=crane.readings + questions)
    alone, beside = judge.assess_each([crane, mixed], [picture] * 2)
    assert {s: beside.scores[s] for s in alone.scores} == pytest.approx(alone.scores, abs=0.01)
    assert {r for r, score in beside.scores.items() if score >= 0.5} == {"bird", "Is there a bird?"}


def test_a_run_of_plain_prompts_can_fail_an_image(cli, data, tmp_path, shared_siglip):
    bear = data / "tifa/images/coco_549140_mini_dalle.jpg"
    table = f"file,prompt\n{bear},a bear in a forest\n{bear},a bear riding a bicycle in a city\n"
    (tmp_path / "in.csv").write_text(table)
    cli("import", tmp_path / "in.csv", "--out", run := tmp_path / "run")
    cli("judge", run)
    shown = {
        row["prompt"]: "stated" in row["shows"]["combined"] for row in cli("export", run).lines
    }
    assert shown == {"a bear in a forest": True, "a bear riding a bicycle in a city": False}
    assert open_run(run).spec.judges["combined"].weights.precision == "float32"


@given(st.lists(st.sampled_from(["cat", "red", "sky,", "sofa.", "\n", "x" * 90]), min_size=1))
def test_passages_are_short_and_lose_no_word(words):
    found = passages(prompt := " ".join(["a", *words * 20]))
    assert max(map(len, found)) <= 200
    assert "".join(filter(str.isalpha, "".join(found))) == "".join(filter(str.isalpha, prompt))


@pytest.mark.parametrize(
    "prompt",
    [
        "A red bus in a street with no cars or people.",
        "(red bus:1.3), street <lora:film:0.8> --ar 16:9 --no cars",
        '{"subject": "a red bus", "setting": "a street"}',
        "a red bus without a driver, in the street\nNegative prompt: cars, blurry",
    ],
)
def test_only_what_a_prompt_asks_for_is_looked_for(prompt):
    assert [thing for part in passages(prompt) for thing in things(part)] == ["red bus", "street"]
