from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from scipy.stats import spearmanr

import onesense
from onesense.core.nouns import Verdict
from onesense.judges import JudgeSpec
from onesense.labels.audit import Audit, Stratum
from onesense.labels.tasks import item_of
from onesense.labels.verdicts import HUMAN, replace_verdicts
from onesense.models.weights import Weights
from onesense.reports.judging.calibration import best_threshold
from onesense.runs.store import open_run
from support.fabricated import fabricate, homonym


def judged_twice(folder, words, seeds, is_duplicate, second_score):
    """The judge "set" holds the truth, and "model" gives sense b the score `second_score`."""
    fabricate(
        folder, map(homonym, words), lambda s: "ab" if is_duplicate(s.seed) else "a", seeds=seeds
    )
    run = open_run(folder)
    model = JudgeSpec("similarity", Weights("any/model", "0" * 40), {"threshold": 0.5})
    run.save_spec(replace(run.spec, judges=run.spec.judges | {"model": model}))
    with run.verdicts.appending() as append:
        for row in list(run.rows()):
            scores = {"a": 0.95, "b": second_score(row.case.id, row.prompt.seed)}
            append(Verdict(row.image.id, row.case.id, "model", scores))
    return folder


def test_agreement_figures_worked_by_hand(cli, tmp_path):
    scores = [0.8, 0.4, 0.6, 0.1, 0.1]
    judged_twice(tmp_path, ["w"], range(5), lambda seed: seed < 2, lambda word, seed: scores[seed])
    result = cli("agreement", tmp_path, "model", "set", "--json").json
    expected = {"count": 5, "auroc": 5 / 6, "percent_agreement": 60, "always_no_agreement": 60}
    expected |= {"precision": 0.5, "recall": 0.5, "pearson": 0.4 / (0.38 * 1.2) ** 0.5}
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert result["factors"]["top-2"]["auroc"] == result["auroc"]
    assert (result["factors"]["top-1"]["auroc"], result["factors"]["top-1"]["pearson"]) == (
        0.5,
        None,
    )
    assert 0 < result["js_divergence"] < result["js_distance"] < 1
    assert 'always saying "no"' in cli("agreement", tmp_path, "model", "set").out

    itself = onesense.agreement(tmp_path, "set", "set", level="reading")
    assert (itself["count"], itself["spearman"], itself["js_divergence"]) == (10, 1, 0)
    assert "Unknown judge in this run 'human'" in cli("agreement", tmp_path, "model", code=2).err


def test_an_audits_labels_count_as_the_images_that_they_stand_for(cli, tmp_path):
    def kind(seed):
        """A picture's score and the truth."""
        return (0.9, True) if seed < 2 else (0.6, seed == 2) if seed < 8 else (0.1, False)

    words = [f"w{number}" for number in range(5)]
    judged_twice(tmp_path, words, range(40), lambda s: kind(s)[1], lambda _, s: kind(s)[0])
    rows = list(open_run(tmp_path).rows())
    # Each stratum is sampled in its true proportions, at its own rate.
    strata = []
    for seeds, drawn in ((range(2), 10), (range(2, 8), 12), (range(8, 40), 4)):
        items = tuple(item_of(row) for row in rows if row.prompt.seed in seeds)
        names = {"model": "m", "strategy": "raw", "scores": None, "rate": 1}
        strata.append(Stratum(**names, drawn=drawn, items=items))
    audit = Audit(judge="model", seed=0, strata=tuple(strata))
    (tmp_path / "audit.json").write_bytes(TypeAdapter(Audit).dump_json(audit))
    asked = set(audit.in_labelling_order())
    labels = [replace(r.verdicts["set"], judge=HUMAN) for r in rows if item_of(r) in asked]
    replace_verdicts(tmp_path, labels)

    sampled, whole = (onesense.agreement(tmp_path, "model", truth) for truth in (HUMAN, "set"))
    figures = ["pearson", "spearman", "auroc", "js_divergence", "percent_agreement", "precision"]
    assert (sampled["count"], sampled["weighted"], whole["weighted"]) == (26, True, False)
    assert [sampled[name] for name in figures] == pytest.approx([whole[name] for name in figures])
    scores, truth = zip(*(kind(seed) for seed in range(40)), strict=True)
    assert sampled["spearman"] == pytest.approx(spearmanr(scores, truth).statistic, abs=1e-4)
    fits = [onesense.calibrate(tmp_path, "model", truth) for truth in (HUMAN, "set")]
    assert fits[0]["before"] == fits[1]["before"] and fits[0]["threshold"] == fits[1]["threshold"]


def test_a_calibrated_threshold_reaches_the_report(cli, tmp_path):
    words = [f"w{number}" for number in range(10)]
    judged_twice(
        tmp_path, words, range(10), lambda seed: seed == 0, lambda w, seed: 0.6 if seed else 0.9
    )
    fit = cli("calibrate", tmp_path, "model", "set", "--json").json
    assert fit["threshold"] == 0.75
    assert (fit["before"]["precision"], fit["held_out"]["precision"]) == (0.1, 1)
    rates = {r["judge"]: r["hdr"]["value"] for r in onesense.report(tmp_path)["results"]}
    assert rates == {"set": 10, "model": 100, "model+calibrated": 10}
    assert open_run(tmp_path).spec.judges["model+calibrated"].calibration["words"] == 10


def test_held_out_figures_do_not_see_their_own_word(tmp_path):
    # Each word's duplicate scores at its own level, so the lowest is lost when it is held out.
    level = {"a": 0.2, "b": 0.8, "c": 0.9}
    judged_twice(
        tmp_path, level, range(2), lambda seed: seed == 0, lambda w, seed: 0.1 if seed else level[w]
    )
    fit = onesense.calibrate(tmp_path, "model", "set")
    assert fit["threshold"] < 0.2
    assert fit["held_out"]["recall"] == pytest.approx(2 / 3, abs=1e-3)


def test_calibrating_without_duplicates_is_refused(cli, tmp_path):
    judged_twice(tmp_path, "ab", range(2), lambda seed: False, lambda word, seed: 0.3)
    assert "two words or more" in cli("calibrate", tmp_path, "model", "set", code=2).err


@given(
    st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1).filter(
        lambda p: any(t for _, t in p)
    )
)
def test_no_threshold_has_a_better_f1(pairs):
    scores, truth = np.array([s / 10 for s, _ in pairs]), np.array([t for _, t in pairs])

    def f1(threshold):
        return (
            2 * (truth & (scores >= threshold)).sum() / (truth.sum() + (scores >= threshold).sum())
        )

    assert f1(best_threshold(scores, truth, np.ones(len(scores)))) == max(map(f1, scores))


def test_real_ratings_are_matched_by_file(cli, data, shared_siglip, tmp_path):
    header, *lines = (data / "agiqa/manifest.csv").read_text(encoding="utf-8").splitlines()
    one_prompt = [line for line in lines if line.split(",")[1] == lines[0].split(",")[1]]
    manifest = tmp_path / "m.csv"
    manifest.write_text("\n".join([header, *(f"{data}/agiqa/{line}" for line in one_prompt)]))
    cli("import", manifest, "--out", tmp_path / "run")
    cli("judge", tmp_path / "run", "--judge", "similarity")
    result = cli("agreement", tmp_path / "run", "similarity", "--ratings", manifest, "--json").json
    assert result["count"] == 10
    assert result["spearman"] > 0.3
