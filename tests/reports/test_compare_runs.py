import random
import re
import shlex
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image

import onesense
from onesense.models.weights import Weights
from onesense.reports.rendering.markdown import markdown_text
from onesense.runs.request import store_request
from onesense.runs.store import open_run
from support.fabricated import FAILED, SET, UNSCORED, fabricate, homonym

WORDS = [homonym(f"w{number}") for number in range(20)]
MARKUP = '<script>alert("$x$")</script>|**@team** [a](http://b.example) `#1'


def worse_in(count):
    broken = {case.id for case in WORDS[:count]}
    return lambda slot: "ab" if slot.case.id in broken else "a"


def right(slot):
    return slot.intended or "a"


def edit_spec(folder, **changes):
    run = open_run(folder)
    run.save_spec(replace(run.spec, **changes))


@pytest.fixture
def old(tmp_path):
    return fabricate(tmp_path / "a", WORDS, right, model="old")


@pytest.mark.parametrize(
    ("broken", "points", "code"),
    [(10, 5, 1), (2, 50, 0), (10, 50, 3), (1, 2, 3), (0, 5, 0)],
    ids=[
        "a clear fall",
        "within the allowance",
        "at the limit",
        "the interval holds zero",
        "no change",
    ],
)
def test_only_a_large_clear_fall_fails(cli, tmp_path, old, broken, points, code):
    new = fabricate(tmp_path / "b", WORDS, worse_in(broken), model="new")
    comparison = cli("compare", old, new, "--fail-above", points, "--json", code=code).json
    (result,) = comparison["results"]
    assert result["single_sense"]["value"] == -5 * broken
    assert result["single_sense"]["low"] < result["single_sense"]["high"]
    assert {entry["case"] for entry in result["worse"]} == {case.id for case in WORDS[:broken]}
    assert not (new / "compare.html").exists()
    assert ("Worse: w0" in cli("compare", old, new).out) == bool(broken)
    cli("compare", new, old, "--fail-above", max(points, 10))


def test_faithfulness_is_gated_too_and_shares_the_error(cli, tmp_path):
    old = fabricate(tmp_path / "a", WORDS, right, strategies=["clarified"])
    new = fabricate(tmp_path / "b", WORDS, lambda slot: "a", strategies=["clarified"])
    assert "faithfulness fell" in cli("compare", old, new, "--fail-above", 10, code=1).out
    assert onesense.compare(old, new)["confidence"] == 96.67


def test_too_little_data_is_no_pass_and_says_what_would_decide(cli, tmp_path):
    def compared(words, *flags, code):
        cases, folder = WORDS[:words], tmp_path / str(words)
        old = fabricate(
            folder / "a", cases, lambda s: "a" if s.seed < 5 + (s.case.id[-1] in "02468") else ""
        )
        new = fabricate(
            folder / "b", cases, lambda s: "a" if s.seed < 1 + (s.case.id[-1] in "13579") else ""
        )
        return cli("compare", old, new, "--json", "--fail-above", *flags, code=code)

    thin = compared(2, 2, code=3).json
    assert (thin["changes"][0]["before"], thin["changes"][0]["after"]) == (55, 15)
    assert not (thin["regressed"] or thin["conclusive"])
    assert f"{thin['images_needed'] - 20} more images" in thin["answer"]
    assert thin["images_needed"] < 400 and compared(20, 2, code=1).json["conclusive"]
    for points in (100, 200, "nan"):
        assert "below 100" in compared(1, points, code=2).err


def test_more_duplicates_fail_though_as_many_images_stop_being_empty(cli, tmp_path):
    old = fabricate(tmp_path / "a", WORDS, lambda slot: "a" if slot.seed > 2 else "")
    new = fabricate(tmp_path / "b", WORDS, lambda slot: "a" if slot.seed > 2 else "ab")
    assert "HDR rose by more" in cli("compare", old, new, "--fail-above", 2, code=1).out
    assert "B is worse: HDR" in cli("compare", old, new).out
    cli("compare", new, old, "--fail-above", 5)


def test_only_a_sure_change_of_the_usual_sense_is_reported(tmp_path):
    def coin(side):
        return lambda slot: random.Random(f"{side}{slot.key}").choice("ab")

    def model(side, trunk):
        return lambda slot: trunk(slot.seed) if slot.case.id == "w0" else coin(side)(slot)

    old = fabricate(tmp_path / "a", WORDS, model(1, lambda seed: "a"), seeds=range(20))
    new = fabricate(tmp_path / "b", WORDS, model(2, lambda seed: "ab"[seed > 4]), seeds=range(20))
    result = onesense.write_comparison(old, new, fail_above=5)
    (change,) = result["sense_changes"]
    assert [change[key] for key in ("case", "before", "after", "after_share")] == [
        "w0",
        "a",
        "b",
        75,
    ]
    assert result["outcome"] == "passed"
    assert "from a (100% of A" in (new / "compare.html").read_text()


