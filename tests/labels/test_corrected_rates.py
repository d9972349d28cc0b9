import json

import numpy as np
import pytest
from audit_simulation import World, simulate
from hypothesis import given
from hypothesis import strategies as st
from scripted import NO_CHECKS, Team, small_run, truth, write_csv

from onesense.core.nouns import Verdict
from onesense.labels.audit import allocate, load_audit
from onesense.labels.study import Study
from onesense.labels.tasks import item_of
from onesense.labels.verdicts import HUMAN, replace_verdicts
from onesense.leaderboard.board import load_board
from onesense.leaderboard.page import rewriting_findings
from onesense.runs.store import open_run
from onesense.stats.correction import Images, correct
from support.fabricated import UNSCORED, fabricate, homonym
from support.paths import snapshot


@pytest.mark.parametrize(
    "world", [World(0.83, 200), World(0.95, 200), World(0.95, 1000), World(0.83, 50)], ids=repr
)
def test_intervals_cover_the_truth_when_the_judge_doubles_the_rate(world):
    outcome = simulate(world)
    assert 93 <= outcome.coverage < 99.5
    assert outcome.mean == pytest.approx(5, abs=0.3)


def test_a_good_judge_saves_labels():
    alone = simulate(World(0.95, 800, use_judge=False), 150)
    assert simulate(World(0.95, 500), 150).width < alone.width


def test_the_forecast_of_labels_comes_true():
    chance = np.random.default_rng(0)
    pilots = [World(0.9, 200).audit(chance) for _ in range(40)]
    more = np.median([pilot.labels_needed(4) or np.inf for pilot in pilots])
    assert simulate(World(0.9, 200 + int(more)), 100).width == pytest.approx(4, rel=0.15)
    assert {(p.labels_needed(0.5), p.labels_needed(50)) for p in pilots} == {(None, 0)}


def test_labels_without_an_event_give_wilsons_bound():
    count = 1_000_000
    labelled = np.r_[np.zeros(50), np.full(count - 50, np.nan)]
    same = np.zeros(count, int)
    estimate = correct(Images(same, same, np.ones(count), np.zeros(count), labelled)).estimate()
    assert (estimate.value, estimate.low) == (0, 0)
    assert estimate.high == pytest.approx(100 * 1.96**2 / (50 + 1.96**2), abs=0.01)


SHARES = st.sampled_from([0, 0.5, 1])
IMAGE = st.tuples(*[st.integers(0, 3)] * 2, st.integers(1, 6), SHARES, SHARES | st.just(np.nan))


@given(st.lists(IMAGE, min_size=1, max_size=40), st.floats(1, 100))
def test_any_sample_gives_an_interval_and_a_forecast(table, width):
    case, stratum, outcomes, judged, labelled = np.array(table, float).T
    correction = correct(Images(case.astype(int), stratum.astype(int), outcomes, judged, labelled))
    estimate = correction.estimate()
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 100
    assert estimate.high - estimate.low >= correction.narrowest() - 1e-3
    assert (correction.labels_needed(width) or 0) <= np.isnan(labelled).sum()
    if not np.isnan(labelled).any():
        assert estimate.value == pytest.approx(
            100 * np.average(labelled, weights=outcomes), abs=1e-3
        )


@given(
    st.lists(st.tuples(st.integers(1, 50), st.integers(1, 5)), min_size=1, max_size=5),
    st.integers(10, 99),
)
def test_a_larger_audit_keeps_the_smaller(strata, total):
    sizes, rates = zip(*strata, strict=True)
    first = allocate(sizes, rates, [0] * len(sizes), total)
    second = allocate(sizes, rates, first, 2 * total)
    assert (sum(first), sum(second)) == (min(total, sum(sizes)), min(2 * total, sum(sizes)))
    assert all(0 < a <= b <= size for a, b, size in zip(first, second, sizes, strict=True))


def biased_run(folder, seeds=10):
    """The judge finds every duplicate, a quarter of all, and as many that are not there."""

    def shows(slot):
        return UNSCORED if slot.seed == 0 else "ab" if int(slot.case.id[1:]) % 4 in (1, 2) else "a"

    return fabricate(folder, [homonym(f"w{n}") for n in range(40)], shows, seeds=range(seeds))


def label(cli, run, tasks, choose=truth):
    rows = [("u", task.id, "|".join(choose(task.case.id))) for task in tasks]
    cli("labels", "import", run, write_csv(run.parent / "f.csv", rows), "--min-overlap", 1)
    return cli("report", run, "--json").json["corrected"][0]


