"""The real Hub client against loopback stand-ins for the Hub and an image provider."""

import os
import subprocess

import pytest
from huggingface_hub import constants
from PIL import Image

from onesense.core.pictures import encode
from support.paths import PROGRAMS
from support.servers import Response

PICTURE = encode(Image.radial_gradient("L"))


@pytest.mark.parametrize(
    ("model", "code", "cause"),
    [
        ("flux-dev", "GatedRepo", "https://huggingface.co/black-forest-labs/FLUX.1-dev"),
        ("nobody/nothing", "RepoNotFound", "Unknown model 'nobody/nothing'"),
    ],
)
def test_a_model_the_hub_withholds_is_explained(serve, tmp_path, model, code, cause):
    hub = serve(lambda request: Response({"error": "no"}, 401, {"X-Error-Code": code}))
    settings = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hf"), "HF_TOKEN": ""}
    done = subprocess.run(
        [PROGRAMS / "onesense", "run", "--model", model, "--out", tmp_path / "run"],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert cause in done.stderr
    assert "HF_TOKEN" in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.fixture
def provider_run(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")

    def run(server, *more, code=0):
        model = ("--model", server.url, "--provider", "hf-inference", "--label", "remote")
        work = ("--only", "palm", "--judge", "none", "--concurrency", 1)
        return cli("run", *model, *work, "--out", tmp_path / "run", *more, code=code)

    return run


def test_a_provider_gets_the_settings_and_a_limit_is_waited_out(provider_run, serve, cli, tmp_path):
    answers = iter([Response(status=429, headers={"Retry-After": "0"}), Response(PICTURE)])
    server = serve(lambda request: next(answers))
    provider_run(server, "--seeds", 7, "--steps", 4, "--size", 256)
    assert server.requests[-1].json == {
        "inputs": "palm",
        "parameters": {"seed": 7, "num_inference_steps": 4, "height": 256, "width": 256},
    }
    assert server.requests[-1].headers["authorization"] == "Bearer hf_secret"
    (row,) = cli("export", tmp_path / "run").lines
    assert Image.open(tmp_path / "run" / row["path"]).size == (256, 256)
    assert "hf_secret" not in (tmp_path / "run/spec.json").read_text()


def test_running_out_of_credit_stops_and_keeps_what_was_paid_for(
    provider_run, serve, cli, tmp_path
):
    answers = iter([Response(PICTURE), Response({"error": "filtered"}, 422), Response(status=402)])
    server = serve(lambda request: next(answers, Response(PICTURE)))
    assert "no inference credits" in provider_run(server, "--seeds", "0-3", code=2).err
    provider_run(server)
    assert [row["seed"] for row in cli("export", tmp_path / "run").lines] == [0, 2, 3]
    assert len(server.requests) == 5


def test_a_provider_without_a_token_is_refused(provider_run, serve, monkeypatch, tmp_path):
    monkeypatch.delenv("HF_TOKEN")
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "none"))
    server = serve(lambda request: Response(PICTURE))
    assert "HF_TOKEN" in provider_run(server, code=2).err
    assert not server.requests
