"""Stand-ins for the models behind the comparison app. The prompt's words steer their faults."""

import hashlib

from PIL import Image

from onesense.core.pictures import encode
from support.servers import Response, completion, scene_writer

SECRET = "hf_secret"
LEAK = {"error": f"{SECRET} was refused by /srv/private/model"}
TRANSLATIONS = {"кран у реки": "a crane by the river", "птица": "a bird"}


def language_model(request):
    """Writes scenes, translates, and as a judge says yes to palm trees and hands alone."""
    instruction, *_ = messages = request.json["messages"]
    text = str(messages[-1]["content"])
    if request.json.get("logprobs"):
        seen = any(word in text.rpartition("'text'")[2] for word in ("tree", "hand"))
        return completion("Yes", top_logprobs={"Yes" if seen else "No": 0.0})
    if instruction["content"].startswith("Translate"):
        known = (english for russian, english in TRANSLATIONS.items() if russian in text)
        return completion(next(known, text))
    if text in TRANSLATIONS:  # A scene must be in its prompt's language.
        return completion(f"Ранним утром в лёгком тумане виден {text}.")
    return Response(LEAK, 500) if "unwritable" in text else scene_writer(request)


def image_provider(request):
    """Each prompt and seed gets a picture of its own."""
    if "undrawable" in request.json["inputs"]:
        return Response(LEAK, 403)
    return Response(encode(Image.frombytes("L", (8, 8), hashlib.sha512(request.body).digest())))


def classifier(folder, logits, flagging=None, **options):
    """A real image classifier that gives these logits, but the last label to `flagging`."""
    import torch
    import transformers

    config = transformers.ViTConfig(
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
        id2label=dict(enumerate(logits)),
        **options,
    )
    torch.manual_seed(0)
    model, processor = (
        transformers.ViTForImageClassification(config),
        transformers.ViTImageProcessor(),
    )
    model.classifier.weight.data.zero_()
    model.classifier.bias.data = torch.tensor(list(logits.values()), dtype=torch.float32)
    if flagging:  # Features have one length, so only that picture's own come this close to it.
        seen = (
            model.vit(**processor(flagging, return_tensors="pt")).last_hidden_state[0, 0].detach()
        )
        model.classifier.weight.data[-1] = 1000 * seen
        model.classifier.bias.data[-1] -= 995 * seen @ seen
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)
