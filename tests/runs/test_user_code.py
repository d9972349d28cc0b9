"""Users' own models, judges and strategies."""

import json
import sys

import pytest
from PIL import Image

import onesense
from onesense import JudgeChoice, Model, OnesenseError, Request
from support import user_code
from support.manual import drop_in
from support.paths import snapshot


def grey(prompt, seed):
    return Image.new("RGB", (8, 8), (9 + seed, len(prompt), 99))


def first_sense(image, case):
    return {reading.id: reading is case.readings[0] for reading in case.readings}


def request(**changes):
    return Request(**{"only": ["palm"], "models": [grey], "judges": [first_sense]} | changes)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


def test_a_run_opens_and_names_no_folder_once_its_code_is_gone(cli, tmp_path, folder):
    cli("run", "--only", "palm,crane", *user_code.write_all(tmp_path), "--out", folder)
    for file in tmp_path.glob("*.py"):
        file.unlink()
    results = cli("report", folder, "--json").json["results"]
    assert [(r["model"], r["strategy"], r["single_sense"]["value"]) for r in results] == [
        ("py:my_Model.py:draw", "raw", 100),
        ("py:my_Model.py:draw", "py:my_strategy.py:rewrite", 100),
    ]
    assert "a single palm" in [row["prompt"] for row in cli("export", folder).lines]
    cli("rescore", folder, "py:my_judge.py:score", "--threshold", 0.9)
    cli("dataset", "build", folder, "--no-images", "--out", tmp_path / "data")
    cli("submit", folder, "--out", tmp_path / "results")
    for command in (("compare", folder, folder), ("status", folder), ("run", "--out", folder)):
        cli(*command)
    shared = [*snapshot(tmp_path / "results").values(), (folder / "report.html").read_bytes()]
    shared.append((tmp_path / "data/README.md").read_bytes())
    assert not [text for text in shared if tmp_path.name.encode() in text]
    assert "There is no file" in cli("run", "--out", folder, "--seeds", 1, code=2).err


def test_only_naming_the_code_or_new_work_imports_it(cli, tmp_path, folder, monkeypatch):
    marker = tmp_path / "imported"
    source = f"open({str(marker)!r}, 'w').close()\n{user_code.MODEL}{user_code.STRATEGY}"
    (tmp_path / "our_lab.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    work = ("--model", "py:our_lab:draw", "--strategy", "py:our_lab:rewrite", "--judge", "none")
    cli("run", "--only", "palm", *work, "--out", folder)
    marker.unlink()
    del sys.modules["our_lab"]
    cli("plan", "--only", "palm", *work, "--out", folder)
    cli("run", "--judge", "none", "--out", folder)
    assert not marker.exists()


def test_functions_in_memory_run_and_each_exception_is_one_failure(folder):
    def draw(prompt, seed):
        return grey(prompt, seed) if seed != 1 else 1 / 0

    def score(image, case):
        return first_sense(image, case) if image.getpixel((0, 0))[0] != 11 else sys.exit("no")

    def rewrite(prompt, seed):
        return prompt if seed != 3 else {}[prompt]

    asked = request(models=[draw], judges=[score], strategies=[rewrite], seeds="0-5")
    onesense.run(folder, asked, onesense.Runtime(batch_size=4))
    problems = {p["stage"]: (p["cause"], p["count"]) for p in onesense.status(folder)["problems"]}
    assert {stage: (cause.split(":")[0], n) for stage, (cause, n) in problems.items()} == {
        "rewrite": ("KeyError", 1),
        "generate": ("ZeroDivisionError", 1),
        "judge": ("SystemExit", 1),
    }
    assert "test_user_code.py, line" in problems["generate"][0]
    (result,) = onesense.report(folder)["results"]
    assert (result["images"], result["failed"], result["unscored"]) == (4, 2, 1)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"models": [lambda prompt, seed: [grey(prompt, seed)]]}, "returned list"),
        ({"models": [lambda prompt, seed: Image.new("RGB", (8, 8))]}, "blank"),
        ({"strategies": [lambda prompt, seed: None]}, "returned NoneType"),
        ({"strategies": [lambda prompt, seed: " "]}, "empty"),
        ({"strategies": [lambda prompt, seed: "\ud800"]}, "surrogates"),
        ({"judges": [lambda image, case: 0.5]}, "returned float"),
        ({"judges": [lambda image, case: {"tree": 1}]}, "the readings are"),
        ({"judges": [lambda image, case: {"tree": 2, "hand": 0}]}, "from 0 to 1"),
        ({"judges": [lambda image, case: {"tree": float("nan"), "hand": 0}]}, "from 0 to 1"),
    ],
)
def test_ten_failures_at_the_start_stop_the_command(folder, changes, cause):
    with pytest.raises(OnesenseError, match=f"first 10 items.*{cause}"):
        onesense.run(folder, request(seeds="0-19", **changes))
    assert sum(problem["count"] for problem in onesense.status(folder)["problems"]) == 10


