import json
import os
import random
import re
import subprocess
import sys
from collections import Counter

import pytest
from PIL import Image

import onesense
from onesense.models.generators import _py as function_models
from onesense.runs import rounds
from onesense.runs.stages import judging
from onesense.studies.gate import gate
from support.forked import finish, start

WORDS = "palm,crane,bass,jar,ball,date"
DRAWN = Counter()


def picture(name, prompt, seed, single):
    """A red corner marks a duplicate."""
    DRAWN[name, prompt, seed] += 1
    image = Image.new("RGB", (4, 4), "white")
    if random.Random(f"{prompt} {seed}").random() > single:
        image.putpixel((0, 0), (255, 0, 0))
    return image


def old(prompt, seed):
    return picture("old", prompt, seed, 0.9)


def equal(prompt, seed):
    return picture("equal", prompt, seed, 0.9)


def worse(prompt, seed):
    return picture("worse", prompt, seed, 0.3)


def crashing(prompt, seed):
    raise RuntimeError("the weights are NaN")


def flaky(prompt, seed):
    return (
        crashing(prompt, seed)
        if random.Random(f"{seed} {prompt}").random() < 0.6
        else equal(prompt, seed)
    )


def rarely_failing(prompt, seed):
    return crashing(prompt, seed) if prompt == "palm" and seed % 3 == 0 else equal(prompt, seed)


def blind_to_palms(prompt, seed):
    return crashing(prompt, seed) if prompt == "palm" else equal(prompt, seed)


def corner(image, case):
    shown = 2 if image.getpixel((0, 0)) == (255, 0, 0) else 1
    return {reading.id: float(index < shown) for index, reading in enumerate(case.readings)}


def named(function):
    return f"py:{__file__}:{function.__name__}"


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    request = onesense.Request(
        only=WORDS.split(","), seeds="0-29", models=[named(old)], judges=[named(corner)]
    )
    return onesense.run(tmp_path_factory.mktemp("baseline"), request).folder


@pytest.fixture
def command(baseline, tmp_path):
    def arguments(model, *more, out=tmp_path / "new"):
        return "gate", baseline, "--model", named(model), "--fail-above", 15, "--out", out, *more

    return arguments


@pytest.mark.parametrize(("model", "code", "outcome"), [(equal, 0, "passed"), (worse, 1, "failed")])
def test_it_stops_early_and_leaves_an_ordinary_run(
    cli, command, baseline, tmp_path, model, code, outcome
):
    result, new = cli(*command(model, "--json"), code=code).json, tmp_path / "new"
    assert result["outcome"] == outcome
    assert result["images"] <= result["baseline_images"] / 2 == 90
    rows = list(onesense.export(new, include_missing=True))
    assert Counter(row["case"] for row in rows) == dict.fromkeys(WORDS.split(","), result["rounds"])
    assert len(list(new.glob("images/*/*/*.png"))) == result["images"]
    assert onesense.status(new)["complete"]
    (rates,) = onesense.report(new)["results"]
    assert (rates["pending"], rates["single_sense"]["value"]) == (0, result["changes"][0]["after"])
    assert result["answer"] in (new / "compare.html").read_text()
    assert onesense.compare(baseline, new)["losses"][0]["share"] == 0

    cli("run", "--out", new)
    assert len(list(onesense.export(new))) == result["images"]
    cli("run", "--out", new, "--seeds", "0-29")
    assert len(list(onesense.export(new))) == 180


def test_a_budget_ends_undecided_and_a_larger_one_goes_on(cli, command, baseline, tmp_path):
    DRAWN.clear()
    settings = {"fail_above": 15, "runtime": onesense.Runtime(batch_size=2)}
    first = gate(baseline, equal, tmp_path / "parts", budget=20, **settings)
    assert (first["outcome"], first["images"], len(DRAWN)) == ("undecided", 18, 18)
    resumed = gate(baseline, equal, tmp_path / "parts", **settings)
    assert sum(DRAWN.values()) - len(DRAWN) == 8  # Drawn again, to see that it is the same model.
    assert resumed["images"] / 2 < first["images_needed"] < resumed["images"] * 2
    assert resumed == gate(baseline, equal, tmp_path / "whole", fail_above=15)
    assert "budget ended" in cli(*command(equal, "--budget", 6), code=3).out


