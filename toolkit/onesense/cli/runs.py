"""Commands that make and fill runs."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace

import onesense
from onesense.cli import options as flags
from onesense.cli.detection import add_vocabulary_flag
from onesense.cli.gates import run_until_width
from onesense.cli.reports import show_report
from onesense.core.errors import OnesenseError


def add_commands(commands: flags.Commands) -> None:
    run = flags.add_command(commands, "run", _run, "Rewrite, draw, judge and report; resumable.")
    _add_request_flags(run)
    run.add_argument(
        "--until-width",
        type=float,
        metavar="POINTS",
        help="stop once each rate's interval for these cases is this narrow; --seeds is then the"
        " most to draw (default: 0-49)",
    )
    run.add_argument("--json", action="store_true", help="print the report as JSON")
    _add_request_flags(flags.add_command(commands, "plan", _plan, "Store a run's spec only."))

    about = "Print the YAML file with which `run --config` repeats a run."
    flags.add_command(commands, "config", _config, about).add_argument("run", metavar="RUN")

    rewrite = flags.add_command(commands, "rewrite", _rewrite, "Write a run's missing prompts.")
    generate = flags.add_command(commands, "generate", _generate, "Draw a run's missing images.")
    judge = flags.add_command(commands, "judge", _judge, "Score a run's images.")
    flags.add_drawing_flags(generate)
    flags.add_judge_flags(judge)
    for stage in (rewrite, generate, judge):
        stage.add_argument("run", metavar="RUN")
        flags.add_stage_flags(stage)

    importing = flags.add_command(commands, "import", _import, "Add images made elsewhere.")
    add = importing.add_argument
    add(
        "source",
        metavar="SOURCE",
        help="a folder of images with their prompts (in metadata, a .txt, an imagefolder's table or"
        " <model>/<word>/<seed>.png), a dataset, or a table with file, prompt and optionally"
        " model, seed, negative_prompt, word, question, readings, intended",
    )
    add("--out", required=True, metavar="RUN")
    add("--senses", metavar="F", help="a sense inventory: your own file, or 1 for our first")
    add_vocabulary_flag(importing)
    add("--label", help="the model of images that name none")
    add("--benchmark", metavar="B", help="the part to take of a dataset with several")


def _add_request_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="RUN", help="the run's folder")
    add("--config", metavar="FILE", help="these flags as YAML; the command line wins")
    add("--benchmark", metavar="B", help="homonyms (the default), russian, names, tab, or a file")
    add(
        "--strategy",
        dest="strategies",
        type=flags.comma_list,
        action="extend",
        metavar="S,S",
        help="raw (the default), expanded, clarified, paraphrased, rewritten, replaced,"
        " steered, or py:FILE.py:NAME",
    )
    add_choice_flags(parser)


def add_choice_flags(parser: ArgumentParser) -> None:
    """The flags of a run that a study's recipe takes too."""
    add = parser.add_argument
    add("--only", type=flags.comma_list, metavar="ID,ID", help="these words, cases or TAB types")
    add("--senses", metavar="F", help="a sense inventory: your own file, or 1 for our first")
    add_vocabulary_flag(parser)
    add("--include-flagged", action="store_true", help="also draw TAB's flagged prompts")
    add("--seeds", help="such as 3, 0,2,5 or 0-49")
    flags.add_model_flags(parser)
    flags.add_language_model_flags(parser)
    flags.add_clarifier_flags(parser)
    flags.add_template_flag(parser)
    flags.add_translator_flag(parser)
    add("--user-model", metavar="ID", help="the simulated user's NLI model")
    flags.add_judge_flags(parser)
    flags.add_drawing_flags(parser)
    flags.add_stage_flags(parser)


def request_from(options: Namespace) -> "onesense.Request":
    return flags.from_flags(
        onesense.Request,
        options,
        models=flags.models_from(options),
        rewriting=flags.rewriting_from(options),
        judges=flags.judges_from(options),
    )


def _configured_request(options: Namespace) -> "onesense.Request":
    whole = {}
    if options.config:
        from onesense.cli.config_file import apply_config

        whole = apply_config(options.config, options)
    if not options.out:
        raise OnesenseError("Name the run's folder with --out.")
    return replace(request_from(options), **whole)


def _config(options: Namespace) -> None:
    sys.stdout.write(onesense.config(options.run))


def _run(options: Namespace) -> None:
    finish = run_and_report if options.until_width is None else run_until_width
    finish(_configured_request(options), options)


def run_and_report(request: "onesense.Request", options: Namespace) -> None:
    runtime = flags.runtime_from(options)
    run = onesense.run(options.out, request, runtime)
    # Processes do not wait for each other, so the report falls to whichever finishes last.
    if runtime.process.count == 1 or run.is_complete(judged=request.judges != []):
        show_report(options.out, as_json=options.json)
    else:
        place = f"process {runtime.process.rank + 1} of {runtime.process.count}"
        print(f"As {place}, this has done its share. The last to end reports.", file=sys.stderr)


def _plan(options: Namespace) -> None:
    from onesense.runs.billing import announce_planned_requests

    request = _configured_request(options)
    run = onesense.plan(options.out, request, flags.runtime_from(options))
    print(f"{options.out} asks for {sum(1 for _ in run.rows()):,} images.", file=sys.stderr)
    announce_planned_requests(run)


def _rewrite(options: Namespace) -> None:
    onesense.rewrite(options.run, flags.runtime_from(options))


def _generate(options: Namespace) -> None:
    onesense.generate(options.run, flags.runtime_from(options))


def _judge(options: Namespace) -> None:
    onesense.judge(options.run, flags.judges_from(options), flags.runtime_from(options))


def _import(options: Namespace) -> None:
    run = onesense.import_images(
        options.source,
        options.out,
        senses=options.senses,
        vocabulary=options.vocabulary,
        label=options.label,
        benchmark=options.benchmark,
    )
    images = sum(row.path is not None for row in run.rows())
    print(f"The run holds {images:,} images. Next: onesense judge {options.out}", file=sys.stderr)
