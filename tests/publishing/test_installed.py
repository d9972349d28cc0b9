"""The product away from its checkout, on this environment's libraries.

scripts/check_installs.py does the same in clean environments, which takes minutes.
"""

import json
import os
import shutil
import subprocess
import sys

import datasets
from PIL import Image

from onesense.core.pictures import encode
from support.paths import ROOT, snapshot
from support.servers import Response, completion
from support.user_code import write_all

USE_IT = """
import pathlib, sys, onesense, onesense.cli
assert onesense.__file__.startswith(sys.argv[1])
model = ["--model", sys.argv[2], "--provider", "hf-inference"]
judge = ["--judge", "yes-probability:seer", "--judge-url", sys.argv[2]]
for command in (
    ["run", "--only", "palm", "--strategy", "raw,clarified", *model, *judge, "--out", "run"],
    ["dataset", "build", "run", "--no-images", "--out", "dataset"],
    ["run", "--only", "palm", "--seeds", "0", *sys.argv[3:], "--out", "own"],
):
    assert onesense.cli.main(command) == 0
for file in [*pathlib.Path().glob("my_*.py"), pathlib.Path("own/report.html")]:
    file.unlink()
"""


def respond(request):
    if "inputs" in request.json:
        return Response(encode(Image.radial_gradient("L")))
    return completion("Yes", top_logprobs={"Yes": -0.1, "No": -3})


def test_a_wheel_built_from_a_git_url_runs_users_code_and_builds_a_dataset(serve, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    made = shutil.ignore_patterns("__pycache__", "*.egg-info")
    package = shutil.copytree(ROOT / "toolkit", source / "toolkit", ignore=made)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Copy"]):
        subprocess.run(["git", *command], cwd=source, check=True, capture_output=True)

    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--no-compile")
    install = ("pip", "install", *offline, "--target", site, f"git+{source.as_uri()}")
    subprocess.run([sys.executable, "-m", *install], check=True)
    packaged = {path.relative_to(site) for path in snapshot(site / "onesense")}
    assert packaged == {path.relative_to(package) for path in snapshot(package)}

    def python(*arguments):
        settings = os.environ | {"PYTHONPATH": str(site), "HF_TOKEN": "hf_any"}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=settings, timeout=600)

    python("-c", USE_IT, site, serve(respond).url, *write_all(tmp_path))
    assert not list(tmp_path.glob("my_*.py"))
    results = json.loads(python("-m", "onesense", "report", "own", "--json"))["results"]
    assert [(row["images"], row["single_sense"]["value"]) for row in results] == [(1, 100)] * 2
    assert "palm" in (tmp_path / "run/report.html").read_text()
    assert "load_dataset" in (tmp_path / "dataset/README.md").read_text()
    cache = str(tmp_path / "cache")
    rows = datasets.load_dataset(str(tmp_path / "dataset"), split="train", cache_dir=cache)
    assert set(rows["strategy"]) == {"raw", "clarified"}
