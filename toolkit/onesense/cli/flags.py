"""The flags that several commands share, and the way from flags to a call.

A flag, its key in a settings file, and the parameter or field that it fills all have one name.
"""

import argparse
import inspect
import json
from collections.abc import Callable
from itertools import groupby
from typing import Any, TypeAlias, TypeVar

import onesense
from onesense.core.errors import OnesenseError
from onesense.core.runtime import Process, Runtime

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Handler = Callable[[argparse.Namespace], int | None]
Result = TypeVar("Result")


class Flag:
    """The arguments of argparse's `add_argument`, and any heading that --help puts it under."""

    def __init__(self, name: str, **how: Any) -> None:
        self.name, self.how, self.heading = name, how, ""
        self.dest: str = how.get("dest", name.removeprefix("--").replace("-", "_"))


def add_command(
    commands: Commands, name: str, handler: Handler, about: str, *flags: Flag
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
    parser.set_defaults(handler=handler)
    add(parser, *flags)
    return parser


def add(parser: argparse.ArgumentParser, *flags: Flag) -> None:
    for heading, neighbours in groupby(flags, lambda flag: flag.heading):
        group = parser.add_argument_group(heading) if heading else parser
        for flag in neighbours:
            group.add_argument(flag.name, **flag.how)


def under(heading: str, *flags: Flag) -> list[Flag]:
    copies = [Flag(flag.name, **flag.how) for flag in flags]
    for flag in copies:
        flag.heading = heading
    return copies


def comma_list(text: str) -> list[str]:
    items = [item.strip() for item in text.split(",") if item.strip()]
    if not items:
        raise argparse.ArgumentTypeError("the list is empty")
    return items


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


class AddPair(argparse.Action):
    """Gathers NAME=VALUE into a dictionary, reading each with the function in `const`."""

    def __call__(self, parser: object, options: object, text: object, flag: object = None) -> None:
        try:
            name, value = self.const(text)
        except ValueError as error:
            raise argparse.ArgumentError(self, str(error)) from error
        setattr(options, self.dest, {**(getattr(options, self.dest) or {}), name: value})


def _pairs(name: str, read: Callable[[str], tuple[str, Any]], about: str) -> Flag:
    dest = f"{name[2:].replace('-', '_')}s"
    return Flag(name, dest=dest, action=AddPair, const=read, metavar="NAME=VALUE", help=about)


_QUANTIZATIONS = ("4bit", "8bit")
_DTYPES = ("float32", "float16", "bfloat16")
_SERVER = "an OpenAI-compatible server; key in ONESENSE_API_KEY"
_FIELD = "added to each request to the server, as in {}; JSON or text; repeatable"

RUN = Flag("run", metavar="RUN")
JSON = Flag("--json", action="store_true", help="print JSON")
JSON_LINES = Flag("--json", action="store_true", help="print JSON Lines")
OUT = Flag("--out", metavar="RUN", help="the run's folder")
SENSES = Flag("--senses", metavar="F", help="a sense inventory: your own file, or 1 for our first")
VOCABULARY = Flag(
    "--vocabulary",
    metavar="FILE",
    help="YAML with your own words, preferred senses and terms to keep",
)
TEMPLATE = Flag(
    "--template",
    metavar="TEXT",
    help="your own instruction for expanding, in which {prompt} stands for the scene",
)
TRANSLATOR = Flag(
    "--translator",
    metavar="ID",
    help="a translation or chat model, or 'lm' for --lm (default: MADLAD-400 3B)",
)
PARAPHRASER = Flag("--paraphraser", metavar="ID", help="a sequence-to-sequence model")
USER_MODEL = Flag("--user-model", metavar="ID", help="the simulated user's NLI model")
CONCURRENCY = Flag("--concurrency", type=int, metavar="N", help="requests in flight (default: 8)")
SERVING = [
    Flag("--port", type=int, metavar="N", help="default: 7860 or the next free one"),
    Flag("--host", default="127.0.0.1", help="default: 127.0.0.1, this machine only"),
]
DETECTION = under(
    "detection",
    Flag(
        "--detector",
        choices=("model", "rules", "lm"),
        help="the rules with a text encoder (the default), the rules alone,"
        " or the chat model --lm, which reads any language",
    ),
    Flag(
        "--min-confidence",
        type=float,
        metavar="P",
        help="report ambiguities from this confidence up, 0 to 1 (default: 0.5)",
    ),
    Flag(
        "--kinds",
        type=comma_list,
        metavar="K,K",
        help="any of lexical (with risks), structural and identity (default: all)",
    ),
)
MODEL = under(
    "image model",
    Flag(
        "--model",
        action="append",
        metavar="M",
        help="a preset (default: sdxs), Hub id, folder, checkpoint file, pictograms,"
        " openai:NAME or py:FILE.py:NAME; repeatable",
    ),
    Flag("--label", help="the model's name in reports"),
    Flag("--size", type=int, metavar="PX", help="width and height"),
    Flag("--steps", type=int, metavar="N", help="denoising steps (default: the model's)"),
    Flag("--guidance", type=float, metavar="SCALE", help="default: the model's"),
    Flag("--negative-prompt", metavar="TEXT", help="for every image; strategies may add to it"),
    Flag("--dtype", choices=_DTYPES, help="default: the preset's"),
    Flag("--quantize", choices=_QUANTIZATIONS, help="bitsandbytes; needs a GPU"),
    Flag("--base", metavar="M", help="the model that a checkpoint file was trained from"),
    Flag("--prediction-type", choices=("epsilon", "v_prediction"), help="overrides a checkpoint's"),
    Flag("--lora", metavar="L", help="a LoRA's Hub id, folder or file"),
    Flag("--lora-scale", type=float, metavar="SCALE", help="the LoRA's strength (default: 1)"),
    Flag("--provider", metavar="NAME", help="draw with Inference Providers: 'auto' or a provider"),
    Flag("--model-url", metavar="URL", help="for openai:NAME: another server with OpenAI's API"),
    _pairs("--model-field", json_pair, _FIELD.format("quality=low")),
)
LM = under(
    "language model",
    Flag("--lm", metavar="ID", help="a Hub id, folder or served name (default: SmolLM2-360M)"),
    Flag("--lm-url", metavar="URL", help=_SERVER),
    _pairs("--lm-field", json_pair, _FIELD.format("reasoning_effort=none")),
    Flag("--lm-quantize", choices=_QUANTIZATIONS, help="bitsandbytes"),
    Flag("--lm-precision", choices=_DTYPES, help="default: float32 on a CPU, else the model's own"),
)
FEW_SHOT = [
    Flag(
        "--mode",
        choices=("question", "questions", "setups"),
        help="ask one question, ask several, or offer setups",
    ),
    Flag("--shots", metavar="F", help="few-shot examples as JSON Lines"),
]
CLARIFYING = under(
    "clarifying",
    Flag(
        "--clarifier",
        choices=("readings", "detector", "few-shot"),
        help="what the user is asked: to pick a reading (the default), or generated questions",
    ),
    *FEW_SHOT,
    PARAPHRASER,
)
JUDGE = under(
    "judge",
    Flag(
        "--judge",
        type=comma_list,
        action="extend",
        metavar="J",
        help="combined, similarity, yes-probability, votes, cascade, ranker or vqa, with any"
        " :MODEL; py:FILE.py:NAME; or none",
    ),
    Flag("--judge-label", metavar="NAME", help="the judge's name in reports"),
    Flag("--judge-url", metavar="URL", help=_SERVER),
    _pairs("--judge-field", json_pair, _FIELD.format("reasoning_effort=none")),
    Flag("--judge-quantize", choices=_QUANTIZATIONS, help="bitsandbytes"),
    _pairs("--judge-option", text_pair, "repeatable"),
)
DRAWING = under(
    "loading the image model (not stored)",
    Flag("--offload", choices=("model", "sequential"), help="keep idle weights off the GPU"),
    Flag("--compile", action="store_true", help="torch.compile the image model's denoiser"),
)
# For every command that loads a model or calls a server.
RUNTIME = under(
    "device and servers (not stored)",
    Flag("--device", help="such as cpu, cuda:1 or mps (default: the best there is)"),
    Flag("--timeout", type=float, metavar="SECONDS", help="for a whole request (default: 120)"),
    Flag("--retries", type=int, metavar="N", help="of a request to a server (default: 3)"),
)
STAGE = RUNTIME + under(
    "working on a run (not stored)",
    CONCURRENCY,
    Flag("--batch-size", type=int, metavar="N", help="seeds of a prompt done at once (default: 1)"),
    Flag("--retry-failed", action="store_true", help="try recorded failures again"),
    Flag(
        "--trust",
        action="append",
        metavar="CODE_OR_URL",
        help="let a run use this stored function or server address, which you have not named;"
        " repeatable",
    ),
    Flag(
        "--same-model",
        action="store_true",
        help="the model or judge is the one that made the stored work, where that cannot be"
        " checked",
    ),
)
# A study's recipe decides these, and takes the run's other flags.
RECIPE = [
    Flag("--benchmark", metavar="B", help="homonyms (the default), russian, names, tab, or a file"),
    Flag(
        "--strategy",
        dest="strategies",
        type=comma_list,
        action="extend",
        metavar="S,S",
        help="raw (the default), expanded, clarified, paraphrased, rewritten, replaced,"
        " steered, or py:FILE.py:NAME",
    ),
]
CHOICES = [
    Flag("--only", type=comma_list, metavar="ID,ID", help="these words, cases or TAB types"),
    SENSES,
    VOCABULARY,
    Flag("--include-flagged", action="store_true", help="also draw TAB's flagged prompts"),
    Flag("--seeds", help="such as 3, 0,2,5 or 0-49"),
]
CHOICES += [*MODEL, *LM, *CLARIFYING, TEMPLATE, TRANSLATOR, USER_MODEL, *JUDGE, *DRAWING, *STAGE]


def call(
    function: Callable[..., Result], options: argparse.Namespace, *first: Any, **fixed: Any
) -> Result:
    """Call a function or class, filling its other parameters from the flags that were given."""
    given = {}
    for name in list(inspect.signature(function).parameters)[len(first) :]:
        if name not in fixed:
            given[name] = _BAGS[name](options) if name in _BAGS else getattr(options, name, None)
    return function(*first, **{name: v for name, v in given.items() if v is not None}, **fixed)


def models_from(options: argparse.Namespace) -> list["onesense.Model"]:
    names = options.model or []
    if options.label and len(names) > 1:
        raise OnesenseError("--label names one model, and several are given.")
    server = {"url": options.model_url, "fields": options.model_fields}
    unnamed = call(onesense.Model, options, "-")
    if not names and (unnamed != onesense.Model("-") or any(server.values())):
        raise OnesenseError("Name the --model that these image settings are for.")
    # Beside a served model, the others are simply not concerned.
    served = [name for name in names if onesense.Model(name).is_openai] or names
    return [call(onesense.Model, options, n, **(server if n in served else {})) for n in names]


def judges_from(options: argparse.Namespace) -> list["onesense.JudgeChoice"] | None:
    details = {"label": options.judge_label, "url": options.judge_url}
    details |= {"quantize": options.judge_quantize, "options": options.judge_options or {}}
    details |= {"fields": options.judge_fields} if options.judge_fields else {}
    if any(details.values()) and len(options.judge or []) != 1:
        raise OnesenseError("Name exactly one --judge for these judge settings.")
    if options.judge is None:
        return None
    return [onesense.JudgeChoice(name, **details) for name in options.judge if name != "none"]


def runtime_from(options: argparse.Namespace) -> Runtime:
    return call(Runtime, options, process=Process.launched())


def request_from(options: argparse.Namespace) -> "onesense.Request":
    return call(onesense.Request, options, models=models_from(options))


# The parameters that each take a whole group of flags.
_BAGS: dict[str, Callable[[argparse.Namespace], Any]] = {
    "runtime": runtime_from,
    "judges": judges_from,
    "rewriting": lambda options: call(onesense.Rewriting, options),
}
