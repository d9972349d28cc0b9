"""Linear layers through oneDNN, on the CPUs where torch's default library is slow.

torch multiplies float32 matrices with MKL, which does not use an AMD processor's widest
instructions. oneDNN ships in the same wheel and does, at the same precision. It also has
the int8 kernels.
"""

import platform
from pathlib import Path

import torch
from transformers.activations import GELUTanh
from transformers.pytorch_utils import Conv1D

from onesense.core.errors import OnesenseError

# Packed weights cannot be read as a matrix, so only models known not to do that get them.
_PACKED_MODELS = ("blip", "gpt2", "idefics3", "llama", "siglip", "siglip_text_model")
_FUSED_BLOCKS = ("SiglipMLP", "Idefics3VisionMLP")
_Activation = tuple[str, list[float], str]
_NO_ACTIVATION: _Activation = ("none", [], "")


def onednn_is_faster() -> bool:
    processors = Path("/proc/cpuinfo")
    is_amd = processors.is_file() and b"AuthenticAMD" in processors.read_bytes()
    return is_amd and torch.backends.mkldnn.is_available()


def has_int8() -> bool:
    return (
        platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()
    )


def use_int8(model: torch.nn.Module) -> None:
    """For the image encoder's layers, where nearly all of a judge's time goes."""
    if not hasattr(model, "vision_model"):
        raise OnesenseError("The precision int8 is for models like SigLIP and BLIP.")
    for block in list(model.vision_model.encoder.modules()):
        for name, layer in list(block.named_children()):
            if type(layer) is torch.nn.Linear:
                setattr(block, name, _Int8(layer))


def tune(model: torch.nn.Module) -> None:
    """For inference only. Subclasses of the layers, such as quantized ones, are left alone."""
    use_onednn(model)
    if model.config.model_type in _PACKED_MODELS:
        pack_weights(model)


def use_onednn(model: torch.nn.Module) -> None:
    for name, layer in model.named_modules():
        if "vision_model." in name and not _has_avx512():
            continue  # With AVX2 alone, MKL is the faster on an image's hundreds of rows.
        if type(layer) in (torch.nn.Linear, Conv1D) and layer.weight.dtype == torch.float32:
            layer.__class__ = _Linear if type(layer) is torch.nn.Linear else _Conv1D


def pack_weights(model: torch.nn.Module) -> None:
    """Lay the weights out for oneDNN once, not at each call, and fuse the GELU that follows."""
    for block in list(model.modules()):
        for name, layer in list(block.named_children()):
            if isinstance(layer, _Linear | _Conv1D):
                weight = layer.weight if isinstance(layer, _Linear) else layer.weight.T
                setattr(block, name, _Packed(weight, layer.bias))
        fuses = type(block).__name__ in _FUSED_BLOCKS and isinstance(block.fc1, _Packed)
        # Without AVX-512, the fused GELU takes three times as long as torch's own.
        if fuses and isinstance(block.activation_fn, GELUTanh) and _has_avx512():
            block.fc1.activation, block.activation_fn = ("gelu", [], "tanh"), torch.nn.Identity()


def _has_avx512() -> bool:
    return bool(torch.backends.cpu.get_cpu_capability() == "AVX512")


class _Linear(torch.nn.Linear):
    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return _multiply(inputs, self.weight, self.bias)


class _Conv1D(Conv1D):
    """GPT-2's linear layer, which stores its weights transposed."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return _multiply(inputs, self.weight.T, self.bias)


class _Packed(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous())
        self.bias, self.activation = bias, _NO_ACTIVATION

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return _multiply(inputs, self.weight, self.bias, self.activation)


class _Int8(torch.nn.Module):
    """Each token has its own scale, so an image's result does not depend on its batch."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach()
        # Larger levels would overflow the 16-bit sums of processors without VNNI.
        self._scales = weight.abs().amax(1).clamp_min(1e-12) / 64
        levels = (weight / self._scales[:, None]).round().to(torch.int8)
        self._levels = torch.ops.onednn.qlinear_prepack(levels, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        bias = self._zeros.float() if layer.bias is None else layer.bias.detach()
        self._offsets = torch.stack([levels.sum(1) * self._scales, bias])

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.flatten(0, -2)
        least = rows.amin(1, keepdim=True)
        step = (rows.amax(1, keepdim=True) - least).clamp_min(1e-12) / 255
        levels = (rows / step).add_(0.5 - least / step).to(torch.uint8)
        weight = self._levels, self._scales, self._zeros
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *weight, None, 1.0, 0, torch.float32, *_NO_ACTIVATION
        )
        product.mul_(step).addmm_(torch.cat([least, torch.ones_like(least)], 1), self._offsets)
        return product.unflatten(0, inputs.shape[:-1])


def _multiply(
    inputs: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    activation: _Activation = _NO_ACTIVATION,
) -> torch.Tensor:
    shape = (*inputs.shape[:-1], weight.shape[0])
    if not inputs.numel():
        return inputs.new_empty(shape)
    rows = inputs.reshape(-1, inputs.shape[-1])
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, *activation).view(shape)
