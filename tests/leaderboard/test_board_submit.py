import json
import shutil
import socket
from dataclasses import replace
from pathlib import Path

import pytest
from board_runs import QUESTIONS, make_run, respec, result_file, write_variant
from huggingface_hub import HfApi

import onesense
from onesense.benchmarks import load_benchmark
from onesense.core.errors import ModelUnavailableError
from onesense.judges import JudgeSpec
from onesense.leaderboard import eligibility
from onesense.leaderboard.board import load_board
from onesense.leaderboard.page import rewriting_findings
from onesense.leaderboard.results import FILE_BYTES
from onesense.leaderboard.sources import dataset_id
from onesense.models import screening
from onesense.models.generators import ModelSpec
from onesense.models.weights import Weights
from onesense.prompts.rewording.expansion import Expansion
from onesense.prompts.rewriter import RewriteSpec
from onesense.reports.methods import strategy_method
from onesense.runs.spec import Spec
from support.fabricated import FAILED, UNSCORED

TOKEN = "hf_" + "a" * 30
EVEN = {"value": 50, "low": 40, "high": 60}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return result_file(make_run(folder / "run", doubled=100), folder)


def submitted(folder):
    return {r["model"]: r for r in load_board(folder).records() if r["source"] == "submitted"}


def test_runs_rank_with_their_reports_figures_and_apart_from_published_rows(cli, tmp_path):
    for model, doubled in {"good": 10, "close": 12, "poor": 100}.items():
        run = make_run(tmp_path / model, model=model, doubled=doubled)
        assert "will rank" in cli("submit", run, "--out", tmp_path / "results").out
    rows = cli("leaderboard", "--results", tmp_path / "results", "--json").json["rows"]
    ours = [row for row in rows if row["source"] == "submitted"]
    assert [(r["model"], r["rank"]) for r in ours] == [("good", 1), ("close", 1), ("poor", 3)]
    assert [row for row in rows if row not in ours] == list(load_board().records())
    rate = onesense.report(run)["results"][0]["single_sense"]
    assert [ours[2][f"single_sense{end}"] for end in ("", "_low", "_high")] == list(rate.values())
    assert ours[2]["settings"] == "256×256"


@pytest.mark.parametrize(
    ("change", "together"),
    [
        ({"resolution": [512, 512], "generator": {"name": "imported"}}, True),
        ({"seeds": [1]}, False),
        ({"benchmark_version": "2"}, False),
        ({"cases_digest": "other"}, False),
        ({"judge": {"name": "set", "settings": {"threshold": 0.6}}}, False),
        ({"judge": {"name": "set", "settings": {"threshold": 0.5, "method": "windows"}}}, False),
        ({"strategy": {"name": "raw", "models": {"lm": {"name": "a/b"}}}}, False),
    ],
)
def test_rows_rank_together_only_when_measured_alike(whole, tmp_path, change, together):
    write_variant(tmp_path / "a.json", whole)
    write_variant(tmp_path / "b.json", whole, model="other", **change)
    groups = next(iter(load_board(tmp_path).tables.values()))
    sizes = [len(g.rows) for g in groups if g.conditions and not g.conditions.credit]
    assert sizes == ([2] if together else [1, 1])


