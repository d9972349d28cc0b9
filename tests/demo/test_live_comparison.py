"""One comparison, without a page: its columns, its failures and its limits."""

import io
import json
import pickle
import zipfile
from dataclasses import replace

import pytest
from PIL import Image

from onesense import JudgeChoice, Model, Rewriting, Runtime
from onesense.demo.archive import as_zip
from onesense.demo.backend import Backend, Setup
from onesense.demo.comparison import Order, compare, preview
from onesense.demo.image_check import check_image
from onesense.demo.visitors import VisitorError
from onesense.detection import Detection, homonym_senses
from support import user_code
from support.demo_services import SECRET, classifier, image_provider, language_model
from support.servers import Response, completion


@pytest.fixture
def provider(serve, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", SECRET)
    return serve(image_provider)


@pytest.fixture
def setup(serve, provider):
    url = serve(language_model).url
    return Setup(
        models=(Model(provider.url, provider="hf-inference"),),
        rewriting=Rewriting(lm="writer", lm_url=url, translator="lm"),
        judges=(JudgeChoice("yes-probability:judge", url=url),),
        screened=False,
        runtime=Runtime(retries=0),
    )


def compared(setup, prompt, *answers, **options):
    *_, result = compare(Backend(setup), Order(prompt=prompt, answers=answers, **options))
    return result


def test_the_columns_share_their_seeds(setup, provider):
    result = compared(setup, "palm", "an open human hand", images=2, seed=5)
    assert {(r.json["inputs"], r.json["parameters"]["seed"]) for r in provider.requests} == {
        ("palm", 5),
        ("palm", 6),
        ("A palm stands in scene number 5.", 5),
        ("A palm stands in scene number 6.", 6),
        ("palm, an open human hand", 5),
        ("palm, an open human hand", 6),
    }
    assert {shot.finding.text for shot in result.shots} == {"shows both: tree, hand"}


@pytest.mark.parametrize(
    ("prompt", "note"), [("palm", "Answer a question"), ("a red apple", "nothing to ask")]
)
def test_without_an_answer_the_raw_image_is_reused(setup, provider, prompt, note):
    raw, _, clarified = compared(setup, prompt).shots
    assert clarified.picture is raw.picture and len(provider.requests) == 2
    assert note in clarified.notes[0]


@pytest.mark.parametrize(
    ("prompt", "answer", "failed"),
    [("an unwritable palm", "a tree", "expanded"), ("palm", "undrawable", "clarified")],
)
def test_a_failure_stays_in_its_column_and_tells_no_secret(setup, prompt, answer, failed):
    result = compared(setup, prompt, answer)
    for name, (shot,) in result.columns.items():
        assert (bool(shot.problem), bool(shot.picture)) == (name == failed, name != failed)
    record = zipfile.ZipFile(io.BytesIO(as_zip(result, Backend(setup)))).read("comparison.json")
    assert json.loads(record)["columns"][failed][0]["problem"]
    assert not [text for text in (SECRET, "/srv", "127.0.0.1") if text in record.decode()]


def test_a_rewrite_that_drops_the_answer_gives_way_to_appending(setup, serve):
    forgetful = Rewriting(lm="writer", lm_url=serve(lambda _: completion("a tall palm")).url)
    result = compared(replace(setup, rewriting=forgetful), "palm", "a human hand", join="rewrite")
    (shot,) = result.columns["clarified"]
    assert shot.prompt == "palm, a human hand" and "appended instead" in shot.notes[0]


def test_russian_is_translated_before_it_is_drawn(setup):
    raw, _, clarified = compared(setup, "кран у реки", "птица", russian=True).shots
    assert raw.prompt == "a crane by the river"
    assert clarified.prompt == "a crane by the river, a bird"
    assert raw.finding.text.startswith("shows none of: a construction crane")


def test_a_flagged_image_is_neither_shown_nor_downloaded(setup, tmp_path):
    screened = replace(setup, screened=True, screen=classifier(tmp_path, {"normal": 0, "nsfw": 2}))
    result = compared(screened, "palm", "a tree")
    assert {shot.problem for shot in result.shots} == {"Withheld by the content screen: nsfw."}
    files = zipfile.ZipFile(io.BytesIO(as_zip(result, Backend(screened)))).namelist()
    assert files == ["comparison.json"]


def test_zerogpu_loads_at_once_and_draws_inside_its_decorator(setup, tiny):
    calls = []

    def on_gpu(task):
        def lend(*arguments):  # The platform sends both ways between processes.
            calls.append(arguments)
            return pickle.loads(pickle.dumps(task(*pickle.loads(pickle.dumps(arguments)))))

        return lend

    model = Model(str(tiny("sd")), size=32, steps=1)
    backend = Backend(replace(setup, models=(model,), runtime=Runtime(device="cpu")), on_gpu)
    assert backend.source_if_known(None).name == "tiny-sd"
    *_, result = compare(backend, Order(prompt="palm", answers=("a tree",)), judged=False)
    assert [shot.picture.size for shot in result.shots] == [(32, 32)] * len(calls) != []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prompt": " \n"}, "Type a prompt"),
        ({"prompt": "a" * 5001}, "limit is 5,000"),
        ({"answers": ("a" * 201,)}, "limit is 200"),
        ({"answers": ("a",) * 13}, "12 answers"),
        ({"answers": ({},)}, "must be text"),
        ({"images": 5}, "from 1 to 4"),
        ({"seed": -1}, "seed must be"),
        ({"seed": 0.5}, "seed must be"),
        ({"seed": None}, "seed must be"),
        ({"join": "lost_much"}, "joined by one of"),
        ({"model": "pictograms"}, "not offered"),
    ],
)
def test_an_order_past_a_limit_is_refused_before_any_work(setup, provider, options, cause):
    with pytest.raises(VisitorError, match=cause):
        next(compare(Backend(setup), Order(**{"prompt": "palm"} | options)))
    assert not provider.requests


