"""The manual's commands, examples and links."""

import importlib
import re
import shlex

import pytest

from onesense.cli import build_parser
from support.paths import ROOT
from support.servers import completion

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands():
    for page in PAGES:
        for line in "".join(blocks(page, "sh|bash")).replace("\\\n", " ").splitlines():
            words = shlex.split(line.partition(" > ")[0], comments=True)
            if "onesense" in words:
                yield words[words.index("onesense") + 1 :]
            for place, word in enumerate(words):
                if script := re.fullmatch(r"scripts/(run|generate|judge|study)\.py", word):
                    yield [script[1], *words[place + 1 :]]


@pytest.mark.parametrize("arguments", list(commands()), ids=" ".join)
def test_each_command_is_accepted(arguments):
    assert build_parser().parse_args(arguments).handler


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_scripts_exist(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
    for path in re.findall(r"\b(?:scripts|tests|spaces)/[\w./-]*\w", text):
        assert (ROOT / path).exists()


def test_the_python_examples_run(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (detecting,) = blocks(ROOT / "docs/detection.md", "python")
    exec(detecting)
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", detecting, re.MULTILINE)
    exec(blocks(ROOT / "docs/runs.md", "python")[0])
    assert "'images': 2" in capsys.readouterr().out
    guarding, names = blocks(ROOT / "README.md", "python")[0], {}
    exec(guarding.replace("IDKiro/sdxs-512-dreamshaper", str(tiny("sd"))), names)
    assert names["image"].size == (32, 32)


def test_a_model_a_judge_and_a_strategy_take_one_file_each(cli, serve, tmp_path, monkeypatch):
    for number, source in enumerate(blocks(ROOT / "docs/extending.md", "python")):
        *folders, name = source.splitlines()[0].removeprefix("# ").split("/")
        package = importlib.import_module(".".join(["onesense", *folders]))
        (tmp_path / str(number)).mkdir()
        (tmp_path / str(number) / name).write_text(source)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path / str(number))])
    judge = ("--judge", "first-word:v", "--judge-url", serve(lambda _: completion("Yes.")).url)
    work = ("--only", "palm", "--model", "clouds", "--strategy", "single", *judge)
    (result,) = cli("run", *work, "--out", tmp_path / "run", "--json").json["results"]
    assert (result["model"], result["hdr"]["value"]) == ("clouds", 100)
    assert cli("export", tmp_path / "run").lines[0]["prompt"] == "a single palm, and nothing else"