def test_a_strategy_is_known_by_the_models_it_uses_and_not_by_where_they_are():
    plain = Spec(benchmark="homonyms", benchmark_version="1")

    def method(name, lm):
        return strategy_method(
            name, replace(plain, rewriting=RewriteSpec(lm=lm, expansion=Expansion())), []
        )

    here, there = Weights("/a/lm", "fingerprint:1"), Weights("/b/copy", "fingerprint:1")
    assert method("expanded", here) == method("expanded", there)
    assert method("expanded", here) != method("expanded", replace(here, revision="fingerprint:2"))
    assert method("raw", here) == strategy_method("raw", plain, [])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"test": True}, "marked by its submitter"),
        ({"generator": {"name": "pictograms"}}, "control"),
        ({"resolution": [64, 64]}, "under 256 px"),
        ({"resolution": None}, "unknown"),
        ({"judge": {"name": "j", "models": {"w": {"name": "x/tiny-random-clip"}}}}, "tiny-random"),
        ({"cases": 172}, "words outside the benchmark"),
        ({"seeds": [0, 1]}, "171 of 342 images"),
        ({"rates": {"hdr": EVEN}}, "does not measure single sense"),
    ],
)
def test_the_board_decides_what_ranks_whatever_the_file_claims(whole, tmp_path, change, reason):
    write_variant(tmp_path / "a.json", whole, ranked=True, published=True, **change)
    row = submitted(tmp_path)["m"]
    assert row["rank"] is None
    assert reason in row["unranked_because"]


def test_partial_runs_say_what_they_lack(cli, tmp_path):
    def reasons(run):
        return cli("submit", run, "--out", tmp_path, "--json").json["rows"][0]["unranked_because"]

    assert reasons(make_run(tmp_path / "few", cases=5)) == ["partial: 5 of 171 cases"]
    unfinished = respec(make_run(tmp_path / "unfinished"), seeds=(0, 1))
    assert reasons(unfinished) == ["partial: 171 of 342 images are not made or not judged"]

    def mostly_lost(slot):
        return {"a": [], "b": FAILED}.get(slot.case.id[0], UNSCORED)

    assert "could be scored" in reasons(make_run(tmp_path / "lost", shows=mostly_lost))[0]


def test_russian_and_tab_runs_fill_their_tables(tab, tmp_path):
    unflagged = sum(not case.flags for case in load_benchmark("tab").cases)
    assert (unflagged, 1200) == (eligibility.TAB_UNFLAGGED_PROMPTS, eligibility.TAB_PROMPTS)
    for name in ("russian", "tab"):
        result_file(make_run(tmp_path / name, benchmark=name, model=name), tmp_path / "results")
    rows = submitted(tmp_path / "results")
    assert [(row["table"], row["rank"]) for row in rows.values()] == [("tab", 1), ("russian", 1)]
    assert 0 < rows["russian"]["wsr"] == pytest.approx(100 - rows["russian"]["faithfulness"])


def test_question_scores_are_submitted_and_part_of_tab_does_not_rank(cli, tmp_path):
    for name, prompts in {"detector": 1200, "brief": 50}.items():
        scores = tmp_path / "scores.json"
        scores.write_text(json.dumps(QUESTIONS | {"clarifier": name, "prompts": prompts}))
        cli("submit", scores, "--out", tmp_path / "results")
    rows = submitted(tmp_path / "results")
    assert [rows["detector"][key] for key in ("rank", "bleu4", "constant_bleu4")] == [1, 0.5, 0.29]
    assert rows["brief"]["unranked_because"] == "partial: 50 of 1,200 prompts"


def test_a_result_file_holds_no_path_address_or_token(tmp_path):
    label = "http://gpu.example:8000/draw"
    local = Weights("/home/private/model", "fingerprint:12")
    served = Weights("/home/private/judge-7b", url="http://gpu.example/v1")
    run = respec(
        make_run(tmp_path / "run", cases=2, model=label),
        models={label: ModelSpec(source="diffusers", weights=local, negative_prompt=TOKEN)},
        judges={"set": JudgeSpec("set", served, {"threshold": 0.5, "file": "/home/private/x"})},
    )
    text = json.dumps(result_file(run, tmp_path))
    assert "judge-7b" in text
    assert not [s for s in ("private", "gpu.example", TOKEN, str(tmp_path)) if s in text]


