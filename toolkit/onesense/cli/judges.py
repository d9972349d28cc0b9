"""Commands that score an image, and that check and tune judges."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

import onesense
from onesense.cli import flags
from onesense.cli.terminal import Block, note, show, table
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
    about = "Check images against their prompt. Exits 1 unless all are ok."
    score = flags.add_command(commands, "score", _score, about)
    score.add_argument("images", nargs="+", metavar="IMAGE")
    score.add_argument("prompts", metavar="PROMPT")
    about = "things that no image should show; repeatable"
    score.add_argument("--avoid", type=flags.comma_list, action="extend", metavar="T,T", help=about)
    batch_size = flags.Flag("--batch-size", type=int, metavar="N", help="images judged at once")
    flags.add(score, flags.JSON_LINES, batch_size, flags.VOCABULARY, *flags.JUDGE, *flags.RUNTIME)

    judge = [flags.RUN, flags.Flag("judge", metavar="JUDGE", help="a judge's name in the report")]
    both = [
        *judge,
        flags.Flag("reference", nargs="?", metavar="REFERENCE", help="default: human"),
        flags.Flag("--level", choices=("duplicate", "reading"), help="what is compared"),
        flags.JSON,
    ]
    about = "Compare two of a run's judges."
    add = flags.add_command(commands, "agreement", _agreement, about, *both).add_argument
    add("--ratings", metavar="F", help="a table of ratings by 'file' instead")
    add("--column", type=str.casefold, help="the ratings' column")
    flags.add_command(commands, "calibrate", _calibrate, "Fit a threshold to labels.", *both)
    about = "Apply another threshold; no model."
    add = flags.add_command(commands, "rescore", _rescore, about, *judge).add_argument
    add("--threshold", type=float, required=True)
    add("--label", help="default: JUDGE@THRESHOLD")


def _score(options: Namespace) -> int:
    judges = flags.judges_from(options)
    if judges is not None and len(judges) != 1:
        raise OnesenseError("Name one --judge, or leave it out for the default.")
    scores = flags.call(onesense.score, options, judge=judges[0] if judges else None)
    for file, found in zip(options.images, scores, strict=True):
        verdict = f"{file}: {'ok' if found.ok else 'not ok'} ({found.value:.2f})"
        reasons = (f"  {line}" for line in (*found.reasons, *found.notes))
        show(options, found.as_json(), verdict, *reasons)
    return int(not all(found.ok for found in scores))


def _figures_table(title: str, columns: Mapping[str, Mapping[str, Any]]) -> Block:
    rows = (
        [label, *("undefined" if c[key] is None else f"{c[key]:.3f}" for c in columns.values())]
        for key, label in _FIGURES.items()
        if all(key in column for column in columns.values())
    )
    return table(title, ["", *columns], rows)


def _agreement(options: Namespace) -> None:
    measure = onesense.rating_agreement if options.ratings else onesense.agreement
    result: Mapping[str, Any] = flags.call(measure, options, options.run)
    title = f"Against {result['reference']}, over {result['count']:,} scores"
    blocks = [_figures_table(title, {options.judge: result})]
    if cut := result.get("cut_short"):
        blocks += ["", f"{cut:,} scores were cut short, so only decisions are compared."]
    if "factors" in result:
        blocks.append(_figures_table("By the image's best two sense scores", result["factors"]))
    if people := result.get("annotators"):
        figures = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in people.items())
        blocks += ["", f"Among annotators: {figures}"]
    show(options, result, *blocks)


def _calibrate(options: Namespace) -> None:
    fit = flags.call(onesense.calibrate, options, options.run)
    columns = {"Before": fit["before"], "Fitted, on held-out words": fit["held_out"]}
    figures = _figures_table(f"{fit['labels']:,} labels of {fit['words']} words", columns)
    stored = f"The threshold {fit['threshold']:.4g} is stored as the judge {fit['judge']}."
    show(options, fit, figures, "", stored)


def _rescore(options: Namespace) -> None:
    note(f"The report now has the judge {flags.call(onesense.rescore, options, options.run)}.")