def test_a_refusal_leaves_no_earlier_page(cli, tmp_path, old):
    cli("compare", old, old)
    cli("compare", tmp_path / "gone", old, code=2)
    assert not (old / "compare.html").exists()


def test_the_page_lists_every_worse_word_and_is_not_green(cli, tmp_path, browser):
    old = fabricate(tmp_path / "ckpt-100/run", WORDS, right)
    new = fabricate(tmp_path / "ckpt-200/run", WORDS, worse_in(17))
    page = browser.new_page()

    def colour(before, after, *flags):
        cli("compare", before, after, *flags)
        page.goto((after / "compare.html").as_uri())
        style = page.locator(".answer").evaluate("e => getComputedStyle(e).borderLeftColor")
        red, green, _ = map(int, re.findall(r"\d+", style))
        return "red" if red > green else "green"

    assert (colour(new, old, "--fail-above", 5), colour(old, new)) == ("green", "red")
    assert page.inner_text("h1") == "Is ckpt-200/run (B) worse than ckpt-100/run (A)?"
    assert page.inner_text("h2").startswith("17 cases got worse")
    page.click("#worse summary")
    listed = page.locator("#worse li").all_inner_texts()
    assert len(listed) == 17 and all("raw prompts" in line for line in listed)
    page.close()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"shows": lambda s: FAILED if s.seed or s.case.id != "w0" else "a"}, "199 failed.*NaN"),
        ({"shows": lambda s: FAILED}, "200 of 200"),
        ({"shows": lambda s: "a" if s.seed else UNSCORED}, "20 unscored.*no answer"),
        ({"shows": lambda s: FAILED if s.case.id == "w3" else "a"}, "whole cases.*w3"),
        ({"cases": WORDS[1:]}, "whole cases.*w0"),
        ({"seeds": range(9)}, "20 absent"),
        ({"strategies": ["clarified"], "shows": right}, "lacks the strategy raw"),
    ],
)
def test_a_run_that_lost_too_much_fails(cli, tmp_path, old, changes, cause):
    new = fabricate(tmp_path / "b", **{"cases": WORDS, "shows": right} | changes)
    assert re.search(cause, cli("compare", old, new, "--fail-above", 2, code=1).out)
    assert onesense.compare(old, new)["regressed"]
    assert "FAILED" in (new / "compare.html").read_text()


def test_pending_images_are_lost(cli, tmp_path, old):
    new = fabricate(tmp_path / "b", WORDS, right)
    edit_spec(new, seeds=tuple(range(12)))
    assert "40 pending" in cli("compare", old, new, code=1).out
    assert "within the 20% allowed" in cli("compare", old, new, "--max-lost", 20).out
    assert "--max-lost" in cli("compare", old, new, "--max-lost", "nan", code=2).err


def test_what_only_b_has_is_no_failure(cli, tmp_path, old):
    cases = [*WORDS, homonym("new")]
    new = fabricate(tmp_path / "b", cases, right, strategies=["raw", "expanded"], seeds=range(12))
    assert cli("compare", old, new, "--fail-above", 5).out.count("Only B has") == 2


def draw(prompt, seed):
    return Image.radial_gradient("L").resize((8, 8))


def first_sense(image, case):
    return {reading.id: float(reading is case.readings[0]) for reading in case.readings}


def imported(folder, models, seeds):
    for model in models:
        (folder / "source" / model / "palm").mkdir(parents=True)
        for seed in seeds:
            draw("", seed).save(folder / "source" / model / "palm" / f"{seed}.png")
    onesense.import_images(folder / "source", folder / "run")
    return onesense.judge(folder / "run", [first_sense]).folder


