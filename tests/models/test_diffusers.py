import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import diffusers
import numpy as np
import pytest
import torch
import transformers
from diffusers.quantizers import DiffusersAutoQuantizer
from diffusers.utils import convert_state_dict_to_diffusers
from peft import LoraConfig, get_peft_model_state_dict
from safetensors.torch import save_file

from onesense import Model, OnesenseError, Runtime
from onesense.core.progress import within_memory
from onesense.core.runtime import Process
from onesense.models.generators import ModelSpec, _pipelines, generator_module
from onesense.models.generators.diffusers import DiffusersGenerator
from onesense.models.model_options import resolve_model
from onesense.models.pipeline_calls import uses_negative_prompt
from onesense.models.presets import PAPER_PRESETS, PRESETS
from onesense.models.weights import pin
from support.original_layout import original_tensors
from support.tiny_pipelines import BUILDERS, WIDTH, build, unet

CPU = Runtime(device="cpu")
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


@pytest.mark.parametrize("family", BUILDERS)
def test_each_pipeline_class_draws_by_seed_whatever_the_batch(tiny, family):
    negative = {} if family in ("flux", "flux2", "sana-sprint") else {"negative_prompt": "blur"}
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
        ("hidream", 100, []),
        ("flux2", 300, []),
        ("flux2", 400, ["text_encoder"]),  # Its system message counts too.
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


def by_hand(pipeline, **arguments):
    """What the pipeline draws when it is called as its card shows."""
    settings = {"height": 32, "width": 32, "num_inference_steps": 2}
    output = pipeline(
        prompt="palm", generator=torch.Generator().manual_seed(0), **settings | arguments
    )
    return np.asarray(output.images[0]).astype(int)


def evaluating(pipeline):
    for part in pipeline.components.values():
        if isinstance(part, torch.nn.Module):
            part.eval()
    return pipeline


@pytest.mark.parametrize(
    ("family", "markers", "metadata", "flag", "scheduler"),
    [
        ("sdxl", ["v_pred"], None, None, {"prediction_type": "v_prediction"}),
        ("sd", [], {"modelspec.prediction_type": "v"}, None, {"prediction_type": "v_prediction"}),
        (
            "sd",
            ["v_pred", "ztsnr"],
            None,
            None,
            {"prediction_type": "v_prediction", "rescale_betas_zero_snr": True},
        ),
        ("sd", [], None, "v_prediction", {"prediction_type": "v_prediction"}),
        ("sd", ["v_pred", "ztsnr"], None, "epsilon", {"prediction_type": "epsilon"}),
    ],
)
def test_a_checkpoint_predicts_what_its_markers_or_the_flag_say(
    tiny, tmp_path, family, markers, metadata, flag, scheduler
):
    pipeline, file = evaluating(build(family)), tmp_path / "tuned.safetensors"
    kept = "model.diffusion_model." if family == "sdxl" else ""
    tensors = {key: t for key, t in original_tensors(pipeline).items() if key.startswith(kept)}
    save_file(tensors | {marker: torch.tensor([]) for marker in markers}, file, metadata)
    pipeline.scheduler = pipeline.scheduler.from_config(pipeline.scheduler.config, **scheduler)
    drawn = draw(file, base=str(tiny(family)), prediction_type=flag)
    assert np.abs(drawn - by_hand(pipeline)).max() <= 1


def test_a_prediction_type_is_refused_where_the_scheduler_has_none(tiny):
    with pytest.raises(OnesenseError, match="has no prediction_type"):
        draw(tiny("flux"), prediction_type="v_prediction")


def test_qwen_image_is_guided_as_its_card_says(tiny):
    pipeline = evaluating(build("qwen-image"))
    guided = by_hand(pipeline, true_cfg_scale=4.0, negative_prompt=" ")
    assert (guided != by_hand(pipeline)).any()
    assert (draw(tiny("qwen-image")) == guided).all()
    stronger = by_hand(pipeline, true_cfg_scale=9.0, negative_prompt=" ")
    assert (stronger != guided).any()
    assert (draw(tiny("qwen-image"), guidance=9.0) == stronger).all()


