import pytest

from onesense.detection import detect, examine
from onesense.detection.homonyms import homonyms
from onesense.detection.wordlists import words


@pytest.mark.parametrize(
    ("obvious", "sense", "open_"),
    [
        ("a mole riding a bicycle", "mole.animal", "a mole on a bicycle"),
        ("a grumpy bat", "bat.animal", "an old bat"),
        ("a walrus inside a club", "club.nightclub", "a walrus looking at a club"),
        ("two frogs on a date", "date.meeting", "a date on a plate"),
        ("a boy with horns", "horn.animal", "a boy with a horn"),
        ("a castle in spring", "spring.season", "a spring by a castle"),
        ("a purple heart", "heart.symbol", "a heart"),
        ("heart sticker", "heart.symbol", "a heart"),
        ("the letter A", "letter.alphabet", "a letter"),
        ("a heart made of ice", "heart.symbol", "a heart"),
        ("a power drill", "drill.tool", "a drill"),
        ("a turkey walking", "turkey.bird", "a turkey"),
        ("a hawk chasing a bat", "bat.animal", "a boy catching a bat"),
        ("a ring made of ice", "ring.jewellery", "a crane made of ice"),
    ],
)
def test_the_sentence_leaves_one_kind_of_sense(obvious, sense, open_):
    assert not examine(obvious).alarms
    assert detect(obvious, min_confidence=0, kinds=["lexical"])[0].likeliest.id == sense
    assert detect(open_, kinds=["lexical"])


@pytest.mark.parametrize(
    ("obvious", "open_"),
    [
        ("a goat and a pig sharing a melon", "an elephant and a bird flying"),
        ("a goat and a pig sitting on a hill", "a goat and a pig sleeping"),
        ("a brother and a sister baking", "a brother and a sister holding a kite"),
        ("zorro and dracula laughing", "a sailor and a clown laughing"),
        ("a goat and a pig in a car", "a goat and a pig on a skateboard"),
        ("a village with tall towers and trees", "tall towers and trees"),
        ("cute ducks and geese", "black ducks and geese"),
        ("a badger detective", "a dog painter"),
        ("an anthropomorphic dog painter", "a robot mechanic"),
        ("a boy wearing a frog hat", "a frog hat"),
        ("a korean opera singer", "a korean history teacher"),
        ("a girl holding a lasso with a hat", "a girl watching a clown with a hat"),
        ("a farmer fighting a wolf with an axe", "a farmer fighting a thief with an axe"),
        ("a fox chasing a hen in a kitchen", "a fox chasing a hen on a bicycle"),
        ("a boy on a pony holding a flag", "a boy beside a clown holding a flag"),
        ("a hen on a crate with a lemon on it", "a mug beside a crate with a lemon on it"),
        ("a pony beside a cow but it is a toy", "a pony beside a cow but it is wet"),
        ("a nun peels a pear and a monk a lemon", "a nun greets a child, a monk too"),
        ("a goat and a pig in a barrel together", "a goat and a pig in a barrel"),
        ("a dog doctor wearing a tie", "a dog doctor"),
        ("a green star cushion", "a green dog cushion"),
        ("plums on a tree with red leaves", "a vase by a tree with red leaves"),
        ("a ring with a pearl in its middle", "a dog next to a cat, its tail raised"),
        ("a statue of a fox in a kitchen", "a poster of a fox in a kitchen"),
    ],
)
def test_a_construction_with_one_sane_reading_is_no_alarm(obvious, open_):
    assert not detect(obvious, kinds=["structural"])
    assert detect(obvious, kinds=["structural"], min_confidence=0)
    assert detect(open_, kinds=["structural"])


@pytest.mark.parametrize("prompt", ["faces", "a square", "a tear", "a wavy line between us"])
def test_a_word_that_nearly_everyone_means_one_way_is_no_alarm(prompt):
    assert not examine(prompt).alarms


@pytest.mark.parametrize(
    "prompt",
    [
        "a bat",
        "a plant",
        "a compass next to a piece of fruit",
        "a man in a grey coat holding a bow",
        "a tourist taking a picture of a crane on a cloudy afternoon",
    ],
)
def test_a_word_with_two_pictures_stays_open_in_an_everyday_scene(prompt):
    assert detect(prompt, kinds=["lexical"])


def test_the_classes_name_only_known_words_and_senses():
    known = {reading.id for homonym in homonyms().values() for reading in homonym.readings}
    for name in ("living", "place", "ground", "worn", "shape", "season"):
        assert words(f"{name}_sense") <= known
    assert words("two_pictures") | words("loosely_used") <= homonyms().keys()
