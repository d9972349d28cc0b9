import pytest

from onesense.detection import detect, homonyms_in, scene_span, split_segments


def alarms(prompt):
    return [found.span for found in detect(prompt, detector="rules") if found.is_alarm]


def test_each_stretch_gets_its_role():
    prompt = 'a fox with a sign that says "bank", wet moss, 35mm, art by Jane Doe, Li Wei --ar 3:2'
    assert [(s.role, prompt[s.start : s.end]) for s in split_segments(prompt)] == [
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
    span = scene_span(prompt)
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


def test_homonyms_are_listed_whether_or_not_they_are_settled():
    found = homonyms_in("cranes lifting a space shuttle near a bat cave, top view --no seal")
    assert [(m.span, m.word, m.plural, m.narrowed) for m in found] == [
        ("cranes", "crane", True, False),
        ("shuttle", "shuttle", False, True),
    ]
    assert [m.open for p in ("a bass", "a bass in a lake") for m in homonyms_in(p)] == [True, False]
