import json
import re
import shutil
import subprocess
import sys
from dataclasses import fields, replace

import pyarrow.parquet as pq
import pytest
from dataset_runs import JUDGE, NoRed, build, files_of, load, make_run, relative_snapshot, rows_of
from huggingface_hub import DatasetCard
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from onesense import OnesenseError, build_dataset, export, import_images
from onesense.core.nouns import ImageRecord, Reading, Verdict
from onesense.datasets import shards
from onesense.datasets.schema import CaseRow, ImageRow, MethodRow
from onesense.datasets.streaming import stream_rows
from onesense.judges import JudgeSpec
from onesense.labels.verdicts import replace_verdicts
from onesense.models.generators import ModelSpec
from onesense.models.weights import Weights
from onesense.prompts.rewriter import RewriteSpec
from support.fabricated import homonym
from support.paths import ROOT

MODEL = ModelSpec(source="diffusers", steps=4)
STRANGER = """
import json, re, sys
sys.modules["onesense"] = None
exec(re.search(r"```python\\n(.*?)```", open("README.md", encoding="utf-8").read(), re.S)[1])
print(json.dumps({
    f"{row['model']} {row['prompt']} {row['seed']}": row["image"].tobytes().hex() for row in rows
}))
"""


def test_the_cards_example_gives_every_pixel_without_the_run_or_onesense(tmp_path, monkeypatch):
    run = make_run(
        tmp_path / "run",
        cases=(homonym("null"), homonym("train"), homonym("пальма")),
        strategies=("raw", "clarified"),
        models={"train": MODEL, "test": MODEL},
    )
    expected = {
        f"{r['model']} {r['prompt']} {r['seed']}": Image.open(run.folder / r["path"])
        .tobytes()
        .hex()
        for r in export(run.folder)
    }
    folder = build(tmp_path / "test" / "train", run)
    shutil.rmtree(run.folder)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("USE_TORCH", "0")
    done = subprocess.run([sys.executable, "-c", STRANGER], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert len(expected) == 36
    assert json.loads(done.stdout.splitlines()[-1]) == expected


def test_a_row_carries_its_dialogue_settings_and_verdicts(tmp_path):
    run = make_run(tmp_path / "run", strategies=("clarified",))
    first, second, third, *_ = run.rows()
    replace_verdicts(
        run.folder,
        [
            Verdict(first.image.id, "palm", "human", {"a": 1.0, "b": 0.0}),
            Verdict(second.image.id, "palm", "human", error="not_aggregated"),
        ],
    )
    with run.images.appending() as append:
        append(replace(third.image, warnings=("text_encoder reads 77 tokens",)))
    rows = load(build(tmp_path / "out", run))
    row = rows[0]
    assert [row[name] for name in ("case", "strategy", "seed", "intended", "prompt")] == [
        *("palm", "clarified", 0, "a", "palm, the a")
    ]
    assert row["dialogue"] == [{"question": "Is it a?", "answer": "the a", "yes": True}]
    assert row["settings"]["steps"] == 4
    assert {(s["judge"], s["reading"]): (s["score"], s["shown"]) for s in row["scores"]} == {
        ("human", "a"): (1.0, True),
        ("human", "b"): (0.0, False),
        **{("j", reading): (score, score >= 0.4) for reading, score in first.scores("j").items()},
    }
    assert row["asked"] == [{"judge": "j", "question": "Is it a?", "score": 0.9}]
    assert list(rows["unscored"])[:3] == [[], [], ["human"]]
    assert rows[1]["warnings"] == ["text_encoder reads 77 tokens"]
    assert (
        "| `human` | People, aggregated | 0.5 | 1 | 1 |" in (tmp_path / "out/README.md").read_text()
    )


def test_a_part_loads_and_streams_without_the_other_files(tmp_path):
    run = make_run(tmp_path / "run", models={"a.1": MODEL, "A 1": MODEL, "b": MODEL})
    folder = build(tmp_path / "out", run)
    assert len(load(folder)) == 12
    assert len(list(folder.glob("data/images-a-1-*"))) == 2
    for other in folder.glob("data/images-a*/*"):
        other.write_bytes(b"not fetched")
    streamed = list(load(folder, "images-b", streaming=True))
    assert [(row["model"], row["image"].size) for row in streamed] == [("b", (8, 8))] * 4
    verdicts = load(folder, "verdicts")
    assert len(verdicts) == 12
    assert "image" not in verdicts.features
    assert list(load(folder, "cases")["id"]) == ["palm", "train"]


def test_groups_and_shards_are_bounded_by_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "GROUP_BYTES", 120_000)
    monkeypatch.setattr(shards, "SHARD_BYTES", 250_000)
    folder = build(tmp_path / "out", make_run(tmp_path / "run", side=128, seeds=tuple(range(7))))
    files = [pq.ParquetFile(file).metadata for file in sorted(folder.glob("data/images-m/*"))]
    groups = [file.row_group(index) for file in files for index in range(file.num_row_groups)]
    assert [file.num_rows for file in files] == [6, 6, 2]
    assert max(group.total_byte_size for group in groups) < 120_000
    assert all(group.column(0).has_offset_index for group in groups)
    assert len(load(folder)) == 14


