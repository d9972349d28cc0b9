import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onesense import load_benchmark, report
from onesense.stats.intervals import paired_difference, rate
from onesense.stats.metrics import outcomes
from support.fabricated import FAILED, UNSCORED, fabricate, homonym


def values(result, *metrics):
    return [result[metric]["value"] for metric in metrics]


def published(data, name):
    with (data / "papers" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


# The paper has 550 raw images of each word, from eleven models, and 50 expanded ones.
@pytest.mark.parametrize(
    ("strategy", "images", "means"),
    [("raw", 550, [16.72, 78.35, 4.93]), ("expanded", 50, [10.65, 84.32, 5.03])],
)
def test_the_papers_word_table_gives_its_means(data, tmp_path, strategy, images, means):
    table = {row["word"]: row for row in published(data, "homonyms_by_word.csv")}

    def shows(slot):
        none, two = (
            round(float(table[slot.case.id][f"{strategy}_{column}"]) * images / 100)
            for column in ("nothing", "two_plus")
        )
        return "" if slot.seed < none else "ab" if slot.seed < none + two else "a"

    fabricate(tmp_path, map(homonym, table), shows, strategies=[strategy], seeds=range(images))
    (result,) = report(tmp_path)["results"]
    assert values(result, "pffr", "single_sense", "hdr") == pytest.approx(means, abs=0.015)


def test_the_papers_russian_table_gives_its_means(data, tmp_path):
    table = {row["russian"]: row for row in published(data, "russian_by_sense.csv")}

    def shows(slot):
        wrong, two = (int(table[slot.case.id][f"{slot.strategy}_{m}"]) // 2 for m in ("wsr", "hdr"))
        return "b" if slot.seed < wrong else "ab" if slot.seed < wrong + two else "a"

    cases = [homonym(word, meant=("a",)) for word in table]
    fabricate(tmp_path, cases, shows, strategies=["raw", "expanded"], seeds=range(50))
    result = report(tmp_path)
    raw, expanded = result["results"]
    assert values(raw, "wsr", "hdr") == pytest.approx([50.0, 16.54], abs=0.005)
    assert values(expanded, "wsr", "hdr") == pytest.approx([22.11, 8.86], abs=0.005)
    assert result["differences"][0]["wsr"]["value"] == pytest.approx(22.11 - 50, abs=0.005)
    assert result["differences"][0]["wsr"]["high"] < 0


def test_failed_and_unscored_images_are_counted_and_never_a_no(tmp_path):
    fabricate(
        tmp_path, [homonym("w")], lambda s: ["ab", "a", UNSCORED, FAILED][s.seed], seeds=range(4)
    )
    result = report(tmp_path)
    (row,) = result["results"]
    assert (row["images"], row["unscored"], row["failed"]) == (3, 1, 1)
    assert values(row, "hdr", "pffr", "single_sense") == [50, 0, 50]
    assert row["wsr"] is row["faithfulness"] is None
    assert {problem["stage"] for problem in result["problems"]} == {"generate", "judge"}


def test_clarifying_is_compared_with_the_raw_image_under_the_same_intent(tmp_path):
    cases = [homonym("two"), homonym("four", "abcd")]
    fabricate(tmp_path, cases, lambda slot: slot.intended or "a", strategies=["raw", "clarified"])
    (change,) = report(tmp_path)["differences"]
    assert (change["wsr"]["before"], change["wsr"]["after"]) == (
        pytest.approx(400 / 6, abs=0.01),
        0,
    )
    assert change["hdr"]["pairs"] == 20  # A word with more senses does not count for more.


def test_tab_has_faithfulness_by_kind_and_no_sense_metrics(tab, tmp_path):
    cases = [case for case in load_benchmark("tab").cases if case.type == "combination"][:3]
    fabricate(tmp_path, cases, lambda slot: {"setup-1", "setup-2"}, seeds=[0])
    (row,) = report(tmp_path)["results"]
    assert row["images"] == 3
    assert [row[metric] for metric in ("hdr", "pffr", "wsr", "single_sense")] == [None] * 4
    assert values(row, "faithfulness_structural", "faithfulness_identity") == [100, 0]
    assert row["faithfulness"]["value"] == pytest.approx(600 / sum(len(c.readings) for c in cases))


@given(st.sets(st.sampled_from("abcd")), st.sampled_from("abcd"))
def test_outcomes_partition_the_images(shown, intended):
    hit = {o.metric: o.hit for o in outcomes(homonym("w", "abcd"), shown, (intended,))}
    assert hit["hdr"] + hit["pffr"] + hit["single_sense"] == 1
    assert hit["wsr"] + hit["pffr"] + hit["faithfulness"] == 1
    assert hit["hdr"] == (len(shown) > 1)


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=5), min_size=1, max_size=8))
def test_an_interval_holds_its_value_and_has_width(cases):
    estimate = rate([sum(case) for case in cases], [len(case) for case in cases])
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 100
    assert estimate.high > estimate.low
    assert estimate == rate([sum(case) for case in cases[::-1]], [len(c) for c in cases[::-1]])


def test_more_seeds_of_words_that_always_fail_add_no_certainty():
    few, many = (rate([n, 0] * 10, [n] * 20) for n in (5, 500))
    assert many.high - many.low == pytest.approx(few.high - few.low)
    assert many.high - many.low > 35


def test_intervals_cover_the_truth_when_words_differ():
    chance = np.random.default_rng(1)
    studies = [chance.binomial(20, chance.beta(1, 3, size=80)).tolist() for _ in range(200)]
    covered = [(e := rate(hits, [20] * 80)).low <= 25 <= e.high for hits in studies]
    assert 0.91 <= np.mean(covered) <= 0.99


def test_one_pair_proves_nothing():
    change = paired_difference([[-1.0]])
    assert change.low < 0 < change.high