def test_a_run_that_began_unguided_grows_unguided_and_says_so(tiny, caplog):
    model = Model(str(tiny("qwen-image")), size=32, steps=2)
    stored = replace(resolve_model(model, None, Runtime()), guidance=None, true_cfg_scale=None)
    assert resolve_model(model, stored, Runtime()) == stored
    source = generator_module("diffusers").load(stored, Runtime())
    assert (pixels(source.render("palm", [0])[0]) == by_hand(evaluating(build("qwen-image")))).all()
    assert "unguided" in caplog.text and not source.uses_negative_prompt


def test_flux2_draws_what_it_draws_with_its_processor(tiny):
    pipeline = evaluating(build("flux2"))
    expected = by_hand(pipeline)
    assert (draw(tiny("flux2")) == expected).all()
    live = DiffusersGenerator(pipeline, ModelSpec(source="py", size=32, steps=2))
    assert (pixels(live.render("palm", [0])[0]) == expected).all()


def test_hidream_takes_its_missing_language_model_from_its_base(tiny, tmp_path):
    model, llama = shutil.copytree(tiny("hidream"), tmp_path / "hidream"), tmp_path / "llama"
    for part in ("text_encoder_4", "tokenizer_4"):
        shutil.copytree(model / part, llama, dirs_exist_ok=True)
        shutil.rmtree(model / part)
    assert (draw(model, base=str(llama)) == draw(tiny("hidream"))).all()


def test_sana_sprint_takes_any_number_of_steps(tiny):
    assert (draw(tiny("sana-sprint"), steps=3) != draw(tiny("sana-sprint"))).any()


@pytest.mark.parametrize(
    ("family", "settings", "uses"),
    [
        ("sd", {}, True),
        ("sd", {"guidance": 1.0}, False),
        ("flux", {}, False),
        ("qwen-image", {}, True),
        ("qwen-image", {"guidance": 1.0}, False),
        ("hunyuan-image", {}, True),
    ],
)
def test_a_negative_prompt_is_said_to_work_just_where_it_moves_the_image(
    tiny, family, settings, uses
):
    source = generator(tiny(family), **settings)
    steered = pixels(source.render_steered("palm", "a tree", [0])[0])
    assert (steered != pixels(source.render("palm", [0])[0])).any() == uses
    assert source.uses_negative_prompt == uses


def test_a_model_that_takes_guidance_as_an_input_ignores_a_negative_prompt():
    pipeline = build("sd")
    assert uses_negative_prompt(pipeline, {})
    pipeline.unet = unet(cross_attention_dim=WIDTH, time_cond_proj_dim=8)
    assert not uses_negative_prompt(pipeline, {})
    evaluating(pipeline)
    assert (by_hand(pipeline, negative_prompt="a tree") == by_hand(pipeline)).all()


def test_an_images_negative_prompt_adds_to_the_models(tiny):
    (made,) = generator(tiny("sd"), negative_prompt="blur").render_steered("palm", "a tree", [0])
    assert (pixels(made) == draw(tiny("sd"), negative_prompt="blur, a tree")).all()


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError("CUDA out of memory"), RuntimeError("MPS backend out of memory")],
)
def test_running_out_of_memory_in_half_precision_sdxls_decoder_can_be_retried(tiny, error):
    spec = resolve_model(Model(str(tiny("sdxl")), size=16, steps=1, dtype="float16"), None, CPU)
    pipeline = _pipelines.load_pipeline(spec, CPU)
    source = DiffusersGenerator(pipeline, spec)
    expected = [source.render("palm", [seed]) for seed in (0, 1)]

    def fit_one(decoder, latents):
        if len(latents[0]) > 1:
            raise error

    pipeline.vae.decoder.register_forward_pre_hook(fit_one)
    assert list(within_memory(lambda seeds: source.render("palm", seeds), [[0, 1]])) == expected


