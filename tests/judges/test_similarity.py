"""The default judge, with the real model on real generated images."""

import csv
from dataclasses import replace

import pytest
import torch
from PIL import Image

from onesense import Case, JudgeChoice, Reading, Runtime, load_benchmark
from onesense.core.pictures import read_picture
from onesense.judges import (
    judge_options,
    load_judge,
    measured_accuracy,
    resolve_judge,
    similarity,
    with_threshold,
)
from onesense.models.local import dual_encoder
from onesense.models.weights import pin
from onesense.reports.methods import judge_method
from onesense.runs.store import open_run
from support.tiny_encoders import tiny_dual_encoder

pytestmark = pytest.mark.usefixtures("shared_siglip")
WORDS = {case.id: case for case in load_benchmark("homonyms").cases}
BLANK = Image.new("RGB", (64, 40), "orange")


def spec_with(name="similarity", **options):
    return resolve_judge(JudgeChoice(name, options=options), None)


def without(spec, *names):
    return replace(spec, settings={k: v for k, v in spec.settings.items() if k not in names})


def senses_of(word):
    return tuple(replace(r, id=f"{word}.{r.id}", group=word) for r in WORDS[word].readings)


def stated(text):
    return Reading("stated", "stated", "stated", text, text, text)


@pytest.fixture
def real(data):
    return lambda name: read_picture(data / f"real_senses/stable-diffusion-{name}.jpg")