def test_mended_code_finishes_the_run_that_it_stopped(cli, tmp_path, folder):
    file = tmp_path / "model.py"
    work = ("run", "--only", "palm", "--model", f"py:{file}:draw", "--judge", "none")
    file.write_text(user_code.MODEL.replace("Image.frombytes", "Imag.frombytes"))
    stopped = cli(*work, "--seeds", "0-11", "--out", folder, code=2).err
    assert "NameError" in stopped and "model.py, line 6" in stopped
    file.write_text(user_code.MODEL)
    assert cli(*work, "--out", folder, "--json").json["results"][0]["images"] == 12


def test_a_word_that_always_fails_does_not_block_the_others(folder):
    def draw(prompt, seed):
        assert prompt != "crane"
        return grey(prompt, seed)

    asked = request(only=["crane", "palm"], models=[draw], seeds="0-9")
    with pytest.raises(OnesenseError, match="first 10"):
        onesense.run(folder, asked)
    onesense.run(folder, asked)
    (result,) = onesense.report(folder)["results"]
    assert (result["images"], result["failed"], result["pending"]) == (10, 10, 0)


def test_a_changed_function_is_not_mixed_in(cli, tmp_path, folder):
    file = tmp_path / "model.py"
    work = ("run", "--only", "palm", "--model", f"py:{file}:draw", "--judge", "none")
    file.write_text(user_code.MODEL)
    cli(*work, "--out", folder)
    file.write_text(f"# Another function and a comment.\n{user_code.MODEL}{user_code.JUDGE}")
    cli(*work, "--seeds", 1, "--out", folder)
    file.write_text(user_code.MODEL.replace("{seed}", "{seed + 1}"))
    assert "--label" in cli(*work, "--seeds", 2, "--out", folder, code=2).err
    assert "has changed" in cli("run", "--judge", "none", "--seeds", 2, "--out", folder, code=2).err
    for flag in ("--retry-failed", "--same-model"):
        assert "has changed" in cli(*work, flag, "--out", folder, code=2).err
    assert len(cli("export", folder).lines) == 2


def test_an_edit_that_only_mends_failures_goes_on(cli, tmp_path, folder):
    file = tmp_path / "model.py"
    work = ("run", "--only", "palm", "--model", f"py:{file}:draw", "--judge", "none", "--json")
    file.write_text(user_code.MODEL.replace("    return", "    assert seed\n    return"))
    assert cli(*work, "--seeds", "0-2", "--out", folder).json["results"][0]["failed"] == 1
    file.write_text(user_code.MODEL)
    assert cli(*work, "--retry-failed", "--out", folder).json["results"][0]["images"] == 3


def test_a_call_from_python_does_all_its_work_under_a_launcher(folder, monkeypatch):
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "8")
    shared = onesense.Runtime(process=onesense.Process.launched())
    onesense.run(folder, request(seeds="0-7"), shared)
    assert len(list(onesense.export(folder))) == 1
    onesense.run(folder, request())
    assert len(list(onesense.export(folder))) == 8


@pytest.mark.parametrize(
    ("flag", "name", "source", "cause"),
    [
        ("--model", "py:draw", "", "Write py:MODULE:NAME"),
        ("--model", "py:no_such_module:draw", "", "no module 'no_such_module'"),
        ("--model", "py:{}:drew", user_code.MODEL, "no attribute 'drew'"),
        ("--model", "py:{}:draw", "def draw(prompt): ...", "draw(prompt, seed)"),
        ("--judge", "py:{}:score", "score = 3", "not a function"),
        ("--judge", "py:{}:score", "def score(", "SyntaxError"),
        ("--strategy", "py:{}:rewrite", "import no_such_module", "ModuleNotFoundError"),
    ],
)
def test_code_that_cannot_run_is_refused_before_anything_is_stored(
    cli, tmp_path, folder, flag, name, source, cause
):
    (tmp_path / "own.py").write_text(source)
    flags = user_code.write_all(tmp_path)
    given = dict(zip(flags[::2], flags[1::2], strict=True))
    given[flag] = name.format(tmp_path / "own.py")
    words = [word for pair in given.items() for word in pair]
    assert cause in cli("run", *words, "--out", folder, code=2).err
    assert not folder.exists()


