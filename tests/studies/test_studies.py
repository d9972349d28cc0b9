"""The papers' experiments: their sizes, their small settings, and launching them."""

import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest
from PIL import Image

import onesense
from onesense.core.pictures import encode
from onesense.models.presets import PAPER_PRESETS
from support.paths import ROOT
from support.servers import Response, completion, scene_writer

STRATEGIES = {
    "duplication": {"raw"},
    "expansion": {"raw", "expanded"},
    "russian": {"raw", "expanded"},
    "names": {"raw"},
    "tab": {"raw", "clarified", "paraphrased"},
}


def respond(request):
    """An image provider, a judge, a translator and a writer of scenes."""
    if "inputs" in request.json:
        return Response(encode(Image.radial_gradient("L")))
    if request.json.get("logprobs"):
        return completion("Yes", top_logprobs={"Yes": -0.1, "No": -3})
    first, last = (request.json["messages"][index]["content"] for index in (0, -1))
    if "Translate" in first:
        return completion(f"The scene {last.encode().hex()}.")
    if not last.isascii():
        return completion(f"На столе {last}, сцена {request.json['seed']}.")
    return scene_writer(request)


@pytest.fixture
def remote_model(serve, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_any")
    return "--model", serve(respond).url, "--provider", "hf-inference"


@pytest.mark.parametrize(
    ("name", "models", "cases", "seeds", "rows", "images"),
    [
        ("duplication", list(PAPER_PRESETS), 171, 50, 94_050, 94_050),
        ("expansion", ["pixart-alpha"], 171, 50, 17_100, 17_100),
        ("names", list(PAPER_PRESETS), 7, 50, 3_850, 3_850),
        ("russian", ["playground-2.5"], 37, 50, 2 * 37 * 50, (17 + 37) * 50),
    ],
)
def test_a_study_has_its_papers_size(cli, tmp_path, name, models, cases, seeds, rows, images):
    size = cli("study", name, "--estimate", "--json", "--out", tmp_path / "run").json
    keys = ("models", "cases", "seeds", "rows", "images")
    assert [size[key] for key in keys] == [models, cases, seeds, rows, images]
    assert 0.5 < size["image_bytes"] / (images * 1024**2) < 3
    assert not (tmp_path / "run").exists()


def test_tab_has_four_images_for_each_prompt(cli, tab):
    size = cli("study", "tab", "--estimate", "--json", "--include-flagged").json
    assert size["rows"] == 4 * (1200 + 2 * 4690)
    assert "90 flagged ones left out" in cli("study", "tab", "--estimate").out


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_small_study_runs_within_its_estimate(cli, request, tiny, serve, tmp_path, name):
    url = serve(respond).url
    flags = ["--small", "--lm", "writer", "--lm-url", url]
    flags += ["--judge", "yes-probability:seer", "--judge-url", url, "--json"]
    if name == "tab":
        request.getfixturevalue("tab")
        flags += ["--model", tiny("sd"), "--steps", 2, "--paraphraser", "google/flan-t5-small"]
    else:
        flags += request.getfixturevalue("remote_model")
    size = cli("study", name, *flags, "--estimate").json
    done = cli("study", name, *flags, "--out", tmp_path)
    assert done.err.index("Images      up to") < done.err.index("Drawing")
    assert {row["strategy"] for row in done.json["results"] if row["images"]} == STRATEGIES[name]
    assert len(list(onesense.export(tmp_path, include_missing=True))) == size["rows"]
    drawn = len(list(tmp_path.rglob("*.png")))
    assert drawn <= size["images"] if name == "tab" else drawn == size["images"]


def test_flags_change_a_recipe_and_keep_the_rest(cli, monkeypatch, tmp_path):
    asked = []
    monkeypatch.setattr("onesense.cli.runs.run_and_report", lambda made, _: asked.append(made))
    url, out = "http://127.0.0.1:1/v1", ("--out", tmp_path)
    cli("study", "duplication", "--quantize", "4bit", "--seeds", "7", "--judge", "none", *out)
    cli("study", "russian", "--lm-url", url, *out)
    assert asked[0].models == [onesense.Model(name, quantize="4bit") for name in PAPER_PRESETS]
    assert (asked[0].seeds, asked[0].judges) == ("7", [])
    assert asked[1].rewriting == replace(onesense.study("russian").rewriting, lm_url=url)
    assert asked[1].judges is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["homonyms", "--estimate"], "Choose from: duplication"),
        (["expansion"], "--out"),
        (["expansion", "--estimate", "--seeds", "x"], "Cannot read the seeds"),
        (["expansion", "--estimate", "--seeds", ""], "Cannot read the seeds"),
        (["expansion", "--estimate", "--only", "plam"], "palm"),
    ],
)
def test_a_mistake_is_named(cli, arguments, cause):
    assert cause in cli("study", *arguments, code=2).err


def test_processes_share_a_study_and_one_prints_its_size(cli, remote_model, monkeypatch, tmp_path):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank in (1, 0):
        monkeypatch.setenv("RANK", str(rank))
        flags = ("--small", *remote_model, "--judge", "none", "--out", tmp_path)
        assert ("over 2 processes" in cli("study", "duplication", *flags).err) == (rank == 0)
    assert Counter(row["rank"] for row in onesense.export(tmp_path)) == {0: 2, 1: 2}


@pytest.fixture
def launched(monkeypatch):
    """What accelerate would start, once it has read and checked its arguments and configuration."""
    from accelerate.commands import launch

    monkeypatch.chdir(ROOT)
    started = []
    monkeypatch.setattr(launch, "simple_launcher", started.append)
    monkeypatch.setattr(launch, "multi_gpu_launcher", started.append)

    def call(*arguments):
        launch.launch_command(launch.launch_command_parser().parse_args(arguments))
        return started.pop()

    return call


@pytest.mark.parametrize(
    ("name", "expected"),
    [("one-gpu", (False, 1, 1)), ("several-gpus", (True, 1, 4)), ("several-nodes", (True, 2, 16))],
)
def test_accelerate_accepts_each_configuration(launched, name, expected):
    job = launched("--config_file", f"configs/{name}.yaml", "scripts/study.py")
    assert (job.multi_gpu, job.num_machines, job.num_processes) == expected


def test_the_slurm_example_tells_each_node_its_place(launched, tmp_path):
    stand_ins = {
        "scontrol": r"printf '%s\n' first second third",
        "srun": 'while [[ $1 == --* ]]; do shift; done; SLURM_NODEID=2 "$@"',
        "accelerate": r"""shift; printf '%s\n' "$@" """,
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    slurm = {"SLURM_JOB_NODELIST": "all", "SLURM_JOB_NUM_NODES": "3", "SLURM_GPUS_ON_NODE": "4"}
    slurm |= {"SLURM_CPUS_PER_TASK": "1", "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    study = ["tab", "--small", "--estimate", "--out", "a run"]
    command = ["bash", "configs/study.sbatch", *study]
    job = launched(*subprocess.check_output(command, env=slurm, text=True).splitlines())
    assert (job.num_machines, job.num_processes, job.machine_rank) == (3, 12, 2)
    assert (job.main_process_ip, job.rdzv_backend) == ("first", "static")
    assert (job.training_script, job.training_script_args) == ("scripts/study.py", study)


def test_the_launched_script_is_the_command():
    command = [sys.executable, ROOT / "scripts/study.py", "duplication", "--estimate"]
    assert "94,050" in subprocess.check_output(command, text=True)
