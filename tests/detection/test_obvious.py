import pytest

from onesense.detection import detect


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
