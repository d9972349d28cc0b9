"""The manual's commands, examples and links."""

import re
import shlex

import pytest

from onesense import AmbiguityWarning
from onesense.cli import build_parser
from support.manual import blocks
from support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def commands(*pages):
    for page in pages:
        for line in "".join(blocks(page, "sh|bash")).replace("\\\n", " ").splitlines():
            words = shlex.split(line.partition(" > ")[0], comments=True)
            if "onesense" in words:
                yield words[words.index("onesense") + 1 :]
            for place, word in enumerate(words):
                if script := re.fullmatch(r"scripts/(run|generate|judge|study|gate)\.py", word):
                    yield [script[1], *words[place + 1 :]]


@pytest.mark.parametrize("arguments", list(commands(*PAGES)), ids=" ".join)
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


def test_the_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (detecting,) = blocks(ROOT / "docs/detection.md", "python")
    exec(detecting)
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", detecting, re.MULTILINE)
    exec(blocks(ROOT / "docs/runs.md", "python")[0])
    assert "'images': 2" in capsys.readouterr().out


def save_example(page, folder):
    """A page's first example is a file, which its first line names."""
    source = blocks(page, "python")[0]
    (folder / source.splitlines()[0].removeprefix("# ")).write_text(source)


def test_the_tutorial_runs_as_it_says(cli, shared_siglip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_example(page := ROOT / "docs/tutorial.md", tmp_path)
    *steps, comparing = commands(page)
    word, structure, risk, fixed, *_ = (cli(*step).out for step in steps)
    assert "lexical" in word and "structural" in structure and "risk" in risk
    assert [fixed] == blocks(page, "text")
    assert cli(*comparing, code=1).out.startswith("**FAILED")
    assert (tmp_path / "runs/old/report.html").is_file()
    assert (tmp_path / "runs/new/compare.html").is_file()


def test_the_readme_runs_at_a_small_size(cli, tiny, shared_siglip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (guarding,), names = blocks(ROOT / "README.md", "python"), {}
    with pytest.warns(AmbiguityWarning, match="3 tries"):  # Random weights draw no crane.
        exec(guarding.replace("IDKiro/sdxs-512-dreamshaper", str(tiny("sd"))), names)
    assert names["image"].size == (32, 32)
    small = {"sdxl": tiny("sd"), "my-checkpoint": tiny("sd"), "0-49": "0"}
    small |= {"raw,expanded,clarified": "raw,clarified"}
    for arguments in commands(ROOT / "README.md"):
        more = {"run": ["--only", "palm", "--steps", 1], "gate": ["--steps", 1]}.get(arguments[0])
        if arguments != ["demo"]:  # It serves until it is stopped, and has its own tests.
            given = [*(small.get(word, word) for word in arguments), *(more or [])]
            cli(
                *given, code={"score": 1, "gate": 3}.get(arguments[0], 0)
            )  # One seed decides no gate.
    assert list(tmp_path.glob("data/sdxl/**/*.parquet"))


def test_the_examples_of_users_own_code_run(cli, tiny, tmp_path, monkeypatch):
    from diffusers import AutoPipelineForText2Image

    monkeypatch.chdir(tmp_path)
    save_example(page := ROOT / "docs/extending.md", tmp_path)
    (running,) = commands(page)
    assert [row["pffr"]["value"] for row in cli(*running, "--json").json["results"]] == [100, 100]
    pipeline = AutoPipelineForText2Image.from_pretrained(tiny("sd"))
    exec(blocks(page, "python")[1], {"pipeline": pipeline, "step": 500})
    assert [row["model"] for row in cli("export", "runs/training").lines] == ["step-500"]
