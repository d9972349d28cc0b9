"""What a report says, as data, in the terminal and as CSV."""

import csv
import io
import math
import re
import subprocess
import sys
from dataclasses import replace
from itertools import permutations
from statistics import fmean

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import onesense
from onesense.benchmarks.own_prompts import stated_case
from onesense.core.nouns import Case, Reading, Verdict
from onesense.judges import JudgeSpec, measured_accuracy, similarity
from onesense.labels.aggregation import DISPUTED
from onesense.labels.verdicts import HUMAN, replace_verdicts
from onesense.models.weights import Weights
from onesense.reports.redraws import TRIES, delivery_chances
from onesense.runs.store import open_run
from onesense.stats.metrics import normalised_entropy
from support.fabricated import FAILED, UNSCORED, fabricate, homonym

WORDS = [homonym(f"w{number}") for number in range(20)]
MARKUP = '=<script>alert("$x$")</script>[bold]'


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def in_sentence(text, word):
    senses = (Reading(f"{word}.{s}", "lexical", word, s, f"Is it {s}?", s) for s in "ab")
    return Case(text, text, "lexical", tuple(senses))


def test_every_format_keeps_users_text_as_text(cli, tmp_path):
    cases = [homonym(MARKUP), homonym("fine")]
    fabricate(tmp_path, cases, lambda s: "a" if s.case.id == "fine" else "ab", model=MARKUP)
    assert MARKUP in cli("report", tmp_path, "--by", "word").out
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page

    rows = table(cli("report", tmp_path, "--csv").out)
    assert [(row["case"], row["hdr"]) for row in rows if row["case"]] == [
        (f"'{MARKUP}", "100.0"),
        ("fine", "0.0"),
    ]
    assert table(cli("report", tmp_path, "--csv", "--by", "sense").out)[0]["word"] == f"'{MARKUP}"


