import json

import pytest

import onesense
from onesense import OnesenseError
from onesense.core.files import digest
from onesense.core.inventory import inventory
from onesense.core.vocabulary import BUILT_IN, load_vocabulary

FILE = """\
words:
  stinger:
    insect: the stinger of a bee
    missile: a shoulder-launched missile
  Hot Dog:
    food: a sausage in a bun
    animal: a panting dog in the heat
  mole:
    curry: a bowl of Mexican chocolate sauce
prefer: {mouse: computer, stinger: missile}
keep: [Mustang, red crane]
"""
DRAW = "from PIL import Image\ndef draw(prompt, seed):\n    return Image.linear_gradient('L')\n"


@pytest.fixture
def vocabulary(tmp_path):
    (tmp_path / "words.yaml").write_text(FILE)
    return tmp_path / "words.yaml"


@pytest.fixture
def run(cli, tmp_path):
    (tmp_path / "m.py").write_text(DRAW)
    model = ("--model", f"py:{tmp_path / 'm.py'}:draw", "--judge", "none")
    return lambda *flags, **options: cli(
        "run", "--out", tmp_path / "run", *model, *flags, **options
    )


def test_the_released_inventory_is_a_part_of_the_vocabulary_and_unchanged():
    assert (
        digest({word: list(map(repr, senses)) for word, senses in inventory("2").items()})
        == "c651226c525279ea"
    )
    assert all(BUILT_IN.readings(w) == senses for w, senses in inventory().items() if senses[1:])
    for senses in BUILT_IN.words.values():
        assert sum(sense.share for sense in senses) == pytest.approx(1)
        assert all(sense.kind for sense in senses)


@pytest.mark.parametrize(
    ("prompt", "fixed"),
    [
        ("a stinger at dawn", "a shoulder-launched stinger missile at dawn"),
        ("a mouse at dawn", "a computer mouse at dawn"),
        ("a mouse on a table", "a computer mouse on a table"),
        ("a mouse nibbling cheese in a barn", None),
        ("a wasp showing its stinger", None),
        ("a mustang", None),
        ("two red cranes", None),
    ],
)
def test_fixes_follow_a_users_words_preferences_and_kept_terms(vocabulary, prompt, fixed):
    assert onesense.fix(prompt, vocabulary=vocabulary).prompt == (fixed or prompt)


def test_a_users_senses_are_weighed_like_the_built_in_ones(vocabulary, cli):
    for prompt, sense in [
        ("a soldier firing a stinger at a helicopter", "stinger.missile"),
        ("two hot dogs with mustard and ketchup", "hot dog.food"),
    ]:
        words = cli("detect", prompt, "--vocabulary", vocabulary, "--json").json["senses"]
        chances = next(word["chances"] for word in words if sense in word["chances"])
        assert max(chances, key=chances.get) == sense
    assert onesense.detect("a mustang")
    assert not onesense.detect("a mustang", vocabulary={"keep": ["Mustang"]})


def test_a_run_stores_its_vocabulary_and_grows_without_the_file(vocabulary, run, cli, tmp_path):
    run("--vocabulary", vocabulary, "--only", "stinger,bat", "--strategy", "replaced")
    vocabulary.write_text("prefer: {mouse: rodent}")
    assert "vocabulary" in run("--vocabulary", vocabulary, code=2).err
    run("--only", "mole,kiwi")
    rows = cli("export", tmp_path / "run").lines
    assert {row["case"] for row in rows} == {"stinger", "bat", "mole", "kiwi"}
    assert {"the stinger of a bee", "a kiwi fruit"} <= {row["prompt"] for row in rows}
    assert ("mole", "curry") in {(row["case"], row["intended"]) for row in rows}
    (tmp_path / "again.yaml").write_text(cli("config", tmp_path / "run").out)
    cli("run", "--config", tmp_path / "again.yaml", "--out", tmp_path / "again")
    assert "stinger missile" in cli("export", tmp_path / "again").out


def test_a_users_word_is_judged_in_their_prompts(vocabulary, tmp_path):
    (tmp_path / "p.txt").write_text("a stinger at dawn\na mustang at dawn\n")
    own, kept = onesense.load_benchmark(tmp_path / "p.txt", vocabulary=vocabulary).cases
    assert [reading.id for reading in own.readings] == ["insect", "missile"]
    assert [reading.kind for reading in kept.readings] == ["stated"]


def test_a_run_of_the_first_wording_keeps_it_as_it_grows(run, cli, tmp_path):
    run("--only", "crane", "--strategy", "replaced")
    spec = tmp_path / "run" / "spec.json"
    stored = json.loads(spec.read_text())
    del stored["wording"]
    spec.write_text(json.dumps(stored))
    run("--only", "mouse", "--seeds", "1")
    written = {(row["case"], row["prompt"]) for row in cli("export", tmp_path / "run").lines}
    assert {prompt for case, prompt in written if case == "crane"} == {
        "a crane bird",
        "a construction crane",
    }
    assert ("mouse", BUILT_IN.readings("mouse")[0].phrase) in written


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("words:\n  stinger: [a\n  b: c", "line 2"),
        ("keep: [a]\nkeep: [b]", "line 2"),
        ("word: {}", "Unknown key 'word'"),
        ("- stinger", "the top level"),
        ("words: {stinger: {insect: a bee}}", r"words\.stinger needs two"),
        ("words: {stinger: {insect: a bee, missile: }}", r"words\.stinger\.missile"),
        ("words: {stinger: a bee}", r"words\.stinger must be a mapping"),
        ("prefer: {mouse: device}", r"prefer\.mouse.*rodent, computer"),
        ("prefer: {giraffe: tall}", "prefer.*giraffe"),
        ("prefer: {mouse: rodent, Mouse: computer}", "'mouse' twice"),
        ("keep: {a: b}", "keep must be a list"),
    ],
)
def test_a_bad_file_is_refused_by_its_line_or_key(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(OnesenseError, match=rf"bad\.yaml.*{cause}"):
        load_vocabulary(tmp_path / "bad.yaml")
