"""The examples in release 0.1's manual still run."""

import re

from support.manual import blocks, drop_in
from support.paths import ROOT
from support.servers import completion

RELEASE = ROOT / "tests/data/release-0.1"
*MODULES, DETECTING, RUNNING, GUARDING = blocks(RELEASE / "examples.md", "python")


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