def test_an_upload_that_cannot_be_checked_is_explained(setup, tmp_path):
    Image.new("1", (5001, 5000)).save(tmp_path / "huge.png")
    (tmp_path / "text.png").write_text("not an image")
    for name, word, cause in [
        ("huge.png", "palm", "too large"),
        ("text.png", "palm", "damaged"),
        ("text.png", " ", "Type a prompt"),
    ]:
        with pytest.raises(VisitorError, match=cause) as refusal:
            check_image(Backend(setup), tmp_path / name, word)
        assert str(tmp_path) not in str(refusal.value)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--model", "sdxz"), "Unknown model"),
        (("--browse", "nowhere"), "Cannot browse"),
        (("--judge", "similarity,votes"), "one --judge"),
        (("--screen", "none", "--host", "0.0.0.0"), "keeps a screen"),
    ],
)
def test_bad_flags_are_refused_before_serving(cli, flags, cause):
    assert cause in cli("demo", *flags, code=2).err


def test_a_no_rules_its_reading_out(setup):
    senses = {reading.id: reading for reading in homonym_senses("date")}
    for denial in (f"not {senses['fruit'].phrase}", "Not the fruit"):
        (shot,) = compared(setup, "date", denial, join="replace").columns["clarified"]
        assert shot.prompt in ("a calendar date", "a romantic date")
        assert "that you left open" in shot.notes[0]
    replies = [f"not {senses[name].phrase}" for name in ("fruit", "calendar")]
    (shot,) = compared(setup, "date", *replies, join="replace").columns["clarified"]
    assert (shot.prompt, shot.notes) == ("a romantic date", [])


@pytest.mark.parametrize(
    ("answer", "label", "good"),
    [
        ("the tree", "As meant", True),
        ("a hand", "Not as meant", False),
        ("a pocket computer", "Not judged against your answer", None),
    ],
)
def test_own_words_are_judged_as_the_sense_they_name_or_not_at_all(setup, answer, label, good):
    sees_a_tree = JudgeChoice(lambda image, case: {r.id: r.id == "tree" for r in case.readings})
    result = compared(replace(setup, judges=(sees_a_tree,)), "palm", answer, join="replace")
    (shot,) = result.columns["clarified"]
    assert (shot.finding.labels[0], shot.finding.good) == (label, good)


@pytest.mark.parametrize(
    ("about", "clarified"),
    [
        (("lexical:crane:0",), "a bat and a heron"),
        ((), "a heron and a crane"),
        (("lexical:seal:0",), "a bat and a crane"),
    ],
)
def test_own_words_replace_the_word_that_was_asked_about(setup, about, clarified):
    setup = replace(setup, detection=Detection(detector="rules"))
    result = compared(setup, "a bat and a crane", "a heron", about=about, join="replace")
    assert result.columns["clarified"][0].prompt == clarified


def test_a_prompt_that_was_not_read_is_not_called_clear(setup):
    (shot,) = compared(setup, "кран у реки").columns["clarified"]
    assert "was not read" in shot.notes[0] and shot.picture and shot.finding is None


