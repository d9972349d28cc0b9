"""Groups of flags that several commands share."""

import argparse
import json
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeAlias, TypeVar

import onesense
from onesense.core.errors import OnesenseError
from onesense.core.runtime import Process

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Options = TypeVar("Options")
QUANTIZATIONS = ("4bit", "8bit")
DTYPES = ("float32", "float16", "bfloat16")
PREDICTION_TYPES = ("epsilon", "v_prediction")


def add_command(
    commands: Commands, name: str, handler: Callable[[argparse.Namespace], int | None], about: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
    parser.set_defaults(handler=handler)
    return parser


def comma_list(text: str) -> list[str]:
    items = [item.strip() for item in text.split(",") if item.strip()]
    if not items:
        raise argparse.ArgumentTypeError("the list is empty")
    return items


def from_flags(kind: type[Options], options: argparse.Namespace, **fixed: Any) -> Options:
    """Build a dataclass from the flags that share its fields' names and were given."""
    given = {part.name: getattr(options, part.name, None) for part in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in given.items() if value is not None} | fixed)


def text_pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise ValueError("write NAME=VALUE")
    return name.strip(), value


def json_pair(text: str) -> tuple[str, Any]:
    """A value that is not JSON is text."""
    name, value = map(str.strip, text_pair(text))
    try:
        return name, json.loads(value)
    except (ValueError, RecursionError) as error:
        if value.startswith(("{", "[")) and value != "{seed}":
            raise ValueError(f"{name} is not valid JSON: {error}") from error
        return name, {"True": True, "False": False}.get(value, value)


class _AddPair(argparse.Action):
    """Gathers NAME=VALUE into a dictionary, reading each with the function in `const`."""

    def __call__(self, parser: object, options: object, text: object, flag: object = None) -> None:
        try:
            name, value = self.const(text)
        except ValueError as error:
            raise argparse.ArgumentError(self, str(error)) from error
        setattr(options, self.dest, {**(getattr(options, self.dest) or {}), name: value})


def _add_pairs(add: Callable[..., object], flag: str, read: object, about: str) -> None:
    dest = f"{flag[2:].replace('-', '_')}s"
    add(flag, dest=dest, action=_AddPair, const=read, metavar="NAME=VALUE", help=about)


def _add_field_flag(add: Callable[..., object], role: str, example: str) -> None:
    about = f"added to each request to the server, as in {example}; JSON or text; repeatable"
    _add_pairs(add, f"--{role}-field", json_pair, about)


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("image model").add_argument
    add(
        "--model",
        action="append",
        metavar="M",
        help="a preset (default: sdxs), Hub id, folder, checkpoint file, pictograms,"
        " openai:NAME or py:FILE.py:NAME; repeatable",
    )
    add("--label", help="the model's name in reports")
    add("--size", type=int, metavar="PX", help="width and height")
    add("--steps", type=int, metavar="N", help="denoising steps (default: the model's)")
    add("--guidance", type=float, metavar="SCALE", help="default: the model's")
    add("--negative-prompt", metavar="TEXT", help="for every image; strategies may add to it")
    add("--dtype", choices=DTYPES, help="default: the preset's")
    add("--quantize", choices=QUANTIZATIONS, help="bitsandbytes; needs a GPU")
    add("--base", metavar="M", help="the model that a checkpoint file was trained from")
    add("--prediction-type", choices=PREDICTION_TYPES, help="overrides a checkpoint's")
    add("--lora", metavar="L", help="a LoRA's Hub id, folder or file")
    add("--lora-scale", type=float, metavar="SCALE", help="the LoRA's strength (default: 1)")
    add("--provider", metavar="NAME", help="draw with Inference Providers: 'auto' or a provider")
    add("--model-url", metavar="URL", help="for openai:NAME: another server with OpenAI's API")
    _add_field_flag(add, "model", "quality=low")


def models_from(options: argparse.Namespace) -> list["onesense.Model"]:
    names = options.model or []
    if options.label and len(names) > 1:
        raise OnesenseError("--label names one model, and several are given.")
    server = {"url": options.model_url, "fields": options.model_fields}
    unnamed = from_flags(onesense.Model, options, name="-", url=None, fields=None)
    if not names and (unnamed != onesense.Model("-") or any(server.values())):
        raise OnesenseError("Name the --model that these image settings are for.")
    # Beside a served model, the others are simply not concerned.
    served = [name for name in names if onesense.Model(name).is_openai] or names
    return [
        from_flags(onesense.Model, options, name=name, **(server if name in served else {}))
        for name in names
    ]


