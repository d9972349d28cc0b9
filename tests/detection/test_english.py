import pytest

from onesense.core.errors import OnesenseError
from onesense.detection import detect


@pytest.mark.parametrize(
    "prompt",
    [
        "🦇🏗️",
        "?!",
        "летучая мышь",
        "летучая мышь в пещере by Monet",
        "一只鹤, 8k --ar 16:9",
        "un gato negro",
        "retrato de una mujer, 8k, cinematic lighting",
        "une souris sur un bureau",
        "eine Bank am Fluss",
        "um cachorro na praia",
        "een kat op de mat",
        "seekor kucing di taman",
    ],
)
def test_text_that_was_not_read_is_refused_rather_than_called_clear(prompt):
    with pytest.raises(OnesenseError, match=r"reads English.*--detector lm"):
        detect(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "pikachu",
        "a quokka",
        "Frida Kahlo eating crème brûlée in Los Angeles",
        "Vampire princess Belle Époque Chéret, head and shoulders",
        "a fox, by Zdzisław Beksiński, Katsuhiro Otomo and Jean Giraud",
        'a shop sign that says "la vida es un sueño y los sueños son"',
    ],
)
def test_names_loanwords_and_lettering_are_still_english(prompt):
    assert not [found for found in detect(prompt, detector="rules") if found.is_alarm]
