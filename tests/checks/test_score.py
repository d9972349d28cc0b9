"""`score` with its default judge, on real generated images."""

import pytest
from PIL import Image, ImageDraw, ImageFont

import onesense
from onesense import checks
from onesense.checks.scoring import judge_for
from onesense.core.pictures import read_picture

BEAR = "A brown bear walking across a forest surrounded by trees.."


@pytest.fixture
def bear(data):
    return data / "tifa/images/coco_549140_mini_dalle.jpg"


def typed(text, picture=None):
    picture = picture.resize((512, 512)) if picture else Image.new("RGB", (512, 512), "white")
    font, outline = ImageFont.load_default(56), {"stroke_width": 2, "stroke_fill": "white"}
    ImageDraw.Draw(picture).text((256, 90), text, "black", font, "mm", **outline)
    return picture


def test_a_bad_image_fails_and_a_good_one_passes(data, bear):
    bad = data / "tifa/images/coco_555553_stable_diffusion_v1_1.jpg"
    good, wrong = checks.score([bear, bad], [BEAR, "Three zebras eat hay in black and white."])
    assert (good.ok, good.reasons, good.shows, good.duplicate) == (True, [], [], None)
    assert wrong.reasons == ["It does not show what the prompt asks for."]
    assert wrong.value < 0.5 < good.value
    (alone,) = checks.score(bear, BEAR)
    assert alone.value == pytest.approx(good.value, abs=0.01)


def test_only_avoided_things_that_are_seen_count(bear):
    (found,) = checks.score(bear, BEAR, avoid=["a car", "trees"])
    assert (found.ok, found.unwanted) == (False, ["trees"])
    assert found.value < 0.5 and "trees" in found.reasons[0]


def test_senses_alone_never_load_the_question_model(data, monkeypatch):
    monkeypatch.setattr(judge_for(None, onesense.Runtime())[1], "_blip", None)
    (found,) = checks.score(data / "duplicates/figure1/palm/0.png", "a palm")
    assert (found.ok, sorted(found.shows)) == (False, ["hand", "tree"])
    assert "two senses" in found.reasons[0] and found.duplicate > 0.5


def test_a_prompt_that_only_names_a_sense_is_left_to_the_sense_judge(data, monkeypatch):
    monkeypatch.setattr(judge_for(None, onesense.Runtime())[1], "_blip", None)
    fish = data / "real_senses/stable-diffusion-1/bass/17.jpg"
    right, wrong = checks.score([fish] * 2, ["A photo of a bass fish.", "a bass guitar"])
    assert (right.ok, wrong.ok) == (True, False)
    assert "rules out" in wrong.reasons[0]


def test_a_baseball_is_no_second_bat(data):
    beside = [data / f"real_senses/stable-diffusion-1/bat/{n}.jpg" for n in (1, 3)]
    assert [found.shows for found in checks.score(beside, "a bat")] == [["animal"]] * 2


def test_lettering_counts_only_where_it_is_asked_for(data):
    animal = read_picture(data / "real_senses/stable-diffusion-1/bat/11.jpg")
    written, asked, captioned = checks.score(
        [typed("a baseball bat"), typed("baseball bat"), typed("baseball bat", animal)],
        ["a baseball bat", 'the words "baseball bat"', "a bat"],
    )
    assert (written.ok, asked.ok, captioned.shows) == (False, True, ["animal"])


def test_style_tags_do_not_fail_a_good_image(bear):
    tags = "highly detailed, 8k, masterpiece, trending on artstation, by greg rutkowski"
    right, wrong = checks.score([bear] * 2, [f"a {a} in a forest, {tags}" for a in ("bear", "fox")])
    assert (right.ok, wrong.ok) == (True, False)


def test_the_end_of_a_long_prompt_is_read(bear):
    opening = "A photograph taken outdoors by daylight, in natural colours, with trees. " * 6
    right, wrong = checks.score([bear] * 2, [f"{opening}{end}" for end in ("A bear.", "A bus.")])
    assert right.value > wrong.value + 0.02 and not right.notes
