"""Stored images and verdicts count only for the model and the judge that made them."""

import base64
import json
import random
import shutil
import sys
from functools import partial

import pytest
from PIL import Image

import onesense
from onesense import Model, OnesenseError, Request
from onesense.core.pictures import encode
from support.servers import Response, completion, failure, scene_writer

WORDS = ["palm", "crane", "bass", "date"]
LAB = """
from pathlib import Path
from PIL import Image
from lab_settings import IMPORTED

CONSTANT = 0
SEES = 128

def draw(prompt, seed):
    red = int(Path(__file__).with_name("weights").read_text()) + CONSTANT + IMPORTED
    return Image.new("RGB", (4, 4), (red, 99, seed))

def old(prompt, seed):
    return Image.new("RGB", (4, 4), (255 * (prompt == "crane" and seed == 3), 99, seed))

def score(image, case):
    shown = 1 + (image.getpixel((0, 0))[0] > SEES)
    return {reading.id: float(index < shown) for index, reading in enumerate(case.readings)}
"""


def painted(red, prompt, seed):
    image = Image.new("RGB", (4, 4), (red, 99, seed))
    image.putpixel((3, 3), (0, 0, 0))  # A server's image of one colour counts as blank.
    return image


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Edits one of a team's files, as seen by their next command."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in {"lab.py": LAB, "lab_settings.py": "IMPORTED = 0", "weights": "0"}.items():
        (tmp_path / name).write_text(text)

    def edit(name="weights", old="", new=""):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
        for module in [module for module in sys.modules if module.startswith("lab_")]:
            del sys.modules[module]

    edit()
    return edit


@pytest.fixture
def baseline(lab, tmp_path):
    model, judge = (f"py:{tmp_path}/lab.py:{name}" for name in ("old", "score"))
    request = Request(only=WORDS, seeds="0-5", models=[model], judges=[judge])
    return onesense.run(tmp_path / "baseline", request).folder


@pytest.fixture
def gate(cli, baseline, tmp_path):
    def run(*more, code=0):
        model = () if "--model" in more else ("--model", f"py:{tmp_path}/lab.py:draw")
        flags = ("--fail-above", 50, "--out", tmp_path / "new")
        return cli("gate", baseline, *model, *flags, *more, code=code)

    return run


@pytest.mark.parametrize(
    "change",
    [
        ("weights", "0", "255"),
        ("lab.py", "CONSTANT = 0", "CONSTANT = 255"),
        ("lab_settings.py", "0", "255"),
        ("lab.py", "(red, 99", "(255 * (prompt == 'bass'), 99"),
        ("weights", "0", "not a number"),
    ],
)
def test_a_ruined_function_never_passes_on_the_old_images(gate, lab, tmp_path, change):
    gate()
    lab(*change)
    for flags in ((), ("--retry-failed",), ("--same-model",)):
        assert "has changed" in gate(*flags, code=2).err
    assert not (tmp_path / "new/gate.json").exists()


def test_rounding_and_a_harmless_edit_are_the_same_model(gate, lab):
    gate()
    lab("weights", "0", "2")
    lab("lab.py", "red", "level")
    assert "model 'py:lab.py:draw' gave" in gate().err


def test_a_model_ruined_on_one_image_in_ten_is_seen(tmp_path):
    def draw(prompt, seed):
        return painted(255 * (random.Random(f"{prompt}{seed}").random() < ruined), prompt, seed)

    def score(image, case):
        return {
            r.id: float(r is case.readings[0] or image.getpixel((0, 0))[0] > 0)
            for r in case.readings
        }

    ruined, request = 0, Request(only=WORDS, seeds="0-59", models=[draw], judges=[score])
    onesense.run(tmp_path / "a", request)
    assert (
        onesense.gate(tmp_path / "a", draw, tmp_path / "b", fail_above=2.5)["outcome"] == "passed"
    )
    ruined = 0.1
    with pytest.raises(OnesenseError, match="has changed"):
        onesense.gate(tmp_path / "a", draw, tmp_path / "b", fail_above=2.5)


def test_a_partial_with_other_arguments_is_another_model(baseline, tmp_path):
    gate = partial(onesense.gate, baseline, out=tmp_path / "new", fail_above=50)
    assert gate(partial(painted, 0))["outcome"] == "passed"
    with pytest.raises(OnesenseError, match="has changed"):
        gate(partial(painted, 255))


