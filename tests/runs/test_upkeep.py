"""Status, damage, a second command on the folder, and a GPU that is too small."""

import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import onesense
from onesense.core.progress import within_memory
from onesense.models.generators.diffusers import DiffusersGenerator
from onesense.runs import stages
from onesense.runs.store import open_run
from support.fabricated import FAILED, UNSCORED, fabricate, homonym
from support.paths import snapshot
from support.servers import completion


@pytest.fixture
def seer(serve):
    return serve(lambda request: completion("Yes", top_logprobs={"Yes": -0.1, "No": -3}))


@pytest.fixture
def run(cli, tiny, seer, tmp_path):
    drawing = ("--only", "palm", "--seeds", "0-3", "--model", tiny("sd"), "--steps", 2)
    judging = ("--judge", "yes-probability:v", "--judge-url", seer.url)
    return lambda *more, code=0: cli("run", *drawing, *judging, "--out", tmp_path, *more, code=code)


def test_status_counts_each_stage_and_names_failures(cli, tmp_path):
    outcomes = {0: FAILED, 1: UNSCORED}
    fabricate(tmp_path, [homonym("w")], lambda slot: outcomes.get(slot.seed, "a"), seeds=range(4))
    assert cli("status", tmp_path, "--json").json["complete"]
    (tmp_path / "images/any.png").unlink()
    before, state = snapshot(tmp_path), cli("status", tmp_path, "--json").json
    assert [list(stage.values()) for stage in state["stages"]] == [
        ["rewrite", "raw", 4, 0, 0],
        ["generate", "m", 0, 1, 3],
    ]
    shown = cli("status", tmp_path).out
    assert "1 failed at generate: the image has NaN values" in shown
    assert "--retry-failed" in shown and "To go on" in shown
    assert snapshot(tmp_path) == before


def test_verify_queues_every_kind_of_damage_and_the_run_heals(run, cli, tmp_path):
    run()
    rows = cli("export", tmp_path).lines
    cut, swapped, lost = (tmp_path / row["path"] for row in rows[:3])
    whole = cut.read_bytes()
    cut.write_bytes(whole[:100])
    swapped.write_bytes(whole)
    lost.unlink()
    (log,) = tmp_path.glob("records/verdicts/*")
    log.write_bytes(b"\0" * 20 + log.read_bytes()[20:])

    before = snapshot(tmp_path)
    assert len(cli("verify", tmp_path, "--dry-run", "--json", code=1).json["damage"]) == 4
    assert snapshot(tmp_path) == before
    assert "line 1 is not a record" in cli("verify", tmp_path, code=1).out
    assert (tmp_path / "damaged" / cut.name).read_bytes() == whole[:100]
    assert "damaged" not in run().err
    assert cli("export", tmp_path).lines == rows
    assert cli("verify", tmp_path, "--json").json == {"images": 4, "damage": []}


def test_an_image_that_could_not_be_read_is_judged_once_it_is_whole(run, cli, tmp_path):
    run("--judge-label", "first")
    file = tmp_path / cli("export", tmp_path).lines[0]["path"]
    file.write_bytes(file.read_bytes()[:100])
    assert "onesense verify" in run("--judge-label", "second").err
    judged = cli("status", tmp_path, "--json").json["stages"][-1]
    assert (judged["name"], judged["done"], judged["failed"]) == ("second", 3, 1)
    cli("verify", tmp_path, code=1)
    results = cli("run", "--out", tmp_path, "--json").json["results"]
    assert [result["unscored"] for result in results] == [0, 0]


def test_an_image_that_comes_out_differently_is_judged_again(run, cli, seer, tmp_path, monkeypatch):
    run()
    asked, (first, second, *_) = len(seer.requests), cli("export", tmp_path).lines
    (tmp_path / first["path"]).unlink()
    run()
    assert len(seer.requests) == asked
    (tmp_path / second["path"]).unlink()
    monkeypatch.setattr(Image, "fromarray", lambda pixels: Image.radial_gradient("L"))
    run()
    assert len(seer.requests) == 2 * asked  # The other three show that the judge is the same.


def test_verify_touches_nothing_outside_the_run(cli, tmp_path):
    folder = fabricate(tmp_path / "run", [homonym("w")], lambda slot: "a", seeds=[0])
    (tmp_path / "private.png").write_text("mine")
    (log,) = folder.glob("records/images/*")
    log.write_text(log.read_text().replace("images/any.png", "../private.png"))
    assert "outside the run" in cli("verify", folder, code=1).out
    assert (tmp_path / "private.png").read_text() == "mine"


def planned(folder, model, **settings):
    request = onesense.Request(
        only=["palm"], models=[onesense.Model(str(model), **settings)], judges=[]
    )
    return onesense.plan(folder, request)


def test_two_commands_keep_each_others_additions(tiny, tmp_path):
    first = planned(tmp_path, tiny("sd"), label="a", steps=2)
    alone = (tmp_path / "spec.json").read_bytes()
    second = planned(tmp_path, tiny("sd"), label="b", steps=3)
    first.save_spec(first.spec)
    assert list(open_run(tmp_path).spec.models) == ["a", "b"]
    (tmp_path / "spec.json").write_bytes(alone)  # As when both write in the same instant.
    stages.rewrite_prompts(second, onesense.Runtime())
    assert list(open_run(tmp_path).spec.models) == ["a", "b"]


def test_a_command_stops_when_another_replaces_its_settings(tiny, tmp_path):
    first = planned(tmp_path, tiny("sd"), label="a", steps=2)
    stages.rewrite_prompts(first, onesense.Runtime())
    planned(tmp_path, tiny("sd"), label="a", steps=3)
    with pytest.raises(onesense.OnesenseError, match=r"Another command.*steps is 3, not 2"):
        stages.generate_images(first, onesense.Runtime(), ["a"])
    assert list(onesense.export(tmp_path)) == []
    assert json.loads((tmp_path / "spec.json").read_text())["models"]["a"]["steps"] == 3


@pytest.mark.parametrize(("fits", "code", "images"), [(1, 0, 4), (0, 2, 0)])
def test_running_out_of_memory_halves_the_batch(
    run, cli, tmp_path, monkeypatch, fits, code, images
):
    build = DiffusersGenerator.__init__

    def refuse_large(decoder, latents):
        if len(latents[0]) > fits:
            raise torch.OutOfMemoryError("CUDA out of memory")

    def with_small_memory(generator, pipeline, spec):
        pipeline.vae.decoder.register_forward_pre_hook(refuse_large)
        build(generator, pipeline, spec)

    monkeypatch.setattr(DiffusersGenerator, "__init__", with_small_memory)
    assert "ran out of memory" in run("--batch-size", 4, code=code).err
    assert len(cli("export", tmp_path).lines) == images


@given(st.lists(st.lists(st.integers(), min_size=1)), st.integers(1, 9))
def test_halving_keeps_every_item_in_order(work, fits):
    def do(batch):
        if len(batch) > fits:
            raise torch.OutOfMemoryError
        return batch

    done = [item for batch in within_memory(do, work) for item in batch]
    assert done == [item for batch in work for item in batch]