@pytest.mark.parametrize(
    ("model", "more", "cause"),
    [
        (crashing, (), "NaN"),
        (flaky, (), r"lost \d+ of"),
        (blind_to_palms, ("--max-lost", 50, "--budget", 90), "whole cases.*palm"),
    ],
)
def test_a_model_that_crashes_fails(cli, command, model, more, cause):
    result = cli(*command(model, "--json", *more), code=1).json
    assert re.search(cause, result["answer"]) and result["images"] <= 90


def test_the_model_and_the_judge_load_once(cli, command, monkeypatch):
    loads = []
    for module, name in ((function_models, "load"), (judging, "load_judge")):
        load = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *given, load=load: loads.append(load) or load(*given)
        )
    assert cli(*command(equal, "--json")).json["rounds"] > 2
    assert len(loads) == len(set(loads)) == 2


@pytest.mark.parametrize(
    ("variables", "code"),
    [
        ({"RANK": "1", "WORLD_SIZE": "2"}, 1),
        ({"PMI_SIZE": "4"}, 1),
        ({"RANK": "gold"}, 1),
        ({"RANK": "gold", "WORLD_SIZE": "2"}, 2),
        ({"RANK": "2", "WORLD_SIZE": "2"}, 2),
    ],
)
def test_a_process_whose_fellows_never_come_still_decides(
    cli, command, monkeypatch, variables, code
):
    monkeypatch.setattr(rounds, "PATIENCE", 0)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    result = cli(*command(worse), code=code)
    assert "FAILED" in result.out + result.err if code == 1 else "WORLD_SIZE=2" in result.err


def test_real_processes_share_the_work_and_each_gives_the_answer(command, tmp_path):
    log = tmp_path / "log"
    processes = [start(*command(worse, "--json"), rank=rank, count=2, log=log) for rank in range(2)]
    assert list(map(finish, processes)) == [1, 1]
    assert log.read_text().count('"outcome"') == 1
    assert {row["rank"] for row in onesense.export(tmp_path / "new")} == {0, 1}
    assert onesense.status(tmp_path / "new")["complete"]


