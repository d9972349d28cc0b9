import json
from functools import partial

import diffusers
import numpy as np
import pytest
import torch

import onesense
from onesense import AmbiguityWarning, Rewriting, guard
from support.servers import Response, completion, scene_writer

CLEAR = "a bass leaping from a lake"


def echo(prompt, **options):
    return prompt


def steerable(prompt, negative_prompt="blurry"):
    return prompt, negative_prompt


def writing_with(serve, respond):
    return Rewriting(lm="w", lm_url=serve(respond).url)


def test_a_guarded_pipeline_draws_the_clarified_prompt(tiny):
    pipeline = diffusers.AutoPipelineForText2Image.from_pretrained(tiny("sd"))
    guarded = guard(pipeline, ask=lambda found: found.readings[0].phrase).to("cpu")

    def draw(source, prompt):
        return np.asarray(
            source(prompt=prompt, num_inference_steps=2, generator=torch.manual_seed(0)).images[0]
        )

    guitar = onesense.detect("a bass")[0].readings[0].phrase
    steered = partial(pipeline, negative_prompt="largemouth fish")
    assert (draw(guarded, "a bass") == draw(steered, guitar)).all()
    assert (draw(guarded, "a bass") != draw(pipeline, guitar)).any()
    assert (draw(guarded, "a bass") != draw(pipeline, "a bass")).any()
    guarded.scheduler = diffusers.DDIMScheduler.from_config(guarded.scheduler.config)
    assert isinstance(pipeline.scheduler, diffusers.DDIMScheduler)


def test_by_default_the_likeliest_sense_is_put_in_place_and_the_caller_is_told(caplog):
    fixes = []
    sent = guard(steerable, on_fix=fixes.append)("a crane at dawn, 35mm --no machine")
    assert sent == ("a crane bird at dawn, 35mm --no machine", "blurry, construction machine")
    assert [(c.span, c.replacement) for c in fixes[0].changes] == [("crane", "crane bird")]
    assert guard(echo)("a crane --no bird") == "a construction crane --no bird"
    assert '"crane" became "construction crane"' in caplog.text


def test_a_risk_is_fixed_and_open_structure_and_looks_are_only_reported():
    draw = guard(steerable)
    assert draw("a baseball bat inside a spooky cave", None) == (
        "a wooden baseball bat inside a spooky cave",
        "leathery-winged mammal",
    )
    for prompt in ("a llama and a goose flying", "a nurse"):
        with pytest.warns(AmbiguityWarning, match="is ambiguous"):
            assert draw(prompt) == (prompt, "blurry")


@pytest.mark.filterwarnings("error")
def test_kinds_and_confidence_choose_what_the_guard_acts_on():
    assert guard(echo, kinds=["structural"])("a nurse and a crane") == "a nurse and a crane"
    assert guard(echo, min_confidence=1, kinds=["lexical"])("a crane") == "a crane"


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        (None, ["", "construction machine"]),
        ("fog,", ["fog,", "fog, construction machine"]),
        (["a", "Construction machine"], ["a", "Construction machine"]),
    ],
)
def test_each_prompt_of_a_batch_gets_its_own_negative_prompt(given, sent):
    draw = guard(steerable, ask=lambda found: "the bird")
    assert draw((CLEAR, "a crane"), given) == ((CLEAR, "a crane bird"), sent)
    assert draw(prompt=[CLEAR], negative_prompt=given) == ([CLEAR], given)


def test_a_function_that_names_no_negative_prompt_gets_one_only_on_request():
    def options(prompt, **given):
        return given

    assert guard(options)("a bass") == {}
    assert list(guard(options, steer=True)("a bass")) == ["negative_prompt"]
    assert guard(steerable, steer=False)("a bass")[1] == "blurry"


@pytest.mark.parametrize(
    ("kind", "options", "steers"),
    [
        ("sd", {}, True),
        ("sd", {"guidance_scale": 0}, False),
        ("flux", {}, False),
        ("flux", {"true_cfg_scale": 3}, True),
    ],
)
def test_a_pipeline_is_steered_only_where_that_changes_the_image(tiny, kind, options, steers):
    pipeline, fixes = diffusers.AutoPipelineForText2Image.from_pretrained(tiny(kind)), []
    options = options | {"num_inference_steps": 1, "height": 32, "width": 32, "output_type": "np"}
    guarded = guard(pipeline, on_fix=fixes.append)
    drawn = guarded("a bass", generator=torch.manual_seed(0), **options).images
    plain = pipeline(fixes[0].prompt, generator=torch.manual_seed(0), **options).images
    assert bool(fixes[0].negative_prompt) == bool((drawn != plain).any()) == steers


