"""The rules by which senses compete for an image's windows, on vectors made by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from onesense import Case
from onesense.judges._evidence import RivalSenses
from onesense.judges._prompt_words import bystanders
from onesense.judges._windows import TILES, region

# Every window holds one unit of CHANCE, so its other coordinates are standard deviations.
CHANCE, FISH, GUITAR, BALL, OTHER = np.eye(5)
DOUBLE_BASS = 0.6 * GUITAR + 0.8 * OTHER
MIDPOINT, ALLOWANCE = 2.8, 0.7


def evidence(senses, windows, others=()):
    distractors = np.array([CHANCE, -CHANCE])
    rival_senses = RivalSenses(np.array(senses), np.reshape(others, (-1, 5)), distractors)
    return rival_senses.evidence(np.array(windows) + CHANCE, ALLOWANCE)


def shown(*arguments):
    return (evidence(*arguments) >= MIDPOINT).tolist()


def test_a_sense_counts_in_its_own_place_but_not_as_the_echo_of_another():
    assert shown([FISH, GUITAR], [7 * FISH + 4 * GUITAR]) == [True, False]
    assert shown([FISH, GUITAR], [7 * FISH, 4 * GUITAR]) == [True, True]


def test_a_blend_counts_as_both():
    assert shown([FISH, GUITAR], [6 * FISH + 5.5 * GUITAR]) == [True, True]


def test_one_object_is_not_both_of_two_look_alikes_but_two_objects_are():
    assert shown([GUITAR, DOUBLE_BASS], [6 * GUITAR + 2.4 * OTHER]) == [True, False]
    assert shown([GUITAR, DOUBLE_BASS], [7 * GUITAR, GUITAR + 6 * OTHER]) == [True, True]


def test_a_weaker_look_alike_does_not_hide_a_second_sense():
    windows = [8 * FISH, 3.2 * GUITAR + 1.2 * OTHER]
    assert shown([FISH, GUITAR, DOUBLE_BASS], windows) == [True, True, False]


def test_what_the_prompt_also_asks_for_is_no_second_sense():
    windows = [7 * FISH, 4 * GUITAR + 6 * BALL]
    assert shown([FISH, GUITAR], windows) == [True, True]
    assert shown([FISH, GUITAR], windows, [BALL]) == [True, False]


def test_a_sense_with_no_rival_needs_the_midpoint():
    assert shown([FISH], [2.9 * FISH]) == [True]
    assert shown([FISH], [2.7 * FISH]) == [False]


@given(st.integers(0, 10**6), st.permutations(range(3)))
def test_the_order_of_senses_changes_nothing(seed, order):
    windows = np.random.default_rng(seed).normal(2, 3, (6, 5)) * (1 - CHANCE)
    senses = np.array([FISH, GUITAR, DOUBLE_BASS])
    assert evidence(senses[order], windows) == pytest.approx(evidence(senses, windows)[order])


@given(arrays(float, len(TILES), elements=st.floats(-9, 9)))
def test_a_region_holds_the_best_tile_and_lies_in_the_image(leads):
    box, best = np.array(region(leads)), np.round(TILES[leads.argmax()], 3)
    assert (box[:2] <= best[:2]).all()
    assert (best[2:] <= box[2:]).all()
    assert 0 <= box.min() < box.max() <= 1


@pytest.mark.parametrize(
    ("prompt", "group", "expected"),
    [
        ("Two BATS and a baseball in the air", "bat", ["baseball", "air"]),
        ("a couple dating", "date", ["couple"]),
        ("a seal beside a bat", "seal", ["bat"]),
        ("a photo of a bat", "bat", []),
        ("bat", "sense", []),
        ("mice and cheese", "mouse", []),
        ("a bat", "7", []),
    ],
)
def test_the_homonym_is_never_its_own_rival(prompt, group, expected):
    assert bystanders(Case(prompt, prompt, "lexical", ()), group) == expected
