"""Installs each staged Space, the wheel and the git URL into clean environments, and uses them.

It downloads libraries and small models and takes minutes, so CI does not run it. It installs
with uv where that is on PATH, and otherwise with pip.
"""

import argparse
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from huggingface_hub import metadata_load

import onesense

ROOT = Path(__file__).resolve().parents[1]
SPACES = sorted(path.name for path in (ROOT / "spaces").iterdir())
START_SECONDS = 900
# The control needs no image model, which would take long to fetch and to run.
CONTROL = "pictograms"
OPEN_DATASET = """
import datasets
rows = datasets.load_dataset("dataset", split="train", cache_dir="cache")
assert len(rows) == 4 and any(rows["image"]), rows
"""


def call(*command: str | Path, cwd: Path) -> None:
    subprocess.run(command, cwd=cwd, check=True, stdout=sys.stderr)


def environment(work: Path, python: str, *requirements: str | Path) -> Path:
    """A new virtual environment's programs."""
    programs = work / "environment/bin"
    call(python, "-m", "venv", programs.parent, cwd=work)
    if uv := shutil.which("uv"):
        call(uv, "pip", "install", "-q", "--python", programs / "python", *requirements, cwd=work)
    else:
        call(programs / "pip", "install", "-q", "--no-compile", *requirements, cwd=work)
    return programs


def check_package(kind: str, work: Path) -> str:
    """Both kinds hold the last commit, and not the working tree."""
    source: str | Path = f"git+{ROOT.as_uri()}"
    if kind == "wheel":
        call(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", source, cwd=work)
        (source,) = work.glob("*.whl")
    programs = environment(work, sys.executable, "-c", ROOT / "scripts/constraints.txt", source)
    run = ("--model", CONTROL, "--only", "palm", "--strategy", "raw,expanded,clarified")
    call(programs / "onesense", "run", *run, "--out", "run", cwd=work)
    call(programs / "onesense", "dataset", "build", "run", "--out", "dataset", cwd=work)
    call(programs / "python", "-c", OPEN_DATASET, cwd=work)
    require("load_dataset" in (work / "dataset/README.md").read_text("utf-8"), "No dataset card.")
    return "runs, and builds a dataset with its card"


def check_space(name: str, work: Path, torch: str | None) -> str:
    space, notes = work / "space", []
    onesense.stage_space(ROOT / "spaces" / name, space)
    card = metadata_load(space / "README.md") or {}
    minor = ".".join(card["python_version"].split(".")[:2])
    if not (python := shutil.which(f"python{minor}")) or subprocess.call([python, "-c", ""]):
        python = sys.executable
        notes.append(f"there is no python{minor} here")
    requirements = (space / "requirements.txt").read_text("utf-8")
    if torch and (pin := re.search(r"(?m)^torch==.*", requirements)) and pin[0] != torch:
        requirements = requirements.replace(pin[0], torch)
        notes.append(f"with {torch} in place of {pin[0]}")
    added = (ROOT / "scripts/space_builder.txt").read_text("utf-8").format(**card)
    (work / "requirements.txt").write_text(f"{requirements}\n{added}")
    programs = environment(work, python, "-r", "requirements.txt")
    with serving(programs / "python", space / card["app_file"]) as page:
        done = use_page(page)
    return "; ".join([done, *notes])


@contextmanager
def serving(python: Path, app_file: Path) -> Iterator[httpx2.Client]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(port)}
    settings |= {"ONESENSE_DEMO_FLAGS": f"--model {CONTROL}", "PYTHONPATH": ""}
    with (
        subprocess.Popen(
            [python, app_file], cwd=app_file.parent, env=os.environ | settings, stdout=sys.stderr
        ) as app,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=START_SECONDS) as page,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not answers(page):
                require(app.poll() is None and time.monotonic() < deadline, "It did not start.")
                time.sleep(1)
            yield page
        finally:
            app.kill()


def answers(page: httpx2.Client) -> bool:
    try:
        return page.get("/").is_success
    except httpx2.TransportError:
        return False


def use_page(page: httpx2.Client) -> str:
    """Does what a visit does, since many libraries are imported only when first needed."""
    config = page.get("/config").json()
    require("onesense" in config["title"], f"The page is called {config['title']!r}.")
    values = {part["id"]: part["props"].get("value") for part in config["components"]}
    done = "serves its page"
    for event in config["dependencies"]:
        if event["backend_fn"] and "load" in (target[1] for target in event["targets"]):
            trigger(page, event["id"], [values[part] for part in event["inputs"]])
        if event["api_name"] == "compare":
            made = trigger(page, event["id"], ["a crane", "the bird", 0])
            require(all(made), f"/compare left something out: {made}")
            done += " and a comparison"
    return done


def trigger(page: httpx2.Client, event: int, inputs: list[object]) -> list[object]:
    session = {"session_hash": f"check{event}"}
    asked = session | {"fn_index": event, "data": inputs}
    page.post("/gradio_api/queue/join", json=asked).raise_for_status()
    lines = page.get("/gradio_api/queue/data", params=session).text.splitlines()
    messages = (json.loads(line.removeprefix("data:")) for line in lines if line)
    result = next(message for message in messages if message["msg"] == "process_completed")
    require(result["success"], f"The page failed: {result['output']}")
    return result["output"]["data"]


def require(condition: bool, message: str) -> None:
    if not condition:
        raise onesense.OnesenseError(message)


def main() -> int:
    known = [*SPACES, "wheel", "git"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("--torch", metavar="PIN", help="in place of a Space's, as torch==2.13.0")
    options, failed = parser.parse_args(), False
    if unknown := set(options.targets) - set(known):
        parser.error(f"unknown target {unknown.pop()!r}")
    for target in options.targets or known:
        with tempfile.TemporaryDirectory() as work:
            try:
                if target in SPACES:
                    outcome = check_space(target, Path(work), options.torch)
                else:
                    outcome = check_package(target, Path(work))
            except (subprocess.SubprocessError, httpx2.HTTPError, onesense.OnesenseError) as error:
                outcome, failed = f"FAILED: {error}", True
        print(f"{target}: {outcome}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