def test_a_rebuild_with_fewer_shards_and_a_new_column_is_not_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "GROUP_IMAGES", 1)
    monkeypatch.setattr(shards, "SHARD_GROUPS", 1)
    folder = build(tmp_path / "out", "names")
    assert "image" not in load(folder).features
    mine = [folder / "notes.txt", folder / "data/names/mine-0123456789abcdef.parquet"]
    for file in mine:
        file.write_text("mine")
    assert len(load(build(folder, make_run(tmp_path / "large")))) == 4
    assert len(list(folder.glob("data/images-m/*"))) == 4

    small = make_run(tmp_path / "small", seeds=(0,), salt="new", judges={"j": JUDGE, "k": JUDGE})
    rows = load(build(folder, small))
    assert [row["image"].tobytes() for row in rows] == [
        Image.open(file).tobytes() for file in files_of(small)
    ]
    assert {score["judge"] for score in rows[0]["scores"]} == {"j", "k"}
    configs = DatasetCard.load(folder / "README.md").data["configs"]
    listed = {folder / path for config in configs for path in config["data_files"][0]["path"]}
    assert {p for p in folder.rglob("*") if p.is_file()} == {*listed, *mine, folder / "README.md"}


def test_runs_merge_in_any_order_to_the_bytes_of_one_run(tmp_path):
    models, judges = {"m": MODEL, "n": MODEL}, {"j": JUDGE, "k": JUDGE}
    whole = make_run(tmp_path / "whole", models=models, judges=judges)
    parts = [
        make_run(tmp_path / "m", judges=judges),
        make_run(tmp_path / "n-by-j", models={"n": MODEL}),
        make_run(tmp_path / "n-by-k", models={"n": MODEL}, judges={"k": JUDGE}),
    ]
    files_of(parts[1])[0].unlink()
    expected = relative_snapshot(build(tmp_path / "a", whole))
    assert relative_snapshot(build(tmp_path / "a", whole)) == expected
    assert relative_snapshot(build(tmp_path / "b", *parts)) == expected
    assert relative_snapshot(build(tmp_path / "c", *reversed(parts))) == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"models": {"m": replace(MODEL, steps=9)}}, "model 'm': steps is 4, not 9"),
        ({"judges": {"j": replace(JUDGE, settings={"threshold": 0.9})}}, "judge 'j': threshold"),
        ({"benchmark_version": "2"}, "homonyms benchmark's version"),
        ({"cases": (homonym("palm", "abc"),)}, "case 'palm'"),
        ({"rewriting": RewriteSpec(lm=Weights("other/lm"))}, "strategy 'expanded'.*other/lm"),
        ({"salt": "other"}, "'palm' by 'm' .*pixels differ"),
    ],
)
def test_conflicts_are_refused_and_the_old_dataset_stays(tmp_path, changes, message):
    first = make_run(tmp_path / "first", strategies=("expanded",))
    before = relative_snapshot(build(tmp_path / "out", first))
    second = make_run(tmp_path / "second", strategies=("expanded",), **changes)
    with pytest.raises(OnesenseError, match=f"first and .*second disagree about .*{message}"):
        build(tmp_path / "out", first, second)
    assert relative_snapshot(tmp_path / "out") == before