def test_a_bare_word_is_expanded_with_the_users_template(serve):
    server = serve(lambda request: completion("A crane wades through reeds."))
    writer = Rewriting(lm="w", lm_url=server.url)
    draw = guard(echo, template="As JSON {x}: {prompt}!", rewriting=writer)
    assert draw("crane --ar 2:3") == "A crane wades through reeds --ar 2:3"
    assert server.requests[0].json["messages"] == [
        {"role": "user", "content": "As JSON {x}: crane!"}
    ]
    assert draw("a crane --no machine") == "a crane bird --no machine"
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "reply", [Response({"error": {"message": "no"}}, 400), Response({}), Response([])]
)
def test_a_failed_server_never_stops_the_picture(serve, reply):
    writer = writing_with(serve, lambda request: reply)
    with pytest.warns(AmbiguityWarning, match="not expanded"):
        assert guard(echo, rewriting=writer)("crane") == "a crane bird"
    with pytest.warns(AmbiguityWarning, match="not expanded"):
        assert guard(echo, "expand", rewriting=writer)("a crane") == "a crane"


def test_a_chat_model_detects_for_the_guard_in_any_language(serve):
    found = {"kind": "lexical", "span": "Schloss", "question": "Welches?", "confidence": 0.9}
    found["readings"] = ["ein Vorhängeschloss", "ein Palast"]
    replies = iter([completion(json.dumps({"ambiguities": [found], "risks": []}))])
    writer = writing_with(serve, lambda request: next(replies, Response({}, 400)))
    draw = guard(echo, detector="lm", rewriting=writer)
    assert draw("ein Schloss im Nebel") == "ein Vorhängeschloss im Nebel"
    with pytest.warns(AmbiguityWarning, match="not checked"):
        assert draw("eine Bank") == "eine Bank"


def test_a_language_model_that_cannot_load_never_stops_the_picture(tmp_path):
    with pytest.warns(AmbiguityWarning, match="not expanded"):
        assert guard(echo, "expand", rewriting=Rewriting(lm=str(tmp_path)))("crane") == "crane"


def test_only_ambiguous_prompts_are_expanded(serve):
    draw = guard(echo, "expand", rewriting=writing_with(serve, scene_writer), seed=7)
    assert draw([CLEAR, "crane", "a nurse"]) == [
        CLEAR,
        "A crane stands in scene number 7.",
        "a nurse",
    ]


def test_an_expansion_that_picks_a_persons_gender_is_not_used(serve):
    draw = guard(
        echo,
        "expand",
        rewriting=writing_with(serve, lambda r: completion("A nurse waves her arm at a crane.")),
    )
    with pytest.warns(AmbiguityWarning, match="appearance"):
        assert draw("a nurse and a crane") == "a nurse and a crane"


@pytest.mark.parametrize(
    ("prompt", "message"), [("a bass", "is ambiguous"), ("пальма", "not checked")]
)
def test_reporting_warns_and_changes_nothing(prompt, message):
    with pytest.warns(AmbiguityWarning, match=message) as caught:
        assert guard(echo, "report")(prompt) == prompt
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_a_clear_prompt_and_a_skipped_question_pass_through():
    assert guard(echo, "report")(CLEAR) == CLEAR
    assert guard(echo, ask=lambda found: None)("a bass") == "a bass"


def test_the_detect_command(cli, tmp_path):
    (tmp_path / "p.txt").write_text(f"A Bass\n\n{CLEAR}\nпальма\n", encoding="utf-8")
    result = cli("detect", "--file", tmp_path / "p.txt", "--json", code=2)
    bass, clear, foreign = result.lines
    assert [(a["kind"], a["span"]) for a in bass["ambiguities"]] == [("lexical", "Bass")]
    assert (clear["ambiguities"], foreign["ambiguities"]) == ([], None)
    assert "line 4" in result.err
    assert cli("detect", "", "--json").json == {"prompt": ""} | {
        key: [] for key in ("ambiguities", "risks", "senses", "unwanted", "notes")
    }
    assert "English" in cli("detect", "🐘🐦", code=2).err
    assert "limit" in cli("detect", "word " * 10_000, code=2).err


def test_a_users_file_gets_readings_from_detection(cli, serve, tiny, tmp_path):
    (tmp_path / "p.txt").write_text(f"a photo of a seal\n{CLEAR}\n")
    cli(
        *("run", "--benchmark", tmp_path / "p.txt", "--strategy", "raw,expanded,clarified"),
        *("--lm", "w", "--lm-url", serve(scene_writer).url, "--model", tiny("sd"), "--steps", 2),
        *("--judge", "none", "--out", tmp_path / "run"),
    )
    clarified = [
        r["prompt"] for r in cli("export", tmp_path / "run").lines if r["strategy"] == "clarified"
    ]
    senses = onesense.detect("a photo of a seal")[0].readings
    assert clarified == [*(f"a photo of a seal, {sense.phrase}" for sense in senses), CLEAR]