def test_steering_reaches_the_model_or_says_that_it_cannot(setup, provider):
    setup = replace(setup, models=(replace(setup.models[0], negative_prompt="blurry"),))
    (shot,) = compared(setup, "palm", "a palm tree", steered=True).columns["steered"]
    sent = [request.json["parameters"].get("negative_prompt") for request in provider.requests]
    assert "hand" in shot.negative_prompt and sent.count(f"blurry, {shot.negative_prompt}") == 1
    plain = replace(setup, models=(Model(lambda prompt, seed: Image.radial_gradient("L")),))
    (shot,) = compared(plain, "palm", "a palm tree", steered=True).columns["steered"]
    assert shot.negative_prompt is None and "takes no negative prompt" in shot.notes[0]


@pytest.mark.parametrize(
    ("hands", "kept", "label"),
    [
        ([0.9, 0.1], 1, "Try 2 passed"),
        ([0.9, 0.6, 0.8], 1, "No try passed; this is the best"),
        ([0.9, None], 0, "No try passed; this is the best"),
    ],
    ids=["mended", "never", "the model fails"],
)
def test_the_checked_column_keeps_its_best_try_and_shows_the_others(setup, hands, kept, label):
    seeds = [5]

    def draw(prompt, seed):
        seeds.extend({seed} - set(seeds))
        picture = Image.radial_gradient("L")
        picture.putpixel((0, 0), round(100 * hands[seeds.index(seed)]))
        return picture

    def judge(image, case):
        hand = image.getpixel((0, 0))[0] / 100
        return {r.id: hand if r.id.endswith("hand") else 1 for r in case.readings}

    setup = replace(setup, models=(Model(draw),), judges=(JudgeChoice(judge),))
    result = compared(setup, "palm", check=True, seed=5)
    (shot,), drawn = result.columns["checked"], seeds[: len(list(filter(None, hands)))]
    assert (len(seeds), shot.seed, shot.finding.labels) == (len(hands), seeds[kept], (label,))
    assert [attempt.seed for attempt in shot.rejected] == [s for s in drawn if s != shot.seed]
    assert all("in two senses" in attempt.finding.text for attempt in shot.rejected)
    assert any("Try 2 went unchecked" in note for note in shot.notes) == (None in hands)
    files = zipfile.ZipFile(io.BytesIO(as_zip(result, Backend(setup)))).namelist()
    assert {f"rejected-{attempt.seed}.png" for attempt in shot.rejected} <= set(files)


def test_each_reading_gets_one_preview(setup, provider):
    *_, result = preview(Backend(setup), Order(prompt="palm"))
    drawn = [request.json["inputs"] for request in provider.requests]
    assert list(result.columns) == ["a palm tree", "an open human hand"]
    assert drawn == ["a palm tree", "a palm of a hand"]


def test_a_paid_servers_time_out_is_not_told_as_a_bad_scene(setup, serve, monkeypatch):
    monkeypatch.setenv("ONESENSE_API_KEY", SECRET)
    writer = Rewriting(lm="slow", lm_url=serve(lambda request: Response(status=504)).url)
    (shot,) = compared(replace(setup, rewriting=writer), "palm").columns["expanded"]
    assert "server failed" in shot.problem


def test_a_model_too_large_for_the_gpu_is_loaded_only_once(setup, tiny, monkeypatch):
    moves = []

    def move(pipeline, device):
        moves.append(device)
        raise RuntimeError("CUDA out of memory")

    backend = Backend(replace(setup, models=(Model(str(tiny("sd"))),)))
    monkeypatch.setattr("diffusers.DiffusionPipeline.to", move)
    assert backend.source(None).control and backend.source(None).control
    assert len(moves) == 1


def test_a_model_that_failed_to_load_is_tried_again(setup, tmp_path):
    file = tmp_path / "model.py"
    backend = Backend(replace(setup, models=(Model(f"py:{file}:draw"),)))
    assert backend.source(None).control
    file.write_text(user_code.MODEL)
    *_, result = compare(backend, Order(prompt="palm"), judged=False)
    assert (result.source.control, result.shots[0].picture.size) == (False, (8, 8))


@pytest.mark.parametrize("word", ["palms", "a palm", "The Palm"])
def test_a_word_to_check_may_be_written_as_in_a_prompt(setup, tmp_path, word):
    Image.radial_gradient("L").save(tmp_path / "mine.png")
    assert check_image(Backend(setup), tmp_path / "mine.png", word).score.shows == ["tree", "hand"]
