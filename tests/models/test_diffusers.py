from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from diffusers.utils import convert_state_dict_to_diffusers
from peft import LoraConfig, get_peft_model_state_dict
from safetensors.torch import save_file

from onesense import Model, OnesenseError, Runtime
from onesense.models.generators import generator_module
from onesense.models.model_options import resolve_model
from onesense.models.presets import PAPER_PRESETS, PRESETS
from onesense.models.weights import pin
from support.original_layout import original_tensors
from support.tiny_pipelines import build

FAMILY_OF_PRESET = {
    "sd3-medium": "sd3",
    "sd3.5-medium": "sd3",
    "sd3.5-large": "sd3",
    "sdxl": "sdxl",
    "playground-2.5": "sdxl",
    "flux-schnell": "flux",
    "flux-dev": "flux",
    "kandinsky-3": "kandinsky3",
    "pixart-alpha": "pixart-alpha",
    "pixart-sigma": "pixart-sigma",
    "cogview4": "cogview4",
}


def generator(path, **settings):
    model = Model(str(path), **{"size": 32, "steps": 2} | settings)
    return generator_module("diffusers").load(resolve_model(model, None, Runtime()), Runtime())


def pixels(rendering):
    assert rendering.error is None
    return np.asarray(rendering.picture).astype(int)


def shape_drawn(family):
    return (64, 64, 3) if family == "kandinsky3" else (32, 32, 3)  # It rounds sizes up to 64.


def draw(path, **settings):
    return pixels(generator(path, **settings).render("palm", [0])[0])


@pytest.mark.parametrize("family", sorted({"sd", *FAMILY_OF_PRESET.values()}))
def test_each_pipeline_class_draws_by_seed_whatever_the_batch(tiny, family):
    negative = {} if family == "flux" else {"negative_prompt": "blur"}
    source = generator(tiny(family), **negative)
    first, second = (pixels(made) for made in source.render("palm", [3, 4]))
    assert first.shape == shape_drawn(family)
    assert np.abs(first - second).max() > 10
    # Another batch size sums in another order, which can move a pixel by one level.
    assert np.abs(pixels(source.render("palm", [4])[0]) - second).max() <= 1
    assert (pixels(source.render("a crane", [4])[0]) != second).any()


@pytest.mark.parametrize("name", PAPER_PRESETS)
def test_each_presets_settings_suit_its_pipeline_class(tiny, name):
    module, weights = generator_module("diffusers"), pin(str(tiny(FAMILY_OF_PRESET[name])))
    spec = replace(PRESETS[name], weights=weights, variant=None, dtype=None, size=32, steps=2)
    (made,) = module.load(module.prepare(spec, Runtime()), Runtime()).render("palm", [0])
    assert pixels(made).shape == shape_drawn(FAMILY_OF_PRESET[name])
    assert PRESETS[f"{name}:card"].weights == PRESETS[name].weights


def test_a_pipelines_defaults_are_written_into_the_spec(tiny):
    spec = resolve_model(Model(str(tiny("sd3"))), None, Runtime(device="cpu"))
    assert (spec.steps, spec.guidance, spec.max_sequence_length) == (28, 7.0, 256)


def test_two_requests_at_once_equal_their_solo_results(tiny):
    source = generator(tiny("sd"), steps=6)
    requests = [("palm", [0]), ("crane", [1])] * 2
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda request: source.render(*request), requests))
    assert together == [source.render(*request) for request in requests]


@pytest.mark.parametrize(
    ("family", "length", "encoders"),
    [
        ("sd3", 70, []),
        ("sd3", 100, ["text_encoder", "text_encoder_2"]),
        ("sd3", 300, ["text_encoder", "text_encoder_2", "text_encoder_3"]),
        ("kandinsky3", 130, ["text_encoder"]),
        ("pixart-alpha", 121, ["text_encoder"]),
        ("pixart-sigma", 121, []),
    ],
)
def test_words_past_an_encoders_limit_are_reported_for_it(tiny, family, length, encoders):
    (made,) = generator(tiny(family)).render("a" * length, [0])
    assert [warning.split()[0] for warning in made.warnings] == encoders


