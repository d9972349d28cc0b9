"""The Spaces' entry file and pins."""

import os
import shlex
import subprocess
import sys

import httpx2
import pytest
import tenacity
import yaml
from gradio_client import Client

from onesense.cli.demo import space_app
from support.demo_services import SECRET, image_provider, language_model
from support.paths import ROOT
from support.servers import free_port


def pins(file):
    return dict(line.split("==") for line in file.read_text().splitlines() if line[0] != "#")


@pytest.mark.parametrize(
    ("space", "own_pins"), [("compare", set()), ("compare-zerogpu", {"torch", "spaces"})]
)
def test_a_space_pins_the_tested_versions(space, own_pins):
    folder = ROOT / "spaces" / space
    pinned = pins(folder / "requirements.txt")
    expected = pins(ROOT / "requirements.txt")
    expected |= {n: v for n, v in pins(ROOT / "scripts/constraints.txt").items() if n in expected}
    assert {name for name, _ in pinned.items() ^ expected.items()} == own_pins
    card = next(yaml.safe_load_all((folder / "README.md").read_text().split("---")[1]))
    assert card["sdk_version"] == pinned["gradio"] and (folder / card["app_file"]).is_file()


def test_a_space_cannot_turn_its_screen_off(monkeypatch, capsys):
    monkeypatch.setenv("ONESENSE_DEMO_FLAGS", "--screen none")
    with pytest.raises(SystemExit):
        space_app()
    assert "keeps a screen" in capsys.readouterr().err


def test_the_app_is_built_without_loading_a_model():
    code = (
        "import sys; from onesense.cli.demo import space_app; space_app();"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=180)


def test_a_space_whose_screen_cannot_load_rewrites_and_shows_no_image(serve, tmp_path):
    provider, port = serve(image_provider), free_port()
    flags = ["--model", provider.url, "--provider", "hf-inference", "--screen", str(tmp_path)]
    flags += ["--lm", "writer", "--lm-url", serve(language_model).url]
    settings = {"ONESENSE_DEMO_FLAGS": shlex.join(flags), "HF_TOKEN": SECRET}
    settings |= {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(port)}
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([sys.executable, ROOT / "app.py"], env=os.environ | settings) as space:
        try:
            until_up = tenacity.Retrying(
                stop=lambda state: space.poll() is not None or state.attempt_number > 1200,
                wait=tenacity.wait_fixed(0.1),
            )
            until_up(httpx2.get, url, trust_env=False)
            client = Client(url, verbose=False, analytics_enabled=False)
            result = client.submit("palm", "a tree", 1, api_name="/compare").result(timeout=180)
            client.close()
        finally:
            space.kill()
    assert result == ("palm", "A palm stands in scene number 1.", "palm, a tree", None, None, None)
    assert not provider.requests