def test_two_scores_from_one_judge_are_refused(tmp_path):
    first, second = make_run(tmp_path / "first"), make_run(tmp_path / "second")
    with second.verdicts.appending() as append:
        append(replace(next(second.rows()).verdicts["j"], scores={"a": 1.0, "b": 1.0}))
    with pytest.raises(OnesenseError, match="'j' scored it differently"):
        build(tmp_path / "out", first, second)


def test_an_interrupted_build_leaves_the_old_dataset(tmp_path, monkeypatch):
    class Interrupting(NoRed):
        calls = iter(range(3, -1, -1))

        def flags(self, picture):
            if not next(self.calls):
                raise KeyboardInterrupt

    monkeypatch.setattr(shards, "GROUP_IMAGES", 1)
    monkeypatch.setattr(shards, "SHARD_GROUPS", 1)
    before = relative_snapshot(build(tmp_path / "out", make_run(tmp_path / "old")))
    with pytest.raises(KeyboardInterrupt):
        build(tmp_path / "out", make_run(tmp_path / "new", salt="new"), screen=Interrupting())
    assert relative_snapshot(tmp_path / "out") == before


def test_bad_sources_and_folders_are_refused(cli, tmp_path):
    run, out = make_run(tmp_path / "runs" / "one").folder, tmp_path / "out"
    empty = make_run(tmp_path / "empty", seeds=()).folder
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked" / "data").symlink_to(empty)
    for arguments, message in [
        (("homonym", "--out", out), "Unknown run or benchmark"),
        ((tmp_path, "--out", out), "is not a run"),
        ((empty, "--out", out), "No images yet"),
        ((run, "--out", run), "holds a run"),
        ((run, "--out", run.parent), "holds a run"),
        ((run, "--out", run / "spec.json"), "is a file"),
        ((run, "--out", out, "--senses", "f"), "--senses"),
        ((run, "--out", out, "--screen", "none"), "always screened"),
        (("names", "--out", tmp_path / "linked"), "is a link"),
    ]:
        assert message in cli("dataset", "build", *arguments, code=2).err
    assert not out.exists()


def test_nothing_private_enters_rows_or_card(tmp_path):
    local = Weights("/home/ada/models/mine", "fingerprint:0123")
    served = Weights("/home/ada/qwen", url="http://gpu-box:8000/v1")
    run = make_run(
        tmp_path / "run",
        strategies=("expanded",),
        models={"/home/ada/mine": replace(MODEL, weights=local, lora=local)},
        rewriting=RewriteSpec(lm=served),
        judges={
            "votes:/home/ada/qwen": JudgeSpec("votes", served, {"threshold": 1}),
            "similarity:home/ada": replace(JUDGE, weights=local, calibration={"f": "/home/ada/f"}),
        },
    )
    with run.verdicts.appending() as append:
        image = next(run.rows()).image.id
        append(Verdict(image, "palm", "late", error="gpu-box refused the key hf_secret"))
    run.save_spec(replace(run.spec, judges=run.spec.judges | {"late": JUDGE}))
    folder = build(tmp_path / "out", run)
    tables = [pq.read_table(file).to_pylist() for file in folder.rglob("*.parquet")]
    everything = repr(tables) + (folder / "README.md").read_text()
    assert not re.search(f"home/|gpu-box|hf_secret|{tmp_path.name}", everything)
    assert rows_of(folder)[0].judges == {"votes:qwen", "similarity:ada", "late"}


