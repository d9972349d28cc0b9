import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers.pytorch_utils import Conv1D

from onesense.models.cpu_kernels import use_onednn


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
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
