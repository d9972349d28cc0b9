"""Commands for the language experiments of the two papers."""

import sys
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

import onesense
from onesense.cli import options as flags
from onesense.cli.terminal import print_json, print_lines, print_table

_HEADERS = {"bleu4": "BLEU-4", "rouge1": "ROUGE-1", "exact": "Exact", "answered": "Answered"}


def add_commands(commands: flags.Commands) -> None:
    questions = flags.add_command(
        commands, "questions", _questions, "Score clarifying questions on TAB; --lm for few-shot."
    )
    questions.add_argument("--predictions", metavar="F", help="write the outputs as JSON Lines")
    questions.add_argument("--dialogue", action="store_true", help="let a simulated user answer")
    questions.add_argument("--user-model", metavar="ID", help="the simulated user's NLI model")

    ablations = commands.add_parser("ablate", help="The TAB paper's ablations.")
    kinds = ablations.add_subparsers(metavar="ABLATION", required=True)
    complexity = flags.add_command(kinds, "complexity", _complexity, "Simple against complex.")
    shots = flags.add_command(kinds, "shots", _shots, "One to six examples of one type.")
    shots.add_argument(
        "--type", required=True, help="pp, vp, conjunction, anaphora, ellipsis, fairness"
    )
    for parser in (questions, complexity, shots):
        flags.add_few_shot_flags(parser)
        flags.add_concurrency_flag(parser)
        parser.add_argument("--sample", type=int, metavar="N", help="a fixed sample of N prompts")
        parser.add_argument("--json", action="store_true", help="print JSON")

    select = flags.add_command(
        commands, "back-translate", _back_translate, "Select senses for a translation benchmark."
    )
    select.add_argument("equivalents", nargs="?", metavar="F", help="default: the Russian ones")
    select.add_argument("--out", required=True, metavar="CSV")
    select.add_argument("--senses", metavar="F", help="your own sense inventory")
    flags.add_translator_flag(select)
    for parser in (questions, complexity, shots, select):
        flags.add_language_model_flags(parser)
        flags.add_runtime_flags(parser)


def _common(options: Namespace) -> dict[str, Any]:
    return {"rewriting": flags.rewriting_from(options), "runtime": flags.runtime_from(options)}


def _print_scores(
    title: str,
    scores: Mapping[str, Mapping[str, float]],
    constant: Mapping[str, Mapping[str, float]] | None = None,
) -> None:
    from onesense.core.text_table import Cell, TextTable

    def cell(name: str, metric: str) -> Cell:
        beside = (constant or {}).get(name, {}).get(metric)
        return Cell(f"{scores[name][metric]:.3f}" + ("" if beside is None else f" ({beside:.3f})"))

    metrics = list(next(iter(scores.values())))
    rows = [[Cell(name), *(cell(name, metric) for metric in metrics)] for name in scores]
    print_table(title, TextTable(["", *(_HEADERS[metric] for metric in metrics)], rows, 1))


def _questions(options: Namespace) -> None:
    result = onesense.score_questions(
        dialogue=options.dialogue,
        predictions=options.predictions,
        sample=options.sample,
        **_common(options),
    )
    if options.json:
        print_json(result)
        return
    _print_scores(
        f"{result['clarifier']}, mode {result['mode']}, on {result['prompts']:,} TAB prompts",
        {"total": result["total"], **result["by_type"]},
        {"total": result["constant"], **result["constant_by_type"]},
    )
    lines = ["", f'In brackets: the score of always saying "{result["constant_answer"]}"']
    for metric, pearson in result.get("answered_correlation", {}).items():
        shown = "undefined" if pearson is None else f"{pearson:.2f}"
        lines.append(f"Pearson of answered with {_HEADERS[metric]} over the main types: {shown}")
    print_lines(lines)


def _complexity(options: Namespace) -> None:
    result = onesense.ablate_complexity(sample=options.sample, **_common(options))
    if options.json:
        print_json(result)
    else:
        scores = {"simple": result["simple"], "complex": result["complex"]}
        _print_scores(f"{result['prompts']} pairs of prompts, mode {result['mode']}", scores)


def _shots(options: Namespace) -> None:
    result = onesense.ablate_shots(options.type, sample=options.sample, **_common(options))
    if options.json:
        print_json(result)
        return
    for entry in result["results"]:
        title = f"{entry['shots']}-shot, with {options.type} examples"
        _print_scores(title, {"total": entry["total"], **entry["by_type"]})


def _back_translate(options: Namespace) -> None:
    kept = onesense.back_translate(
        options.out, options.equivalents, senses=options.senses, **_common(options)
    )
    print(f"{kept} senses came back. Use them with --benchmark {options.out}", file=sys.stderr)
