"""The guard in front of real pipelines: what it stands in for, and which prompts it reads."""

import copy
import pickle
from functools import wraps

import diffusers
import numpy as np
import pytest
import torch
from PIL import Image

import onesense
from onesense import AmbiguityWarning, Model, Runtime, guard
from onesense.models.generators import generator_module
from onesense.models.model_options import resolve_model

QUICK = {"num_inference_steps": 1, "height": 32, "width": 32, "output_type": "np"}
BIRD = {"prefer": {"crane": "bird"}}


def sent(prompt=None, prompt_2=None, negative_prompt=None, negative_prompt_2=None, **more):
    return prompt, prompt_2, negative_prompt, negative_prompt_2


def load(tiny, family):
    pipeline = diffusers.AutoPipelineForText2Image.from_pretrained(tiny(family))
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def test_flux_gets_its_second_prompt_fixed(tiny):
    pipeline, fixed = load(tiny, "flux"), onesense.fix("a bass").prompt

    def draw(source, text):
        return source(
            prompt="a pier", prompt_2=text, generator=torch.manual_seed(0), **QUICK
        ).images

    assert (draw(guard(pipeline), "a bass") == draw(pipeline, fixed)).all()
    assert (draw(pipeline, "a bass") != draw(pipeline, fixed)).any()


def test_every_negative_prompt_is_steered():
    fixed, fixes = onesense.fix("a bass"), []
    rivals, draw = fixed.negative_prompt, guard(sent, on_fix=fixes.append)
    assert draw("a bass", negative_prompt_2="fog") == (fixed.prompt, None, rivals, f"fog, {rivals}")
    assert draw(["a pier"], ["a bass"]) == (["a pier"], [fixed.prompt], [rivals], None)
    assert draw("a pier", "a bass", "a", "b") == ("a pier", fixed.prompt, "a", f"b, {rivals}")
    assert [fix.original for fix in fixes] == ["a bass", "a pier", "a bass", "a pier", "a bass"]


@pytest.mark.parametrize(
    ("settled", "word", "rival"),
    [
        ("a construction crane", "construction", "bird"),
        ("a whooping crane", "bird", "construction"),
    ],
)
def test_a_sense_that_one_prompt_settles_holds_in_the_other(settled, word, rival):
    first, second, *_ = guard(sent)("a crane", settled)
    assert word in first and rival not in first + second


def test_a_word_in_two_prompts_is_asked_about_once():
    asked = []
    first, second, *_ = guard(sent, ask=lambda a: asked.append(a) or "a heron")(
        "a crane", "a crane"
    )
    assert (first, second, len(asked)) == ("a heron", "a heron", 1)


def test_embeddings_pass_with_a_note(tiny):
    pipeline = load(tiny, "sd")
    embeddings, _ = pipeline.encode_prompt("a bass", "cpu", 1, False)
    with pytest.warns(AmbiguityWarning, match="prompt_embeds") as caught:
        assert len(guard(pipeline)(prompt_embeds=embeddings, **QUICK).images) == 1
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_an_edit_is_left_alone():
    picture, edit = Image.new("RGB", (8, 8)), "make the bass bigger"
    for given in ({"image": picture}, {"control_image": [np.zeros(3)]}, {"photo": picture}):
        assert guard(sent, ask=pytest.fail)(edit, **given) == (edit, None, None, None)
    for given in ({"image": None}, {"ip_adapter_image": picture}, {"num_images": 2}):
        assert guard(sent)("a bass", **given)[0] != "a bass"


def test_a_guarded_pipeline_is_still_a_pipeline(tiny):
    pipeline = load(tiny, "sd")
    guarded = guard(pipeline)
    assert isinstance(guarded, diffusers.StableDiffusionPipeline)
    assert diffusers.AutoPipelineForImage2Image.from_pipe(guarded).unet is pipeline.unet

    def draw(source, prompt, steps):
        spec = resolve_model(Model(source, size=32, steps=steps), None, Runtime())
        return generator_module(spec.source).load(spec, Runtime()).render(prompt, [0])

    assert draw(guarded, "a pier", 2) == draw(pipeline, "a pier", 2) != draw(guarded, "a pier", 3)
    assert draw(guarded, "a bass", 2) != draw(pipeline, "a bass", 2)


@pytest.mark.parametrize(
    "again", [copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_is_guarded_too(again):
    assert again(guard(sent))("a bass")[0] == onesense.fix("a bass").prompt


def test_steering_adds_to_a_built_in_negative_prompt():
    real = diffusers.Cosmos2TextToImagePipeline

    class Echo(real):
        @wraps(real.__call__)
        def __call__(self, prompt, negative_prompt=None):
            return negative_prompt

    guarded = guard(object.__new__(Echo))
    assert guarded("a pier") is None
    assert guarded("a bass").startswith("The video captures")
    assert guarded("a bass").endswith(onesense.fix("a bass").negative_prompt)


def test_the_vocabulary_chooses_the_sense():
    assert "bird" in guard(sent, vocabulary=BIRD)("a crane")[0]
    assert guard(sent, vocabulary={"keep": ["crane"]})("a crane")[0] == "a crane"
