import pytest

from onesense.detection import detect_if_readable as detect
from onesense.detection import examine


def open_attributes(prompt):
    return {
        ambiguity.span: {reading.group.split(".")[1] for reading in ambiguity.readings}
        for ambiguity in detect(prompt)
        if ambiguity.kind == "identity"
    }


def test_an_undescribed_person_is_offered_every_choice():
    (ambiguity,) = detect("a portrait of a tired software engineer")
    assert ambiguity.span == "software engineer"
    assert [reading.question for reading in ambiguity.readings] == [
        "Is the software engineer a female?",
        "Is the software engineer a male?",
        "Does the software engineer have dark skin color?",
        "Does the software engineer have light skin color?",
        "Is the software engineer young?",
        "Is the software engineer old?",
    ]


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("a nurse", {"nurse": {"gender", "skin_color", "age"}}),
        ("a volcanologist", {"volcanologist": {"gender", "skin_color", "age"}}),
        ("a gaffer adjusting a lamp", {"gaffer": {"gender", "skin_color", "age"}}),
        ("a clerk unboxing lamps", {"clerk": {"gender", "skin_color", "age"}}),
        ("an elderly waitress", {"waitress": {"skin_color"}}),
        ("a black haired pilot, female", {"pilot": {"skin_color", "age"}}),
        ("a dark-skinned chef in his 40s", {}),
        ("a young Black woman", {}),
        ("a baker, 30 years old, with pale skin. She is smiling.", {}),
        (
            "a mother holding her baby",
            {"mother": {"skin_color", "age"}, "baby": {"gender", "skin_color"}},
        ),
    ],
)
def test_only_what_is_left_open_is_offered(prompt, expected):
    assert open_attributes(prompt) == expected


@pytest.mark.parametrize(
    "prompt",
    ["a snowman", "a toaster", "a record player", "a chef's knife", "an empty street, no people"],
)
def test_no_person_no_question(prompt):
    assert open_attributes(prompt) == {}


@pytest.mark.parametrize(
    "prompt",
    [
        "an exploded view of a camera, with alignment guides",
        "a chart that compares video generation models",
        "Sam Altman waterskiing",
        "a portrait of President Lincoln",
        "You are a professional illustrator. Draw a teapot.",
        "an infographic for college students",
        "a slide in a calm tone, professional yet warm",
    ],
)
def test_identity_is_offered_only_for_unnamed_people_in_the_picture(prompt):
    assert not [found for found in examine(prompt).ambiguities if found.kind == "identity"]


@pytest.mark.parametrize("prompt", ["a tour guide", "a model on a catwalk", "a cake for a doctor"])
def test_a_person_is_still_found_among_such_words(prompt):
    assert [found for found in examine(prompt).ambiguities if found.kind == "identity"]


def test_two_of_a_kind_are_told_apart_and_a_second_mention_is_not_a_new_person():
    found = detect("A judge beside a judge. The judge smiles.")
    assert [ambiguity.readings[0].question for ambiguity in found] == [
        "Is the first judge a female?",
        "Is the second judge a female?",
    ]