def test_reading_a_run_needs_neither_torch_nor_a_network(tmp_path):
    fabricate(tmp_path, WORDS[:3], lambda slot: "a")
    program = (
        "import socket, sys; from onesense.cli import main; socket.socket.connect = None;"
        "run = sys.argv[1];"
        "codes = [main(c) for c in (['report', run], ['export', run], ['compare', run, run],"
        " ['dataset', 'build', 'homonyms', '--out', run + '/d'])];"
        "sys.exit(any(codes) or 'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", program, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def test_the_report_opens_with_how_often_the_model_duplicates(cli, tmp_path):
    fabricate(tmp_path, WORDS, lambda slot: "ab" if slot.seed == 0 else "ab"[slot.seed % 2])
    opening = cli("report", tmp_path).out.splitlines()[:3]
    assert opening == onesense.report(tmp_path)["answer"]
    assert opening[0].startswith("m draws two senses of a word at once in 10.0% of images (200 ")
    assert "has not been measured" in opening[1]


@pytest.mark.parametrize(
    ("shows", "opening"),
    [(lambda slot: "ab", "The data cannot tell how often"), (lambda s: UNSCORED, "There is no an")],
)
def test_too_little_data_gives_no_answer(tmp_path, shows, opening):
    fabricate(tmp_path, WORDS[:1], shows, seeds=[0, 1])
    assert onesense.report(tmp_path)["answer"][0].startswith(opening)


def test_several_models_are_pooled_by_case_and_named_by_their_range(tmp_path):
    for count in range(5):
        fabricate(
            tmp_path, WORDS, lambda s, n=count: "ab" if s.seed < n else "b", model=f"m{count}"
        )
    report = onesense.report(tmp_path)
    (pooled,) = report["pooled"]
    assert (pooled["hdr"]["value"], pooled["rated_images"]["hdr"]) == (20, 1000)
    assert report["answer"][0].startswith("Taken together, all 5 models draw two senses")
    assert report["answer"][1] == "They range from 0.0% for m0 to 40.0% for m4."


@pytest.mark.parametrize(
    ("duplicates", "advice"),
    [
        ({"raw": 5, "expanded": 0, "paraphrased": 5}, "Use expanded prompts with m."),
        ({"raw": 5, "expanded": 9, "paraphrased": 2}, "Use paraphrased prompts with m."),
        ({"raw": 0, "expanded": 5}, "Keep the raw prompts with m."),
        ({"raw": 2, "expanded": 2}, "The data cannot tell which prompts to use with m."),
    ],
)
def test_the_answer_names_the_strategy_to_use(tmp_path, duplicates, advice):
    def shows(slot):
        return "ab" if slot.seed < duplicates[slot.strategy] else slot.intended or "a"

    report = onesense.report(fabricate(tmp_path, WORDS, shows, strategies=duplicates))
    assert report["advice"]["m"].startswith(advice)
    assert report["advice"]["m"] in report["answer"]
    assert "+0.0 to +0.0" not in report["advice"]["m"]


def test_the_advice_allows_for_the_number_of_strategies(tmp_path):
    def shows(slot):  # Expanding mends a picture of eight words in twenty, and spoils one.
        words = range(19, 20) if slot.strategy == "expanded" else range(8)
        return "ab" if slot.seed == 0 and int(slot.case.id[1:]) in words else slot.intended or "a"

    alone = fabricate(tmp_path / "alone", WORDS, shows, strategies=["raw", "expanded"])
    assert onesense.report(alone)["advice"]["m"].startswith("Use expanded")
    tried = ["raw", "expanded", *(f"py:lab:idea{number}" for number in range(7))]
    among_many = onesense.report(fabricate(tmp_path / "many", WORDS, shows, strategies=tried))
    assert among_many["advice"]["m"].startswith("The data cannot tell")
    assert among_many["advice"]["m"].endswith("allow for comparing 8 strategies.")


@given(st.integers(0, 4), st.integers(0, 4))
def test_the_chances_of_delivery_are_those_of_playing_out_every_order(passed, failed):
    assume(passed + failed >= TRIES)
    delivered, draws = [], []
    for order in permutations(range(passed + failed), TRIES):  # The best come first.
        first = next((image for image in order if image < passed), None)
        delivered.append(min(order) if first is None else first)
        draws.append(TRIES if first is None else order.index(first) + 1)
    chances = [delivered.count(image) / len(delivered) for image in range(passed + failed)]
    assert delivery_chances(passed, failed) == (pytest.approx(chances), pytest.approx(fmean(draws)))


def test_the_report_says_what_drawing_again_would_leave_and_who_counted(cli, tmp_path):
    fabricate(tmp_path, WORDS, lambda s: "ab" if s.seed < 3 else "a", seeds=range(5))
    (row,) = onesense.report(tmp_path)["redraws"]
    # One triple in ten is all duplicates. A second draw is needed 3 times in 5, a third 3 in 10.
    assert (row["before"]["value"], row["after"]["value"], row["draws"]) == (60, 10, 1.9)
    said = "from 60.0% to 10.0%", "at 1.90 draws an image", "marking its own work"
    shown, page = cli("report", tmp_path).out, (tmp_path / "report.html").read_text()
    assert all(text in shown and text in page for text in said)

    # People find that one of the two pictures that the judge passes is a duplicate too.
    labels = [
        Verdict(row.image.id, row.case.id, HUMAN, {"a": 1, "b": float(row.prompt.seed < 4)})
        for row in open_run(tmp_path).rows()
    ]
    replace_verdicts(tmp_path, labels)
    report = onesense.report(tmp_path)
    (row,) = report["redraws"]
    assert (row["before"]["value"], row["after"]["value"], row["labelled"]) == (80, 55, 100)
    assert "own work" not in " ".join(report["answer"])


def test_fewer_seeds_than_tries_say_nothing_of_drawing_again(tmp_path):
    assert not onesense.report(fabricate(tmp_path, WORDS, lambda s: "ab", seeds=[0, 1]))["redraws"]


def test_words_are_ordered_by_their_duplicates(cli, tmp_path):
    def shows(slot):
        return {"w0": "", "w1": "ab" if slot.seed < 2 else "a", "w2": "ab"}[slot.case.id]

    shown = cli("report", fabricate(tmp_path, WORDS[:3], shows), "--by", "word").out
    assert re.findall(r"(?m)^(w\d) ", shown)[:5] == ["w2", "w1", "w0", "w2", "w1"]


def test_each_rate_gives_the_images_that_it_rests_on(cli, tmp_path):
    def shows(slot):
        return {0: UNSCORED, 1: FAILED}.get(slot.seed, ["a", "stated"])

    fabricate(tmp_path, [*WORDS[:2], stated_case("a teapot")], shows)
    (result,) = onesense.report(tmp_path)["results"]
    assert result["images"] == 27
    assert result["rated_images"] == {"hdr": 16, "pffr": 16, "single_sense": 16, "faithfulness": 8}
    assert table(cli("report", tmp_path, "--csv").out)[0]["hdr_images"] == "16"
    shown = cli("report", tmp_path, "--by", "word").out
    assert "the 3 images that set has not scored" in shown
    assert "n=8" in shown and "Nothing to measure in 1 prompt" in shown and "“a teapot”" in shown
    (line,) = (line for line in shown.splitlines() if line.startswith("a teapot"))
    assert "nothing to measure" in line and "–" not in line


@pytest.mark.parametrize(
    ("case", "cause"),
    [(stated_case("a teapot"), "no prompt has a known homonym"), (homonym("jar", "a"), "no word")],
)
def test_a_run_with_nothing_to_measure_says_so_first(tmp_path, case, cause):
    report = onesense.report(fabricate(tmp_path, [case], lambda slot: ["a", "stated"]))
    assert cause in report["answer"][0]
    assert report["results"][0]["hdr"] is None and not report["senses"]


def test_the_judges_measured_error_stands_beside_its_rates(cli, tmp_path):
    judge = JudgeSpec("similarity", Weights(similarity.DEFAULT_MODEL), {"threshold": 0.5})
    fabricate(tmp_path, WORDS, lambda slot: "ab" if slot.seed == 0 else "a", judge=judge)
    cli("rescore", tmp_path, "set", "--threshold", 0.9)
    counts, judges = measured_accuracy(judge), onesense.report(tmp_path)["judges"]
    found = 100 * counts.found / counts.duplicates
    assert judges["set"]["measured"]["found"]["value"] == pytest.approx(found, abs=1e-3)
    assert judges["set@0.9"]["measured"] is None
    shown = cli("report", tmp_path).out
    for text in (shown, (tmp_path / "report.html").read_text()):
        assert f"finds {found:.0f}%" in text and "not measured" in text
    assert f"`onesense audit {tmp_path} --judge set`" in shown
    command = table(cli("report", tmp_path, "--csv").out)[0]["correct_with"]
    cli(*command.replace("RUN", str(tmp_path)).split()[1:])
    assert "Choose from: set" in cli("report", tmp_path, "--judge", "other", code=2).err


def test_a_words_senses_are_counted_over_all_its_prompts(cli, tmp_path):
    cases = [homonym("bat"), in_sentence("a bat at dusk", "bat"), homonym("palm")]
    shows = {"bat": "a", "a bat at dusk": ["bat.b"], "palm": "a"}
    report = onesense.write_report(fabricate(tmp_path, cases, lambda slot: shows[slot.case.id]))
    assert [(w["word"], w["images"], w["shares"], w["entropy"]) for w in report["senses"]] == [
        ("bat", 20, {"a": 50, "b": 50}, 1),
        ("palm", 10, {"a": 100, "b": 0}, 0),
    ]
    assert report["diversity"][0]["entropy"] == 0.5
    assert len(table((tmp_path / "senses.csv").read_text("utf-8-sig"))) == 4
    shown = cli("report", tmp_path, "--by", "sense").out
    assert shown.index("a 100%, b 0%") < shown.index("a 50%, b 50%")


def test_a_perfect_hdr_with_one_sense_is_called_biased_unless_it_was_meant(tmp_path):
    free = onesense.report(fabricate(tmp_path / "free", WORDS, lambda slot: "a"))
    assert free["results"][0]["hdr"]["value"] == 0 and "Biased" in free["answer"][-1]
    meant = [replace(case, meant=("a",)) for case in WORDS]
    assert not onesense.report(fabricate(tmp_path / "meant", meant, lambda slot: "a"))["diversity"]


def test_the_names_study_answers_how_often_a_word_is_drawn_as_a_name(tmp_path):
    cases = onesense.load_benchmark("names").cases
    for model, named in (("m1", 100), ("m2", 98)):
        fabricate(
            tmp_path,
            cases,
            lambda slot, n=named: [slot.case.readings[slot.seed >= n].id],
            seeds=range(95, 100),
            model=model,
        )
    report = onesense.report(tmp_path)
    assert any("as a proper name" in line and "80.0%" in line for line in report["answer"])
    shares = {w["word"]: w["shares"] for w in report["senses"] if w["model"] == "all 2 models"}
    assert shares["stitch"] == {"character": 80, "sewing": 20, "pain": 0}


@given(st.lists(st.integers(0, 1000), min_size=2, max_size=6).filter(any))
def test_entropy_is_scipys_over_its_largest_value(counts):
    from scipy.stats import entropy

    assert normalised_entropy(counts) == pytest.approx(entropy(counts) / math.log(len(counts)))


def test_missed_cases_are_listed_by_strategy_worst_first_and_never_at_zero(cli, tmp_path):
    misses = {("w0", "raw"): 2, ("w1", "raw"): 7, ("w0", "expanded"): 4}

    def shows(slot):
        return "" if slot.seed < misses.get((slot.case.id, slot.strategy), 0) else "a"

    fabricate(tmp_path, WORDS[:3], shows, strategies=["raw", "expanded"])
    listed = cli("report", tmp_path).out.split("Missed most often")[1].split("\n\n")[0]
    assert [line.split() for line in listed.splitlines()[3:]] == [
        ["w1", "m", "raw", "70.0%", "10"],
        ["w0", "m", "expanded", "40.0%", "10"],
        ["w0", "m", "raw", "20.0%", "10"],
    ]


def test_what_a_server_or_a_judge_changed_is_told_and_exported(cli, tmp_path):
    region = (0.0, 0.25, 0.5, 1.0)
    fabricate(
        tmp_path,
        WORDS[:1],
        lambda slot: {"a": 0.9, "b": 0.2},
        seeds=[0, 1],
        settings={"ignores_seeds": True},
        prompts={"negative_prompt": "the b", "warnings": ("No seed was sent.",)},
        images={"revised_prompt": "A fine a.", "negative_prompt_ignored": True},
        verdicts={"regions": {"a": region}, "warnings": ("A phrase was cut.",)},
    )
    shown, page = cli("report", tmp_path).out, (tmp_path / "report.html").read_text()
    for told in ("not really paired", "unused for 2 of", "rewrote the prompt for 2", "was cut."):
        assert told in shown and told in page
    assert "Warned at rewrite for 2 images: No seed was sent." in shown
    assert "The server drew: A fine a." in page and "not used: the b" in page
    record = cli("export", tmp_path).lines[0]
    expected = {
        "negative_prompt": "the b",
        "negative_prompt_ignored": True,
        "revised_prompt": "A fine a.",
        "prompt_warnings": ["No seed was sent."],
        "shows": {"set": ["a"]},
        "duplicate": {"set": 0.2},
        "regions": {"set": {"a": list(region)}},
        "judge_warnings": {"set": ["A phrase was cut."]},
    }
    assert {key: record[key] for key in expected} == expected


def test_images_that_people_split_on_bound_their_rate(cli, tmp_path):
    fabricate(tmp_path, WORDS, lambda slot: "a")
    verdicts = []
    for row in open_run(tmp_path).rows():
        verdict, seed = Verdict(row.image.id, row.case.id, HUMAN), row.prompt.seed
        labelled = replace(verdict, scores={"a": 1, "b": float(seed == 0)})
        verdicts.append(replace(verdict, error=DISPUTED) if seed > 7 else labelled)
    replace_verdicts(tmp_path, verdicts)
    report = onesense.report(tmp_path)
    rate = report["results"][1]["hdr"]
    assert (rate["value"], rate["bounds"]) == (12.5, [10, 30])
    assert rate["low"] < 10 and rate["high"] > 30
    assert report["judge"] == HUMAN and not report["problems"]
    assert "so HDR is between 10.0% and 30.0%" in cli("report", tmp_path).out


def test_export_leaves_out_what_a_judge_did_not_say(tmp_path):
    shows = {"w0": {"duplicate": 0.7}, "w1": UNSCORED, "w2": "", "a teapot": ["stated"]}
    fabricate(
        tmp_path, [*WORDS[:3], stated_case("a teapot")], lambda s: shows[s.case.id], seeds=[0]
    )
    assert [(record["shows"], record["duplicate"]) for record in onesense.export(tmp_path)] == [
        ({}, {"set": 0.7}),
        ({}, {}),
        ({"set": []}, {"set": 0}),
        ({"set": ["stated"]}, {}),
    ]
