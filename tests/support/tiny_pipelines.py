"""Random-weight instances of the real pipeline classes. Their images mean nothing."""

import string
import sys
from importlib import import_module
from importlib.util import find_spec

import diffusers as d
import torch
import transformers as t
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WIDTH = 32
CLIP_TOKENS = 77
CHAT = "{% for m in messages %}{% for c in m.content %}{{ c.text }} {% endfor %}{% endfor %}"
DECODER = {
    "vocab_size": 100,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "pad_token_id": 0,
    "bos_token_id": 0,
    "eos_token_id": 2,
}


def tokenizer(limit):
    """One token for each character, so a test can count them."""
    vocabulary = ["<pad>", "<unk>", "</s>", *string.ascii_letters, *string.digits, *",.?"]
    core = Tokenizer(models.BPE({v: i for i, v in enumerate(vocabulary)}, [], unk_token="<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 2)])
    special = {"pad_token": "<pad>", "unk_token": "<unk>", "eos_token": "</s>"}
    return t.PreTrainedTokenizerFast(tokenizer_object=core, model_max_length=limit, **special)


def clip(kind=t.CLIPTextModel, **options):
    sizes = {"hidden_size": WIDTH, "intermediate_size": 37, "projection_dim": WIDTH}
    special = {"bos_token_id": 0, "eos_token_id": 2, "pad_token_id": 0}
    layers = {"num_hidden_layers": 2, "num_attention_heads": 4}
    return kind(t.CLIPTextConfig(vocab_size=100, **sizes, **special, **layers, **options))


def t5(width=WIDTH):
    config = t.T5Config(vocab_size=100, d_model=width, d_kv=8, d_ff=37, num_layers=1, num_heads=4)
    return t.T5EncoderModel(config)


def vae(kind=d.AutoencoderKL, **options):
    return kind(
        block_out_channels=(8, 8),
        down_block_types=("DownEncoderBlock2D",) * 2,
        up_block_types=("UpDecoderBlock2D",) * 2,
        norm_num_groups=4,
        latent_channels=4,
        **options,
    )


def unet(**options):
    return d.UNet2DConditionModel(
        sample_size=16,
        block_out_channels=(8, 16),
        layers_per_block=1,
        norm_num_groups=4,
        attention_head_dim=2,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        **options,
    )


def sd():
    return d.StableDiffusionPipeline(
        vae=vae(),
        text_encoder=clip(),
        tokenizer=tokenizer(CLIP_TOKENS),
        unet=unet(cross_attention_dim=WIDTH),
        # An ancestral sampler draws noise at every step, which has to follow the seed too.
        scheduler=d.EulerAncestralDiscreteScheduler(steps_offset=1),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )


def sdxl():
    return d.StableDiffusionXLPipeline(
        vae=vae(),
        text_encoder=clip(),
        text_encoder_2=clip(t.CLIPTextModelWithProjection),
        tokenizer=tokenizer(CLIP_TOKENS),
        tokenizer_2=tokenizer(CLIP_TOKENS),
        unet=unet(
            cross_attention_dim=2 * WIDTH,
            addition_embed_type="text_time",
            addition_time_embed_dim=8,
            projection_class_embeddings_input_dim=6 * 8 + WIDTH,
        ),
        scheduler=d.EulerDiscreteScheduler(),
    )


def sd3():
    return d.StableDiffusion3Pipeline(
        transformer=d.SD3Transformer2DModel(
            sample_size=16,
            patch_size=1,
            in_channels=4,
            out_channels=4,
            num_layers=1,
            attention_head_dim=8,
            num_attention_heads=4,
            caption_projection_dim=WIDTH,
            joint_attention_dim=2 * WIDTH,
            pooled_projection_dim=2 * WIDTH,
        ),
        scheduler=d.FlowMatchEulerDiscreteScheduler(),
        vae=vae(shift_factor=0.06),
        text_encoder=clip(t.CLIPTextModelWithProjection),
        text_encoder_2=clip(t.CLIPTextModelWithProjection),
        text_encoder_3=t5(2 * WIDTH),
        tokenizer=tokenizer(CLIP_TOKENS),
        tokenizer_2=tokenizer(CLIP_TOKENS),
        tokenizer_3=tokenizer(512),
    )


def flux():
    return d.FluxPipeline(
        transformer=d.FluxTransformer2DModel(
            in_channels=16,
            num_layers=1,
            num_single_layers=1,
            attention_head_dim=16,
            num_attention_heads=2,
            joint_attention_dim=WIDTH,
            pooled_projection_dim=WIDTH,
            axes_dims_rope=(4, 4, 8),
        ),
        scheduler=d.FlowMatchEulerDiscreteScheduler(),
        vae=vae(shift_factor=0.06),
        text_encoder=clip(),
        text_encoder_2=t5(),
        tokenizer=tokenizer(CLIP_TOKENS),
        tokenizer_2=tokenizer(512),
    )


def pixart(kind):
    transformer = d.PixArtTransformer2DModel(
        sample_size=16,
        num_layers=1,
        attention_head_dim=8,
        num_attention_heads=3,
        caption_channels=WIDTH,
        cross_attention_dim=24,
    )
    return kind(tokenizer(512), t5(), vae(), transformer, d.DPMSolverMultistepScheduler())


def kandinsky3():
    return d.Kandinsky3Pipeline(
        tokenizer=tokenizer(512),
        text_encoder=t5(),
        unet=d.Kandinsky3UNet(
            time_embedding_dim=4,
            groups=2,
            attention_head_dim=4,
            layers_per_block=3,
            block_out_channels=(32, 64),
            cross_attention_dim=4,
            encoder_hid_dim=WIDTH,
        ),
        scheduler=d.DDPMScheduler(beta_schedule="squaredcos_cap_v2"),
        movq=d.VQModel(
            block_out_channels=(32,) * 4,
            down_block_types=("DownEncoderBlock2D",) * 4,
            up_block_types=("UpDecoderBlock2D",) * 4,
            latent_channels=4,
            norm_num_groups=4,
            norm_type="spatial",
            num_vq_embeddings=12,
        ),
    )


def cogview4():
    glm = t.GlmConfig(
        vocab_size=100,
        hidden_size=WIDTH,
        intermediate_size=8,
        num_hidden_layers=2,
        num_attention_heads=4,
        head_dim=8,
        pad_token_id=0,
        eos_token_id=2,
    )
    transformer = d.CogView4Transformer2DModel(
        in_channels=4,
        out_channels=4,
        num_layers=1,
        attention_head_dim=4,
        num_attention_heads=4,
        text_embed_dim=WIDTH,
        time_embed_dim=8,
        condition_dim=4,
        sample_size=16,
    )
    scheduler = d.FlowMatchEulerDiscreteScheduler(
        use_dynamic_shifting=True, time_shift_type="linear"
    )
    return d.CogView4Pipeline(tokenizer(1024), t.GlmModel(glm), vae(), transformer, scheduler)


def qwen_vl(**tokens):
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [1, 1, 2]}
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
    config = t.Qwen2_5_VLConfig(
        text_config=DECODER | {"rope_parameters": rope},
        vision_config=vision | {"out_hidden_size": 16},
        **tokens,
    )
    return t.Qwen2_5_VLForConditionalGeneration(config)


def qwen_image():
    return d.QwenImagePipeline(
        scheduler=d.FlowMatchEulerDiscreteScheduler(),
        vae=d.AutoencoderKLQwenImage(
            base_dim=8,
            z_dim=4,
            dim_mult=[1, 2],
            num_res_blocks=1,
            temperal_downsample=[False],
            latents_mean=[0.0] * 4,
            latents_std=[1.0] * 4,
        ),
        text_encoder=qwen_vl(),
        tokenizer=tokenizer(1024),
        transformer=d.QwenImageTransformer2DModel(
            in_channels=16,
            out_channels=4,
            num_layers=1,
            attention_head_dim=16,
            num_attention_heads=2,
            joint_attention_dim=16,
            axes_dims_rope=(8, 4, 4),
        ),
    )


def pixtral_processor():
    """The real class, which imports one function from a module that needs torchvision."""
    package = "transformers.models.pixtral"
    plain = import_module(f"{package}.image_processing_pil_pixtral")
    if not find_spec("torchvision"):
        sys.modules.setdefault(f"{package}.image_processing_pixtral", plain)
    kind = import_module(f"{package}.processing_pixtral").PixtralProcessor
    words = tokenizer(2048)
    words.bos_token = "</s>"
    return kind(plain.PixtralImageProcessorPil(), words, chat_template="{{ bos_token }}" + CHAT)


def flux2():
    vision = {"model_type": "pixtral", "hidden_size": 16, "intermediate_size": 16}
    vision |= {"num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32}
    # The pipeline reads layers 10, 20 and 30.
    text = DECODER | {"model_type": "mistral", "num_hidden_layers": 30, "head_dim": 8}
    return d.Flux2Pipeline(
        scheduler=d.FlowMatchEulerDiscreteScheduler(),
        vae=vae(d.AutoencoderKLFlux2),
        text_encoder=t.Mistral3ForConditionalGeneration(
            t.Mistral3Config(text_config=text, vision_config=vision)
        ),
        tokenizer=pixtral_processor(),
        transformer=d.Flux2Transformer2DModel(
            in_channels=16,
            num_layers=1,
            num_single_layers=1,
            attention_head_dim=16,
            num_attention_heads=2,
            joint_attention_dim=3 * 16,
            axes_dims_rope=(4, 4, 4, 4),
        ),
    )


def hidream():
    long_clip = {"kind": t.CLIPTextModelWithProjection, "max_position_embeddings": 248}
    return d.HiDreamImagePipeline(
        scheduler=d.FlowMatchEulerDiscreteScheduler(),
        vae=vae(shift_factor=0.06),
        text_encoder=clip(**long_clip),
        tokenizer=tokenizer(CLIP_TOKENS),
        text_encoder_2=clip(**long_clip),
        tokenizer_2=tokenizer(CLIP_TOKENS),
        text_encoder_3=t5(),
        tokenizer_3=tokenizer(512),
        text_encoder_4=t.LlamaForCausalLM(t.LlamaConfig(**DECODER)),
        tokenizer_4=tokenizer(512),
        transformer=d.HiDreamImageTransformer2DModel(
            patch_size=2,
            in_channels=4,
            out_channels=4,
            num_layers=1,
            num_single_layers=1,
            attention_head_dim=8,
            num_attention_heads=2,
            caption_channels=[WIDTH, 16],
            text_emb_dim=2 * WIDTH,
            axes_dims_rope=(4, 2, 2),
            max_resolution=(32, 32),
            llama_layers=(0, 1),
        ),
    )


def hunyuan_image():
    return d.HunyuanImagePipeline(
        scheduler=d.FlowMatchEulerDiscreteScheduler(),
        vae=d.AutoencoderKLHunyuanImage(
            in_channels=3,
            out_channels=3,
            latent_channels=4,
            block_out_channels=(32, 32),
            layers_per_block=1,
            spatial_compression_ratio=2,
            sample_size=32,
            scaling_factor=0.5,
        ),
        text_encoder=qwen_vl(),
        tokenizer=tokenizer(2048),
        text_encoder_2=t5(),
        tokenizer_2=tokenizer(512),
        transformer=d.HunyuanImageTransformer2DModel(
            in_channels=4,
            out_channels=4,
            num_attention_heads=2,
            attention_head_dim=8,
            num_layers=1,
            num_single_layers=1,
            num_refiner_layers=1,
            text_embed_dim=16,
            text_embed_2_dim=WIDTH,
            rope_axes_dim=(4, 4),
        ),
        guider=d.AdaptiveProjectedMixGuidance(),
    )


def sana_sprint():
    blocks = {
        "block_types": "ResBlock",
        "block_out_channels": (8, 8),
        "layers_per_block": (1, 1),
        "qkv_multiscales": ((), ()),
    }
    halves = {f"{half}_{k}": v for half in ("encoder", "decoder") for k, v in blocks.items()}
    return d.SanaSprintPipeline(
        tokenizer=tokenizer(2048),
        text_encoder=t.Gemma2Model(t.Gemma2Config(**DECODER, head_dim=8)),
        vae=d.AutoencoderDC(latent_channels=4, **halves),
        transformer=d.SanaTransformer2DModel(
            in_channels=4,
            out_channels=4,
            num_attention_heads=2,
            attention_head_dim=4,
            num_layers=1,
            num_cross_attention_heads=2,
            cross_attention_head_dim=4,
            cross_attention_dim=8,
            caption_channels=16,
            guidance_embeds=True,
        ),
        scheduler=d.SCMScheduler(),
    )


BUILDERS = {
    "sd": sd,
    "sdxl": sdxl,
    "sd3": sd3,
    "flux": flux,
    "pixart-alpha": lambda: pixart(d.PixArtAlphaPipeline),
    "pixart-sigma": lambda: pixart(d.PixArtSigmaPipeline),
    "kandinsky3": kandinsky3,
    "cogview4": cogview4,
    "qwen-image": qwen_image,
    "flux2": flux2,
    "hidream": hidream,
    "hunyuan-image": hunyuan_image,
    "sana-sprint": sana_sprint,
}


def build(family, seed=0):
    torch.manual_seed(seed)
    return BUILDERS[family]()
