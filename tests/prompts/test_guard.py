import diffusers
import numpy as np
import pytest
import torch

import onesense
from onesense import AmbiguityWarning, Rewriting, guard
from support.servers import completion, scene_writer

CLEAR = "a bass leaping from a lake"


def echo(prompt, **options):
    return prompt


def writing_with(serve, respond):
    return Rewriting(lm="w", lm_url=serve(respond).url)


def test_a_guarded_pipeline_draws_the_clarified_prompt(tiny):
    pipeline = diffusers.AutoPipelineForText2Image.from_pretrained(tiny("sd"))
    guarded = guard(pipeline, ask=lambda found: found.readings[0].phrase).to("cpu")

    def draw(source, prompt):
        return np.asarray(
            source(prompt=prompt, num_inference_steps=2, generator=torch.manual_seed(0)).images[0]
        )

    clarified = f"a bass, {onesense.detect('a bass')[0].readings[0].phrase}"
    assert (draw(guarded, "a bass") == draw(pipeline, clarified)).all()
    assert (draw(guarded, "a bass") != draw(pipeline, "a bass")).any()
    guarded.scheduler = diffusers.DDIMScheduler.from_config(guarded.scheduler.config)
    assert isinstance(pipeline.scheduler, diffusers.DDIMScheduler)


def test_only_ambiguous_prompts_are_expanded(serve):
    draw = guard(echo, rewriting=writing_with(serve, scene_writer), seed=7)
    assert draw([CLEAR, "crane", "a nurse"]) == [
        CLEAR,
        "A crane stands in scene number 7.",
        "a nurse",
    ]


def test_an_expansion_that_picks_a_persons_gender_is_not_used(serve):
    draw = guard(
        echo,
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
    assert cli("detect", "", "--json").json == {"prompt": "", "ambiguities": [], "risks": []}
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