@pytest.mark.parametrize(("fill", "cause"), [(float("nan"), "NaN"), (0.0, "blank")])
def test_a_nan_or_blank_image_is_a_failure_and_never_judged(cli, tmp_path, fill, cause):
    pipeline = build("sd")
    with torch.no_grad():
        pipeline.vae.decoder.conv_out.weight.fill_(fill)
    pipeline.save_pretrained(tmp_path / "broken")
    run = tmp_path / "run"
    report = cli(
        "run",
        "--only",
        "palm",
        "--model",
        tmp_path / "broken",
        "--steps",
        2,
        "--out",
        run,
        "--json",
    ).json
    assert (report["results"][0]["images"], report["results"][0]["failed"]) == (0, 1)
    (row,) = cli("export", run, "--all").lines
    assert cause in row["error"]
    assert (row["path"], row["scores"]) == (None, {})


def test_a_whole_checkpoint_file_draws_what_its_pipeline_draws(tiny, tmp_path):
    tuned = build("sd", seed=1)
    tuned.save_pretrained(tmp_path / "tuned")
    save_file(original_tensors(tuned), tmp_path / "tuned.safetensors")
    from_file = draw(tmp_path / "tuned.safetensors", base=str(tiny("sd")))
    assert np.abs(from_file - draw(tmp_path / "tuned")).max() <= 1
    assert np.abs(from_file - draw(tiny("sd"))).max() > 10


def test_a_denoiser_file_takes_the_rest_from_its_base(tiny, tmp_path):
    tuned = build("flux")
    tuned.transformer = build("flux", seed=1).transformer
    tuned.save_pretrained(tmp_path / "tuned")
    save_file(tuned.transformer.state_dict(), tmp_path / "tuned.safetensors")
    from_file = draw(tmp_path / "tuned.safetensors", base=str(tiny("flux")))
    assert np.abs(from_file - draw(tmp_path / "tuned")).max() <= 1
    assert np.abs(from_file - draw(tiny("flux"))).max() > 10


def test_a_lora_changes_images_by_its_scale(tiny, tmp_path):
    pipeline = build("sd")
    pipeline.unet.add_adapter(LoraConfig(target_modules=["to_v"], init_lora_weights=False))
    layers = convert_state_dict_to_diffusers(get_peft_model_state_dict(pipeline.unet))
    pipeline.save_lora_weights(tmp_path, layers, weight_name="style.safetensors")
    lora, plain = str(tmp_path / "style.safetensors"), draw(tiny("sd"))
    assert (draw(tiny("sd"), lora=lora) != plain).any()
    assert (draw(tiny("sd"), lora=lora, lora_scale=0.0) == plain).all()
    assert Model(str(tiny("sd")), lora=lora).shown_as == "tiny-sd+style"
    with pytest.raises(OnesenseError, match="LoRA"):
        draw(tiny("flux"), lora=lora)


@pytest.mark.parametrize(
    ("settings", "runtime", "cause"),
    [
        ({"quantize": "4bit"}, {"offload": "sequential"}, "cannot go with --offload sequential"),
        ({"quantize": "8bit"}, {}, "needs a GPU"),
        ({}, {"offload": "model"}, "none is in use"),
        ({"negative_prompt": "blur"}, {}, "does not use a negative prompt"),
    ],
)
def test_what_cannot_work_is_refused_before_loading(tiny, settings, runtime, cause):
    with pytest.raises(OnesenseError, match=cause):
        resolve_model(Model(str(tiny("flux")), **settings), None, Runtime(device="cpu", **runtime))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize(
    ("quantize", "offload"),
    [(None, "model"), (None, "sequential"), ("4bit", None), ("8bit", "model")],
)
def test_offload_and_quantization_draw_on_a_gpu(tiny, quantize, offload):
    runtime = Runtime(offload=offload)
    spec = resolve_model(
        Model(str(tiny("flux")), size=32, steps=2, quantize=quantize), None, runtime
    )
    (made,) = generator_module("diffusers").load(spec, runtime).render("palm", [0])
    assert pixels(made).shape == (32, 32, 3)
