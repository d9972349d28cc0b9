"""The real Hub client against loopback stand-ins for the Hub and an image provider."""

import os
import subprocess

import pytest
from huggingface_hub import constants
from huggingface_hub.hf_api import InferenceProviderMapping
from huggingface_hub.inference._providers._common import HARDCODED_MODEL_INFERENCE_MAPPING
from PIL import Image

from onesense.core import retries
from onesense.core.pictures import encode
from onesense.runs.store import open_run
from support.paths import PROGRAMS
from support.servers import Response, trickle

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


@pytest.fixture
def routed_run(cli, serve, tmp_path, monkeypatch):
    """Two seeds through a provider's own code in the client, with the router on loopback."""
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    monkeypatch.setattr(retries, "_BACKOFF", lambda state: 0)

    def run(provider, respond, *more, code=0):
        router = serve(
            lambda r: Response(PICTURE) if r.path == "/image" else respond(r, router.url)
        )
        monkeypatch.setattr(constants, "INFERENCE_PROXY_TEMPLATE", router.url)
        mapping = InferenceProviderMapping(
            provider=provider,
            hf_model_id="a/b",
            providerId="a/b",
            status="live",
            task="text-to-image",
        )
        monkeypatch.setitem(HARDCODED_MODEL_INFERENCE_MAPPING, provider, {"a/b": mapping})
        model = ("--model", "a/b", "--provider", provider, "--concurrency", 1, "--retries", 1)
        work = ("--only", "palm", "--seeds", "0-1", "--judge", "none", "--out", tmp_path)
        error = cli("run", *model, *work, *more, code=code).err
        return error, [row.image for row in open_run(tmp_path).rows()]

    return run


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Response({"status": "failed", "error": "NSFW content detected."}), "refused the request"),
        (Response({"status": "failed", "error": "CUDA error"}), "no image: it said: CUDA error"),
        (Response({"status": "starting", "error": None}), "timed out"),
        (Response(status=504), "may be billed"),
        (Response(b'{"output": "h', headers={"content-length": 99}), "may be billed"),
        (Response(b'{"output": "h'), "no image"),
        (None, "may be billed"),
    ],
)
def test_what_a_provider_may_have_billed_is_one_failure_and_one_request(routed_run, reply, cause):
    seeds = []

    def respond(request, url):
        seeds.append(request.json["input"]["seed"])
        return Response({"output": f"{url}/image"}) if seeds[-1] else reply

    _, (failed, made) = routed_run("replicate", respond)
    assert cause in failed.error and made.path and seeds == [0, 1]


@pytest.mark.parametrize(
    "broken", [None, Response(PICTURE[:99], headers={"content-length": 999}), Response(status=502)]
)
def test_a_providers_download_is_repeated_without_drawing_again(routed_run, broken):
    downloads, seeds = iter([broken, Response(PICTURE), broken, broken]), []

    def respond(request, url):
        if not request.body:
            return next(downloads)
        seeds.append(request.json["input"]["seed"])
        return Response({"output": f"{url}/flaky"})

    _, (mended, lost) = routed_run("replicate", respond)
    assert mended.path and "no image" in lost.error and seeds == [0, 1]


def test_the_timeout_ends_a_task_that_is_polled_for_ever(routed_run, monkeypatch):
    monkeypatch.setattr("huggingface_hub.inference._providers.wavespeed._POLLING_INTERVAL", 0.05)

    def respond(request, url):
        return Response({"data": {"status": "processing", "urls": {"get": f"{url}/task"}}})

    _, images = routed_run("wavespeed", respond, "--timeout", 0.5, "--retries", 0)
    assert all("--timeout" in image.error for image in images)


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ({"status": "failed", "error": "Size not supported"}, "Size not supported"),
        ({"status": "completed", "outputs": [None]}, "the provider made no image"),
        (None, "the provider made no image"),
    ],
)
def test_a_task_that_wavespeed_fails_is_one_failure(routed_run, monkeypatch, task, cause):
    monkeypatch.setattr("huggingface_hub.inference._providers.wavespeed._POLLING_INTERVAL", 0)

    def respond(request, url):
        if request.body:
            return Response({"data": {"urls": {"get": f"{url}/{request.json['seed']}"}}})
        done = {"status": "completed", "outputs": [f"{url}/image"]}
        return Response({"data": task if request.path == "/0" else done})

    _, (failed, made) = routed_run("wavespeed", respond)
    assert cause in failed.error and made.path


def test_a_provider_that_does_not_exist_stops_the_run(routed_run):
    error, images = routed_run("nobody", lambda request, url: None, code=2)
    assert "'nobody' not supported" in error and images == [None, None]


def test_the_timeout_bounds_a_providers_whole_request(provider_run, serve, tmp_path):
    provider_run(serve(lambda request: trickle()), "--timeout", 0.5, "--retries", 0)
    (row,) = open_run(tmp_path / "run").rows()
    assert "no whole reply came in 0.5 seconds" in row.error
