"""Finding and loading a diffusers pipeline: from the Hub, a folder or one checkpoint file."""

import inspect
import json
import logging
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from huggingface_hub import errors, hf_hub_download

from onesense.core.errors import OnesenseError
from onesense.core.progress import fitting_in_memory
from onesense.core.runtime import Runtime
from onesense.models.generators import ModelSpec
from onesense.models.generators._checkpoints import (
    infer_base,
    is_checkpoint_file,
    load_checkpoint,
    marked_scheduler_settings,
)
from onesense.models.generators._classes import pipeline_class
from onesense.models.local.pretrained import bitsandbytes_options
from onesense.models.local.processors import load_processor
from onesense.models.weights import Weights, loading, pin

logger = logging.getLogger(__name__)

_INDEX = "model_index.json"
# HiDream's repositories leave out their fourth text encoder.
_HIDREAM_LLAMA = "meta-llama/Llama-3.1-8B-Instruct"
_PIXTRAL = "PixtralProcessor"
_TO_FIT = "Add --offload model, or --offload sequential for the least memory, or --quantize."


def base_of(spec: ModelSpec) -> Weights | None:
    """The model that gives the parts which `spec.weights` lacks."""
    assert spec.weights
    if is_checkpoint_file(spec.weights):
        return spec.base or infer_base(spec.weights)
    if _lacks_llama(spec.weights):
        return spec.base or pin(_HIDREAM_LLAMA)
    if spec.base:
        raise OnesenseError("--base goes with a single checkpoint file as --model.")
    return None


def described(spec: ModelSpec) -> tuple[Weights, dict[str, Any], Any]:
    """The repository or folder that describes the pipeline, its index, and its class."""
    assert spec.weights
    source = spec.base if spec.base and is_checkpoint_file(spec.weights) else spec.weights
    index = _index_of(source)
    return source, index, pipeline_class(str(index.get("_class_name")))


def _index_of(weights: Weights) -> dict[str, Any]:
    """Reading this one small file also shows whether a gated model is open to the user."""
    with loading(weights):
        if not weights.is_local:
            path = Path(hf_hub_download(weights.name, _INDEX, revision=weights.revision))
        elif not (path := Path(weights.name) / _INDEX).is_file():
            raise OnesenseError(f"{weights.name} is not a diffusers pipeline: it has no {_INDEX}.")
        return json.loads(path.read_text(encoding="utf-8"))


def check_placement(spec: ModelSpec, runtime: Runtime) -> None:
    """Refuse what the device cannot do, before gigabytes are fetched."""
    assert spec.weights
    on_gpu = runtime.torch_device().startswith(("cuda", "xpu"))
    if spec.weights.quantize and runtime.offload == "sequential":
        raise OnesenseError("--quantize cannot go with --offload sequential. Use --offload model.")
    if spec.weights.quantize and is_checkpoint_file(spec.weights):
        raise OnesenseError("--quantize needs a Hub model or a folder, not a checkpoint file.")
    if spec.weights.quantize and not on_gpu:
        raise OnesenseError("--quantize needs a GPU for image models, and none is in use.")
    if runtime.offload and runtime.torch_device() == "cpu":
        raise OnesenseError("--offload moves weights off a GPU, and none is in use.")


def load_pipeline(spec: ModelSpec, runtime: Runtime) -> Any:
    assert spec.weights
    check_placement(spec, runtime)
    device = runtime.torch_device()
    # Quantized parts load straight onto the current GPU.
    with _current_gpu(device) if spec.weights.quantize else nullcontext():
        pipeline = _assemble(spec, is_offloaded=bool(runtime.offload))
    _set_prediction_type(pipeline, spec)
    if spec.lora:
        _add_lora(pipeline, spec.lora, spec.lora_scale)
    with fitting_in_memory(spec.weights.name, _TO_FIT):
        if runtime.offload == "model":
            pipeline.enable_model_cpu_offload(device=device)
        elif runtime.offload == "sequential":
            pipeline.enable_sequential_cpu_offload(device=device)
        else:
            pipeline.to(device)
    if runtime.compile:
        for name in filter(_is_denoiser, pipeline.components):
            pipeline.components[name].compile()
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def _current_gpu(device: str) -> AbstractContextManager[object]:
    gpu = torch.device(device)
    return nullcontext() if gpu.index is None else torch.get_device_module(gpu).device(gpu.index)


