"""Vision-language families on tiny random-weight models, and what is checked before a load."""

import pytest
import torch
import transformers as t
from PIL import Image
from transformers.models.auto import image_processing_auto
from transformers.video_processing_utils import VideoProcessorMixin

from onesense import OnesenseError, Runtime
from onesense.models.generators import _pipelines
from onesense.models.local.pretrained import load_pretrained
from onesense.models.local.processors import without_video
from onesense.models.local.vision import LocalVisionModel
from onesense.models.messages import Conversation, Sampling
from onesense.models.weights import pin
from support.tiny_pipelines import DECODER, qwen_vl, tokenizer

CPU = Runtime(device="cpu")
QWEN_TOKENS = {
    "image_token_id": "<|image_pad|>",
    "video_token_id": "<|video_pad|>",
    "vision_start_token_id": "<|vision_start|>",
    "vision_end_token_id": "<|vision_end|>",
}


def chat(image):
    part = f"{{{{ '{image}' if c.type == 'image' else c.text }}}}"
    return "{% for m in messages %}{% for c in m.content %}" + part + "{% endfor %}?{% endfor %}"


def words(*special):
    made = tokenizer(512)
    made.backend_tokenizer.post_processor = None  # Chat models add no end token.
    made.add_tokens(["Yes", "No"])
    made.add_tokens(list(special), special_tokens=True)
    return made


def qwen(kind, build, patch_size):
    text = words(*QWEN_TOKENS.values())
    ids = {name: text.convert_tokens_to_ids(token) for name, token in QWEN_TOKENS.items()}
    images = t.Qwen2VLImageProcessorPil(patch_size=patch_size)
    template = chat("<|vision_start|><|image_pad|><|vision_end|>")
    return build(**ids), without_video(kind)(
        images, text, VideoProcessorMixin(), chat_template=template
    )


def qwen3_vl(**tokens):
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
    vision |= {"out_hidden_size": 16, "deepstack_visual_indexes": [0]}
    text = DECODER | {"head_dim": 8, "rope_parameters": rope}
    config = t.Qwen3VLConfig(text_config=text, vision_config=vision, **tokens)
    return t.Qwen3VLForConditionalGeneration(config)


def smolvlm2():
    text = words("<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>")
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = t.SmolVLMConfig(
        text_config=DECODER | {"model_type": "llama"},
        vision_config=vision | {"num_attention_heads": 2, "image_size": 32, "patch_size": 8},
        image_token_id=text.convert_tokens_to_ids("<image>"),
        pad_token_id=0,
    )
    side = {"longest_edge": 32}
    images = t.SmolVLMImageProcessorPil(size=side, max_image_size=side)
    with pytest.MonkeyPatch.context() as patch:  # Only saving needs the class's own demands.
        patch.setattr("transformers.models.smolvlm.processing_smolvlm.num2words", str)
        kind = without_video(t.SmolVLMProcessor)
        processor = kind(images, text, VideoProcessorMixin(), 4, chat("<image>"))
    return t.SmolVLMForConditionalGeneration(config), processor


FAMILIES = {
    "qwen2.5-vl": lambda: qwen(t.Qwen2_5_VLProcessor, qwen_vl, 14),
    "qwen3-vl": lambda: qwen(t.Qwen3VLProcessor, qwen3_vl, 16),
    "smolvlm2": smolvlm2,
}


def saved(family, folder):
    torch.manual_seed(0)
    for part in FAMILIES[family]():
        part.save_pretrained(folder)
    return pin(str(folder))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_with_a_video_processor_loads_and_looks_at_the_image(family, tmp_path):
    model = LocalVisionModel(saved(family, tmp_path), CPU, 64)
    red, blue = (Image.new("RGB", (64, 64), colour) for colour in ("red", "blue"))
    questions = ["A palm?", "Is there a crane?"]
    together = model.yes_no(red, questions)
    assert all(yes > 0 and no > 0 for yes, no in together)
    assert together[1] == pytest.approx(model.yes_no(red, questions[1:])[0])
    assert together != model.yes_no(blue, questions)
    (reply,) = model.discuss([red], "Describe.")([Conversation(0, 0)], Sampling(0, 1, 3))
    assert not reply.finished  # Random weights run on to the limit.


@pytest.mark.parametrize("kind", [t.AutoProcessor, t.AutoImageProcessor])
def test_images_go_through_pillow_even_where_torchvision_is_installed(kind, tmp_path, monkeypatch):
    weights, backends = saved("qwen2.5-vl", tmp_path), []
    load_class = image_processing_auto._load_backend_class

    def recording(name, backend, *rest):
        backends.append(backend)
        return load_class(name, backend, *rest)

    monkeypatch.setattr(image_processing_auto, "is_torchvision_available", lambda: True)
    monkeypatch.setattr(image_processing_auto, "_load_backend_class", recording)
    load_pretrained(t.AutoModelForImageTextToText, kind, weights, CPU)
    assert backends == ["pil"]


def test_a_pipelines_processor_loads_from_its_subfolder(tmp_path):
    FAMILIES["qwen3-vl"]()[1].save_pretrained(tmp_path / "processor")
    index = {"processor": ["transformers", "Qwen3VLProcessor"], "text_encoder_layers": [2, 5]}
    loaded = _pipelines._processors(index, pin(str(tmp_path)))
    assert loaded["processor"].image_processor.patch_size == 16


class Unloadable:
    from_config = t.AutoModelForCausalLM.from_config

    @staticmethod
    def from_pretrained(*arguments, **options):
        raise torch.OutOfMemoryError("CUDA out of memory")


def test_a_bad_processor_is_found_before_the_weights_are_read(tmp_path):
    saved("qwen2.5-vl", tmp_path)
    with pytest.raises(OnesenseError, match=r"does not fit.*--judge-quantize"):
        load_pretrained(Unloadable, t.AutoProcessor, pin(str(tmp_path)), CPU)
    (tmp_path / "processor_config.json").write_text("{")
    with pytest.raises(OnesenseError, match="Cannot load the model"):
        load_pretrained(Unloadable, t.AutoProcessor, pin(str(tmp_path)), CPU)


def test_experts_that_will_not_shrink_are_named_before_loading(tmp_path, caplog):
    def warnings(config):
        caplog.clear()
        config.save_pretrained(tmp_path)
        tokenizer(8).save_pretrained(tmp_path)
        with pytest.raises(OnesenseError, match="does not fit"):
            load_pretrained(Unloadable, t.AutoTokenizer, pin(str(tmp_path), quantize="4bit"), CPU)
        return caplog.text

    sizes = {"num_hidden_layers": 48, "num_experts": 128, "moe_intermediate_size": 768}
    said = warnings(t.Qwen3MoeConfig(**sizes, head_dim=128))  # The shape of Qwen3-30B-A3B.
    assert "95% of its weights (58 GB" in said and "--lm-url" in said
    assert "shrink" not in warnings(t.Qwen3Config(**DECODER))


def test_bitsandbytes_does_leave_experts_unquantized(tmp_path):
    config = t.Qwen3MoeConfig(**DECODER, num_experts=2, num_experts_per_tok=1)
    t.Qwen3MoeForCausalLM(config).save_pretrained(tmp_path)
    tokenizer(8).save_pretrained(tmp_path)
    weights = pin(str(tmp_path), quantize="4bit")
    model, _ = load_pretrained(t.AutoModelForCausalLM, t.AutoTokenizer, weights, CPU)
    layer = model.model.layers[0]
    assert layer.self_attn.q_proj.weight.dtype == torch.uint8
    assert layer.mlp.experts.down_proj.dtype == torch.float32
