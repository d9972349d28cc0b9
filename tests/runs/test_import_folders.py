"""Folders as image tools, caption tools and the Hub save them."""

import json
import tracemalloc
import zlib

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

import onesense
from onesense.runs.image_metadata import parse_settings
from onesense.runs.store import open_run

SETTINGS = "Steps: 20, Sampler: Euler a, CFG scale: 7, Seed: {}, Size: 8x8, Model: sdxl_base_1.0"


def infotext(prompt, seed, negative="blurry, text"):
    more = (
        ', ControlNet 0: "Module: canny, Model: control_canny [d14c016b], Weight: 1", Version: f2'
    )
    return f"{prompt}\nNegative prompt: {negative}\n{SETTINGS.format(seed)}{more}"


def save(path, **texts):
    """With the metadata where each tool puts it in this format."""
    path.parent.mkdir(parents=True, exist_ok=True)
    chunks, exif = PngImagePlugin.PngInfo(), Image.Exif()
    for key, text in texts.items():
        chunks.add_text(key, text)
    if "parameters" in texts:
        exif.get_ifd(0x8769)[0x9286] = b"UNICODE\0" + texts["parameters"].encode("utf-16-be")
    elif "prompt" in texts:
        exif[0x0110] = f"prompt:{texts['prompt']}"
    options = {"pnginfo": chunks} if path.suffix == ".png" else {"exif": exif.tobytes()}
    colour = zlib.crc32(path.name.encode()) % 2**24 | 0x40
    Image.new("RGB", (8, 8), colour).save(path, **options)


def imported(source):
    onesense.import_images(source, source.parent / "run")
    return {
        row["source"]: (row["prompt"], row["negative_prompt"], row["seed"], row["model"])
        for row in onesense.export(source.parent / "run")
    }


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "avif"])
def test_each_automatic1111_image_has_its_own_prompt(tmp_path, suffix):
    prompts = {f"txt2img/2026-01-05/{n}.{suffix}": f"a (café:1.2),\nnumber {n}" for n in range(6)}
    for file, prompt in prompts.items():
        save(tmp_path / "in" / file, parameters=infotext(prompt, 4_000_000_000))
    assert imported(tmp_path / "in") == {
        file: (prompt, "blurry, text", 4_000_000_000, "sdxl_base_1.0")
        for file, prompt in prompts.items()
    }


def test_a_words_folder_keeps_its_model_and_senses_but_not_the_prompt(tmp_path):
    save(tmp_path / "in/tuned/crane/0.png", parameters=infotext("a crane lifting girders", 77))
    save(tmp_path / "in/tuned/crane/1.png")
    assert imported(tmp_path / "in") == {
        "tuned/crane/0.png": ("a crane lifting girders", "blurry, text", 77, "tuned"),
        "tuned/crane/1.png": ("crane", None, 1, "tuned"),
    }
    for case in open_run(tmp_path / "run").spec.cases:
        assert {"bird", "machine"} <= {reading.id for reading in case.readings}


def test_a_datasets_train_split_is_not_the_word(tmp_path):
    for name in "ab":
        save(tmp_path / f"in/set/train/{name}.png")
    (tmp_path / "in/set/train/a.txt").write_text("a red fox")
    assert imported(tmp_path / "in") == {"set/train/a.png": ("a red fox", None, 0, "imported")}


def test_settings_that_fill_a_webps_exif_block_are_read(tmp_path):
    (tmp_path / "in").mkdir()
    Image.new("RGB", (8, 8), "red").save(tmp_path / "in/a.webp", exif=infotext("a fox", 3).encode())
    assert imported(tmp_path / "in") == {"a.webp": ("a fox", "blurry, text", 3, "sdxl_base_1.0")}


def node(kind, **inputs):
    return {"class_type": kind, "inputs": inputs}


def sampler(positive="6", negative="7", latent="5", seed=42, **more):
    links = {"positive": [positive, 0], "negative": [negative, 0], "latent_image": [latent, 0]}
    return node("KSampler", seed=seed, steps=20, cfg=8, model=["lora", 0], **links | more)