def _assemble(spec: ModelSpec, is_offloaded: bool) -> Any:
    assert spec.weights and spec.dtype
    source, index, kind = described(spec)
    options: dict[str, Any] = {"dtype": getattr(torch, spec.dtype)}
    if "add_watermarker" in inspect.signature(kind.__init__).parameters:
        options["add_watermarker"] = False  # Otherwise on whenever its package is installed.
    if _lacks_llama(source):
        if is_checkpoint_file(spec.weights) or not spec.base:
            raise OnesenseError(f"{source.name} has no text_encoder_4. Use a folder that has one.")
        with loading(spec.base), fitting_in_memory(spec.base.name, _TO_FIT):
            options["tokenizer_4"] = load_processor(transformers.AutoTokenizer, spec.base)
            llama, where = transformers.LlamaForCausalLM, {"revision": spec.base.hub_revision}
            options["text_encoder_4"] = _large_part(
                llama, spec.base.name, spec, is_offloaded, where
            )
    with loading(spec.weights), fitting_in_memory(spec.weights.name, _TO_FIT):
        options |= _processors(index, source)
        if spec.weights.quantize:
            names = [name for name in _large_components(index) if name not in options]
            options |= _quantized_parts(kind, {n: index[n] for n in names}, spec, is_offloaded)
        # FLUX.2 gives its processor only text, and that class cannot be had without torchvision.
        text_only = [name for name, part in _components(index).items() if part == _PIXTRAL]
        options |= dict.fromkeys(text_only)
        if is_checkpoint_file(spec.weights):
            pipeline = load_checkpoint(kind, index, spec.weights, source, options)
        else:
            pipeline = _from_pretrained(kind, source, variant=spec.variant, **options)
        for name in text_only:
            tokenizer = load_processor(transformers.TokenizersBackend, source, name)
            pipeline.register_modules(**{name: tokenizer})
    return pipeline


def _from_pretrained(kind: Any, source: Weights, **options: Any) -> Any:
    if source.hub_revision and kind._load_connected_pipes:
        # diffusers would look for this commit in the prior's repository too.
        folder = kind.download(source.name, revision=source.revision, variant=options["variant"])
        return kind.from_pretrained(folder, **options)
    return kind.from_pretrained(source.name, revision=source.hub_revision, **options)


def _components(index: dict[str, Any]) -> dict[str, str]:
    """Each part's class name. The index also holds settings, some of them lists."""
    return {
        name: entry[1]
        for name, entry in index.items()
        if isinstance(entry, list) and len(entry) == 2 and isinstance(entry[1], str)
    }


def _is_denoiser(name: str) -> bool:
    return name in ("transformer", "unconditional_transformer", "unet")


def _large_components(index: dict[str, Any]) -> list[str]:
    """The denoiser and any language-model encoder. CLIP and the autoencoder are small."""
    return [
        name
        for name, kind in _components(index).items()
        if _is_denoiser(name) or (name.startswith("text_encoder") and "CLIP" not in kind)
    ]


def _processors(index: dict[str, Any], source: Weights) -> dict[str, Any]:
    """Vision-language encoders' processors, which diffusers could load only with torchvision."""
    kinds = {
        name: getattr(transformers, kind, object)
        for name, kind in _components(index).items()
        if kind.endswith("Processor") and kind != _PIXTRAL
    }
    return {
        name: load_processor(kind, source, name)
        for name, kind in kinds.items()
        if issubclass(kind, transformers.ProcessorMixin)
    }