def test_a_pipeline_too_large_for_the_gpu_names_offload(tiny, monkeypatch):
    def move(pipeline, device):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(diffusers.DiffusionPipeline, "to", move)
    with pytest.raises(OnesenseError, match=r"does not fit.*--offload model"):
        generator(tiny("sd"))


def test_each_process_quantizes_onto_its_own_gpu(tiny, monkeypatch):
    """torch is told of two GPUs, and diffusers' own quantizer says where it would load."""
    current, chosen = [0], []

    def exchange(index):
        current.append(index)
        return current[-2]

    def from_pretrained(name, quantization_config, **options):
        quantizer = DiffusersAutoQuantizer.from_config(quantization_config)
        chosen.append(quantizer.update_device_map(None))
        raise OnesenseError("No GPU is really here.")

    import bitsandbytes  # noqa: F401  It looks for CUDA as it is imported.

    cuda = {"is_available": lambda: True, "device_count": lambda: 2}
    cuda |= {"current_device": lambda: current[-1]}
    cuda |= {"_exchange_device": exchange, "_maybe_exchange_device": exchange}
    folder = str(tiny("flux"))
    for name, stand_in in cuda.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(_pipelines, "_large_components", lambda index: ["transformer"])
    monkeypatch.setattr(diffusers.FluxTransformer2DModel, "from_pretrained", from_pretrained)
    for rank in (0, 1):
        runtime = Runtime(process=Process(rank, 2, rank))
        spec = resolve_model(Model(folder, quantize="4bit"), None, runtime)
        with pytest.raises(OnesenseError, match="really here"):
            _pipelines.load_pipeline(spec, runtime)
    assert chosen == [{"": "cuda:0"}, {"": "cuda:1"}]


@pytest.mark.parametrize(("family", "large"), [("flux", 2), ("hidream", 3)])
def test_quantized_parts_reach_the_gpu_one_at_a_time_when_offloaded(
    tiny, monkeypatch, family, large
):
    """There is no GPU here, so a part counts as on it from its quantized load until it is moved."""
    on_gpu, crowds, folder = [], [], str(tiny(family))
    for base in (diffusers.ModelMixin, transformers.PreTrainedModel):

        def load(kind, *name, quantization_config=None, real=base.from_pretrained.__func__, **more):
            part = real(kind, *name, **more)
            if quantization_config:
                assert quantization_config.load_in_4bit
                on_gpu.append(part)
                crowds.append(len(on_gpu))
                part.to = lambda device: device == "cpu" and on_gpu.pop()
            return part

        monkeypatch.setattr(base, "from_pretrained", classmethod(load))
    spec = resolve_model(Model(folder, size=32, steps=2), None, CPU)
    spec = replace(spec, weights=replace(spec.weights, quantize="4bit"))
    pipeline = _pipelines._assemble(spec, is_offloaded=True)
    assert crowds == [1] * large and not on_gpu
    assert (pixels(DiffusersGenerator(pipeline, spec).render("palm", [0])[0]) == draw(folder)).all()


@pytest.mark.parametrize(
    ("name", "dtype"), [("StableCascadeDecoder", "bfloat16"), ("StableDiffusionXL", "float16")]
)
def test_half_precision_is_the_kind_that_the_model_supports(tmp_path, monkeypatch, name, dtype):
    (tmp_path / "model_index.json").write_text(f'{{"_class_name": "{name}Pipeline"}}')
    (tmp_path / "model.safetensors").touch()
    monkeypatch.setattr(Runtime, "torch_device", lambda self: "cuda:0")
    spec = ModelSpec(source="diffusers", weights=pin(str(tmp_path)))
    assert generator_module("diffusers").prepare(spec, Runtime()).dtype == dtype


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
        ({"prediction_type": "v"}, {}, "Unknown prediction type"),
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