def test_the_report_corrects_a_biased_judge_with_the_audits_labels_alone(cli, tmp_path):
    run = biased_run(tmp_path / "run")
    strata = cli("audit", run, "--size", 120, "--json").json["strata"]
    assert sum(s["drawn"] / s["probability"] for s in strata) == pytest.approx(400)
    sample, tasks = set(load_audit(run).in_labelling_order()), Study(run).tasks.values()
    assert len(sample) == 120

    unasked = label(cli, run, [t for t in tasks if t.item not in sample], lambda _: "ab")
    assert (unasked["hdr"], unasked["waiting"]) == (None, 120)
    hdr = label(cli, run, [task for task in tasks if task.item in sample])["hdr"]
    assert hdr["low"] < 25 < hdr["high"] < hdr["uncorrected"] == 50
    assert hdr["value"] == pytest.approx(25, abs=6)
    assert hdr["more_labels"] is None

    width = (hdr["narrowest"] + hdr["high"] - hdr["low"]) / 2
    (result,) = cli("report", run, "--json", "--width", width).json["corrected"]
    assert 0 < result["hdr"]["more_labels"] < 280
    assert "out of reach" in cli("report", run).out
    assert "Corrected rates" in (run / "report.html").read_text()
    assert '"set, corrected"' in cli("report", run, "--csv").out


def test_an_audits_labels_give_no_plain_rates_and_correct_the_advice(cli, tmp_path):
    def shows(slot):  # The judge is fooled by every expanded duplicate.
        return "ab" if slot.strategy == "raw" and slot.seed < 3 else "a"

    words = [homonym(f"w{number}") for number in range(40)]
    run = fabricate(tmp_path / "run", words, shows, strategies=["raw", "expanded"])
    assert cli("report", run, "--json").json["advice"]["m"].startswith("Use expanded")
    cli("audit", run, "--size", 100)
    sample = set(load_audit(run).in_labelling_order())
    labels = [
        Verdict(*item_of(row), HUMAN, {"a": 1, "b": row.prompt.seed < doubled})
        for row in open_run(run).rows()
        if item_of(row) in sample
        for doubled in [3 if row.prompt.strategy == "raw" else 7]
    ]
    replace_verdicts(run, labels)
    for flags in ((), ("--judge", HUMAN)):
        report = cli("report", run, "--json", *flags).json
        tables = ("results", "by_case", "by_type", "differences", "senses", "diversity")
        assert {row["judge"] for table in tables for row in report[table]} == {"set"}
        assert report["advice"]["m"].startswith("Keep the raw prompts")
    assert report["redraws"][1]["after"]["value"] == pytest.approx(70, abs=10)
    cli("submit", run, "--out", tmp_path / "results")
    tables = load_board(tmp_path / "results").tables
    rows = [row for groups in tables.values() for group in groups for row in group.rows]
    assert [said for raw, said in rewriting_findings(rows) if raw.model == "m"] == [
        report["advice"]["m"]
    ]
    assert [row.conditions.judge for row in rows if row.model == "m"] == ["set", "set"]


def test_an_audit_grows_with_its_run_and_keeps_its_sample(cli, tmp_path):
    run = biased_run(tmp_path, seeds=5)
    cli("audit", run, "--size", 30)
    first = set(load_audit(run).in_labelling_order())
    biased_run(run, seeds=8)
    assert "120 images are newer than the audit" in cli("report", run).out
    cli("audit", run, "--size", 60)
    assert first < set(load_audit(run).in_labelling_order())
    (result,) = cli("report", run, "--json").json["corrected"]
    assert (result["images"], result["outside"], result["drawn"]) == (320, 0, 60)


def test_annotators_get_the_audits_images_even_in_a_running_app(cli, tmp_path):
    team = Team(small_run(tmp_path), "u", **NO_CHECKS)
    cli("audit", tmp_path, "--size", 5)
    assert [task.item for task in team.work("u")] == load_audit(tmp_path).in_labelling_order()
    cli("labels", "protocol", tmp_path, "--queue", "all")
    assert len(team.work("u")) == 27


def test_refused_audits_change_nothing(cli, tmp_path):
    run = biased_run(tmp_path)
    assert "at least 6" in cli("audit", run, "--size", 3, code=2).err
    assert "Choose from: set" in cli("audit", run, "--judge", "other", code=2).err
    cli("audit", run, "--size", 30)
    before = snapshot(run)
    assert "only grows" in cli("audit", run, "--size", 20, code=2).err
    assert "seed 0" in cli("audit", run, "--seed", 1, code=2).err
    assert "--width" in cli("report", run, "--width", 0, code=2).err
    assert snapshot(run) == before
    (run / "audit.json").write_text(json.dumps({"format": 99}))
    assert "Upgrade onesense" in cli("report", run, code=2).err
