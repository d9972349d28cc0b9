import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import SiglipConfig, SiglipModel
from transformers.pytorch_utils import Conv1D

from onesense.models.local.cpu_kernels import has_int8, pack_weights, tune, use_int8, use_onednn

needs_onednn = pytest.mark.skipif(
    not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN"
)


@needs_onednn
@given(st.lists(st.integers(0, 5), max_size=3), st.booleans(), st.booleans())
@torch.inference_mode()
def test_onednn_gives_the_same_numbers(leading, bias, strided):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(6, 9, bias=bias), Conv1D(4, 9))
    inputs = torch.randn(*leading, 12)[..., ::2] if strided else torch.randn(*leading, 6)
    expected = model(inputs)
    use_onednn(model)
    assert not {torch.nn.Linear, Conv1D} & set(map(type, model))
    torch.testing.assert_close(model(inputs), expected)
    pack_weights(model)
    torch.testing.assert_close(model(inputs), expected)


def tiny_siglip():
    torch.manual_seed(0)
    tower = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2}
    tower |= {"num_attention_heads": 2}
    vision = tower | {"image_size": 32, "patch_size": 8}
    return SiglipModel(SiglipConfig(text_config=tower, vision_config=vision)).eval()


@pytest.mark.skipif(not has_int8(), reason="int8 needs oneDNN on x86")
@torch.inference_mode()
def test_int8_is_close_and_an_image_does_not_depend_on_its_batch():
    model, pixels = tiny_siglip(), torch.randn(2, 3, 32, 32)
    exact = model.get_image_features(pixels).pooler_output
    use_int8(model)
    rounded = model.get_image_features(pixels).pooler_output
    assert 1e-4 < (rounded - exact).norm() / exact.norm() < 0.05
    beside_a_bright_one = torch.stack([pixels[0], 100 * pixels[1]])
    found = model.get_image_features(beside_a_bright_one).pooler_output
    torch.testing.assert_close(found[0], rounded[0])


@needs_onednn
@pytest.mark.parametrize("instructions", ["AVX2", "AVX512"])
@torch.inference_mode()
def test_a_tuned_encoder_suits_its_processor_and_gives_the_same_numbers(instructions, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: instructions)
    model, pixels = tiny_siglip(), torch.randn(2, 3, 32, 32)
    expected = model.get_image_features(pixels).pooler_output
    tune(model)
    block, is_wide = model.vision_model.encoder.layers[0].mlp, instructions == "AVX512"
    assert isinstance(block.activation_fn, torch.nn.Identity) == is_wide
    assert isinstance(block.fc2, torch.nn.Linear) != is_wide
    torch.testing.assert_close(model.get_image_features(pixels).pooler_output, expected)
