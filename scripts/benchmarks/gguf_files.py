"""The default language and vision models as float32 GGUF files, which llama.cpp reads."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
import torch
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, AutoTokenizer


def write_language_model(name: str, path: Path) -> None:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    weights = dict(model.named_parameters())  # A tied output layer is left out.
    _write_llama(path, model.config, weights, AutoTokenizer.from_pretrained(name))


def write_vision_model(name: str, path: Path, projector: Path) -> None:
    model = AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)
    weights, config, tower = (
        dict(model.named_parameters()),
        model.config,
        model.config.vision_config,
    )
    seeing = {n: weights.pop(n) for n in list(weights) if "vision_model" in n or "connector" in n}
    text = {n.replace("text_model.", ""): tensor for n, tensor in weights.items()}
    _write_llama(path, config.text_config, text, AutoTokenizer.from_pretrained(name))

    file = gguf.GGUFWriter(projector, "clip")
    file.add_clip_has_vision_encoder(True)
    file.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    file.add_vision_use_gelu(True)
    file.add_vision_image_size(tower.image_size)
    file.add_vision_patch_size(tower.patch_size)
    file.add_vision_block_count(tower.num_hidden_layers)
    file.add_vision_embedding_length(tower.hidden_size)
    file.add_vision_feed_forward_length(tower.intermediate_size)
    file.add_vision_head_count(tower.num_attention_heads)
    file.add_vision_attention_layernorm_eps(tower.layer_norm_eps)
    file.add_vision_projection_dim(config.text_config.hidden_size)
    file.add_vision_projector_scale_factor(config.scale_factor)
    file.add_vision_image_mean([0.5] * 3)
    file.add_vision_image_std([0.5] * 3)
    _finish(file, seeing, gguf.MODEL_ARCH.MMPROJ, tower.num_hidden_layers)


def _write_llama(path: Path, config: Any, weights: dict[str, torch.Tensor], tokenizer: Any) -> None:
    file = gguf.GGUFWriter(path, "llama")
    file.add_context_length(config.max_position_embeddings)
    file.add_block_count(config.num_hidden_layers)
    file.add_embedding_length(config.hidden_size)
    file.add_feed_forward_length(config.intermediate_size)
    file.add_head_count(config.num_attention_heads)
    file.add_head_count_kv(config.num_key_value_heads)
    file.add_layer_norm_rms_eps(config.rms_norm_eps)
    file.add_rope_freq_base(config.rope_parameters["rope_theta"])
    _add_tokenizer(file, tokenizer, config.vocab_size)
    for name, tensor in weights.items():
        if "q_proj" in name or "k_proj" in name:
            # transformers rotates the two halves of a head, and llama.cpp neighbouring pairs.
            halves = tensor.unflatten(0, (-1, 2, config.head_dim // 2))
            weights[name] = halves.transpose(1, 2).flatten(0, 2)
    _finish(file, weights, gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)


def _add_tokenizer(file: Any, tokenizer: Any, size: int) -> None:
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    added, kinds = tokenizer.added_tokens_decoder, gguf.TokenType
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(tokenizer.convert_ids_to_tokens(range(size)))
    file.add_token_types([kinds.CONTROL if n in added else kinds.NORMAL for n in range(size)])
    file.add_token_merges([" ".join(pair) for pair in merges])
    file.add_bos_token_id(tokenizer.bos_token_id)
    file.add_eos_token_id(tokenizer.eos_token_id)
    file.add_add_bos_token(False)
    file.add_chat_template(tokenizer.chat_template)


def _finish(file: Any, weights: Mapping[str, torch.Tensor], family: Any, layers: int) -> None:
    names = gguf.get_tensor_name_map(family, layers)
    for name, tensor in weights.items():
        file.add_tensor(names.get_name(name, (".weight", ".bias")), tensor.detach().numpy())
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()
