"""What an image's own metadata says about how it was drawn."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from PIL import ExifTags, Image
from sd_parsers import parsers

from onesense.core.pictures import decoded

# The parsers alone: their library's EXIF cache can answer with the previous file's prompt, and it
# misreads ComfyUI's graphs for FLUX and ControlNet.
_PARSERS = {
    "Fooocus": parsers.FooocusParser(),
    "AUTOMATIC1111 or Forge": parsers.AUTOMATIC1111Parser(),
    "InvokeAI": parsers.InvokeAIParser(),
    "NovelAI": parsers.NovelAIParser(),
}
# The parser splits these at their commas, and takes a ControlNet's "Model" for the image's.
_QUOTED_SETTING = re.compile(r'"(?:\\.|[^\\"])*+"')
_TEXT_INPUTS = ("text", "prompt", "t5xxl", "text_g", "clip_l", "populated_text", "string", "value")
Graph = dict[str, dict[str, Any]]


def embedded_settings(path: Path) -> dict[str, str]:
    """The `tool`, `prompt`, `negative_prompt`, `seed` and `model`, as far as they are recorded."""
    with decoded(path, str(path)) as file:
        return parse_settings(_texts(file))


def parse_settings(texts: dict[str, str]) -> dict[str, str]:
    if "parameters" in texts:
        prompts, mark, settings = texts["parameters"].rpartition("\nSteps: ")
        settings = _QUOTED_SETTING.sub("", settings) if mark else settings
        texts = texts | {"parameters": prompts + mark + settings}
    for tool, parser in _PARSERS.items():
        with suppress(Exception):  # Metadata may hold anything, and is then another tool's.
            drawn = parser.parse(texts).samplers[0]
            return {
                "tool": tool,
                "prompt": drawn.prompts[0].value.strip(),
                "negative_prompt": ", ".join(part.value for part in drawn.negative_prompts),
                "seed": str(drawn.parameters.get("seed", "")),
                "model": _model_name(drawn.model and (drawn.model.name or drawn.model.hash)),
            }
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return _comfy_settings(json.loads(texts["prompt"]))
    return {}


def _texts(file: Image.Image) -> dict[str, str]:
    texts = {str(key): text for key, text in file.info.items() if isinstance(text, str)}
    if isinstance(block := file.info.get("exif"), bytes) and b"\nSteps: " in block[:100_000]:
        with suppress(UnicodeError):  # Bare text, in place of EXIF.
            texts.setdefault("parameters", block.removeprefix(b"Exif\0\0").decode())
    with suppress(Exception):
        exif = file.getexif()
        for text in exif.values():  # ComfyUI's WebP.
            if isinstance(text, str) and text.casefold().startswith("prompt:"):
                texts["prompt"] = text.partition(":")[2]
        comment = exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.UserComment]
        if isinstance(comment, bytes):  # Its first eight bytes name its encoding.
            comment = comment[8:].decode("utf-16-be" if comment[:7] == b"UNICODE" else "utf-8")
        texts["parameters"] = comment
    return texts


def _model_name(name: object) -> str:
    """Without the folder and suffix that some tools record."""
    path = PureWindowsPath(str(name or ""))
    is_file = path.suffix.lower() in (".safetensors", ".ckpt", ".gguf", ".sft", ".pt", ".pth")
    return path.stem if is_file else path.name


def _comfy_settings(nodes: dict[str, Any]) -> dict[str, str]:
    """Those of the first pass. Empty where the workflow draws several prompts or makes its own."""
    graph = {name: node["inputs"] for name, node in nodes.items()}
    for name, node in nodes.items():
        if node.get("class_type") == "ConditioningZeroOut":
            graph[name] = {}
    saves = [name for name, inputs in graph.items() if "filename_prefix" in inputs]
    samplers = [
        name
        for name in _upstream(graph, saves or list(graph))
        if graph[name].keys() & {"latent_image", "seed"}
        and graph[name].keys() & {"positive", "guider"}
    ]
    firsts = [s for s in samplers if set(_upstream(graph, [s])) & set(samplers) == {s}]
    found = [_sampler_settings(graph, sampler) for sampler in firsts]
    # Nothing says which of a workflow's branches saved this file.
    return {key: text for key, text in found[0].items() if all(f[key] == text for f in found)}


def _sampler_settings(graph: Graph, sampler: str) -> dict[str, str]:
    inputs = graph[sampler]
    for part in ("guider", "noise"):
        if _is_link(inputs.get(part)):
            inputs = graph[inputs[part][0]] | inputs
    models = (
        graph[name][key]
        for name in _upstream(graph, inputs.get("model", [])[:1], ("model", "model1"))
        for key in ("ckpt_name", "unet_name")
        if key in graph[name]
    )
    positive = inputs.get("positive") or inputs.get("conditioning") or inputs.get("cond1")
    texts = list(_prompts(graph, positive, "positive"))
    return {
        "tool": "ComfyUI",
        "prompt": "" if None in texts else _joined(texts),
        "negative_prompt": _joined(list(_prompts(graph, inputs.get("negative"), "negative"))),
        "seed": _value(graph, inputs.get("seed", inputs.get("noise_seed"))) or "",
        "model": _model_name(_value(graph, next(models, None))),
    }


def _prompts(
    graph: Graph, link: Any, side: str, seen: set[str] | None = None
) -> Iterator[str | None]:
    """The texts behind a conditioning. None stands for one that a node computed."""
    seen = set() if seen is None else seen
    if not _is_link(link) or link[0] in seen:
        return
    seen.add(link[0])
    inputs = graph[link[0]]
    if side in inputs:  # ControlNet and its like pass both sides through.
        passed = inputs[side]
        yield from _prompts(graph, passed, side, seen) if _is_link(passed) else [str(passed)]
    elif texts := [_value(graph, inputs[key]) for key in _TEXT_INPUTS if key in inputs]:
        yield next((text for text in texts if text != ""), "")
    else:
        for key in (key for key in inputs if key.startswith("conditioning")):
            yield from _prompts(graph, inputs[key], side, seen)


def _value(graph: Graph, value: Any) -> str | None:
    """A typed value, also where it comes from a node that only holds one."""
    if _is_link(value):
        held = {k: v for k, v in graph[value[0]].items() if k != "control_after_generate"}
        is_typed = len(held) == 1 and held.keys() <= {*_TEXT_INPUTS, "seed", "ckpt_name"}
        value = next((v for v in held.values() if is_typed and not _is_link(v)), None)
    return None if value is None else str(value).strip()


def _upstream(graph: Graph, start: list[str], through: tuple[str, ...] = ()) -> list[str]:
    """These nodes and all that feed them, nearest first, by any input or those named."""
    order, seen = list(start), set(start)
    for name in order:
        for key, value in graph[name].items():
            if _is_link(value) and value[0] not in seen and key in (through or [key]):
                order.append(value[0])
                seen.add(value[0])
    return order


def _is_link(value: object) -> bool:
    return isinstance(value, list) and list(map(type, value)) == [str, int]


def _joined(texts: list[str | None]) -> str:
    return ", ".join(dict.fromkeys(filter(None, texts)))
