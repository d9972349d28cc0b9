import json
from dataclasses import fields

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from onesense import JudgeChoice, Model, Request, Rewriting, Runtime
from onesense.cli import build_parser, config_file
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
        ("size: large", "'size' cannot be 'large'"),
        ("dtype: half", "'float32', 'float16' or 'bfloat16'"),
        ("model: a\nmodels: [b]", "'model' and 'models' are the same setting"),
        ("seeds: 1\nSeeds: 2", "'seeds' and 'Seeds' are the same setting"),
        ("model: [{name: a, model: b}]", "'name' and 'model' are the same setting"),
        ("only:\n# - palm", "'only' is empty"),
        ("only: ' , '", "'only' is empty"),
        ("model: []", "'model' is empty"),
        ("seeds: []", "'seeds' is empty"),
        ("model: [{name: a, seeds: 3}]", "Unknown setting 'seeds'"),
        ("lm-field: [fast]", "write NAME=VALUE"),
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


def test_every_flag_of_a_plan_is_a_setting():
    flags = vars(build_parser().parse_args(["plan"]))
    assert flags.keys() - {"handler", "config"} == config_file._RUN.keys()


def test_every_field_of_a_request_is_filled_by_a_setting():
    """Flags reach fields by name alone, so a renamed one would be dropped in silence."""
    names = {part.name for kind in (Request, Rewriting, Runtime, Model) for part in fields(kind)}
    names |= {f"judge_{part.name}" for part in fields(JudgeChoice)}
    built = {"models", "judges", "rewriting", "process", "name", "judge_name", "url", "fields"}
    read_by_hand = {"out", "model", "judge", "model_url", "model_fields"}
    assert names - built == config_file._RUN.keys() - read_by_hand


def test_entries_take_the_command_line_then_their_own_then_shared_settings(here):
    (here / "run.yaml").write_text(
        "steps: 5\nguidance: 7\nmodels: [a, {name: b, steps: 2, guidance: 3}]\njudges: []\n"
    )
    options = build_parser().parse_args(["plan", "--guidance", "0"])
    models = config_file.apply_config("run.yaml", options)["models"]
    assert [(m.name, m.steps, m.guidance) for m in models] == [("a", 5, 0), ("b", 2, 0)]
    assert options.judge == ["none"]


@pytest.mark.parametrize("command", ["detect a --compile", "judge RUN --offload model"])
def test_a_command_refuses_a_flag_that_it_would_not_use(command, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args(command.split())
    assert "unrecognized arguments" in capsys.readouterr().err


@given(st.sets(st.integers(0, 40), min_size=1))
def test_printed_seeds_read_back(seeds):
    assert parse_seeds(format_seeds(sorted(seeds))) == tuple(sorted(seeds))
