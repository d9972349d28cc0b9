"""What `score` takes and decides, with judges whose scores are known."""

import numpy as np
import pytest
import torch
from PIL import Image

from onesense import OnesenseError
from onesense.checks import score
from onesense.checks.metric import ImageScores

LEVELS = np.random.default_rng(0).integers(0, 256, (6, 9, 3), dtype=np.uint8)
PICTURE, FLOATS = Image.fromarray(LEVELS), LEVELS / 255
TENSOR = torch.tensor(FLOATS, dtype=torch.float32).permute(2, 0, 1)


def likeness(image, case):
    same = image.size == PICTURE.size and np.abs(np.asarray(image) - FLOATS * 255).max() < 1.5
    return {reading.id: float(same) for reading in case.readings}


@pytest.mark.parametrize(
    ("images", "count"),
    [
        (PICTURE.convert("RGBA"), 1),
        (LEVELS, 1),
        (FLOATS, 1),
        (np.stack([FLOATS] * 3), 3),
        (TENSOR.bfloat16(), 1),
        (torch.stack([TENSOR] * 2).requires_grad_(), 2),
        ((PICTURE, TENSOR[None], LEVELS.astype(int)), 3),
    ],
)
def test_every_form_of_an_image_reaches_the_judge_alike(images, count):
    assert [found.value for found in score(images, "a giraffe", judge=likeness)] == [1] * count


@pytest.mark.parametrize(
    ("images", "prompts", "cause"),
    [
        ([PICTURE] * 3, ["a", "b"], "3 images and 2 prompts"),
        (PICTURE, " ", "prompt is empty"),
        (PICTURE, None, "must be text"),
        (PICTURE, "a" * 5001, "limit"),
        ([PICTURE, None], "a giraffe", "image 1: it is NoneType"),
        ("nowhere.png", "a giraffe", "nowhere.png"),
        (TENSOR * 2 - 1, "a giraffe", "floats from 0 to 1"),
        (TENSOR * torch.nan, "a giraffe", "nan"),
        (torch.rand(16, 8, 8), "a giraffe", "channels"),
    ],
)
def test_bad_input_is_named(images, prompts, cause):
    with pytest.raises(OnesenseError, match=cause):
        score(images, prompts, judge=likeness)


def test_an_image_without_a_verdict_is_never_ok():
    def picky(image, case):
        return {"stated": 0.9 if image.width > 1 else 7}

    images = [PICTURE, Image.new("RGB", (1, 1), "red"), Image.new("RGB", (8, 8))]
    fine, unscored, black = score(images, "a giraffe", judge=picky)
    assert (fine.ok, unscored.ok, black.ok) == (True, False, False)
    assert "no verdict" in unscored.reasons[0] and "black" in black.reasons[0]
    assert score([], [], judge=picky) == []


def test_the_command_and_the_metric_give_what_score_gives(cli, tmp_path):
    files = [tmp_path / "same.png", tmp_path / "other.png"]
    PICTURE.save(files[0]), PICTURE.rotate(180).save(files[1])
    expected = [found.as_json() for found in score(files, "a giraffe", judge=likeness)]
    judge = ("--judge", f"py:{__file__}:likeness")
    assert cli("score", *files, "a giraffe", *judge, "--json", code=1).lines == expected
    assert cli("score", files[0], "a giraffe", *judge).out.endswith("ok (1.00)\n")
    assert "shows a hat" in cli("score", files[0], "a cow", "--avoid", "a hat", *judge, code=1).out
    metric = ImageScores(keep_in_memory=True)
    metric.add(prediction=TENSOR, reference="a giraffe")
    found = metric.compute(predictions=files[1:], references=["a giraffe"], judge=likeness)
    assert found == {"value": 0.5, "ok": 0.5, "scores": expected}


def seeing(*words):
    """A judge that sees the readings whose id or phrase has one of these words."""
    return lambda image, case: {
        r.id: 0.9 if any(word in f"{r.id} {r.phrase}" for word in words) else 0.1
        for r in case.readings
    }


def test_a_settled_prompt_fails_on_the_sense_that_it_rules_out():
    (right,), (wrong,), (both,) = (
        score(PICTURE, "a baseball bat", judge=seeing("stated", *senses))
        for senses in (["club"], ["animal"], ["club", "animal"])
    )
    assert (right.ok, right.shows) == (True, ["club"])
    assert "rules out" in wrong.reasons[0] and "two senses" in both.reasons[0]
    assert wrong.value == both.value == pytest.approx(0.1)


def test_denied_things_are_unwanted_and_lettering_denies_nothing():
    prompts = ["a street with no cars", 'a sign that says "no cars"']
    street, sign = score([PICTURE] * 2, prompts, judge=seeing("stated", "cars"))
    assert (street.ok, street.unwanted, sign.ok) == (False, ["cars"], True)
    assert street.case.reading("stated").phrase == "a street"


def test_a_users_word_is_checked_and_an_unread_prompt_has_a_note():
    senses = {"insect": "the stinger of a bee", "missile": "a shoulder-launched missile"}
    own = {"vocabulary": {"words": {"stinger": senses}}, "judge": seeing("insect", "missile")}
    stinger, foreign = score([PICTURE] * 2, ["a stinger", "кран у реки"], **own)
    assert (stinger.ok, stinger.shows) == (False, ["insect", "missile"])
    assert foreign.notes