def _lacks_llama(weights: Weights) -> bool:
    if _index_of(weights).get("_class_name") != "HiDreamImagePipeline":
        return False
    config = "text_encoder_4/config.json"
    if weights.is_local:
        return not Path(weights.name, config).is_file()
    with loading(weights):
        try:
            hf_hub_download(weights.name, config, revision=weights.revision)
        except errors.EntryNotFoundError:
            return True
    return False


def _quantized_parts(
    kind: Any, entries: dict[str, list[str]], spec: ModelSpec, is_offloaded: bool
) -> dict[str, Any]:
    """Loaded in turn, since diffusers would have them all on the GPU before it offloads any."""
    assert spec.weights
    folder = Path(spec.weights.name)
    if not spec.weights.is_local:
        revision = spec.weights.revision
        folder = Path(kind.download(spec.weights.name, revision=revision, variant=spec.variant))
    parts = {}
    for name, (library, class_name) in entries.items():
        # Some pipelines, such as Kolors, bring a class of their own.
        module = getattr(diffusers.pipelines, library, None) or import_module(library)
        has_variant = any((folder / name).glob(f"*.{spec.variant}*"))
        where = {"variant": spec.variant} if has_variant else {}
        parts[name] = _large_part(
            getattr(module, class_name), str(folder / name), spec, is_offloaded, where
        )
    return parts


def _large_part(
    kind: Any, name: str, spec: ModelSpec, is_offloaded: bool, where: dict[str, Any]
) -> Any:
    assert spec.weights and spec.dtype
    options = where | {"dtype": getattr(torch, spec.dtype)}
    if quantize := spec.weights.quantize:
        library = diffusers if issubclass(kind, diffusers.ModelMixin) else transformers
        settings = bitsandbytes_options(quantize, options["dtype"])
        options["quantization_config"] = library.BitsAndBytesConfig(**settings)
    part = kind.from_pretrained(name, **options)
    return part.to("cpu") if is_offloaded else part


def _set_prediction_type(pipeline: Any, spec: ModelSpec) -> None:
    assert spec.weights
    marked = marked_scheduler_settings(spec.weights)
    config = pipeline.scheduler.config if hasattr(pipeline, "scheduler") else {}
    if spec.prediction_type is None:
        if marked.get("prediction_type") not in (None, config.get("prediction_type")):
            logger.warning(
                "%s is marked as v-prediction, but this run began without that, so its images"
                " are noise. Use a new --label or run.",
                spec.weights.name,
            )
        return
    settings: dict[str, str | bool] = {"prediction_type": spec.prediction_type}
    if spec.prediction_type == "v_prediction":  # Predicting noise is undefined at zero SNR.
        settings = marked | settings
    scheduler = type(pipeline.scheduler)
    if missing := settings.keys() - inspect.signature(scheduler).parameters.keys():
        raise OnesenseError(
            f"This model's {scheduler.__name__} has no {min(missing)}. Leave out"
            " --prediction-type, or name a --base with another scheduler."
        )
    pipeline.scheduler = scheduler.from_config(config, **settings)


def _add_lora(pipeline: Any, lora: Weights, scale: float | None) -> None:
    if not hasattr(pipeline, "load_lora_weights"):
        raise OnesenseError(f"diffusers cannot put a LoRA on a {type(pipeline).__name__}.")
    path = Path(lora.name)
    with loading(lora):
        if is_checkpoint_file(lora):
            pipeline.load_lora_weights(str(path.parent), weight_name=path.name, adapter_name="lora")
        else:
            pipeline.load_lora_weights(lora.name, revision=lora.hub_revision, adapter_name="lora")
        # diffusers only logs a LoRA that matches no layer, and the base model would be measured.
        if not pipeline.get_list_adapters():
            raise OnesenseError(f"The LoRA {lora.name} matches no layer of this model.")
        pipeline.set_adapters(["lora"], [scale])
