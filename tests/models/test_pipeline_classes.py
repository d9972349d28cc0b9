"""Every pipeline class in diffusers, by signature: most cannot be built small."""

import inspect
from functools import wraps

import diffusers
import pytest
from diffusers.pipelines.auto_pipeline import AUTO_TEXT2IMAGE_PIPELINES_MAPPING

from onesense import OnesenseError
from onesense.models.generators import ModelSpec
from onesense.models.generators._classes import (
    pipeline_arguments,
    pipeline_class,
    with_call_defaults,
)
from onesense.models.generators.diffusers import DiffusersGenerator
from onesense.models.pipeline_calls import call_defaults

# Text-to-image by their documentation, though AutoPipelineForText2Image does not list them.
UNLISTED = """Bria BriaFibo Cosmos2TextToImage DreamLite ErnieImage Flux2KleinKV HiDreamImage
HunyuanImage Kandinsky5T2I LDMTextToImage LongCatImage OmniGen PRXPixel SanaSprint StableUnCLIP
Amused KandinskyV22 StableCascadeDecoder StableDiffusionXLImg2Img"""
OTHER_TASKS = """AceStep DDPM DiffusionGemma FluxControl FluxFill Helios HunyuanImageRefiner
KandinskyV22Prior Latte QwenImageEdit ShapE StableDiffusionControlNet StableDiffusionUpscale Wan
NoSuch"""


@pytest.fixture(scope="module")
def accepted():
    kinds = {}
    for name in (name for name in dir(diffusers) if name.endswith("Pipeline")):
        try:
            kinds[name] = pipeline_class(name)
        except OnesenseError:
            continue
    return kinds


def test_every_text_to_image_pipeline_is_accepted_and_other_tasks_are_not(accepted):
    listed = {kind.__name__ for kind in AUTO_TEXT2IMAGE_PIPELINES_MAPPING.values()}
    # That list also holds pipelines that need a control image, and two that make videos.
    wanted = {name for name in listed if "Control" not in name and "Helios" not in name}
    assert wanted | {f"{name}Pipeline" for name in UNLISTED.split()} <= accepted.keys()
    assert pipeline_class("LuminaText2ImgPipeline") is diffusers.LuminaPipeline
    assert not {f"{name}Pipeline" for name in OTHER_TASKS.split()} & accepted.keys()


@pytest.mark.parametrize("settings", [{}, {"steps": 3, "guidance": 2.0}])
def test_every_accepted_pipeline_takes_the_arguments_that_it_is_given(accepted, settings):
    for kind in accepted.values():
        defaults = call_defaults(kind)
        size = 64 if "height" in defaults else None
        spec = with_call_defaults(ModelSpec(source="diffusers", size=size, **settings), kind)
        arguments = pipeline_arguments(kind, spec)
        assert arguments.keys() <= defaults.keys(), kind  # `**kwargs` would swallow the rest.
        inspect.signature(kind.__call__).bind(None, prompt="palm", **arguments)
        assert with_call_defaults(spec, kind) == spec


@pytest.mark.parametrize("settings", [{}, {"steps": 12}, {"guidance": 4.0}])
def test_ideogram_accepts_its_guidance_at_any_number_of_steps(settings):
    kind = diffusers.Ideogram4Pipeline
    spec = with_call_defaults(ModelSpec(source="diffusers", size=64, **settings), kind)
    arguments = call_defaults(kind) | pipeline_arguments(kind, spec) | {"prompt": "palm"}
    pipeline = object.__new__(kind)
    vars(pipeline).update(vae_scale_factor=8, patch_size=2)
    checked = inspect.signature(pipeline.check_inputs).parameters
    pipeline.check_inputs(**{name: arguments[name] for name in checked})
    assert arguments["guidance_schedule"] is None or arguments["guidance_schedule"][0] == 7


@pytest.mark.parametrize(
    ("name", "switch"), [("ErnieImage", "use_pe"), ("LongCatImage", "enable_prompt_rewrite")]
)
def test_a_pipeline_does_not_rewrite_the_prompt_that_is_measured(name, switch):
    kind = pipeline_class(f"{name}Pipeline")
    assert call_defaults(kind)[switch]
    assert pipeline_arguments(kind, ModelSpec(source="diffusers"))[switch] is False


def test_prx_does_not_clean_the_prompt_that_is_measured():
    arguments = pipeline_arguments(diffusers.PRXPipeline, ModelSpec(source="diffusers"))
    assert arguments["skip_text_cleaning"] is True


@pytest.mark.parametrize("name", ["Cosmos2TextToImage", "BriaFibo2"])
def test_steering_adds_to_a_built_in_negative_prompt(name):
    real, sent = pipeline_class(f"{name}Pipeline"), []

    class Recording(real):
        components = {}  # noqa: RUF012

        @wraps(real.__call__)
        def __call__(self, *arguments, negative_prompt, **options):
            sent.append(negative_prompt)
            return ([],)

    pipeline = object.__new__(Recording)
    DiffusersGenerator(pipeline, ModelSpec(source="py")).render_steered("palm", "a tree", [0])
    built_in = inspect.getmodule(real).DEFAULT_NEGATIVE_PROMPT
    assert sent == [f"{built_in}, a tree"]
