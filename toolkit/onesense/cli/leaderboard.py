"""Commands that show the leaderboard and add to it."""

from argparse import Namespace

import onesense
from onesense.cli import flags
from onesense.cli.terminal import note, print_json, show


def add_commands(commands: flags.Commands) -> None:
    about = "Serve the leaderboard, or export it."
    board = flags.add_command(commands, "leaderboard", _leaderboard, about)
    board.add_argument(
        "--results",
        metavar="SOURCE",
        help="a folder of result files, or a dataset on the Hub (default: published rows only)",
    )
    instead = board.add_mutually_exclusive_group()
    instead.add_argument("--export", metavar="DIR", help="write a static Space and stop")
    instead.add_argument("--json", action="store_true", help="print the rows and stop")
    flags.add(board, *flags.SERVING)

    about = "Write a result file for the leaderboard."
    add = flags.add_command(commands, "submit", _submit, about).add_argument
    add(
        "source",
        metavar="RUN",
        help="a run, the output of `onesense questions --json`, or a result file to check",
    )
    add("--out", default="results", metavar="PATH", help="a folder or .json (default: results)")
    add("--repo", metavar="ID", help="open a pull request on this dataset")
    add("--model", action="append", default=[], metavar="LABEL", help="only this one; repeatable")
    add("--examples", action="store_true", help="embed thumbnails that pass the content screen")
    add("--test", action="store_true", help="mark the rows as a test, so that they never rank")
    add(
        "--replace", action="store_true", help="replace another run's result of the same model name"
    )
    add("--json", action="store_true", help="print the file's path and rows as JSON")


def _leaderboard(options: Namespace) -> None:
    from onesense.leaderboard.board import load_board

    # Also before serving, so that a mistyped source stops here.
    board = load_board(options.results)
    for skipped in board.skipped:
        note(f"Skipped {skipped.file}: {skipped.reason}")
    if options.json:
        print_json({"rows": list(board.records()), "skipped": list(map(vars, board.skipped))})
    elif options.export:
        from onesense.leaderboard.static import export_board

        print(f"Static Space: {export_board(board, options.export)}")
    else:
        from onesense.apps.leaderboard import serve_leaderboard

        serve_leaderboard(options.results, host=options.host, port=options.port)


def _submit(options: Namespace) -> None:
    receipt, rows, lines = flags.call(onesense.submit, options, models=options.model), [], []
    for row in receipt.rows:
        strategy, judge, reasons = (
            row.conditions.strategy,
            row.conditions.judge,
            row.unranked_because,
        )
        names = {"table": row.table, "model": row.model, "strategy": strategy, "judge": judge}
        rows.append({**names, "unranked_because": reasons})
        lines.append(f"{row.model}, {strategy}, {judge}: will {'not rank' if reasons else 'rank'}")
        lines += [f"  {reason}" for reason in reasons]
    lines.append(f"Result file: {receipt.path}")
    if receipt.pull_request:
        lines.append(f"Pull request: {receipt.pull_request}")
    elif options.repo:
        lines.append(f"{options.repo} has this file already, so no pull request was opened.")
    else:
        lines.append(f"To see it: onesense leaderboard --results {receipt.path.parent}")
    result = {"path": str(receipt.path), "rows": rows, "pull_request": receipt.pull_request}
    show(options, result, *lines)
