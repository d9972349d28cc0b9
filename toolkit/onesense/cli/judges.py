"""Commands that score an image, and that check and tune judges."""

import sys
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

import onesense
from onesense.cli import options as flags
from onesense.cli.detection import add_vocabulary_flag
from onesense.cli.terminal import print_json, print_lines, print_table
from onesense.core.errors import OnesenseError

_FIGURES = {
    "pearson": "Pearson",
    "spearman": "Spearman",
    "spearman_within_models": "Spearman, mean within models",
    "auroc": "AUROC",
    "js_divergence": "Jensen-Shannon divergence",
    "js_distance": "Jensen-Shannon distance",
    "percent_agreement": "Agreement, %",
    "always_no_agreement": 'Agreement of always saying "no", %',
    "precision": "Precision",
    "recall": "Recall",
}


def add_commands(commands: flags.Commands) -> None:
    score = flags.add_command(
        commands, "score", _score, "Check images against their prompt. Exits 1 unless all are ok."
    )
    score.add_argument("images", nargs="+", metavar="IMAGE")
    score.add_argument("prompt", metavar="PROMPT")
    about = "things that no image should show; repeatable"
    score.add_argument("--avoid", type=flags.comma_list, action="extend", metavar="T,T", help=about)
    score.add_argument("--json", action="store_true", help="print JSON Lines")
    score.add_argument("--batch-size", type=int, metavar="N", help="images judged at once")
    add_vocabulary_flag(score)
    flags.add_judge_flags(score)
    flags.add_runtime_flags(score)
    agreement = flags.add_command(
        commands, "agreement", _agreement, "Compare two of a run's judges."
    )
    calibrate = flags.add_command(commands, "calibrate", _calibrate, "Fit a threshold to labels.")
    rescore = flags.add_command(commands, "rescore", _rescore, "Apply another threshold; no model.")
    for parser in (agreement, calibrate, rescore):
        parser.add_argument("run", metavar="RUN")
        parser.add_argument("judge", metavar="JUDGE", help="a judge's name in the report")
    for parser in (agreement, calibrate):
        parser.add_argument(
            "reference", nargs="?", default="human", metavar="REFERENCE", help="default: human"
        )
        parser.add_argument("--level", choices=("duplicate", "reading"), help="what is compared")
        parser.add_argument("--json", action="store_true", help="print JSON")
    agreement.add_argument("--ratings", metavar="F", help="a table of ratings by 'file' instead")
    agreement.add_argument("--column", default="human_score", help="the ratings' column")
    rescore.add_argument("--threshold", type=float, required=True)
    rescore.add_argument("--label", help="default: JUDGE@THRESHOLD")


def _score(options: Namespace) -> int:
    judges = flags.judges_from(options)
    if judges is not None and len(judges) != 1:
        raise OnesenseError("Name one --judge, or leave it out for the default.")
    scores = onesense.score(
        options.images,
        options.prompt,
        avoid=options.avoid or (),
        vocabulary=options.vocabulary,
        judge=judges[0] if judges else None,
        runtime=flags.runtime_from(options),
    )
    for file, found in zip(options.images, scores, strict=True):
        if options.json:
            print_json(found.as_json())
        else:
            verdict = f"{file}: {'ok' if found.ok else 'not ok'} ({found.value:.2f})"
            print_lines([verdict, *(f"  {line}" for line in (*found.reasons, *found.notes))])
    return int(not all(found.ok for found in scores))


def _print_figures(title: str, columns: Mapping[str, Mapping[str, Any]]) -> None:
    from onesense.core.text_table import Cell, TextTable

    rows = [
        [
            Cell(label),
            *(Cell("undefined" if c[key] is None else f"{c[key]:.3f}") for c in columns.values()),
        ]
        for key, label in _FIGURES.items()
        if all(key in column for column in columns.values())
    ]
    print_table(title, TextTable(["", *columns], rows, 1))


def _agreement(options: Namespace) -> None:
    result: Mapping[str, Any] = (
        onesense.rating_agreement(
            options.run, options.judge, options.ratings, options.column.casefold()
        )
        if options.ratings
        else onesense.agreement(options.run, options.judge, options.reference, level=options.level)
    )
    if options.json:
        print_json(result)
        return
    _print_figures(
        f"Against {result['reference']}, over {result['count']:,} scores", {options.judge: result}
    )
    if result.get("cut_short"):
        cause = f"{result['cut_short']:,} scores were cut short, so only decisions are compared."
        print_lines(["", cause])
    if "factors" in result:
        _print_figures("By the image's best two sense scores", result["factors"])
    if people := result.get("annotators"):
        print_lines(
            [
                "",
                "Among annotators: "
                + ", ".join(f"{k.replace('_', ' ')} {v}" for k, v in people.items()),
            ]
        )


def _calibrate(options: Namespace) -> None:
    fit = onesense.calibrate(options.run, options.judge, options.reference, level=options.level)
    if options.json:
        print_json(fit)
        return
    columns = {"Before": fit["before"], "Fitted, on held-out words": fit["held_out"]}
    _print_figures(f"{fit['labels']:,} labels of {fit['words']} words", columns)
    print_lines(
        ["", f"The threshold {fit['threshold']:.4g} is stored as the judge {fit['judge']}."]
    )


def _rescore(options: Namespace) -> None:
    label = onesense.rescore(options.run, options.judge, options.threshold, label=options.label)
    print(f"The report now has the judge {label}.", file=sys.stderr)
