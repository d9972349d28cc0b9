"""Single checkpoint files: what they are based on, what they predict, and loading them."""

from pathlib import Path
from typing import Any

import diffusers
from diffusers.loaders.single_file_utils import fetch_diffusers_config, load_single_file_checkpoint
from huggingface_hub import snapshot_download
from safetensors import safe_open

from onesense.core.errors import OnesenseError
from onesense.models.weights import Weights, loading, pin

# Checkpoints with these keys carry their own text encoders and autoencoder.
_WHOLE_PIPELINE_KEYS = ("cond_stage_model.", "conditioner.")
# Empty tensors, by ComfyUI's and AUTOMATIC1111's convention. diffusers reads neither.
_V_PREDICTION_KEY, _ZERO_TERMINAL_SNR_KEY = "v_pred", "ztsnr"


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


def marked_scheduler_settings(weights: Weights) -> dict[str, str | bool]:
    """What a checkpoint file says of its training that its base model's scheduler may not."""
    if not is_checkpoint_file(weights):
        return {}
    with loading(weights):
        if weights.name.endswith(".safetensors"):
            with safe_open(weights.name, "pt") as file:
                keys, metadata = set(file.keys()), file.metadata() or {}
        else:
            keys, metadata = set(load_single_file_checkpoint(weights.name)), {}
    settings: dict[str, str | bool] = {}
    if _V_PREDICTION_KEY in keys or metadata.get("modelspec.prediction_type") == "v":
        settings["prediction_type"] = "v_prediction"
    if _ZERO_TERMINAL_SNR_KEY in keys:
        settings["rescale_betas_zero_snr"] = True
    return settings


def load_checkpoint(
    kind: Any, index: dict[str, Any], checkpoint: Weights, base: Weights, options: dict[str, Any]
) -> Any:
    folder = base.name
    if not base.is_local:
        patterns = ["*.json", "*.txt", "*.model"]
        folder = snapshot_download(base.name, revision=base.revision, allow_patterns=patterns)
    tensors = load_single_file_checkpoint(checkpoint.name)
    if any(key.startswith(_WHOLE_PIPELINE_KEYS) for key in tensors):
        return kind.from_single_file(checkpoint.name, config=folder, **options)
    name = "transformer" if "transformer" in index else "unet"
    denoiser = getattr(diffusers, index[name][1]).from_single_file(
        tensors, config=folder, subfolder=name, dtype=options["dtype"]
    )
    return kind.from_pretrained(
        base.name, revision=base.hub_revision, **options, **{name: denoiser}
    )
