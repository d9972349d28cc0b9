import csv
import io
import re
import subprocess
import sys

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
