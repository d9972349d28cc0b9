"""How much of a prompt each of a pipeline's text encoders reads."""

from typing import Any

from transformers import ProcessorMixin

# Fixed in these pipelines' source, by class and encoder.
_FIXED_LIMITS = {
    ("Kandinsky3Pipeline", ""): 128,
    ("HunyuanDiTPipeline", ""): 77,
    ("HunyuanDiTPipeline", "_2"): 256,
    ("HunyuanImagePipeline", ""): 1000,
}
_READS_QUOTED_TEXT_ONLY = ("HunyuanImagePipeline", "_2")
_HIDREAM_CLIP_TOKENS = 218


def truncation_warnings(pipeline: Any, prompt: str, most: int | None) -> tuple[str, ...]:
    """`most` is the call's `max_sequence_length`."""
    warnings, kind = [], pipeline.__class__.__name__
    for suffix in ("", "_2", "_3", "_4"):
        tokenizer = getattr(pipeline, f"tokenizer{suffix}", None)
        encoder = getattr(pipeline, f"text_encoder{suffix}", None)
        if tokenizer is None or encoder is None or (kind, suffix) == _READS_QUOTED_TEXT_ONLY:
            continue
        text = _in_chat(pipeline, tokenizer, prompt)
        if isinstance(tokenizer, ProcessorMixin):  # It would take the text for an image's address.
            tokenizer = tokenizer.tokenizer
        limit = _FIXED_LIMITS.get((kind, suffix)) or most or tokenizer.model_max_length
        if "CLIP" in type(encoder).__name__:
            is_long = kind == "HiDreamImagePipeline"
            limit = min(limit, _HIDREAM_CLIP_TOKENS) if is_long else tokenizer.model_max_length
        tokens = len(tokenizer(text, verbose=False).input_ids)
        if tokens > limit:
            warnings.append(
                f"text_encoder{suffix} reads {limit} of the prompt's {tokens} tokens"
                " and never sees its end"
            )
    return tuple(warnings)


def _in_chat(pipeline: Any, processor: Any, prompt: str) -> str:
    """FLUX.2 puts a system message before the prompt, and counts it against the limit."""
    if not (hasattr(pipeline, "system_message") and getattr(processor, "chat_template", None)):
        return prompt
    turns = {"system": pipeline.system_message, "user": prompt}
    return processor.apply_chat_template(
        [{"role": r, "content": [{"type": "text", "text": text}]} for r, text in turns.items()],
        tokenize=False,
    )
