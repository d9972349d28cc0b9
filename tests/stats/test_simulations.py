"""Small runs of the simulations behind `scripts/measure`."""

import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onesense.stats.intervals import paired_difference
from onesense.stats.sequential import RunningMean
from support.paths import ROOT

CASES = st.lists(
    st.lists(st.sampled_from([-1.0, 0.0, 0.5, 1.0]), min_size=1), min_size=1, max_size=6
)


@pytest.fixture
def gating(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module("measures.gating")


@given(CASES)
def test_a_difference_has_width_and_favours_neither_side(cases):
    change = paired_difference(cases)
    assert -100 <= change.low <= change.value <= change.high <= 100 and change.low < change.high
    mirrored = paired_difference([[-value for value in case] for case in reversed(cases)])
    assert (mirrored.low, mirrored.high) == pytest.approx((-change.high, -change.low))


@pytest.mark.parametrize("size", [(1, 1), (1, 10), (2, 10), (4, 50), (20, 1)])
@pytest.mark.parametrize("words", ["all or nothing", "near 100%"])
def test_intervals_cover_the_truth_for_few_words(gating, size, words):
    assert gating.rate_coverage(size, words, 2000) >= 93
    for change, same in (("uneven", True), ("unrelated", False)):
        drawn = gating.studies(size, words, gating.CHANGES[change], same_noise=same, trials=1000)
        assert gating.paired_coverage(drawn) >= 93


@pytest.mark.parametrize(("size", "figures"), [((1, 10), 1), ((2, 10), 1), ((30, 2), 6)])
def test_equal_models_rarely_fail(gating, size, figures):
    same = gating.CHANGES["none"]
    drawn = gating.studies(size, "alike, 50%", same, same_noise=False, trials=300 * figures)
    assert gating.failure_rate(drawn, 0, figures) <= 5


@pytest.mark.parametrize(("size", "fall"), [((1, 50), 50), ((4, 50), 50), ((50, 10), 10)])
def test_a_clear_fall_is_seen(gating, size, fall):
    drawn = gating.studies(size, "unlike, 85%", gating.falling(fall), same_noise=False, trials=100)
    assert gating.failure_rate(drawn, 2) >= 80


def test_the_gate_stops_early(gating):
    worse, equal = (
        gating.gate_summary(gating.gate_trials(fall, "unlike, 85%", same_noise=False, trials=15))
        for fall in (10, 0)
    )
    assert worse["failed"] == 100 and worse["median_images"] <= 10
    assert "failed" not in equal and equal["median_images"] <= 50


def test_a_running_mean_holds_at_every_look_and_narrows():
    """Each case's two values are always equal, as readings that share a seed may be."""
    chance, rates, misses = np.random.default_rng(0), np.array([0.02, 0.5, 0.98, 0.9]), 0
    for _ in range(200):
        running, missed = RunningMean(lowest=0, aim=0.1, errors=(0.025, 0.025)), False
        for hits in (chance.random((60, 4)) < rates).tolist():
            running.add({str(case): [hit, hit] for case, hit in enumerate(hits)})
            missed |= not running.low <= rates.mean() <= running.high
        misses += missed
    assert misses <= 10 and running.high - running.low < 0.3
