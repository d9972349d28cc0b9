import gc
import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from onesense.cli import main
from support.browser import chromium
from support.paths import TEST_DATA
from support.servers import LoopbackServer

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
# Launched processes and browsers share the cores with this one; spinning threads would starve them.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture(autouse=True, scope="session")
def own_key(tmp_path_factory):
    """What the tests name is not signed with the developer's key."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True, scope="module")
def quick_collections():
    """Each model load collects garbage, which would walk all of the libraries' objects again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def _loaded_encoders():
    return {}


@pytest.fixture
def shared_siglip(_loaded_encoders, monkeypatch):
    """The real model, loaded once a worker, since encoding its fixed captions takes seconds."""
    from onesense.models.local import dual_encoder

    load = dual_encoder.DualEncoder

    def load_once(weights, runtime):
        if weights not in _loaded_encoders:
            _loaded_encoders[weights] = load(weights, runtime)
        return _loaded_encoders[weights]

    monkeypatch.setattr(dual_encoder, "DualEncoder", load_once)


@pytest.fixture(scope="session")
def data():
    if not TEST_DATA.is_dir():
        reason = f"no test data at {TEST_DATA}; set ONESENSE_TEST_DATA"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return TEST_DATA


@pytest.fixture
def tab(data, monkeypatch):
    monkeypatch.setenv("ONESENSE_TAB_DIR", str(data / "tab"))


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    """Runs a command in this process and checks its exit code."""

    def call(*arguments, code=0):
        capsys.readouterr()
        try:
            returned = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            returned = stop.code
        result = Result(returned, *capsys.readouterr())
        assert result.code == code, result.err
        return result

    return call


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny random-weight pipeline of a real class, by family."""

    @cache
    def folder(family) -> Path:
        from support.tiny_pipelines import BUILDERS, build

        assert family in BUILDERS
        path = tmp_path_factory.mktemp("pipelines") / f"tiny-{family}"
        build(family).save_pretrained(path)
        return path

    return folder


@pytest.fixture
def serve():
    """Starts a loopback HTTP server that answers with `respond(request)`."""
    servers = []

    def start(respond):
        servers.append(LoopbackServer(respond))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def similarity_judge(shared_siglip):
    from onesense import JudgeChoice, Runtime
    from onesense.judges import load_judge, resolve_judge

    return load_judge(resolve_judge(JudgeChoice("similarity"), None), Runtime())


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened
