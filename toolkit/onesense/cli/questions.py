"""Commands for the language experiments of the two papers."""

from argparse import Namespace
from collections.abc import Mapping

import onesense
from onesense.cli import flags
from onesense.cli.terminal import Block, note, show, table

Scores = Mapping[str, Mapping[str, float]]
_HEADERS = {"bleu4": "BLEU-4", "rouge1": "ROUGE-1", "exact": "Exact", "answered": "Answered"}


def add_commands(commands: flags.Commands) -> None:
    sample = flags.Flag("--sample", type=int, metavar="N", help="a fixed sample of N prompts")
    scoring = [*flags.FEW_SHOT, flags.CONCURRENCY, sample, flags.JSON, *flags.LM, *flags.RUNTIME]

    about = "Score clarifying questions on TAB; --lm for few-shot."
    questions = flags.add_command(commands, "questions", _questions, about)
    questions.add_argument("--predictions", metavar="F", help="write the outputs as JSON Lines")
    questions.add_argument("--dialogue", action="store_true", help="let a simulated user answer")
    flags.add(questions, flags.USER_MODEL, *scoring)

    ablations = commands.add_parser("ablate", help="The TAB paper's ablations.")
    kinds = ablations.add_subparsers(metavar="ABLATION", required=True)
    flags.add_command(kinds, "complexity", _complexity, "Simple against complex.", *scoring)
    kind = flags.Flag(
        "--type", required=True, help="pp, vp, conjunction, anaphora, ellipsis, fairness"
    )
    flags.add_command(kinds, "shots", _shots, "One to six examples of one type.", kind, *scoring)

    about = "Select senses for a translation benchmark."
    select = flags.add_command(commands, "back-translate", _back_translate, about)
    select.add_argument("equivalents", nargs="?", metavar="F", help="default: the Russian ones")
    select.add_argument("--out", required=True, metavar="CSV")
    select.add_argument("--senses", metavar="F", help="your own sense inventory")
    flags.add(select, flags.TRANSLATOR, *flags.LM, *flags.RUNTIME)


def _scores_table(title: str, scores: Scores, constant: Scores | None = None) -> Block:
    def cell(name: str, metric: str) -> str:
        beside = (constant or {}).get(name, {}).get(metric)
        return f"{scores[name][metric]:.3f}" + ("" if beside is None else f" ({beside:.3f})")

    metrics = list(next(iter(scores.values())))
    rows = ([name, *(cell(name, metric) for metric in metrics)] for name in scores)
    return table(title, ["", *(_HEADERS[metric] for metric in metrics)], rows)


def _questions(options: Namespace) -> None:
    result = flags.call(onesense.score_questions, options)
    scores = _scores_table(
        f"{result['clarifier']}, mode {result['mode']}, on {result['prompts']:,} TAB prompts",
        {"total": result["total"], **result["by_type"]},
        {"total": result["constant"], **result["constant_by_type"]},
    )
    lines = ["", f'In brackets: the score of always saying "{result["constant_answer"]}"']
    for metric, pearson in result.get("answered_correlation", {}).items():
        shown = "undefined" if pearson is None else f"{pearson:.2f}"
        lines.append(f"Pearson of answered with {_HEADERS[metric]} over the main types: {shown}")
    show(options, result, scores, *lines)


def _complexity(options: Namespace) -> None:
    result = flags.call(onesense.ablate_complexity, options)
    title = f"{result['prompts']} pairs of prompts, mode {result['mode']}"
    scores = {"simple": result["simple"], "complex": result["complex"]}
    show(options, result, _scores_table(title, scores))


def _shots(options: Namespace) -> None:
    result, tables = flags.call(onesense.ablate_shots, options, options.type), []
    for entry in result["results"]:
        title = f"{entry['shots']}-shot, with {options.type} examples"
        tables.append(_scores_table(title, {"total": entry["total"], **entry["by_type"]}))
    show(options, result, *tables)


def _back_translate(options: Namespace) -> None:
    kept = flags.call(onesense.back_translate, options)
    note(f"{kept} senses came back. Use them with --benchmark {options.out}")
