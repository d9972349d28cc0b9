"""What Hugging Face would do with each Space: resolve its requirements, and start it on ZeroGPU."""

import os
import runpy
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest
import torch
import transformers
from huggingface_hub import metadata_load
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.paths import ROOT

SPACES = sorted(path.name for path in (ROOT / "spaces").iterdir())
# The demo never imports these, or Gradio brings them.
NOT_PINNED = {"crowd-kit", "datasets", "evaluate", "rouge-score", "sacrebleu", "sd-parsers"}
NOT_PINNED |= {"anyio", "fastapi", "pandas", "pyyaml", "starlette"}


def resolve(requirements, python):
    """uv reads only the packages' metadata, and installs nothing."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--no-build"]
    command += ["--python", sys.executable, "--python-version", python]
    command += ["--python-platform", "x86_64-manylinux_2_36"]
    return subprocess.run(command, input=requirements, capture_output=True, text=True, timeout=300)


def as_built(space, extra=""):
    folder = ROOT / "spaces" / space
    card = metadata_load(folder / "README.md")
    added = (ROOT / "scripts/space_builder.txt").read_text().format(**card)
    requirements = (folder / "requirements.txt").read_text()
    return resolve("\n".join([requirements, added, extra]), card["python_version"])


@pytest.fixture(scope="module")
def index():
    if (probe := resolve("packaging", "3.11")).returncode:
        reason = f"no package index can be reached: {probe.stderr.strip()[:200]}"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


@pytest.mark.parametrize("space", SPACES)
def test_a_spaces_requirements_resolve_with_what_the_builder_adds(index, space):
    resolved = as_built(space)
    assert resolved.returncode == 0, resolved.stderr
    assert "\nmcp==" in resolved.stdout
    assert ("\ntorch==" in resolved.stdout) == (space != "leaderboard")


def test_a_pin_that_the_builder_cannot_meet_is_caught(index):
    assert "No solution found" in as_built("leaderboard", "uvicorn==0.13.4").stderr


def by_name(lines):
    requirements = [Requirement(line) for line in lines if not line.startswith("#")]
    return {canonicalize_name(each.name): each for each in requirements}


@pytest.mark.parametrize("space", SPACES)
def test_a_spaces_pins_follow_the_projects_dependencies(space):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = by_name(project["dependencies"])
    pinned = by_name((ROOT / "spaces" / space / "requirements.txt").read_text().splitlines())
    pinned.pop("spaces", None)
    assert pinned.keys() <= declared.keys()
    for name, pin in pinned.items():
        assert str(pin.specifier).removeprefix("==") in declared[name].specifier, name
    if space != "leaderboard":
        assert not declared.keys() - pinned.keys() - NOT_PINNED


def test_on_zerogpu_a_model_on_the_cpu_never_reaches_the_driver(monkeypatch):
    reached = []
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: reached.append(1))
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    config = transformers.LlamaConfig(
        vocab_size=8, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2
    )
    model, tokens = transformers.LlamaModel(config), torch.ones(1, 4, dtype=torch.long)
    model(tokens, attention_mask=tokens)
    assert reached  # As it would be without the Space's guard.
    reached.clear()

    monkeypatch.setitem(sys.modules, "spaces", SimpleNamespace(GPU=lambda duration: None))
    monkeypatch.setattr("onesense.cli.demo.space_app", lambda flags, on_gpu: None)
    runpy.run_path(str(ROOT / "spaces/compare-zerogpu/app.py"))
    model(tokens, attention_mask=tokens)
    assert not reached
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)  # In a worker.
    model(tokens, attention_mask=tokens)
    assert reached


def test_the_zerogpu_instructions_ask_for_its_hardware():
    """Without a paid plan, a Gradio Space cannot be created on any other."""
    card = (ROOT / "spaces/compare-zerogpu/README.md").read_text()
    (command,) = [line for line in card.splitlines() if line.startswith("onesense publish")]
    assert "--hardware zero-a10g" in command
