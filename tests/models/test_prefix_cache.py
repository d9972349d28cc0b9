import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import DynamicCache, Qwen2Config, Qwen2ForCausalLM

from onesense.models.local.prefix_cache import PrefixCache

TOKENS = st.integers(0, 19)
ENDINGS = st.lists(st.lists(TOKENS, min_size=3, max_size=3), min_size=1, max_size=4)


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    config = Qwen2Config(
        vocab_size=20,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.5,
        use_sliding_window=True,
        sliding_window=4,
        layer_types=["full_attention", "sliding_attention"],
    )
    return Qwen2ForCausalLM(config).eval().requires_grad_(False)


@settings(max_examples=30)
@given(st.lists(TOKENS, max_size=6), st.lists(ENDINGS, min_size=2, max_size=3), st.data())
def test_batches_that_lose_rows_get_the_logits_of_whole_texts(model, start, batches, data):
    def last_logits(rows, **options):
        return model(input_ids=torch.tensor(rows), **options).logits[:, -1]

    prefix = DynamicCache(config=model.config)
    if start:
        last_logits([start], cache=prefix)
    caches = PrefixCache(prefix, most_rows=4, most_tokens=len(start) + 3)
    for endings in batches:
        cache = caches.for_batch(len(endings))
        last_logits([ending[:2] for ending in endings], cache=cache)
        kept = sorted(data.draw(st.sets(st.sampled_from(range(len(endings))), min_size=1)))
        cache.batch_select_indices(torch.tensor(kept))
        torch.testing.assert_close(
            last_logits([endings[row][2:] for row in kept], cache=cache),
            last_logits([start + endings[row] for row in kept]),
            atol=1e-3,
            rtol=0,
        )
