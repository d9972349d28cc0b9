import pytest

from onesense.detection import Detection, detect, examine
from onesense.detection.phrases import parse


def alarms(prompt):
    return [found.span for found in detect(prompt, detector="rules") if found.is_alarm]


def test_each_stretch_gets_its_role():
    prompt = 'a fox with a sign that says "bank", wet moss, 35mm, art by Jane Doe, Li Wei --ar 3:2'
    assert [(s.role, prompt[s.start : s.end]) for s in parse(prompt).segments] == [
        ("scene", "a fox with a sign"),
        ("lettering", 'that says "bank"'),
        ("scene", "wet moss"),
        ("style", "35mm"),
        ("credit", "art by Jane Doe"),
        ("credit", "Li Wei"),
    ]


@pytest.mark.parametrize(
    ("prompt", "scene"),
    [
        ("masterpiece, a crane at dawn, tall reeds, 8k, fog", "a crane at dawn, tall reeds"),
        ("a crane in the style of Jane Doe --no fog", "a crane"),
        ("a cat chased by Batman", "a cat chased by Batman"),
        ("8k, oil painting", None),
    ],
)
def test_the_scene_is_one_stretch(prompt, scene):
    span = parse(prompt).scene_span
    assert (span and prompt[slice(*span)]) == scene


@pytest.mark.parametrize(
    "prompt",
    [
        "a misty harbour, octane render, cycles render, post processed",
        "a quiet meadow by Jane Doe, trending on artstation",
        "a boy feeding a goat painted by Jane Doe and John Roe",
        'a clown holding a banner that says "seal"',
        "a sign that says spring sale",
        "a taxi in Union Square",
        "a swan made of marble",
    ],
)
def test_tags_credits_lettering_and_names_raise_no_alarm(prompt):
    assert alarms(prompt) == []


@pytest.mark.parametrize(
    "prompt",
    [
        "a painting by Jane Doe of a crane",
        "in the style of Jane Doe, a crane",
        "8k, best quality, crane logo",
        'a sign that says "open" beside a crane',
        "a crane by the wall, art by Jane Doe, John Roe, unreal engine, volumetric lighting",
    ],
)
def test_the_scene_is_still_read_among_them(prompt):
    assert alarms(prompt) == ["crane"]


@pytest.mark.parametrize(
    ("prompt", "lettering"),
    [
        ("a T-shirt with BAT written on it", "BAT"),
        ("a poster titled CRANE", "CRANE"),
        ("a mug with the word seal on it", "seal"),
        ("a sign reading BANK, at dusk", "BANK"),
        ("a cake with spring fair written on it", "spring fair"),
        ("MOLE in neon letters", "MOLE"),
        ('{"poster": {"headline": "Bass"}}', "Bass"),
    ],
)
def test_lettering_is_no_homonym_whether_or_not_it_is_quoted(prompt, lettering):
    findings = examine(prompt, Detection(detector="rules"))
    assert findings.lettering == (lettering,)
    assert not [word for word in findings.senses if word.span in lettering]


@pytest.mark.parametrize(
    "prompt",
    ["a shirt with a crane printed on it", "a man reading a book", "a poem written in ink"],
)
def test_a_printed_picture_or_a_book_is_no_lettering(prompt):
    assert parse(prompt).lettering == ()