def test_import_judge_and_report_are_right_on_a_sample(cli, data, tmp_path):
    """Every sixth duplicate and every 20th of the rest; `scripts/measure` does all 240."""
    with (data / "real_senses/manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    two, rest = ([row for row in rows if ("|" in row["shows"]) == kind] for kind in (True, False))
    sample = {str(data / "real_senses" / row["file"]): row for row in two[::6] + rest[::20]}
    with (tmp_path / "sample.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(row | {"file": name} for name, row in sample.items())
    run = tmp_path / "run"
    cli("import", tmp_path / "sample.csv", "--out", run)
    cli("judge", run)

    results = cli("report", run, "--json").json["results"]
    reported = sum(result["hdr"]["value"] / 100 * result["images"] for result in results)
    assert abs(round(reported) - len(two[::6])) <= 1
    images = sorted(cli("export", run).lines, key=lambda image: -image["duplicate"]["similarity"])
    labels = [sample[i["source"]]["shows"].replace("/double-bass", "").split("|") for i in images]
    assert [len(senses) for senses in labels[:2]] == [2, 2]
    right = [set(i["shows"]["similarity"]) == set(s) for i, s in zip(images, labels, strict=True)]
    assert sum(right) >= len(sample) - 2


def test_one_instrument_is_one_sense_where_the_inventory_lists_two(similarity_judge, real):
    (bass,) = (case for case in load_benchmark("homonyms", "1").cases if case.id == "bass")
    found = similarity_judge.assess(bass, [real(f"1/bass/{n}") for n in (37, 75, 109)])
    for seen in found:
        assert [s for s, score in seen.scores.items() if score >= 0.5] in (
            ["guitar"],
            ["double-bass"],
        )


@pytest.mark.parametrize("axis", [0, 1])
def test_each_homonym_is_found_and_placed_in_a_wide_or_tall_image(similarity_judge, real, axis):
    both = Image.new("RGB", (256, 512) if axis else (512, 256))
    both.paste(real("1/bass/99").resize((256, 256)))
    both.paste(real("2/crane/4").resize((256, 256)), (0, 256) if axis else (256, 0))
    case = Case("c", "a bass and a crane", "lexical", senses_of("bass") + senses_of("crane"))
    (found,) = similarity_judge.assess(case, [both])
    assert {s for s, score in found.scores.items() if score >= 0.5} == {"bass.fish", "crane.bird"}
    fish, bird = (sum(found.regions[s][axis::2]) / 2 for s in ("bass.fish", "crane.bird"))
    assert fish < 0.5 < bird


def test_a_stated_reading_is_scored_on_the_whole_image_beside_senses(similarity_judge, real):
    plain, picture = Case("c", "a fish", "prompt", (stated("a fish"),)), real("1/bass/99")
    (alone,) = similarity_judge.assess(plain, [picture])
    mixed = replace(plain, readings=plain.readings + senses_of("bass"))
    beside, _ = similarity_judge.assess(mixed, [picture, BLANK])
    assert beside.scores["stated"] == pytest.approx(alone.scores["stated"], abs=1e-4)
    assert (alone.regions, set(beside.regions)) == ({}, {"bass.fish", "bass.guitar"})


def test_a_run_stored_without_a_method_keeps_its_scores_as_it_grows(cli, data, tmp_path):
    (tmp_path / "in/m/cricket").mkdir(parents=True)
    read_picture(data / "duplicates/figure1/cricket/0.png").save(tmp_path / "in/m/cricket/0.png")
    folder, released = tmp_path / "run", without(spec_with(), "method", "margin")
    cli("import", tmp_path / "in", "--out", folder)
    run = open_run(folder)
    run.save_spec(replace(run.spec, judges={"similarity": released}))
    cli("judge", folder, "--judge", "similarity")
    cli("rescore", folder, "similarity", "--threshold", 0.2)
    (image,) = cli("export", folder).lines
    # What version 0.1.0 gave.
    assert image["scores"]["similarity"] == pytest.approx(
        {"sport": 0.2215, "insect": 0.6526}, abs=1e-3
    )
    judges = open_run(folder).spec.judges
    assert judges["similarity"] == released
    assert judge_options(judges["similarity@0.2"])["method"] == "crops"
    changing = ("judge", folder, "--judge", "similarity", "--judge-option", "method=windows")
    assert "--judge-label" in cli(*changing, code=2).err

    cli("import", tmp_path / "in", "--out", tmp_path / "new")
    cli("judge", tmp_path / "new")
    assert "method" in cli("compare", folder, tmp_path / "new", code=2).err
    assert judge_method(released) != judge_method(spec_with())


@pytest.mark.parametrize(
    ("name", "added"), [("similarity", ("method", "margin")), ("cascade:v", ("similarity_method",))]
)
def test_the_earlier_method_is_stored_as_it_was_released(name, added):
    choice = JudgeChoice(name, url="http://127.0.0.1:1/v1" if ":" in name else None)
    new = resolve_judge(choice, None)
    released = without(new, *added)
    assert new.settings[added[0]] != "crops"
    assert resolve_judge(choice, released) == released
    assert resolve_judge(replace(choice, options={added[0]: "crops"}), None) == released
    assert resolve_judge(replace(choice, options=judge_options(released)), None) == released


def test_options_may_be_json_and_text_stays_text():
    assert spec_with(distractors='["a cat", "a dog"]').settings["distractors"] == ["a cat", "a dog"]
    served = JudgeChoice(
        "yes-probability:v", url="http://127.0.0.1:1/v1", options={"instruction": '["Yes"]'}
    )
    assert resolve_judge(served, None).settings["instruction"] == '["Yes"]'


def test_only_measured_settings_have_an_accuracy():
    new, released = measured_accuracy(spec_with()), measured_accuracy(spec_with(method="crops"))
    assert new.found > released.found
    others = spec_with(margin=1), spec_with(crops=False), with_threshold(spec_with(), 0.3)
    assert [measured_accuracy(spec) for spec in others] == [None] * 3
    assert measured_accuracy(replace(spec_with(), weights=None)) is None


def test_a_phrase_past_the_token_limit_is_recorded_and_reported(cli, tmp_path):
    BLANK.save(tmp_path / "a.png")
    (tmp_path / "in.csv").write_text(f"file,prompt\na.png,{'cat ' * 63}\na.png,{'cat ' * 64}\n")
    cli("import", tmp_path / "in.csv", "--out", tmp_path / "run")
    assert "first 64 tokens" in cli("judge", tmp_path / "run", "--judge", "similarity").err
    fits, cut = sorted(cli("export", tmp_path / "run").lines, key=lambda row: len(row["prompt"]))
    assert not fits["judge_warnings"]
    assert "first 64 tokens" in cut["judge_warnings"]["similarity"][0]


def test_the_shipped_captions_are_the_default_models():
    weights = pin(similarity.DEFAULT_MODEL)
    shipped = similarity.shipped_vectors(weights)
    assert tuple(shipped) == similarity.DISTRACTORS + similarity.as_lettering(
        similarity.DISTRACTORS
    )
    sample = tuple(shipped)[::23]
    encoded = dual_encoder.DualEncoder(weights, Runtime()).texts(sample)
    for text, vector in zip(sample, encoded.numpy(), strict=True):
        assert shipped[text] == pytest.approx(vector, abs=1e-4)
    assert not similarity.shipped_vectors(replace(weights, revision="0" * 40))


def test_a_window_is_what_the_models_own_head_makes_of_its_patches():
    encoder = dual_encoder.DualEncoder(pin(similarity.DEFAULT_MODEL), Runtime())
    picture, tower = Image.effect_mandelbrot((90, 60), (-2, -1, 1, 1), 50), encoder._model
    corner = (4 / 7, 0, 1, 2 / 7)
    attended, averaged = encoder.windows([picture.convert("RGB")], (corner,), (corner,))
    patches = tower.vision_model(**encoder._pixels([picture.convert("RGB")])).last_hidden_state
    inside = patches.unflatten(1, (14, 14))[:, :4, 8:].flatten(1, 2)
    for ours, tokens in ((attended, inside), (averaged, inside.mean(1, keepdim=True))):
        assert torch.cosine_similarity(ours[0], tower.vision_model.head(tokens)) > 0.99999


@pytest.mark.parametrize("family", ["CLIP", "Siglip", "Siglip2"])
def test_each_encoder_class_judges_senses_at_a_tiny_size(tmp_path, family):
    torch.manual_seed(0)
    tiny_dual_encoder(family, tmp_path)
    judge = load_judge(spec_with(f"similarity:{tmp_path}"), Runtime())
    for found in judge.assess(WORDS["palm"], [BLANK, BLANK.resize((9, 9))]):
        assert all(0 <= found.scores[sense] <= 1 for sense in ("tree", "hand"))
        assert bool(found.regions) == (family == "Siglip")


@pytest.mark.parametrize(("method", "sizes"), [("objects", [4, 1]), ("crops", [1] * 5)])
def test_a_words_images_are_judged_in_batches_by_default(cli, tmp_path, monkeypatch, method, sizes):
    tiny_dual_encoder("Siglip", tmp_path / "model")
    seen, assess = [], similarity.SimilarityJudge.assess

    def counted(judge, case, pictures):
        seen.append(len(pictures))
        return assess(judge, case, pictures)

    monkeypatch.setattr(similarity.SimilarityJudge, "assess", counted)
    judge = ("--judge", f"similarity:{tmp_path / 'model'}", "--judge-option", f"method={method}")
    work = ("--model", "pictograms", "--only", "palm", "--seeds", "0-4")
    cli("run", *work, *judge, "--out", tmp_path / "run")
    assert seen == sizes