@pytest.mark.parametrize("change", ["scheduler", "offloaded weights"])
def test_a_live_pipeline_is_known_by_its_images(tiny, tmp_path, change):
    import diffusers
    import torch

    def load():
        return diffusers.AutoPipelineForText2Image.from_pretrained(tiny("sd"))

    def measure(pipeline):
        if change == "offloaded weights":
            from accelerate import cpu_offload

            cpu_offload(pipeline.unet, "cpu")
        model = Model(pipeline, label="live", steps=2)
        onesense.run(tmp_path, Request(only=["palm"], models=[model], judges=[]))

    measure(load())
    measure(load())
    other = load()
    if change == "scheduler":
        other.scheduler = diffusers.DDIMScheduler.from_config(other.scheduler.config)
    else:
        with torch.no_grad():
            other.unet.conv_out.bias += 0.5
    with pytest.raises(OnesenseError, match="--label"):
        measure(other)


@pytest.fixture
def painter(serve):
    def start():
        def respond(request):
            content = encode(painted(server.red, "", request.json.get("seed", 0)))
            return Response({"data": [{"b64_json": base64.b64encode(content).decode()}]})

        server = serve(respond)
        server.red, server.flags = 0, ("--model", "openai:m", "--model-url", server.url)
        return server

    return start


def test_a_server_that_takes_seeds_may_move_but_not_change(gate, painter):
    first, second, seeded = painter(), painter(), ("--model-field", "seed={seed}")
    gate(*first.flags, *seeded)
    gate(*second.flags, *seeded)
    assert len(second.requests) == 8
    first.red = second.red = 255
    for server in (first, second):
        assert "has changed" in gate(*server.flags, *seeded, "--same-model", code=2).err


def test_a_server_that_ignores_seeds_needs_the_users_word_and_new_images(
    cli, gate, painter, tmp_path
):
    first, second = painter(), painter()
    gate(*first.flags, "--budget", 4, code=3)
    assert "--same-model" in gate(*first.flags, code=2).err
    assert "--same-model" in cli("run", *second.flags, "--out", tmp_path / "new", code=2).err
    assert (len(first.requests), second.requests) == (4, [])
    gate(*second.flags, "--same-model")
    assert "another --out" in gate(*second.flags, "--same-model", code=2).err


def test_a_server_that_may_bill_is_not_asked_again(cli, painter, tmp_path):
    server = painter()
    work = ("run", "--only", "palm", "--judge", "none", "--model-field", "seed={seed}")
    cli(*work, *server.flags, "--out", tmp_path)
    secure = server.url.replace("http:", "https:")
    assert "may bill" in cli(*work, *server.flags[:3], secure, "--out", tmp_path, code=2).err


@pytest.mark.parametrize("sees", ["255", "-1"])
def test_a_judge_that_has_changed_does_not_gate(cli, gate, lab, baseline, tmp_path, sees):
    lab("lab.py", "SEES = 128", f"SEES = {sees}")
    lab("weights", "0", "255")
    assert "judge 'py:lab.py:score' has changed" in gate("--same-model", code=2).err
    assert not (tmp_path / "new").exists()
    code = ("--model", f"py:{tmp_path}/lab.py:draw", "--judge", f"py:{tmp_path}/lab.py:score")
    cli("run", "--only", "palm", *code, "--out", tmp_path / "b")
    assert "code has changed" in cli("compare", baseline, tmp_path / "b", code=2).err


def test_an_edited_judge_needs_a_fault_to_be_tried_on(lab, tmp_path):
    model, judge = (f"py:{tmp_path}/lab.py:{name}" for name in ("draw", "score"))
    onesense.run(tmp_path / "a", Request(only=WORDS, models=[model], judges=[judge]))
    lab("lab.py", "SEES = 128", "SEES = 255")
    with pytest.raises(OnesenseError, match="no faulty image"):
        onesense.gate(tmp_path / "a", partial(painted, 255), tmp_path / "b", fail_above=50)


