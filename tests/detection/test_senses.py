import pytest

from onesense import fix
from onesense.core import prompt_syntax
from onesense.core.files import digest
from onesense.core.vocabulary import BUILT_IN
from onesense.detection import Detection, examine, examine_many, sense_vectors
from onesense.models.local.text_encoder import TextEncoder
from onesense.models.weights import Weights


def chances(prompt, word):
    found = next(each for each in examine(prompt).senses if each.word == word).chances
    return {name.partition(".")[2]: x for name, x in found.items()} | {
        "none": 1 - sum(found.values())
    }


@pytest.mark.parametrize(
    ("prompt", "word", "sense"),
    [
        ("a yellow crane", "crane", "machine"),
        ("a crane at the port", "crane", "machine"),
        ("a crane beside a heron", "crane", "bird"),
        ("a mouse on a white background, product shot", "mouse", "computer"),
        ("a woman showing her nails", "nail", "finger"),
        ("a man wearing glasses", "glasses", "spectacles"),
        ("a bat, not the animal", "bat", "club"),
        ("a bun, not the hairstyle", "bun", "bread"),
        ("a round coffee table", "table", "furniture"),
        ('{"machine": "a crane", "place": "docks"}', "crane", "machine"),
        ("a Star Wars poster", "star", "none"),
        ("logo for a book club", "club", "none"),
    ],
)
def test_the_likeliest_sense_follows_the_scene(prompt, word, sense):
    found = chances(prompt, word)
    assert max(found, key=found.get) == sense


def test_a_scene_that_says_nothing_leaves_each_sense_its_share():
    found = chances("a bat at dawn, 35mm", "bat")
    for sense in BUILT_IN.words["bat"]:
        assert found[sense.id] == pytest.approx(sense.share, abs=0.02)


def test_the_command_lists_senses_that_it_does_not_ask_about(cli):
    printed = cli("detect", "cranes lifting girders, no people", "--json").json
    assert printed["ambiguities"] == []
    (word,) = printed["senses"]
    assert (word["word"], word["span"]) == ("crane", "cranes")
    assert word["chances"]["crane.machine"] > 0.9
    assert [(each["span"], each["thing"]) for each in printed["unwanted"]] == [
        ("no people", "people")
    ]


def test_what_is_worth_judging_follows_from_the_chances():
    (bat,) = examine("a baseball bat on a bench").senses[:1]
    assert (bat.meant.id, [r.id for r in bat.ruled_out]) == ("bat.club", ["bat.animal"])
    assert bat.worth_judging
    (crane,) = examine("a crane at dawn").senses
    assert (crane.meant, crane.ruled_out, crane.worth_judging) == (None, (), True)
    assert not any(word.worth_judging for word in examine("Star Wars on a table").senses)


def test_the_shipped_vectors_are_those_of_the_vocabulary():
    senses = [sense for listed in BUILT_IN.words.values() for sense in listed]
    captions = [*([word] for word in BUILT_IN.words), *map(sense_vectors.captions_of, senses)]
    assert {digest(*each) for each in captions} == sense_vectors.shipped_vectors().keys()
    encode = sense_vectors.load_encoder()
    for each in captions[::400]:
        fresh = sense_vectors.unit(encode(each).sum(0))
        assert fresh @ sense_vectors.vector_of(each, encode) > 0.9999


def test_a_prompt_is_parsed_once_and_encoded_once_and_files_in_batches(monkeypatch):
    splits, batches = [], []
    split, forward = prompt_syntax.split_prompt, TextEncoder.forward
    monkeypatch.setattr(prompt_syntax, "split_prompt", lambda p: splits.append(p) or split(p))
    monkeypatch.setattr(TextEncoder, "forward", lambda e, t: batches.append(t) or forward(e, t))
    assert fix("a (seal:1.2) on a table at noon --ar 2:3").changes
    assert (len(splits), batches) == (1, [["a seal on a table at noon"]])
    prompts = [f"a bat and {n} apples" for n in range(4)]
    assert [found.prompt for found in examine_many(prompts)] == prompts
    assert batches[1:] == [prompts]


def test_a_word_at_the_end_of_a_long_prompt_is_read_with_its_own_sentence():
    filler = "The meadow is calm and the wind is warm over the hills. " * 20
    assert chances(f"{filler}A crane lifts a shipping container.", "crane")["machine"] > 0.85


def test_without_the_encoder_words_are_reported_and_nothing_is_rewritten(monkeypatch, tmp_path):
    monkeypatch.setattr(sense_vectors, "ENCODER", Weights(str(tmp_path / "gone"), "fingerprint:0"))
    for prompt in ("crane", "a crane at dawn", "a boxing match", "a bat, not the animal"):
        fixed = fix(prompt)
        assert (fixed.prompt, fixed.negative_prompt, fixed.changes) == (prompt, None, ())
        assert "nothing is rewritten" in fixed.notes[0]
    assert [found.span for found in fix("a crane at dawn").unresolved] == ["crane"]


@pytest.mark.parametrize(
    ("prompt", "things"),
    [
        ("a street with no cars", ["cars"]),
        ("a man without a hat", ["hat"]),
        ("a woman who isn't wearing glasses", ["glasses"]),
        ("a street with no cars, buses or people, at dawn", ["cars", "buses", "people"]),
        ("a street with no cars and tall trees", ["cars"]),
        ("neither cats nor dogs in a park", ["cats", "dogs"]),
        ("a beach with no sign of people", ["people"]),
        ("a meadow --no cows, blurry", ["cows"]),
        ('a sign that says "no dogs"', []),
        ("a no parking sign", []),
        ("a poster of No Country for Old Men", []),
        ("a bottle of perfume No 5", []),
        ("a cat jumping without looking", []),
        ("a man without a hat and a boy in a hat", []),
        ("a bat, not the animal", []),
    ],
)
def test_what_a_prompt_denies_is_unwanted(prompt, things):
    assert [each.thing for each in examine(prompt, Detection(detector="rules")).unwanted] == things
