import csv
import subprocess
import sys
from statistics import stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onesense.leaderboard.board import load_board
from onesense.leaderboard.published import published_rows
from onesense.leaderboard.ranking import ranks
from onesense.stats.intervals import Estimate
from support.paths import ROOT

with_interval = st.lists(st.integers(0, 12), min_size=3, max_size=3).map(sorted)
scores = st.lists(with_interval.map(lambda s: Estimate(s[1], s[0], s[2])), min_size=1, max_size=9)


@given(scores, st.randoms(use_true_random=False))
def test_ranks_follow_the_scores_in_any_order_and_direction(found, chance):
    ranked = list(zip(found, ranks(found), strict=True))
    for score, rank in ranked:
        assert rank == 1 + sum(other < rank for _, other in ranked)
        for other, other_rank in ranked:
            assert score.value < other.value or rank <= other_rank
    chance.shuffle(ranked)
    mirrored = [Estimate(100 - s.value, 100 - s.high, 100 - s.low) for s, _ in ranked]
    assert ranks(mirrored, lower_is_better=True) == [rank for _, rank in ranked]


def test_overlaps_tie_with_the_best_of_a_rank_and_do_not_chain():
    chain = [Estimate(90, 88, 92), Estimate(87, 85, 89), Estimate(84, 82, 86), Estimate(70, 40, 99)]
    assert ranks(chain) == [1, 1, 3, 3]


def test_without_intervals_only_equal_scores_tie():
    assert ranks([Estimate(80), Estimate(80.1), Estimate(80), Estimate(70)]) == [2, 1, 2, 4]


def test_the_board_opens_with_credited_rows_whose_close_figures_tie():
    rows = list(load_board().records())
    assert {row["table"] for row in rows} == {"homonyms", "today", "russian", "questions"}
    assert all(row["source"] == "published" and row["credit"] for row in rows)
    papers = [row for row in rows if row["table"] != "today" and row.get("hdr_low")]
    assert {row["intervals"] for row in papers} == {"estimated, not published"}
    raw = [r for r in rows if (r["table"], r["strategy"]) == ("homonyms", "raw") and r["rank"]]
    assert [row["rank"] for row in raw] == [1] * 7 + [8] * 4
    # The best HDR does not come first.
    assert (raw[0]["model"], raw[0]["single_sense"]) == ("SD 3.5 Large", 87.6)


def test_a_published_interval_is_as_wide_as_its_words_are_spread():
    (row,) = (r for r in published_rows() if r.table == "homonyms" and r.breakdown and r.intervals)
    words = [part["single_sense"] for part in row.breakdown.values()]
    score = row.scores["single_sense"]
    expected = 2 * 1.96 * stdev(words) / len(words) ** 0.5
    assert score.high - score.low == pytest.approx(expected, rel=0.15)


def test_todays_models_are_derived_from_the_studys_counts(data):
    command = [sys.executable, ROOT / "scripts/drawn_senses.py", data / "drawn_senses"]
    shipped = ROOT / "toolkit/onesense/leaderboard/data/drawn_senses.jsonl"
    assert subprocess.check_output(command, text=True) == shipped.read_text()
    rows = {(r["model"], r["judge"]): r for r in load_board().records() if r["table"] == "today"}
    known = {"FLUX.1.1-pro": 2.7, "FLUX.2-max": 11.2, "gpt-image-1": 0.1}
    assert {model: round(rows[model, "Gemini"]["hdr"], 1) for model in known} == known
    assert (len(rows), round(rows["SDXL", "GPT"]["peoples_entropy"], 2)) == (44, 0.47)


def test_published_figures_are_the_papers(data):
    def table(name):
        return list(csv.DictReader((data / "papers" / name).read_text("utf-8-sig").splitlines()))

    rows = published_rows()
    raw = [r for r in rows if r.table == "homonyms" and r.conditions.strategy == "raw"]
    for row, printed in zip(raw, table("homonyms_by_model.csv"), strict=False):
        ours = [row.scores[metric].value for metric in ("pffr", "single_sense", "hdr")]
        assert ours == [float(printed[f"raw_{n}"]) for n in ("nothing", "one", "two_plus")]
    assert {word: part["hdr"] for word, part in raw[-1].breakdown.items()} == {
        printed["word"]: float(printed["raw_two_plus"]) for printed in table("homonyms_by_word.csv")
    }
    russian = [r.scores[m].value for r in rows if r.table == "russian" for m in ("wsr", "hdr")]
    assert russian == pytest.approx([50.0, 16.54, 22.11, 8.86])
    assert [r.scores["bleu4"].value for r in rows if r.table == "questions"] == [
        float(printed["bleu4"]) for printed in table("tab_scores.csv") if printed["type"] == "total"
    ]
