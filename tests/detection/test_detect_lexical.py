import pytest

from onesense.core.inventory import inventory
from onesense.core.vocabulary import BUILT_IN
from onesense.detection import Detection, detect, examine, homonym_senses

EVERY_PROPOSAL = Detection(detector="rules", min_confidence=0, kinds=["lexical"])


def spans(prompt):
    return [ambiguity.span for ambiguity in examine(prompt, EVERY_PROPOSAL).ambiguities]


@pytest.mark.parametrize("frame", ["a {}", "A Photo Of The {}", "a ({}:1.2), oil painting, 8k"])
def test_every_homonym_is_found_on_its_own(frame):
    assert [word for word in BUILT_IN.words if spans(frame.format(word)) != [word]] == []


@pytest.mark.parametrize("form", ["BATS", "Mice", "calves", "boxes", "chilies", "vets", "bowing"])
def test_any_inflection_or_letter_case(form):
    assert spans(form) == [form]


@pytest.mark.parametrize(
    ("prompt", "word"),
    [
        ("a crane at sunset", "crane"),
        ("a bat, oil painting, wide angle, 35mm film", "bat"),
        ("a man holding a bat", "bat"),
        ("a fan in a stadium", "fan"),
        ("a mole on a cream background", "mole"),
        ("a compass next to a piece of fruit", "compass"),
        ("a seal <lora:stamp:0.7>", "seal"),
    ],
)
def test_a_scene_that_fits_several_senses_is_asked_about(prompt, word):
    assert [found.span for found in detect(prompt, kinds=["lexical"])] == [word]


@pytest.mark.parametrize(
    "prompt",
    [
        "a bass leaping from a lake",
        "bass guitar",
        "a fruit bat",
        "an elephant's trunk",
        "a bank of fog",
        "a man sitting at a table",
        "a red apple on a table",
        "a dog barks at the moon",
        "a mole riding a bicycle",
    ],
)
def test_a_scene_that_settles_the_sense_is_not(prompt):
    assert not examine(prompt).alarms


def test_the_question_offers_every_sense_that_is_not_denied():
    (ambiguity,) = detect("a bass")
    senses = homonym_senses("bass")
    assert [reading.phrase for reading in ambiguity.readings] == [sense.phrase for sense in senses]
    assert all(sense.phrase in ambiguity.question for sense in senses)
    (ambiguity,) = detect("a seal, no animals")
    assert "seal.animal" not in [reading.id for reading in ambiguity.readings]


def test_each_occurrence_is_its_own_group():
    first, second = detect("a crane and a crane")
    assert first.readings[0].group != second.readings[0].group


def test_senses_are_the_inventorys_and_those_of_further_words():
    assert homonym_senses("Bass") == inventory()["bass"]
    assert homonym_senses("kiwi")[0].question == "Does the image show a kiwi fruit?"
    assert homonym_senses("giraffe") == ()