def test_a_reader_that_leaves_does_not_change_the_exit_code(command, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    program = [sys.executable, "-m", "onesense", *map(str, command(worse))]
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    ended = subprocess.run(
        program, stdout=writing, stderr=writing, env=os.environ | paths, check=False
    )
    os.close(writing)
    assert ended.returncode == 1
    assert json.loads((tmp_path / "new/gate.json").read_text())["outcome"] == "failed"


def test_a_pass_names_lost_images_and_has_the_keys_of_a_comparison(
    cli, command, baseline, tmp_path
):
    result = cli(*command(rarely_failing, "--json", "--max-lost", 20)).json
    assert any(re.search(r"lost \d+ of", notice) for notice in result["notices"])
    assert result == json.loads((tmp_path / "new/gate.json").read_text())
    assert result.keys() == onesense.compare(baseline, tmp_path / "new").keys()


@pytest.mark.parametrize("then", ["a bad flag", "a bad launcher", "another model", "more seeds"])
def test_a_verdict_does_not_outlive_its_truth(cli, command, tmp_path, monkeypatch, then):
    cli(*command(equal, "--fail-above", 60))
    verdict = tmp_path / "new/gate.json"
    assert verdict.exists()
    if then == "more seeds":
        cli("run", "--out", verdict.parent, "--seeds", "0")
    else:
        monkeypatch.setenv("WORLD_SIZE", "many" if then == "a bad launcher" else "")
        more = ("--fail-above", 200) if then == "a bad flag" else ()
        cli(*command(worse if then == "another model" else equal, *more), code=2)
        assert not verdict.with_name("compare.html").exists()
    assert not verdict.exists()


def restless(prompt, seed):
    return f"{prompt} {random.random()}"


def test_the_baselines_own_prompts_are_drawn_and_it_may_grow(tmp_path):
    request = onesense.Request(
        only=["palm"],
        seeds="0-2",
        strategies=[restless, "clarified"],
        models=[old],
        judges=[corner],
    )
    first, new = onesense.run(tmp_path / "old", request).folder, tmp_path / "new"
    assert gate(first, equal, new, fail_above=1)["rounds"] == 3
    onesense.run(first, onesense.Request(seeds="3-4"))
    result = gate(first, equal, new, fail_above=1)
    assert (result["rounds"], len(result["changes"])) == (5, 5)
    assert [r["prompt"] for r in onesense.export(new)] == [
        r["prompt"] for r in onesense.export(first)
    ]


def test_an_imported_run_and_a_gates_own_serve_as_baselines(tmp_path):
    (folder := tmp_path / "source" / "theirs" / "palm").mkdir(parents=True)
    for seed in range(40):
        old("palm", seed).save(folder / f"{seed}.png")
    onesense.import_images(tmp_path / "source", tmp_path / "a")
    onesense.judge(tmp_path / "a", [corner])
    first = gate(tmp_path / "a", equal, tmp_path / "b", fail_above=40)
    second = gate(tmp_path / "b", old, tmp_path / "c", fail_above=1)
    assert (first["outcome"], second["outcome"]) == ("passed", "undecided")
    assert second["changes"][0]["pairs"] == first["images"] < 40


def test_bad_input_is_refused_before_anything_is_stored(cli, command, baseline, tmp_path):
    for more, cause in [
        (("--budget", 5), "at least 6 images"),
        (("--fail-above", -1), "0 or more"),
        (("--judge", "similarity"), "has not judged the baseline"),
        (("--judge", named(corner), "--judge-option", "threshold=0.9"), "other settings"),
        (("--baseline-model", "x"), "Unknown model"),
        (("--model", "pictograms"), "exactly one"),
        (("--out", baseline), "another folder"),
    ]:
        assert cause in cli(*command(equal, *more), code=2).err
    assert not (tmp_path / "new").exists()
    cli(*command(equal, "--budget", 6, "--judge", named(corner)), code=3)
    assert "holds the model" in cli(*command(worse), code=2).err


def test_an_unfinished_baseline_is_refused(tmp_path):
    onesense.plan(tmp_path / "a", onesense.Request(only=["palm"], models=[old], judges=[corner]))
    with pytest.raises(onesense.OnesenseError, match="no verdict on 1 of"):
        gate(tmp_path / "a", equal, tmp_path / "b", fail_above=2)


def test_a_run_stops_at_a_width_and_keeps_what_it_had(cli, tmp_path):
    run = (
        "run",
        "--out",
        tmp_path,
        "--only",
        WORDS,
        "--model",
        named(old),
        "--judge",
        named(corner),
    )
    cli(*run, "--seeds", "0-1")
    short = cli(*run, "--seeds", "0-3", "--until-width", 30)
    assert "4 seeds ran out" in short.out
    had = {row["path"] for row in onesense.export(tmp_path)}
    result = cli(*run, "--seeds", "0-49", "--until-width", 30, "--json").json
    precision, (rates,) = result["precision"], result["results"]
    assert precision["reached"] and rates["images"] == precision["images"] < 150
    assert all(rate["high"] - rate["low"] <= 30 for rate in precision["rates"])
    assert rates["pending"] == 0 and had < {row["path"] for row in onesense.export(tmp_path)}
    assert "--until-width" in cli(*run, "--until-width", 0, code=2).err
