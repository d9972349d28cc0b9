import io
import sys

from onesense.core import progress


def test_a_log_gets_a_first_and_a_last_line_and_no_bar(capsys):
    assert list(progress.progress("Drawing", range(500))) == list(range(500))
    lines = capsys.readouterr().err.split("\n")
    assert [line.partition(" after ")[0] for line in lines] == [
        "Drawing: 0 of 500",
        "Drawing: 500 of 500",
        "",
    ]


def test_long_work_gets_lines_in_between(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    with progress.progress("Judging", total=3, position=2) as bar:
        for _ in range(3):
            bar.update()
    printed = capsys.readouterr().err
    assert "Judging: 2 of 3 after" in printed
    assert not {"\r", "\x1b"} & set(printed)


def test_a_terminal_gets_a_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    list(progress.progress("Drawing", range(3)))
    assert "\rDrawing: 100%|" in sys.stderr.getvalue()


def test_loading_a_model_shows_no_bar_and_leaves_the_libraries_as_they_were(cli, tiny, tmp_path):
    from diffusers.utils import logging as diffusers_logs
    from transformers.utils import logging as transformers_logs

    work = ("--only", "palm", "--steps", 1, "--judge", "none", "--out", tmp_path / "run")
    printed = cli("run", "--model", tiny("sd"), *work).err
    assert "Loading" not in printed and "\r" not in printed
    assert diffusers_logs.is_progress_bar_enabled()
    assert transformers_logs.set_tqdm_hook(None) is None
