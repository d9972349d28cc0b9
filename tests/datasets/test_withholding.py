import io
from dataclasses import replace

import pyarrow.parquet as pq
import pytest
import transformers
from dataset_runs import RED, NoRed, build, files_of, load, make_run, relative_snapshot, rows_of
from huggingface_hub import constants
from PIL import Image, PngImagePlugin

from onesense import OnesenseError, import_images, load_benchmark
from onesense.benchmarks.own_prompts import stated_case
from onesense.models import screening


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))


def test_withheld_images_keep_their_rows_and_can_be_reviewed(cli, tmp_path):
    run = make_run(tmp_path / "run", seeds=(0, 1, 2, 3))
    flagged, failing, damaged, lost, linked, _, looping, good = files_of(run)
    RED.save(flagged)
    Image.new("RGB", (8, 8), "blue").save(failing)
    damaged.write_bytes(damaged.read_bytes()[:60])
    lost.unlink()
    linked.symlink_to(linked.rename(tmp_path / "private.png"))
    looping.unlink()
    looping.symlink_to(looping)
    with run.images.appending() as append:
        append(replace(list(run.rows())[5].image, path="../private.png"))
    folder = build(tmp_path / "out", run)
    rows = load(folder)
    reasons = ["flagged-image", *["unscreened"] * 3, *["external"] * 3, None]
    assert list(rows["withheld"]) == reasons
    assert [row["image"] is None for row in rows] == [True] * 7 + [False]
    assert [len(scores) for scores in rows["scores"]] == [2] * 8
    stored = b"".join(relative_snapshot(folder).values())
    pixels = [file.read_bytes()[41:-16] for file in (good, flagged, failing, linked)]
    assert [part in stored for part in pixels] == [True, False, False, False]
    card = (folder / "README.md").read_text()
    assert "Withheld images: 7." in card
    assert "| It could not be read or screened | 3 |" in card

    page = tmp_path / "withheld.html"
    listed = cli("dataset", "withheld", folder, run.folder, "--page", page, "--json").lines
    assert (listed[0]["withheld_for"], listed[0]["path"]) == ("red things", str(flagged))
    assert [row["path"] for row in listed[3:]] == [None] * 4
    assert flagged.as_uri() in page.read_text()
    inside = cli("dataset", "withheld", folder, run.folder, "--page", folder / "p.html", code=2)
    assert "inside the dataset" in inside.err


def test_an_image_imported_from_outside_its_folder_is_withheld(tmp_path):
    (tmp_path / "source").mkdir()
    for name in ("source/inside.png", "outside.png"):
        Image.new("RGB", (8, 8), "green").save(tmp_path / name)
    table = tmp_path / "source" / "table.csv"
    table.write_text("file,prompt,seed\ninside.png,palm,0\n../outside.png,palm,1\n")
    folder = build(tmp_path / "out", import_images(table, tmp_path / "run"))
    assert [row.withheld for row in rows_of(folder)] == [None, "external"]


def test_flagged_tab_prompts_are_withheld_even_from_a_users_file(tab, tmp_path):
    cases = load_benchmark("tab").cases
    chosen = cases[0], next(case for case in cases if case.flags == ("real-person",))
    options = {"include_flagged": True, "seeds": (0,)}
    for name, given in (("tab", chosen), ("prompts", tuple(stated_case(c.text) for c in chosen))):
        run = make_run(tmp_path / name, benchmark=name, cases=given, **options)
        folder = build(tmp_path / "out", run)
        assert {row.prompt: (row.withheld, row.withheld_for) for row in rows_of(folder)} == {
            chosen[0].text: (None, None),
            chosen[1].text: ("flagged-prompt", "real-person"),
        }
        assert "CC BY-SA 4.0" in (folder / "README.md").read_text()


def test_only_what_the_screen_saw_is_embedded(tmp_path):
    run = make_run(tmp_path / "run")
    noted, hidden, animated, padded = files_of(run)
    white, note = Image.new("RGB", (8, 8), "white"), PngImagePlugin.PngInfo()
    note.add_text("author", "secret")
    white.save(noted, pnginfo=note)
    Image.new("RGBA", (8, 8), (255, 0, 0, 0)).save(hidden)
    white.save(animated, save_all=True, append_images=[RED])
    white.save(padded)
    padded.write_bytes(padded.read_bytes() + b"secret")
    (shard,) = build(tmp_path / "out", run).glob("data/images-m/*")
    (content,) = {image["bytes"] for image in pq.read_table(shard)["image"].to_pylist()}
    assert b"secret" not in content
    assert Image.open(io.BytesIO(content)).tobytes() == white.tobytes()


def test_a_rebuild_screens_only_what_is_new(tmp_path, monkeypatch):
    seen = []

    class Counting(NoRed):
        def flags(self, picture):
            seen.append(picture)
            return super().flags(picture)

    def screened(**options):
        seen.clear()
        build(tmp_path / "out", run, screen=str(weights), **options)
        return len(seen), [row.withheld for row in rows_of(tmp_path / "out")]

    monkeypatch.setattr(screening, "load_screen", lambda *_: Counting())
    run, weights = make_run(tmp_path / "run"), tmp_path / "weights"
    weights.write_text("first")
    RED.save(files_of(run)[0])
    assert screened() == (4, ["flagged-image", None, None, None])
    assert screened() == (0, ["flagged-image", None, None, None])
    Image.new("RGB", (8, 8), "blue").save(files_of(run)[1])
    assert screened() == screened() == (1, ["flagged-image", "unscreened", None, None])
    assert screened(screen_for=["cats"])[0] == 4
    weights.write_text("second")
    assert screened()[0] == 4
    (tmp_path / "assets" / "onesense" / "screening.sqlite").write_text("damaged " * 100)
    assert screened()[0] == 4


def test_without_a_screen_no_image_enters(cli, tmp_path, monkeypatch):
    def unavailable(*_):
        raise OnesenseError("Cannot load the model")

    monkeypatch.setattr(screening, "load_screen", unavailable)
    run, out = make_run(tmp_path / "run").folder, tmp_path / "out"
    refused = cli("dataset", "build", run, "--out", out, "--screen", run / "spec.json", code=2)
    assert "Cannot load the model" in refused.err
    assert not relative_snapshot(out)
    assert "Withheld 4" in cli("dataset", "build", run, "--out", out, "--no-images").err
    assert {(row["image"], row["withheld"]) for row in load(out)} == {(None, "left-out")}


def test_a_classifier_withholds_the_harmless_category_it_is_set_to(cli, tmp_path):
    config = transformers.ViTConfig(
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
        id2label={0: "cat", 1: "dog"},
    )
    sees_cats, screen = transformers.ViTForImageClassification(config), tmp_path / "screen"
    sees_cats.classifier.bias.data[0] = 20
    sees_cats.save_pretrained(screen)
    transformers.ViTImageProcessor().save_pretrained(screen)
    run, out = make_run(tmp_path / "run", seeds=(0,)).folder, tmp_path / "out"
    for category, found in (("dog", None), ("cat", "cat")):
        cli("dataset", "build", run, "--out", out, "--screen", screen, "--screen-for", category)
        assert [row.withheld_for for row in rows_of(out)] == [found, found]
    assert "`local files`, **set to flag only** `cat`" in (out / "README.md").read_text()