@pytest.fixture
def seer(serve):
    """A judge's server, and a writer's. It refuses the request fields in `refuses`."""

    def respond(request):
        if named := server.refuses & request.json.keys():
            return failure(400, f"Unsupported parameter: '{named.pop()}'")
        if "image_url" not in request.body.decode():
            return scene_writer(request) if "seed" in request.json else completion("A palm stands.")
        return completion(
            "Yes", top_logprobs={"Yes": -0.01} if "logprobs" in request.json else None
        )

    server = serve(respond)
    server.refuses = set()
    server.flags = ("--judge", "yes-probability:v", "--judge-url", server.url)
    return server


@pytest.mark.parametrize("field", ["seed", "temperature", "logprobs"])
def test_what_a_server_does_not_take_is_part_of_the_judge(cli, lab, seer, tmp_path, field):
    work = ("run", "--only", "palm", "--model", f"py:{tmp_path}/lab.py:old", *seer.flags)
    cli(*work, "--out", tmp_path / "a")
    seer.refuses = {field}
    assert "--judge-label" in cli(*work, "--seeds", 1, "--out", tmp_path / "a", code=2).err
    cli(*work, "--out", tmp_path / "b")
    assert "did not take" in cli("compare", tmp_path / "a", tmp_path / "b", code=2).err


def test_and_of_the_language_model(cli, lab, seer, tmp_path):
    work = ("run", "--only", "palm", "--model", f"py:{tmp_path}/lab.py:old", "--judge", "none")
    work += ("--strategy", "expanded", "--lm", "w", "--lm-url", seer.url, "--out", tmp_path / "a")
    cli(*work)
    seer.refuses = {"temperature"}
    assert "is 'nothing', not 'temperature'" in cli(*work, "--seeds", 1, code=2).err


@pytest.fixture
def as_another_user(tmp_path, monkeypatch):
    return lambda: monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "theirs"))


def test_a_strangers_code_runs_only_once_it_is_named(
    cli, gate, lab, baseline, tmp_path, as_another_user
):
    own_copy = shutil.copytree(baseline, tmp_path / "copy")
    cli("run", "--out", own_copy, "--seeds", 6)
    as_another_user()
    lab("lab.py", "CONSTANT = 0", f"CONSTANT = 0\nPath({str(ran := tmp_path / 'ran')!r}).touch()")
    judge, model = f"py:{tmp_path}/lab.py:score", ("--model", "pictograms")
    assert f"--trust {judge}" in gate(*model, code=2).err
    gate(*model, "--judge", "similarity", code=2)
    cli("compare", baseline, own_copy)
    refusal = cli("run", "--out", baseline, "--seeds", 6, code=2).err
    cli("generate", baseline, code=2)
    assert not ran.exists()
    cli("run", "--out", baseline, *refusal.partition("add: ")[2].split())
    cli("run", "--out", baseline, "--seeds", 7)
    assert ran.exists()


def test_a_strangers_address_gets_nothing_until_it_is_named(
    cli, lab, seer, tmp_path, as_another_user
):
    model, theirs = ("--model", f"py:{tmp_path}/lab.py:old"), tmp_path / "a"
    writing = ("--strategy", "expanded", "--lm", "w", "--lm-url", seer.url)
    cli("run", "--only", "palm", *model, *writing, *seer.flags, "--out", theirs)
    as_another_user()
    seer.requests.clear()
    gate = ("gate", theirs, *model, "--fail-above", 2, "--out", tmp_path / "b")
    for command in (gate, (*gate, *seer.flags[:2]), ("run", *model, "--seeds", 1, "--out", theirs)):
        assert f"--trust {seer.url}" in cli(*command, code=2).err
    assert seer.requests == []
    cli("run", *model, "--out", theirs, "--trust", seer.url)
    cli(*gate, *seer.flags, code=3)


def test_a_spec_that_was_edited_is_no_longer_the_users(cli, gate, baseline, seer):
    spec = json.loads((baseline / "spec.json").read_text())
    served = {"kind": "yes-probability", "weights": {"name": "http://127.0.0.1/v", "url": seer.url}}
    spec["judges"]["py:lab.py:score"] |= served
    (baseline / "spec.json").write_text(json.dumps(spec))
    assert f"--trust {seer.url}" in gate(code=2).err and seer.requests == []
