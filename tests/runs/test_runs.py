import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import onesense
from onesense.core.runtime import Process
from onesense.runs.plan import parse_seeds, share_of, slots
from onesense.runs.spec import Spec
from support.fabricated import homonym
from support.paths import snapshot
from support.servers import completion, scene_writer
from support.tiny_pipelines import build


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def run(cli, tiny, folder):
    def call(*more, code=0, only="palm", model=None):
        drawing = ("--model", model or tiny("sd"), "--steps", 2)
        judge = () if "--judge" in more else ("--judge", "none")
        return cli("run", "--only", only, *drawing, *judge, "--out", folder, *more, code=code)

    return call


def pictures(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.png")}


def test_the_whole_job_with_real_models(cli, folder, shared_siglip):
    work = ("--only", "Palm", "--strategy", "raw,expanded,clarified", "--seeds", 3)
    small = ("--model", "pictograms", "--lm", "HuggingFaceTB/SmolLM2-135M-Instruct")
    report = cli("run", "--benchmark", "homonyms", *work, *small, "--out", folder, "--json").json
    raw, expanded, clarified = report["results"]
    assert [r["images"] for r in (raw, expanded, clarified)] == [1, 1, 2]
    assert (raw["judge"], raw["control"], raw["wsr"]) == ("similarity", True, None)
    assert clarified["faithfulness"]["value"] == 100
    assert report == cli("report", folder, "--json").json
    assert "pictograms (control)" in (folder / "report.html").read_text()

    rows = cli("export", folder).lines
    assert [row["intended"] for row in rows] == [None, None, "tree", "hand"]
    assert rows[2]["prompt"] == "palm, a palm tree"
    assert all(set(row["scores"]["similarity"]) == {"tree", "hand"} for row in rows)


def test_adding_to_a_run_does_only_the_new_work(run, cli, serve, folder):
    server = serve(scene_writer)
    run("--strategy", "expanded", "--lm", "writer", "--lm-url", server.url)
    written = {path: path.stat().st_mtime_ns for path in folder.rglob("*.png")}
    run("--seeds", "0,1", "--strategy", "raw", only="crane")
    run("--label", "slower", "--steps", 3)
    assert all(path.stat().st_mtime_ns == time for path, time in written.items())
    assert sorted(request.json["seed"] for request in server.requests) == [0, 0, 1, 1]
    assert len(cli("export", folder).lines) == len(pictures(folder)) == 2 * 2 * 2 * 2


def test_the_stages_one_by_one_equal_one_run(run, cli, tiny, folder, tmp_path):
    run("--strategy", "raw,clarified")
    staged = tmp_path / "staged"
    work = ("--only", "palm", "--strategy", "raw,clarified", "--judge", "none")
    cli("plan", *work, "--model", tiny("sd"), "--steps", 2, "--out", staged)
    assert "onesense rewrite" in cli("generate", staged, code=2).err
    cli("rewrite", staged)
    assert cli("report", staged, "--json").json["results"][0]["pending"] == 1
    cli("generate", staged)
    assert pictures(staged) == pictures(folder)


def test_the_stored_spec_alone_repeats_a_run(run, cli, folder, tmp_path):
    run("--negative-prompt", "blur", "--guidance", 3, "--seeds", "4,9")
    (tmp_path / "again").mkdir()
    shutil.copy(folder / "spec.json", tmp_path / "again")
    cli("run", "--out", tmp_path / "again", "--judge", "none")
    assert pictures(tmp_path / "again") == pictures(folder)


def test_equal_tab_requests_render_once_and_flagged_prompts_wait(run, cli, tab, folder):
    by_text = {}
    for case in onesense.load_benchmark("tab").cases:
        by_text.setdefault(case.text, []).append(case)
    twins = next(cases for cases in by_text.values() if len(cases) == 2 and not cases[0].flags)
    flagged = next(cases[0] for cases in by_text.values() if cases[0].flags)
    only = ",".join(case.id for case in [*twins, flagged])
    report = run("--benchmark", "tab", "--json", only=only).json
    assert (report["flagged"]["cases"], report["flagged"]["left_out"]) == (1, 1)
    assert (len(cli("export", folder).lines), len(pictures(folder))) == (2, 1)
    assert run("--include-flagged", "--json", only=only).json["flagged"]["left_out"] == 0
    assert len(pictures(folder)) == 2


def test_a_failed_expansion_is_recorded_and_retried_only_when_asked(run, cli, serve, folder):
    respond = [lambda request: completion("A tree.")]
    server = serve(lambda request: respond[0](request))
    flags = ("--strategy", "expanded", "--lm", "writer", "--lm-url", server.url, "--json")
    assert run(*flags).json["results"][0]["failed"] == 1
    respond[0] = scene_writer
    assert run(*flags).json["results"][0]["failed"] == 1
    assert run(*flags, "--retry-failed").json["results"][0]["images"] == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--steps", 3), "steps is 2, not 3"),
        (("--size", 64), "size is unset, not 64"),
        (("--negative-prompt", "blur"), "negative_prompt"),
        (("--lm", "other", "--lm-url", "http://127.0.0.1:9"), "'writer', not 'other'"),
        (("--only", "plam"), "Unknown word or case 'plam'. Did you mean: palm"),
        (("--strategy", "magic"), "Unknown strategy 'magic'"),
        (("--model", "sdxxl"), "Unknown model 'sdxxl'"),
        (("--judge", "oracle"), "Unknown judge 'oracle'"),
        (("--judge", "similarity", "--judge-option", "depth=1"), "Unknown judge option 'depth'"),
        (("--benchmark", "missing.txt"), "missing.txt"),
        (("--seeds", "5-1"), "Cannot read the seeds"),
        (("--seeds", "0-99999999999"), "Too many seeds"),
        (("--size", 100_000), "--size must be"),
        (("--batch-size", 0), "--batch-size"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(run, serve, folder, flags, cause):
    run("--strategy", "expanded", "--lm", "writer", "--lm-url", serve(scene_writer).url)
    before = snapshot(folder)
    assert cause in run("--seeds", 1, *flags, code=2).err
    assert snapshot(folder) == before


def test_other_senses_are_not_mixed_into_a_run(run, tmp_path):
    (tmp_path / "s.csv").write_text("word,description\npalm,a tree\npalm,a gadget\n")
    run()
    assert "--senses" in run("--senses", tmp_path / "s.csv", code=2).err


def test_local_weights_may_move_but_not_change(run, cli, folder, tmp_path):
    build("sd").save_pretrained(tmp_path / "a/model")
    run(model=tmp_path / "a/model")
    (tmp_path / "a").rename(tmp_path / "b")
    run("--seeds", 1, model=tmp_path / "b/model")
    build("sd", seed=1).save_pretrained(tmp_path / "b/model")
    assert "fingerprint" in run(model=tmp_path / "b/model", code=2).err
    assert (
        "have changed" in cli("run", "--out", folder, "--seeds", 2, "--judge", "none", code=2).err
    )


def test_a_setting_that_made_nothing_can_be_put_right(run):
    assert "divisible by 8" in run("--size", 33, code=2).err
    run("--size", 32)


def test_a_torn_record_and_a_lost_file_are_made_again(run, cli, folder):
    run("--seeds", "0-2")
    rows, images = cli("export", folder).lines, pictures(folder)
    (log,) = (folder / "records/images").iterdir()
    log.write_bytes(log.read_bytes()[:-20])
    (folder / rows[0]["path"]).unlink()
    run()
    assert (cli("export", folder).lines, pictures(folder)) == (rows, images)


def test_an_unreadable_stored_image_is_unscored_and_named(run, cli, serve, folder):
    run("--seeds", "0,1")
    path = cli("export", folder).lines[0]["path"]
    (folder / path).write_bytes((folder / path).read_bytes()[:100])
    server = serve(lambda request: completion("Yes", top_logprobs={"Yes": -0.1}))
    assert (
        path in cli("judge", folder, "--judge", "yes-probability:v", "--judge-url", server.url).err
    )
    (result,) = cli("report", folder, "--json").json["results"]
    assert (result["images"], result["unscored"], result["hdr"]["value"]) == (2, 1, 100)


def test_a_run_from_a_later_release_is_refused(run, cli, folder):
    run()
    spec = json.loads((folder / "spec.json").read_text())
    (folder / "spec.json").write_text(json.dumps(spec | {"format": 999}))
    assert "Upgrade onesense" in cli("report", folder, code=2).err


@given(st.sets(st.integers(0, 200), min_size=1), st.integers(0, 50), st.integers(0, 50))
def test_seed_lists_and_ranges_mix(singles, start, length):
    text = ", ".join([*map(str, singles), f"{start}-{start + length}"])
    assert parse_seeds(text) == tuple(sorted(singles | set(range(start, start + length + 1))))


@given(st.integers(1, 9), st.sets(st.integers(0, 99), min_size=1, max_size=9), st.integers(1, 5))
def test_every_slot_has_one_owner_and_shares_are_even(words, seeds, count):
    cases = tuple(homonym(f"w{number}") for number in range(words))
    spec = Spec(
        benchmark="b", benchmark_version="1", cases=cases, seeds=tuple(seeds), strategies=("raw",)
    )
    shares = [share_of(spec, Process(rank, count)) for rank in range(count)]
    owned = [[is_mine(slot.case, slot.seed) for slot in slots(spec)] for is_mine in shares]
    assert {sum(column) for column in zip(*owned, strict=True)} == {1}
    assert max(map(sum, owned)) - min(map(sum, owned)) <= 1