BASIC = {
    "7": node("CLIPTextEncode", text="blurry", clip=["4", 1]),
    "6": node("CLIPTextEncode", text="a red fox", clip=["4", 1]),
    "4": node("CheckpointLoaderSimple", ckpt_name="SDXL\\base_1.0.safetensors"),
    "lora": node("LoraLoader", lora_name="ink.safetensors", model=["4", 0]),
    "5": node("EmptyLatentImage", width=8, height=8, batch_size=3),
    "3": sampler(),
    "8": node("VAEDecode", samples=["3", 0], vae=["4", 2]),
    "9": node("SaveImage", filename_prefix="ComfyUI", images=["8", 0]),
}
CONTROL = node("ControlNetApplyAdvanced", positive=["6", 0], negative=["7", 0], strength=1)
WORKFLOWS = {
    "basic": ({}, "blurry"),
    "controlnet": ({"c": CONTROL, "3": sampler("c", "c")}, "blurry"),
    "zeroed negative": ({"7": node("ConditioningZeroOut", conditioning=["6", 0])}, None),
    "linked text and seed": (
        {
            "t": node("PrimitiveStringMultiline", value="a red fox"),
            "s": node("Seed (rgthree)", seed=42),
            "6": node("CLIPTextEncodeSDXL", text_g=["t", 0], text_l=["t", 0], width=8),
            "3": sampler(seed=["s", 0]),
        },
        "blurry",
    ),
    "second pass and a loose end": (
        {
            "d": node("CLIPTextEncode", text="sharp details"),
            "1": sampler("d", seed=1),
            "2": sampler("d", latent="3", seed=2),
            "8": node("VAEDecode", samples=["2", 0]),
        },
        "blurry",
    ),
    "flux": (
        {
            "4": node("UNETLoader", unet_name="base_1.0.sft"),
            "g": node("FluxGuidance", guidance=3.5, conditioning=["6", 0]),
            "b": node("BasicGuider", model=["lora", 0], conditioning=["g", 0]),
            "n": node("RandomNoise", noise_seed=42),
            "3": node(
                "SamplerCustomAdvanced", noise=["n", 0], guider=["b", 0], latent_image=["5", 0]
            ),
        },
        None,
    ),
}


@pytest.mark.parametrize("name", WORKFLOWS)
def test_comfyui_workflows_give_what_the_sampler_was_given(tmp_path, name):
    changes, negative = WORKFLOWS[name]
    for file in ("a.png", "b.webp"):
        save(tmp_path / file / "in" / file, prompt=json.dumps(BASIC | changes))
        assert imported(tmp_path / file / "in") == {file: ("a red fox", negative, 42, "base_1.0")}


@pytest.mark.parametrize(
    "changes",
    [
        {
            "6": node("CLIPTextEncode", text=["w", 0]),
            "w": node("Ollama", prompt="a scene", top_k=1),
        },
        {"2": sampler("7"), "1": node("SaveImage", filename_prefix="b", images=["2", 0])},
        {"6": node("ConditioningSetArea", conditioning=["6", 0])},
    ],
    ids=["computed", "two outputs", "a loop"],
)
def test_a_workflow_that_does_not_state_its_prompt_is_not_guessed_at(changes):
    assert not parse_settings({"prompt": json.dumps(BASIC | changes)}).get("prompt")


values = st.recursive(
    st.none() | st.integers() | st.sampled_from([*BASIC, "text", "positive", "inputs"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=1), inner),
)


@given(st.sampled_from(list(BASIC)), st.sampled_from(["text", "model", "guider", "seed"]), values)
def test_any_workflow_gives_text_or_nothing(name, key, value):
    graph = json.dumps(BASIC | {name: node("Any", **BASIC[name]["inputs"] | {key: value})})
    found = parse_settings({"prompt": graph, "parameters": graph})
    assert all(isinstance(text, str) for text in found.values())


def test_a_batch_with_one_seed_imports_whole_and_only_once(tmp_path):
    for number in range(3):
        save(tmp_path / f"in/ComfyUI_{number}.png", prompt=json.dumps(BASIC))
    for _ in range(2):
        assert sorted(seed for *_, seed, _ in imported(tmp_path / "in").values()) == [0, 1, 42]
    warnings = [row["warnings"] for row in onesense.export(tmp_path / "run")]
    assert ["own seed, 42" in "".join(each) for each in warnings] == [False, True, True]


