"""A comparison as one self-contained page, with A's and B's pictures side by side."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from onesense.core.files import write_atomically
from onesense.core.text_table import TextTable
from onesense.reports import comparison_words as words
from onesense.reports.comparison import case_changes, compare_matches
from onesense.reports.comparison_shapes import CaseChange, Comparison
from onesense.reports.losses import MAX_LOST
from onesense.reports.matching import Match, matches
from onesense.reports.templating import render_template
from onesense.reports.tiles import Tile, tiles
from onesense.runs.store import Row, Run, open_run

PAGE = "compare.html"
_WORSE_CASES = 8
_BETTER_CASES = 4
_PAIRS_PER_CASE = 3


class Summary(NamedTuple):
    """What stands above the pictures."""

    answer: str
    failed: bool
    further_failures: Sequence[str]
    notices: Sequence[str]
    tables: Sequence[tuple[str, TextTable]]
    method: str


class _Example(NamedTuple):
    text: str
    change: str
    pairs: list[tuple[Tile, Tile]]


def write_comparison(
    before: str | Path,
    after: str | Path,
    out: str | Path | None = None,
    *,
    fail_above: float | None = None,
    models: tuple[str, str] | None = None,
    max_lost: float = MAX_LOST,
) -> Comparison:
    """As `compare`, and write compare.html into `out`, by default the folder of `after`."""
    old, new = open_run(before), open_run(after)
    found = matches(old, new, models)
    result = compare_matches(old.spec, new.spec, found, fail_above, max_lost)
    tables = [
        (words.heading(r), words.changes_table(r, result["confidence"])) for r in result["results"]
    ]
    summary = Summary(
        result["answer"],
        result["regressed"],
        result["failures"][1:],
        result["notices"],
        tables,
        "The intervals allow for differences between cases, so they speak of such prompts in"
        " general. More cases narrow them most.",
    )
    write_page(Path(out or after) / PAGE, old, new, found, summary)
    return result


def write_page(path: Path, old: Run, new: Run, found: Sequence[Match], summary: Summary) -> None:
    changed = [(change, match) for match in found for change in case_changes(match.pairs)]

    def examples(sign: int, most: int) -> list[_Example]:
        def size(entry: tuple[CaseChange, Match]) -> float:
            return sign * (entry[0]["after"] - entry[0]["before"])

        largest: dict[str, tuple[CaseChange, Match]] = {}
        for entry in sorted(changed, key=size, reverse=True):
            if size(entry) > 0 and len(largest) < most:
                largest.setdefault(entry[0]["case"], entry)
        return [_example(old, new, *entry, sign) for entry in largest.values()]

    page = render_template(
        "reports/templates/comparison.html",
        names=[run.folder.resolve().name for run in (old, new)],
        summary=summary,
        worse=examples(-1, _WORSE_CASES),
        better=examples(1, _BETTER_CASES),
    )
    write_atomically(path, page.encode())


def _example(old: Run, new: Run, change: CaseChange, match: Match, sign: int) -> _Example:
    view = match.view
    before, after = (
        {r.prompt.key: r for r in rows if r.case.id == change["case"] and view.shown(r) is not None}
        for rows in (match.before, match.after)
    )

    def gain(pair: tuple[Row, Row]) -> int:
        return sign * (bool(view.missed(pair[0])) - bool(view.missed(pair[1])))

    pairs = [(row, after[key]) for key, row in before.items() if key in after]
    shown = sorted(pairs, key=gain, reverse=True)[:_PAIRS_PER_CASE]
    sides = tiles(old, [a for a, _ in shown], view), tiles(new, [b for _, b in shown], view)
    return _Example(
        next(iter(after.values())).case.text,
        f"{words.case_change(change)} (pairs: {len(pairs):,}, judge: {view.judge})",
        list(zip(*sides, strict=True)),
    )
