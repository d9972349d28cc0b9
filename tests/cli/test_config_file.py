import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from onesense.runs.plan import format_seeds, parse_seeds
from support import user_code


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    user_code.write_all(tmp_path)
    return tmp_path


def spec(folder):
    return json.loads((folder / "spec.json").read_text())


def test_the_file_asks_for_what_the_flags_do_and_the_command_line_wins(cli, here):
    (here / "run.yaml").write_text(
        "\ufeffModel: py:my_Model.py:draw\r\nlabel: no\njudge: py:my_judge.py:score\n"
        "judge_option: {threshold: 0.7}\nstrategy: [raw, clarified]\nonly:\n  - palm\n"
        "seeds: [010, 2-3]\ninclude-flagged: yes\nlm:\nout: a\n",
        encoding="utf-8",
    )
    cli("run", "--config", "run.yaml")
    model = ("--model", "py:my_Model.py:draw", "--label", "no", "--include-flagged")
    judge = ("--judge", "py:my_judge.py:score", "--judge-option", "threshold=0.7")
    work = ("--strategy", "raw,clarified", "--only", "palm", "--seeds", "10,2-3")
    cli("plan", *model, *judge, *work, "--out", "b")
    assert spec(here / "a") == spec(here / "b")
    cli("plan", "--config", "run.yaml", "--strategy", "raw", "--seeds", 7, "--out", "c")
    changed = spec(here / "c")
    assert (changed["strategies"], changed["seeds"], list(changed["models"])) == (
        ["raw"],
        [7],
        ["no"],
    )


def test_a_run_prints_the_file_that_repeats_it(cli, here, tiny):
    (here / "prompts.txt").write_text("null\na crane, at: dawn\n- palm #1\n")
    served = ("--lm", "writer", "--lm-url", "http://127.0.0.1:9/v1", "--strategy", "expanded")
    served += ("--template", "Describe: {prompt}")
    cli("plan", "--benchmark", "prompts.txt", *user_code.write_all(here), *served, "--out", "a")
    tuned = ("--model", tiny("sd"), "--steps", 3, "--negative-prompt=-blurry", "--seeds", "4-6")
    votes = ("--judge", "votes:seer", "--judge-url", "http://127.0.0.1:9/v1")
    cli("plan", *tuned, *votes, "--judge-option", "samples=3", "--out", "a")
    closed = ("--model", "openai:painter", "--model-url", "http://127.0.0.1:9/v1")
    cli("plan", *closed, "--model-field", 'tier="1"', "--model-field", "level=2", "--out", "a")
    (here / "again.yaml").write_text(cli("config", "a").out)
    (here / "prompts.txt").unlink()
    cli("plan", "--config", "again.yaml", "--out", "b")
    assert spec(here / "b") == spec(here / "a")
    assert spec(here / "b")["rewriting"]["expansion"]["english"]["instruction"] == served[-1]


def test_a_named_benchmark_is_printed_by_name(cli, here):
    cli("plan", "--only", "palm", "--model", "py:my_Model.py:draw", "--judge", "none", "--out", "a")
    printed = yaml.safe_load(cli("config", "a").out)
    assert (printed["benchmark"], printed["only"], printed["judge"]) == (
        "homonyms",
        ["palm"],
        "none",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("modle: sdxl", "Did you mean: mode, model"),
        ("size: large", "invalid int value: 'large'"),
        ("size: [1, 2]", "takes one value"),
        ("model: a\nmodel: b", "sets 'model' twice"),
        ("model: [{steps: 3}]", "needs a 'model'"),
        ("include-flagged: perhaps", "true or false"),
        ("only: [null]", "Quote a 'null'"),
        ("benchmark: {name: mine}", "benchmark.version"),
        ("model: [", "is not YAML"),
        ("model: !!python/name:os.system", "is not YAML"),
        ("- sdxl", "must hold settings"),
        ("config: other.yaml", "Unknown setting"),
    ],
)
def test_a_bad_file_is_refused_by_cause(cli, here, text, cause):
    (here / "run.yaml").write_text(text)
    assert cause in cli("run", "--config", "run.yaml", "--out", "a", code=2).err
    assert not (here / "a").exists()


@given(st.sets(st.integers(0, 40), min_size=1))
def test_printed_seeds_read_back(seeds):
    assert parse_seeds(format_seeds(sorted(seeds))) == tuple(sorted(seeds))