def test_two_functions_need_two_names(folder):
    models = [lambda prompt, seed: grey(prompt, 1), lambda prompt, seed: grey(prompt, 2)]
    with pytest.raises(OnesenseError, match="Two functions"):
        onesense.run(folder, request(models=models))
    labelled = [Model(draw, label=label) for draw, label in zip(models, "ab", strict=True)]
    onesense.run(folder, request(models=labelled, judges=[JudgeChoice(first_sense, label="j")]))
    reds = [Image.open(folder / row["path"]).getpixel((0, 0))[0] for row in onesense.export(folder)]
    assert reds == [10, 11]


def test_a_training_loop_measures_the_pipeline_that_it_holds(tiny, folder):
    import diffusers
    import torch

    pipeline = diffusers.AutoPipelineForText2Image.from_pretrained(tiny("sd"))
    pipeline.unet.train()
    timesteps, state = pipeline.scheduler.timesteps.clone(), torch.get_rng_state()

    def measure(name, label):
        onesense.run(folder, request(models=[Model(name, label=label, steps=2)]))
        (row,) = [row for row in onesense.export(folder) if row["model"] == label]
        return (folder / row["path"]).read_bytes()

    before = measure(pipeline, "step-0")
    assert pipeline.unet.training and torch.equal(pipeline.scheduler.timesteps, timesteps)
    assert "encode_prompt" not in vars(pipeline) and torch.equal(torch.get_rng_state(), state)
    assert before == measure(str(tiny("sd")), "saved")
    with torch.no_grad():
        pipeline.unet.conv_out.bias += 0.5
    with pytest.raises(OnesenseError, match="--label"):
        measure(pipeline, "step-0")
    assert measure(pipeline, "step-1") != before


INSTALLED = """
from dataclasses import dataclass
from PIL import Image
from onesense.judges import Assessment
from onesense.models.generators import Rendering
from onesense.prompts.strategies import Rewrite

class model:
    load = lambda spec, runtime: model()
    uses_negative_prompt = True
    render = lambda self, prompt, seeds: [Rendering(Image.new("RGB", (8, 8), "red"))] * len(seeds)
    def render_steered(self, prompt, negative, seeds):
        return [Rendering(Image.new("RGB", (8, 8), negative))] * len(seeds)

class judge:
    @dataclass(frozen=True)
    class Settings:
        threshold: float = 0.5
    load = lambda weights, settings, runtime: judge()
    def assess(self, case, pictures):
        return [Assessment({"tree": p.getpixel((0, 0))[2] / 255, "hand": 0}) for p in pictures]

class strategy:
    ASKS_USER = True
    def rewrite(case, seed, user, rewriter):
        turn = user.choose("Which?", [reading.phrase for reading in case.readings])
        return Rewrite(turn.answer, (turn,), negative_prompt="blue")
"""


def test_a_plug_in_that_lacks_a_required_attribute_is_refused_by_name(cli, tmp_path, folder):
    with drop_in(["# prompts/strategies/hollow.py\nNEEDS = ()\n"], tmp_path):
        refused = cli("plan", "--strategy", "hollow", "--out", folder, code=2)
    assert "The strategy 'hollow' lacks `rewrite`." in refused.err


@pytest.mark.parametrize("stored_format", [1, 2])
def test_an_installed_package_registers_fuller_ones(cli, tmp_path, folder, stored_format):
    record = tmp_path / "site/lab-1.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n")
    groups = {"models": "model", "judges": "judge", "strategies": "strategy"}
    entries = "".join(f"[onesense.{g}]\nlab = lab_plugins:{n}\n" for g, n in groups.items())
    (record / "entry_points.txt").write_text(entries)
    (record.parent / "lab_plugins.py").write_text(INSTALLED)
    with pytest.MonkeyPatch.context() as installed:
        installed.syspath_prepend(record.parent)
        work = ("--model", "lab", "--judge", "lab", "--strategy", "raw,lab", "--only", "palm")
        report = cli("run", *work, "--out", folder, "--json").json
    del sys.modules["lab_plugins"]
    assert [(r["images"], r["single_sense"]["value"]) for r in report["results"]] == [
        (1, 0),
        (2, 100),
    ]
    if stored_format == 1:
        spec = json.loads((folder / "spec.json").read_text())
        del spec["own_strategies"]
        (folder / "spec.json").write_text(json.dumps(spec | {"format": 1}))
    assert cli("report", folder, "--json").json == report
    cli("run", "--out", folder)
    cli("dataset", "build", folder, "--no-images", "--out", tmp_path / "data")
    cli("import", tmp_path / "data", "--out", tmp_path / "again")
    rows = onesense.runs.store.open_run(tmp_path / "again").rows()
    assert [row.prompt.negative_prompt for row in rows] == ["blue", "blue", None]