def add_language_model_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("language model").add_argument
    add("--lm", metavar="ID", help="a Hub id, folder or served name (default: SmolLM2-360M)")
    add("--lm-url", metavar="URL", help="an OpenAI-compatible server; key in ONESENSE_API_KEY")
    _add_field_flag(add, "lm", "reasoning_effort=none")
    add("--lm-quantize", choices=QUANTIZATIONS, help="bitsandbytes")
    add("--lm-precision", choices=DTYPES, help="default: float32 on a CPU, else the model's own")


def add_few_shot_flags(parser: "argparse._ActionsContainer") -> None:
    about = "ask one question, ask several, or offer setups"
    parser.add_argument("--mode", choices=("question", "questions", "setups"), help=about)
    parser.add_argument("--shots", metavar="F", help="few-shot examples as JSON Lines")


def add_clarifier_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("clarifying")
    group.add_argument(
        "--clarifier",
        choices=("readings", "detector", "few-shot"),
        help="what the user is asked: to pick a reading (the default), or generated questions",
    )
    add_few_shot_flags(group)
    group.add_argument("--paraphraser", metavar="ID", help="a sequence-to-sequence model")


def add_template_flag(parser: argparse.ArgumentParser) -> None:
    about = "your own instruction for expanding, in which {prompt} stands for the scene"
    parser.add_argument("--template", metavar="TEXT", help=about)


def add_translator_flag(parser: argparse.ArgumentParser) -> None:
    about = "a translation or chat model, or 'lm' for --lm (default: MADLAD-400 3B)"
    parser.add_argument("--translator", metavar="ID", help=about)


def rewriting_from(options: argparse.Namespace) -> "onesense.Rewriting":
    return from_flags(onesense.Rewriting, options)


def add_judge_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("judge").add_argument
    add(
        "--judge",
        type=comma_list,
        action="extend",
        metavar="J",
        help="combined, similarity, yes-probability, votes, cascade, ranker or vqa, with any"
        " :MODEL; py:FILE.py:NAME; or none",
    )
    add("--judge-label", metavar="NAME", help="the judge's name in reports")
    add("--judge-url", metavar="URL", help="an OpenAI-compatible server; key in ONESENSE_API_KEY")
    _add_field_flag(add, "judge", "reasoning_effort=none")
    add("--judge-quantize", choices=QUANTIZATIONS, help="bitsandbytes")
    _add_pairs(add, "--judge-option", text_pair, "repeatable")


def judges_from(options: argparse.Namespace) -> list["onesense.JudgeChoice"] | None:
    details = {"label": options.judge_label, "url": options.judge_url}
    details |= {"quantize": options.judge_quantize, "options": options.judge_options or {}}
    details |= {"fields": options.judge_fields} if options.judge_fields else {}
    if any(details.values()) and len(options.judge or []) != 1:
        raise OnesenseError("Name exactly one --judge for these judge settings.")
    if options.judge is None:
        return None
    return [onesense.JudgeChoice(name, **details) for name in options.judge if name != "none"]


def add_runtime_flags(parser: argparse.ArgumentParser) -> None:
    """For every command that loads a model or calls a server."""
    add = parser.add_argument_group("device and servers (not stored)").add_argument
    add("--device", help="such as cpu, cuda:1 or mps (default: the best there is)")
    add("--timeout", type=float, metavar="SECONDS", help="for a whole request (default: 120)")
    add("--retries", type=int, metavar="N", help="of a request to a server (default: 3)")


def add_drawing_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("loading the image model (not stored)").add_argument
    add("--offload", choices=("model", "sequential"), help="keep idle weights off the GPU")
    add("--compile", action="store_true", help="torch.compile the image model's denoiser")


def add_concurrency_flag(parser: "argparse._ActionsContainer") -> None:
    about = "requests in flight (default: 8)"
    parser.add_argument("--concurrency", type=int, metavar="N", help=about)


def add_stage_flags(parser: argparse.ArgumentParser) -> None:
    """For the commands that work on a run."""
    add_runtime_flags(parser)
    group = parser.add_argument_group("working on a run (not stored)")
    add_concurrency_flag(group)
    add = group.add_argument
    add("--batch-size", type=int, metavar="N", help="seeds of a prompt done at once (default: 1)")
    add("--retry-failed", action="store_true", help="try recorded failures again")
    about = "let a run use this stored function or server address, which you have not named"
    add("--trust", action="append", metavar="CODE_OR_URL", help=f"{about}; repeatable")
    about = "the model or judge is the one that made the stored work, where that cannot be checked"
    add("--same-model", action="store_true", help=about)


def runtime_from(options: argparse.Namespace) -> "onesense.Runtime":
    return from_flags(onesense.Runtime, options, process=Process.launched())


def add_server_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="default: 7860 or the next free one")
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, this machine only")
