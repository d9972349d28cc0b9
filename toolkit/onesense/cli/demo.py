"""The comparison app, as a command and as a Space."""

import argparse
import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import onesense
from onesense.cli import flags
from onesense.core.errors import ModelUnavailableError, OnesenseError
from onesense.core.user_code import is_function

if TYPE_CHECKING:
    import gradio as gr

_THIS_MACHINE = ("127.0.0.1", "localhost", "::1")


def add_commands(commands: flags.Commands) -> None:
    about = "Compare raw, expanded and clarified prompts in a browser."
    _add_flags(flags.add_command(commands, "demo", _serve, about, *flags.SERVING))


def space_app(default_flags: str = "", on_gpu: Callable[[Any], Any] | None = None) -> "gr.Blocks":
    """The app for a Space, whose variable ONESENSE_DEMO_FLAGS holds the command's flags."""
    parser = argparse.ArgumentParser(prog="ONESENSE_DEMO_FLAGS")
    _add_flags(parser)
    options = parser.parse_args(shlex.split(os.environ.get(parser.prog, default_flags)))
    try:
        return _build(options, is_public=True, on_gpu=on_gpu)
    except OnesenseError as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")


def _add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--api-only", action="store_true", help="serve /v1 and MCP, with no page or image model")
    add("--browse", default="homonyms", metavar="SOURCE", help="a run, dataset folder or benchmark")
    add("--screen", metavar="ID", help="an image classifier (default: SigLIP zero-shot), or none")
    add("--screen-for", action="append", metavar="CATEGORY", help="what to withhold; repeatable")
    flags.add(parser, flags.PARAPHRASER, *flags.DETECTION, flags.VOCABULARY, flags.TRANSLATOR)
    flags.add(parser, *flags.MODEL, *flags.LM, *flags.JUDGE, *flags.DRAWING, *flags.RUNTIME)


def _serve(options: argparse.Namespace) -> None:
    app = _build(options, is_public=options.host not in _THIS_MACHINE)
    from onesense.apps.compare import launch

    launch(app, host=options.host, port=options.port)


def _build(
    options: argparse.Namespace, *, is_public: bool, on_gpu: Callable[[Any], Any] | None = None
) -> "gr.Blocks":
    from onesense.demo.backend import Backend, Setup
    from onesense.judges import resolve_judge
    from onesense.models.generators import CONTROL
    from onesense.models.model_options import resolve_model
    from onesense.models.presets import PRESETS

    judges, runtime = flags.judges_from(options), flags.runtime_from(options)
    if judges and len(judges) > 1:
        raise OnesenseError("The demo takes one --judge.")
    if options.screen == "none" and is_public and not options.api_only:
        raise OnesenseError("--screen none is for this machine only. A public app keeps a screen.")
    setup = Setup(
        models=() if options.api_only else tuple(flags.models_from(options)) or Setup.models,
        rewriting=flags.call(onesense.Rewriting, options),
        detection=flags.call(onesense.Detection, options),
        judges=None if judges is None else tuple(judges),
        screen=options.screen,
        screen_for=tuple(options.screen_for or ()),
        screened=options.screen != "none",
        runtime=runtime,
    )
    # A misspelt name is refused now. A model that cannot be had is reported on the page.
    for model in setup.models:
        name = model.name
        is_known = "/" in name or name in (*PRESETS, CONTROL) or Path(name).exists()
        if is_function(name) or not is_known:
            resolve_model(model, None, runtime)
    with suppress(ModelUnavailableError):
        for judge in judges or ():
            resolve_judge(judge, None)

    from onesense.apps.compare import build_app

    return build_app(Backend(setup, on_gpu), None if options.api_only else options.browse)
