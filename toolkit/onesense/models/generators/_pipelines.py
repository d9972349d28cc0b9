"""Finding and loading a diffusers pipeline: from the Hub, a folder or one checkpoint file."""

import inspect
import json
from pathlib import Path
from typing import Any

import diffusers
import torch
from diffusers.loaders.single_file_utils import fetch_diffusers_config, load_single_file_checkpoint
from diffusers.pipelines.auto_pipeline import AUTO_TEXT2IMAGE_PIPELINES_MAPPING
from diffusers.quantizers import PipelineQuantizationConfig
from huggingface_hub import hf_hub_download, snapshot_download

from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.models.generators import ModelSpec
from onesense.models.pretrained import bitsandbytes_options
from onesense.models.weights import Weights, loading, pin

_INDEX = "model_index.json"
# Checkpoints with these keys carry their own text encoders and autoencoder.
_WHOLE_PIPELINE_KEYS = ("cond_stage_model.", "conditioner.")


def is_checkpoint_file(weights: Weights) -> bool:
    return weights.is_local and Path(weights.name).is_file()


def infer_base(checkpoint: Weights) -> Weights:
    """The Hub model whose configuration diffusers matches to a checkpoint's tensors."""
    with loading(checkpoint):
        config = fetch_diffusers_config(load_single_file_checkpoint(checkpoint.name))
    try:
        return pin(config["pretrained_model_name_or_path"])
    except OnesenseError as error:
        raise OnesenseError(f"{error} Name the checkpoint's base model with --base.") from error


def pipeline_index(weights: Weights) -> dict[str, Any]:
    """Reading this one small file also shows whether a gated model is open to the user."""
    with loading(weights):
        if not weights.is_local:
            path = Path(hf_hub_download(weights.name, _INDEX, revision=weights.revision))
        elif not (path := Path(weights.name) / _INDEX).is_file():
            raise OnesenseError(f"{weights.name} is not a diffusers pipeline: it has no {_INDEX}.")
        return json.loads(path.read_text(encoding="utf-8"))


def pipeline_class(index: dict[str, Any]) -> Any:
    name = str(index.get("_class_name"))
    # An image-to-image or inpainting save of a model opens as its text-to-image pipeline.
    plain = name.replace("Img2Img", "").replace("Inpaint", "")
    for candidate in AUTO_TEXT2IMAGE_PIPELINES_MAPPING.values():
        if candidate.__name__ == plain:
            return candidate
    raise OnesenseError(f"{name} is not a text-to-image pipeline that diffusers knows.")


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
    assert spec.weights and spec.dtype
    check_placement(spec, runtime)
    base = spec.base or spec.weights
    index = pipeline_index(base)
    kind = pipeline_class(index)
    options: dict[str, Any] = {"dtype": getattr(torch, spec.dtype)}
    if "add_watermarker" in inspect.signature(kind.__init__).parameters:
        options["add_watermarker"] = False  # Otherwise on whenever its package is installed.
    if quantize := spec.weights.quantize:
        options["quantization_config"] = PipelineQuantizationConfig(
            quant_backend=f"bitsandbytes_{quantize}",
            quant_kwargs=bitsandbytes_options(quantize, options["dtype"]),
            components_to_quantize=_large_components(index),
        )
    with loading(spec.weights):
        if spec.base:
            pipeline = _load_checkpoint(kind, index, spec, options)
        else:
            pipeline = kind.from_pretrained(
                base.name, revision=base.hub_revision, variant=spec.variant, **options
            )
    if spec.lora:
        _add_lora(pipeline, spec.lora, spec.lora_scale)
    device = runtime.torch_device()
    if runtime.offload == "model":
        pipeline.enable_model_cpu_offload(device=device)
    elif runtime.offload == "sequential":
        pipeline.enable_sequential_cpu_offload(device=device)
    else:
        pipeline.to(device)
    if runtime.compile:
        pipeline.components["transformer" if "transformer" in index else "unet"].compile()
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def _large_components(index: dict[str, Any]) -> list[str]:
    """The denoiser and any language-model encoder. CLIP and the autoencoder are small."""
    return [
        name
        for name, entry in index.items()
        if name in ("transformer", "unet")
        or (name.startswith("text_encoder") and entry[1] and "CLIP" not in entry[1])
    ]


def _load_checkpoint(
    kind: Any, index: dict[str, Any], spec: ModelSpec, options: dict[str, Any]
) -> Any:
    assert spec.weights and spec.base
    base, folder = spec.base, spec.base.name
    if not base.is_local:
        patterns = ["*.json", "*.txt", "*.model"]
        folder = snapshot_download(base.name, revision=base.revision, allow_patterns=patterns)
    tensors = load_single_file_checkpoint(spec.weights.name)
    if any(key.startswith(_WHOLE_PIPELINE_KEYS) for key in tensors):
        return kind.from_single_file(spec.weights.name, config=folder, **options)
    name = "transformer" if "transformer" in index else "unet"
    options[name] = getattr(diffusers, index[name][1]).from_single_file(
        tensors, config=folder, subfolder=name, dtype=options["dtype"]
    )
    return kind.from_pretrained(base.name, revision=base.hub_revision, **options)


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