def test_thumbnails_need_asking_and_a_screen_that_passes_them(tmp_path, monkeypatch):
    run = make_run(tmp_path / "run", cases=3, doubled=1)

    class FlagsTheFirst:
        answers = iter(["gore"])

        def flags(self, picture):
            return next(self.answers, None)

    def unavailable(*arguments):
        raise ModelUnavailableError("offline")

    def pictured(**options):
        examples = result_file(run, tmp_path, **options)["results"][0]["examples"]
        assert examples[0]["finding"].startswith("shows both")
        return ["thumbnail" in example for example in examples]

    monkeypatch.setattr(screening, "load_screen", lambda *arguments: FlagsTheFirst())
    assert pictured() == [False] * 3
    assert pictured(examples=True) == [False, True, True]
    monkeypatch.setattr(screening, "load_screen", unavailable)
    assert pictured(examples=True) == [False] * 3


def test_malformed_files_are_skipped_with_their_reasons(whole, tmp_path):
    result, remote = whole["results"][0], "https://pictures.example/a.jpg"
    write_variant(tmp_path / "a.json", whole)
    changes = {
        "count only once": {},
        "add up to 100": {"rates": result["rates"] | {"hdr": EVEN}},
        "outside its interval": {"rates": {"hdr": EVEN | {"low": 55}}},
        "finite": {"rates": {"hdr": EVEN | {"value": float("nan")}}},
        "agree with its breakdown": {"breakdown": {}},
        "printable": {"model": "a\x1b[2Jb"},
        "embedded JPEG": {"examples": [result["examples"][0] | {"thumbnail": remote}]},
    }
    contents = {
        "Invalid JSON": b"{",
        "recursion": b"[" * 10_000,
        "Upgrade onesense": b'{"format": 2}',
        "too many bytes": b" " * (FILE_BYTES + 1),
    }
    for reason, change in changes.items():
        write_variant(tmp_path / f"z {reason}.json", whole, **change)
    for reason, content in contents.items():
        (tmp_path / f"z {reason}.json").write_bytes(content)
    skipped = load_board(tmp_path).skipped
    assert len(skipped) == len(changes) + len(contents)
    assert all(entry.file[2:-5] in entry.reason for entry in skipped), skipped
    assert list(submitted(tmp_path)) == ["m"]


def test_another_run_with_the_same_model_name_replaces_only_on_request(cli, tmp_path):
    out = ("--out", tmp_path / "results")
    cli("submit", make_run(tmp_path / "first", cases=4, strategies=["raw", "expanded"]), *out)
    (file,) = (tmp_path / "results").iterdir()
    stored, second = file.read_bytes(), make_run(tmp_path / "second", cases=4, doubled=4)
    assert "--replace" in cli("submit", second, *out, code=2).err
    assert "--replace" in cli("submit", second, "--out", file, code=2).err
    assert [path.read_bytes() for path in file.parent.iterdir()] == [stored]
    cli("submit", second, *out, "--replace")
    rows = [row for row in load_board(file.parent).records() if row["source"] == "submitted"]
    assert {row["strategy"]: row["hdr"] for row in rows} == {"raw": 100, "expanded": 0}


@pytest.mark.parametrize("names_its_run", [True, False], ids=["this release", "release 0.1"])
def test_a_grown_run_updates_its_result(tmp_path, names_its_run):
    run, out = make_run(tmp_path / "run", cases=4), tmp_path / "results"
    first = result_file(run, tmp_path / "first.json")
    write_variant(out / "earlier.json", first, **{} if names_its_run else {"run": None})
    onesense.submit(make_run(run, cases=4, seeds=[0, 1], strategies=["raw", "expanded"]), out)
    assert len(list(out.iterdir())) == 1
    write_variant(out / "left on the Hub.json", first)
    board = load_board(out)
    rows = [row for row in board.records() if row["source"] == "submitted"]
    assert ["seeds 0–1" in row["conditions"] for row in rows] == [True, True]
    assert not board.skipped


