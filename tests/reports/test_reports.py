import csv
import io
import re
import subprocess
import sys

import pytest

from support.fabricated import fabricate, homonym

WORDS = [homonym(f"w{number}") for number in range(20)]
MARKUP = '=<script>alert("$x$")</script>[bold]'


def test_every_format_keeps_users_text_as_text(cli, tmp_path):
    cases = [homonym(MARKUP), homonym("fine")]
    fabricate(tmp_path, cases, lambda s: "a" if s.case.id == "fine" else "ab", model=MARKUP)
    assert MARKUP in cli("report", tmp_path, "--by", "word").out

    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert page.index("&lt;script&gt;", page.index("Worst cases")) < page.index("<h3>fine")
    assert "shows both: a, b" in page
    sources = re.findall(r'(?:src|href)="([^"]*)', page)
    assert {source.split(";")[0] for source in sources} == {"data:image/svg+xml", "data:image/jpeg"}

    rows = list(csv.DictReader(io.StringIO(cli("report", tmp_path, "--csv").out)))
    assert [(row["case"], row["hdr"]) for row in rows if row["case"]] == [
        (f"'{MARKUP}", "100.0"),
        ("fine", "0.0"),
    ]


def test_reading_a_run_needs_neither_torch_nor_a_network(tmp_path):
    fabricate(tmp_path, WORDS, lambda slot: "a")
    program = (
        "import socket, sys; from onesense.cli import main; socket.socket.connect = None;"
        "run = sys.argv[1];"
        "codes = [main(c) for c in (['report', run], ['export', run], ['compare', run, run],"
        " ['dataset', 'build', 'homonyms', '--out', run + '/d'])];"
        "sys.exit(any(codes) or 'torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def worse_in(count):
    broken = {case.id for case in WORDS[:count]}
    return lambda slot: "ab" if slot.case.id in broken else "a"


@pytest.mark.parametrize(
    ("broken", "points", "code"),
    [(10, 5, 1), (10, 50, 0), (1, 2, 0), (0, 0, 0)],
    ids=["a clear fall", "within the allowance", "the interval holds zero", "no change"],
)
def test_compare_fails_only_on_a_large_clear_fall(cli, tmp_path, broken, points, code):
    old = fabricate(tmp_path / "a", WORDS, worse_in(0), model="old")
    new = fabricate(tmp_path / "b", WORDS, worse_in(broken), model="new")
    (result,) = cli("compare", old, new, "--fail-above", points, "--json", code=code).json[
        "results"
    ]
    assert result["single_sense"]["value"] == -5 * broken
    assert {entry["case"] for entry in result["worse"]} == {case.id for case in WORDS[:broken]}
    assert ("Worse: w0" in cli("compare", old, new).out) == bool(broken)
    cli("compare", new, old, "--fail-above", points)


def test_compare_gates_on_faithfulness_too(cli, tmp_path):
    old = fabricate(tmp_path / "a", WORDS, lambda slot: slot.intended, strategies=["clarified"])
    new = fabricate(tmp_path / "b", WORDS, lambda slot: "a", strategies=["clarified"])
    assert "faithfulness fell" in cli("compare", old, new, "--fail-above", 10, code=1).out


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"cases": WORDS[1:]}, "different cases"),
        ({"cases": [homonym(case.id, "abc") for case in WORDS]}, "different readings"),
        ({"cases": WORDS, "seeds": [99]}, "same strategy and seed"),
    ],
)
def test_compare_refuses_runs_that_do_not_pair(cli, tmp_path, other, cause):
    old = fabricate(tmp_path / "a", WORDS, worse_in(0))
    new = fabricate(tmp_path / "b", shows=worse_in(0), **other)
    assert cause in cli("compare", old, new, code=2).err
