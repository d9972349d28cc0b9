import pytest

from onesense.core.inventory import inventory
from onesense.detection import detect_if_readable as detect
from onesense.detection import homonym_senses
from onesense.detection.homonyms import further_senses, homonyms


def spans(prompt):
    return [ambiguity.span for ambiguity in detect(prompt) if ambiguity.kind == "lexical"]


@pytest.mark.parametrize("frame", ["a {}", "A Photo Of The {}", "a ({}:1.2), oil painting, 8k"])
def test_every_homonym_is_found_on_its_own(frame):
    assert [word for word in homonyms() if spans(frame.format(word)) != [word]] == []


def test_each_words_usual_sense_is_one_of_its_senses():
    assert [
        word for word, homonym in homonyms().items() if not homonym.reading(homonym.usual)
    ] == []


def test_the_further_words_are_many_and_apart_from_the_benchmark():
    further = further_senses()
    assert len(further) >= 250
    assert not further.keys() & inventory().keys()
    assert all(len({sense.id for sense in senses}) > 1 for senses in further.values())


@pytest.mark.parametrize("form", ["BATS", "Mice", "calves", "boxes", "chilies", "vets", "bowing"])
def test_any_inflection_or_letter_case(form):
    assert spans(form) == [form]


@pytest.mark.parametrize(
    ("prompt", "word"),
    [
        ("a crane at sunset", "crane"),
        ("a bat, oil painting, wide angle, 35mm film", "bat"),
        ("a man holding a bat", "bat"),
        ("a bat on a wooden table", "bat"),
        ("a fan in a stadium", "fan"),
        ("a crane next to a farmhouse surrounded by poplars under heavy clouds", "crane"),
        ("a mole on a cream background", "mole"),
        ("a bat-shaped cookie", "bat"),
        ("a table, dreamy, soft glow, by Jane Doe", "table"),
        ("seal logo <lora:stamp:0.7> --no ring", "seal"),
    ],
)
def test_context_that_fits_any_sense_keeps_the_alarm(prompt, word):
    assert spans(prompt) == [word]


@pytest.mark.parametrize(
    "prompt",
    [
        "a bass leaping from a lake",
        "bass guitar",
        "a fruit bat",
        "an elephant's trunk",
        "a bank of fog",
        "a gorilla beating its chest",
        "a man sitting at a table",
        "a cup of tea by the window",
        "a dog barks at the moon",
        "a bass, underwater",
        "oil painting",
        'a poster that says "bank"',
    ],
)
def test_context_that_settles_the_sense_silences_it(prompt):
    assert spans(prompt) == []


def test_the_question_offers_every_sense():
    (ambiguity,) = detect("a bass")
    senses = homonym_senses("bass")
    assert [reading.phrase for reading in ambiguity.readings] == [sense.phrase for sense in senses]
    assert ambiguity.question.startswith('Which "bass" do you mean: ')
    assert all(sense.phrase in ambiguity.question for sense in senses)


def test_each_occurrence_is_its_own_group():
    first, second = detect("a crane and a crane")
    assert first.readings[0].group != second.readings[0].group


def test_senses_come_from_both_lists():
    assert homonym_senses("Bass") == inventory()["bass"]
    assert homonym_senses("kiwi")[0].question == "Does the image show a kiwi fruit?"
    assert homonym_senses("giraffe") == ()