def test_an_imported_run_cannot_leave_out_images_or_a_model(cli, tmp_path):
    old = imported(tmp_path / "a", ["x", "y"], range(5))
    fewer = imported(tmp_path / "b", ["x", "y"], [0])
    assert "4 absent" in cli("compare", old, fewer, code=1).out
    one = imported(tmp_path / "c", ["x"], range(5))
    assert "lacks the model y" in cli("compare", old, one, code=1).out
    cli("compare", old, one, "--models", "y", "x")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"cases": [homonym("other")]}, "different cases"),
        ({"cases": [homonym(case.id, "abc") for case in WORDS]}, "different readings"),
        ({"cases": WORDS, "seeds": [99]}, "same strategy and seed"),
    ],
)
def test_runs_that_do_not_pair_are_refused(cli, tmp_path, old, other, cause):
    new = fabricate(tmp_path / "b", shows=right, **other)
    assert cause in cli("compare", old, new, code=2).err


def test_the_advice_for_another_judge_method_works(cli, tmp_path, shared_siglip):
    old, new = tmp_path / "run a", tmp_path / "b"
    common = ("run", "--only", "palm", "--model", "pictograms", "--judge", "similarity")
    cli(*common, "--out", old, "--judge-option", "threshold=0.9")
    cli(*common, "--out", new)
    commands = re.findall("`onesense (.*?)`", cli("compare", old, new, code=2).err)
    assert len(commands) == 2
    for command in commands:
        cli(*shlex.split(command))
    comparison = cli("compare", old, new, "--json").json
    assert [result["judge"] for result in comparison["results"]] == ["shared"]
    assert "similarity is left out" in comparison["notices"][-1]


def test_the_advice_for_another_inventory_works(cli, tmp_path):
    def run(name, senses=None):
        request = onesense.Request(
            only=["bass"], senses=senses, models=[draw], judges=[first_sense]
        )
        return onesense.run(tmp_path / name, request).folder

    old = run("a", "1")
    (senses,) = re.findall(r"--senses (\S+)", cli("compare", old, run("b"), code=2).err)
    cli("compare", old, run("c", senses))


def test_a_judge_of_another_precision_is_another_judge(cli, tmp_path):
    exact, half = (replace(SET, weights=Weights("j", precision=p)) for p in (None, "bfloat16"))
    old = fabricate(tmp_path / "a", WORDS[:1], right, judge=exact)
    new = fabricate(tmp_path / "b", WORDS[:1], right, judge=half)
    assert "precision" in cli("compare", old, new, code=2).err
    run = open_run(old)
    with pytest.raises(onesense.OnesenseError, match="precision"):
        store_request(run, replace(run.spec, judges={"set": half}), onesense.Runtime())


def test_a_model_that_ignores_seeds_is_named(tmp_path, old):
    new = fabricate(tmp_path / "b", WORDS, right, model="served")
    edit_spec(
        new, models={"served": replace(open_run(new).spec.models["served"], ignores_seeds=True)}
    )
    (notice,) = onesense.compare(old, new)["notices"]
    assert notice.startswith("served ignores seeds")


def test_the_page_sets_the_changed_seeds_side_by_side_on_a_phone(cli, tmp_path, browser):
    cases = [homonym("fine"), homonym("slight"), homonym(MARKUP)]
    broken = {"fine": (), "slight": (7,), MARKUP: (3, 5, 8, 9)}
    old = fabricate(tmp_path / "a", cases, right, model="old")
    new = fabricate(
        tmp_path / "b", cases, lambda s: "ab" if s.seed in broken[s.case.id] else "a", model=MARKUP
    )
    printed = MarkdownIt("gfm-like", {"linkify": False}).render(cli("compare", old, new).out)
    assert "<table>" in printed and not re.search("<(script|a )", printed)

    page = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark")
    page.goto((new / "compare.html").as_uri())
    assert "no clear change" in page.inner_text(".answer")
    assert page.locator("h3").first.inner_text().startswith(MARKUP)
    pairs = [pair.locator("figure") for pair in page.locator(".pair").all()]
    seeds = [re.findall(r"seed (\d+)", " ".join(pair.all_inner_texts())) for pair in pairs]
    assert seeds[:4] == [[seed, seed] for seed in "3587"]
    a, b = (figure.bounding_box() for figure in pairs[0].all())
    assert a["y"] == b["y"] and a["x"] + a["width"] <= b["x"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()


@given(st.text(alphabet="ab `*_[]()<>|&;~$@#\\:.!\n", max_size=30))
def test_any_text_stays_text_in_markdown(text):
    (parsed,) = MarkdownIt("gfm-like", {"linkify": False}).parseInline(markdown_text(text))
    assert {token.type for token in parsed.children} <= {"text", "code_inline"}
    assert "".join(token.content for token in parsed.children) == " ".join(text.split())
    assert not any("@" in token.content for token in parsed.children if token.type == "text")
