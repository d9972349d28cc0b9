"""Programs written against release 0.1 keep working."""

import argparse
import importlib
import inspect
import json
import re

import pytest

import onesense
from onesense._aliases import MOVED
from onesense.cli import build_parser
from support.manual import blocks, drop_in
from support.paths import ROOT
from support.servers import completion

RELEASE = ROOT / "tests/data/release-0.1"
SURFACE = json.loads((RELEASE / "surface.json").read_text())
*MODULES, DETECTING, RUNNING, GUARDING = blocks(RELEASE / "examples.md", "python")


@pytest.mark.parametrize(("name", "parameters"), SURFACE["names"].items())
def test_each_name_takes_its_arguments_as_before(name, parameters):
    """A name with a star was keyword-only."""
    found, before = getattr(onesense, name), parameters.split()
    if before:
        signature = inspect.signature(found)
        by_position = [parameter for parameter in before if parameter[0] != "*"]
        by_name = dict.fromkeys(parameter[1:] for parameter in before if parameter[0] == "*")
        bound = signature.bind(*by_position, **by_name).arguments
        assert [bound.get(parameter) for parameter in by_position] == by_position
    assert callable(found)


@pytest.mark.parametrize(("command", "flags"), SURFACE["commands"].items())
def test_each_command_has_its_flags(command, flags):
    parser = build_parser()
    for word in command.split()[1:]:
        (listed,) = (a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
        parser = listed.choices[word]
    assert set(flags.split()) <= set(parser._option_string_actions)


def test_an_old_path_is_the_module_at_the_new_one():
    moved = MOVED | {"analysis.page": "reports.page", "hub.datasets.building": "datasets.building"}
    for old, new in moved.items():
        module = importlib.import_module(f"onesense.{old}")
        assert module is importlib.import_module(f"onesense.{new}")
        assert module.__spec__.name == f"onesense.{new}"
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("onesense.analysis.nothing")


def test_the_examples_run(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(DETECTING)
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", DETECTING, re.MULTILINE)
    exec(RUNNING)
    assert "'images': 2" in capsys.readouterr().out
    exec(GUARDING.replace("IDKiro/sdxs-512-dreamshaper", str(tiny("sd"))), names := {})
    assert names["image"].size == (32, 32)


def test_dropped_in_modules_run_and_their_run_opens_without_them(cli, serve, tmp_path):
    run = tmp_path / "run"
    judge = ("--judge", "first-word:v", "--judge-url", serve(lambda _: completion("Yes.")).url)
    work = ("--only", "palm", "--model", "clouds", "--strategy", "single", *judge)
    with drop_in(MODULES, tmp_path):
        report = cli("run", *work, "--out", run, "--json").json
    assert [(r["model"], r["hdr"]["value"]) for r in report["results"]] == [("clouds", 100)]
    assert cli("export", run).lines[0]["prompt"] == "a single palm, and nothing else"
    assert cli("report", run, "--json").json == report