def test_captions_are_read_at_any_depth_and_the_rest_is_named(cli, tmp_path):
    source = tmp_path / "in"
    for file in ("a.png", "x/y/z/b.1.JPG", "c.png", "bare.png", "empty.png", "p/2026/bare.png"):
        save(source / file)
    save(source / "p/2026/own.png", parameters=infotext("a hare", -1))
    save(source / "grids/grid-0000.png", parameters=infotext("a hare", 5))
    (source / "a.txt").write_text("a fox\r\n", encoding="utf-8-sig")
    (source / "x/y/z/b.1.TXT").write_text("null", encoding="utf-16")
    (source / "c.txt").write_text(infotext("an owl", 9))
    (source / "empty.txt").write_text("\n")
    (source / "p/2026/own.txt").write_text("what a captioner saw")
    for _ in range(2):
        said = cli("import", source, "--out", source / "run", "--label", "mine").err
    assert {
        (row["prompt"], row["seed"], row["model"]) for row in onesense.export(source / "run")
    } == {
        ("a fox", 0, "mine"),
        ("null", 0, "mine"),
        ("an owl", 9, "sdxl_base_1.0"),
        ("a hare", 0, "sdxl_base_1.0"),
    }
    assert "4 images. Their prompts: 3 from .txt files, 1 from AUTOMATIC1111 or Forge" in said
    assert "no prompt are left out, 3 in all:\n  bare.png\n  empty.png\n  p/2026/bare.png" in said
    assert "Grids of several images are left out, 1 in all" in said
    assert "Reading prompts: 8 of 8" in said


TABLES = {
    "metadata.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "metadata.csv": lambda frame, path: frame.to_csv(path, index=False),
    "metadata.parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize(
    ("table", "column"), list(zip(TABLES, ["text", "Prompt", "caption"], strict=True))
)
def test_an_imagefolders_table_gives_the_prompts(tmp_path, table, column):
    for split in ("train", "test"):
        save(tmp_path / f"in/{split}/crane/a.png", parameters=infotext("an older prompt", 8))
        save(tmp_path / f"in/{split}/b.png")
        columns = {
            "file_name": ["crane/a.png", "./b.png"],
            column: [f"a {split} fox", f"a {split} owl"],
            "seed": [None, 3],
            "negative_prompt": [None, "fog"],
        }
        TABLES[table](pd.DataFrame(columns), tmp_path / "in" / split / table)
    found = imported(tmp_path / "in")
    assert len(found) == 4
    assert found["train/crane/a.png"] == ("a train fox", "blurry, text", 8, "sdxl_base_1.0")
    assert found["test/b.png"] == ("a test owl", "fog", 3, "imported")
    assert len(imported(tmp_path / "in/test" / table)) == 2


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("gone.png", "a fox")], "gone.png: No such file"),
        ([("a.png", ["a fox", "a hare"])], "its prompt is a list"),
        ([("a.png", "a fox"), ("a.png", "a hare")], "an earlier row gives a.png another prompt"),
        ([("a.png", None)], "No images with a prompt"),
    ],
)
def test_a_table_that_cannot_be_followed_is_named(cli, tmp_path, rows, cause):
    save(tmp_path / "in/a.png")
    lines = (json.dumps({"file_name": file, "text": text}) for file, text in rows)
    (tmp_path / "in/metadata.jsonl").write_text("\n".join(lines))
    assert cause in cli("import", tmp_path / "in", "--out", tmp_path / "run", code=2).err
    assert not (tmp_path / "run").exists()


def test_neither_pictures_nor_workflows_pile_up_in_memory(tmp_path):
    workflow = json.dumps(BASIC | {"note": node("Note", text="x" * 100_000)})

    def peak(count):
        for number in range(count):
            save(tmp_path / f"{count}/{number}.png", prompt=workflow)
        tracemalloc.start()
        onesense.import_images(tmp_path / str(count), tmp_path / f"run-{count}")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    save(tmp_path / "first/a.png", prompt=workflow)
    imported(tmp_path / "first")  # Loads what every import needs.
    assert peak(110) - peak(10) < 100 * 5_000