def test_the_card_documents_every_field_and_each_models_terms(tmp_path):
    hostile = "a | b`\n# <script>{{ 7 * 7 }} [x](y)"
    flux = replace(MODEL, weights=Weights("black-forest-labs/FLUX.1-dev", "0ef5"))
    models = {"flux": flux, "icons": ModelSpec(source="pictograms"), hostile: MODEL}
    run = make_run(tmp_path / "run", models=models)
    run.save_spec(replace(run.spec, seeds=(0, 1, 2)))
    card = DatasetCard.load(build(tmp_path / "out", run) / "README.md")
    for kind in (ImageRow, CaseRow, MethodRow, Reading):
        assert not [part.name for part in fields(kind) if f"`{part.name}`" not in card.text]
    assert card.data.license == ["other", "cc-by-sa-4.0", "apache-2.0"]
    for fact in ("OpenMoji", "`icons` (control)", "not an image model", "6 were not made yet"):
        assert fact in card.text
    assert "https://huggingface.co/black-forest-labs/FLUX.1-dev" in card.text
    assert not re.search(r"<script|\[x\]|a \| b|\b49\b", card.text)
    assert (ROOT / "dataset_cards" / "card.md").is_file()


def test_streamed_rows_are_the_runs_rows(tmp_path):
    rescored = replace(JUDGE, rescored_from="j", settings={"threshold": 0.9})
    run = make_run(
        tmp_path / "run",
        strategies=("raw", "clarified"),
        models={"m": MODEL, "n": MODEL},
        judges={"j": JUDGE, "strict": rescored},
    )
    first, second, *_ = run.rows()
    with run.images.appending() as add_image, run.verdicts.appending() as add_verdict:
        add_image(ImageRecord(first.image.id, "m", error="a failure after a success"))
        add_verdict(replace(second.verdicts["j"], scores={"a": 0.0, "b": 0.0}))
    run.save_spec(replace(run.spec, seeds=(0, 1, 2)))
    imported = import_images(build(tmp_path / "out", run), tmp_path / "back")
    for opened, count in ((run, 36), (imported, 24)):
        assert len(list(stream_rows(opened))) == count
        assert sorted(stream_rows(opened), key=repr) == sorted(opened.rows(), key=repr)


WORDS = st.sampled_from(["null", "NaN", "train", "1e3", "../x", "a\x00b", " "]) | st.text(
    min_size=1
)


@settings(max_examples=12)
@given(st.sets(WORDS, min_size=1, max_size=3), st.integers(0, 2**63 - 1), WORDS)
def test_any_text_survives_building_and_importing(tmp_path_factory, words, seed, model):
    root = tmp_path_factory.mktemp("any")
    cases = tuple(homonym(word, (word + "1", word + "2")) for word in sorted(words))
    run = make_run(
        root / "run", cases=cases, seeds=(seed,), strategies=("clarified",), models={model: MODEL}
    )
    back = import_images(build(root / "out", run), root / "back")

    def described(opened, judge):
        return [
            (row.case, row.prompt, row.scores(judge), opened.file(row.path).read_bytes())
            for row in opened.rows()
        ]

    assert described(back, "dataset-j") == described(run, "j")


@pytest.mark.parametrize("order", [1, -1])
def test_an_image_is_lacking_only_where_no_run_has_drawn_it(tmp_path, order):
    drawn = make_run(tmp_path / "drawn", seeds=(0,))
    broken = make_run(tmp_path / "broken", seeds=(0, 1))
    images = broken.images.read().values()
    shutil.rmtree(broken.folder / "records/images")
    with broken.images.appending() as append:
        for image in images:
            append(replace(image, path=None, error="out of memory"))
    waiting = make_run(tmp_path / "waiting", seeds=(0, 1, 2, 3))
    shutil.rmtree(waiting.folder / "records/images")
    runs = [drawn.folder, broken.folder, waiting.folder][::order]
    contents = build_dataset(runs, tmp_path / "out", screen=NoRed())
    assert (contents.rows["images"], contents.failed, contents.pending) == (2, 2, 4)
