"""Random-weight instances of the real CLIP-like classes."""

import transformers

from support.tiny_pipelines import tokenizer


def tiny_dual_encoder(family, folder):
    tower = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    }
    text = tower | {"vocab_size": 100, "bos_token_id": 0, "eos_token_id": 2, "pad_token_id": 0}
    config = getattr(transformers, f"{family}Config")(
        text_config=text, vision_config=tower | {"patch_size": 16}
    )
    getattr(transformers, f"{family}Model")(config).save_pretrained(folder)
    images = getattr(transformers, f"{family}ImageProcessorPil")()
    getattr(transformers, f"{family}Processor")(images, tokenizer(64)).save_pretrained(folder)