def test_an_older_copy_of_a_run_replaces_its_larger_result_only_on_request(cli, tmp_path):
    run, out = make_run(tmp_path / "run", cases=4), ("--out", tmp_path / "results")
    shutil.copytree(run, tmp_path / "copy")
    cli("submit", make_run(run, cases=4, seeds=[0, 1]), *out)
    for name in (None, "renamed.json"):
        (file,) = (tmp_path / "results").iterdir()
        stored = file.rename(file.with_name(name or file.name)).read_bytes()
        assert "this copy of the run lacks" in cli("submit", tmp_path / "copy", *out, code=2).err
        assert [path.read_bytes() for path in file.parent.iterdir()] == [stored]
    cli("submit", tmp_path / "copy", *out, "--replace")
    assert "seed 0;" in submitted(tmp_path / "results")["m"]["conditions"]


def test_two_differing_files_of_one_run_are_named(whole, tmp_path):
    write_variant(tmp_path / "a.json", whole)
    write_variant(tmp_path / "b.json", whole, seeds=[1])
    (skipped,) = load_board(tmp_path).skipped
    assert skipped.file == "b.json" and "of the same run in a.json" in skipped.reason


def test_the_board_gives_the_reports_advice_where_only_faithfulness_rises(tmp_path):
    def shows(slot):
        return [slot.intended or slot.case.readings[0].id]

    strategies = ["raw", "expanded", "clarified"]
    run = make_run(tmp_path / "run", cases=8, shows=shows, strategies=strategies)
    rows = onesense.submit(run, tmp_path / "results").rows
    ((_, said),) = rewriting_findings(rows)
    assert said == onesense.report(run)["advice"]["m"] and said.startswith("Use clarified")


@pytest.mark.parametrize("typed", ["results/v2", "reslts/v1", "a/b.json"])
def test_a_mistyped_folder_is_not_looked_up(cli, tmp_path, monkeypatch, typed):
    (tmp_path / "results/v1").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(HfApi, "dataset_info", lambda *_, **__: pytest.fail("it was looked up"))
    refusal = cli("leaderboard", "--results", typed, "--json", code=2).err
    assert "neither a folder" in refusal
    assert ("Did you mean results/v1?" in refusal) == (typed == "reslts/v1")
    assert dataset_id(f"hf://datasets/{typed}") == typed


def test_a_busy_port_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in cli("leaderboard", "--port", port, code=2).err


def test_raw_tab_has_the_same_figures_and_misses_as_in_its_report(tab, tmp_path):
    def shows(slot):
        return [slot.case.readings[0].id] if slot.case.id[-1] in "123" else []

    run = make_run(tmp_path / "run", benchmark="tab", cases=12, shows=shows)
    (result,), report = result_file(run, tmp_path)["results"], onesense.report(run)
    assert result["rates"] == {metric: report["results"][0][metric] for metric in result["rates"]}
    missed = {row["case"]: row["missed"] for row in report["by_case"]}
    assert {(e["missed"], missed[e["case"]]) for e in result["examples"]} == {
        (True, 100),
        (False, 0),
    }


def test_a_stored_file_of_format_1_still_opens(cli):
    stored = Path(__file__).parent / "result_format_1.json"
    rows = cli("submit", stored, "--json").json["rows"]
    assert [row["strategy"] for row in rows] == ["raw", "expanded", "clarified", "question"]
    assert submitted(stored)["detector"]["bleu4"] == 0.5


def test_bad_input_is_refused_and_other_files_are_left_alone(cli, tmp_path):
    run = make_run(tmp_path / "run", cases=2)
    assert "no result file" in cli("submit", run, "--out", run / "spec.json", code=2).err
    assert "Unknown model label" in cli("submit", run, "--model", "x", code=2).err
    assert "Not a valid result file" in cli("submit", run / "spec.json", code=2).err
    assert "onesense judge" in cli("submit", respec(run, judges={}), code=2).err
    assert "no table" in cli("submit", respec(run, benchmark="prompts"), code=2).err
    assert "neither a folder" in cli("leaderboard", "--results", tmp_path / "no", code=2).err
    (tmp_path / "README.md").write_text("mine")
    assert "another folder" in cli("leaderboard", "--export", tmp_path, code=2).err
