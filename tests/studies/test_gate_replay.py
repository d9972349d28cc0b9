"""What real models drew, replayed through functions."""

import csv
import importlib
import random

import pytest
from PIL import Image

import onesense
from support.paths import ROOT

SEEDS = 15  # Half of what the study drew.


@pytest.fixture
def replay(data, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    drawn = importlib.import_module("measures.replaying").drawn()
    with (data / "drawn_senses/senses.csv").open(encoding="utf-8") as file:
        senses = [(row["word"], row["sense"], row["meaning"]) for row in csv.DictReader(file)]
    with (tmp_path / "senses.csv").open("w", encoding="utf-8") as file:
        csv.writer(file).writerows([("word", "id", "description"), *senses])
    names = sorted({sense for _, sense, _ in senses})

    def model(name):
        def draw(prompt, seed):
            """Its pixels number the senses that it shows."""
            images = drawn[name][prompt]
            shown = random.Random(name + prompt).sample(images, len(images))[seed % len(images)]
            image = Image.new("RGB", (8, 1), "white")
            image.putdata([(*divmod(names.index(sense), 256), 1) for sense in shown])
            return image

        return onesense.Model(draw, label=name)

    def judge(image, case):
        pixels = (image.getpixel((x, 0)) for x in range(8))
        shown = [names[256 * high + low] for high, low, mark in pixels if mark == 1]
        return {reading.id: float(reading.id in shown) for reading in case.readings}

    def gate(old, new, words):
        request = onesense.Request(
            senses=tmp_path / "senses.csv",
            only=[word for word in drawn[old] if word in drawn[new]][:words],
            seeds=f"0-{SEEDS - 1}",
            models=[model(old)],
            judges=[judge],
        )
        baseline = onesense.run(tmp_path / "old", request).folder
        return onesense.gate(baseline, model(new), tmp_path / "new", fail_above=2)

    return gate


def test_four_times_the_duplicates_fail_within_half_of_the_images(replay):
    result = replay("FLUX.1.1-pro", "FLUX.2-max", 100)
    assert result["outcome"] == "failed" and "HDR rose" in result["answer"]


def test_the_trunk_that_became_a_car_is_reported(replay):
    changes = replay("gpt-image-1", "gpt-image-2", 10)["sense_changes"]
    assert ("trunk", "tree", "car") in [(c["case"], c["before"], c["after"]) for c in changes]
