"""A comparison as Markdown, and as one page with A's and B's pictures side by side."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from onesense.core.files import write_atomically
from onesense.reports.comparing import comparison_words as words
from onesense.reports.comparing.comparison import Sides, case_changes, compare_sides, gain
from onesense.reports.comparing.comparison_shapes import CaseChange, Comparison, SenseChange
from onesense.reports.comparing.losses import MAX_LOST
from onesense.reports.comparing.matching import Match, matches
from onesense.reports.rendering.markdown import markdown_table, markdown_text
from onesense.reports.rendering.templating import render_template
from onesense.reports.rendering.tiles import Tile, tiles
from onesense.runs.store import Row, open_run
from onesense.runs.views import group_rows
from onesense.stats.metrics import sense_name

PAGE = "compare.html"
_WORSE_CASES = 8
_OTHER_CASES = 4
_PAIRS_PER_CASE = 3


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
    """As `compare`, with its arguments, and write compare.html.

    Args:
        out: The folder for it. The default is that of `after`.
    """
    path = Path(out or after) / PAGE
    if path.is_file():  # A refusal must not leave an earlier answer standing.
        path.unlink()
    old, new = open_run(before), open_run(after)
    sides = Sides(old, new, matches(old, new, models), fail_above, max_lost)
    result = compare_sides(sides)
    write_page(path, sides, result)
    return result


def comparison_markdown(result: Comparison) -> str:
    helpers = {"words": words, "text": markdown_text, "table": markdown_table}
    return render_template("reports/templates/comparison.md", result=result, **helpers).rstrip()


def write_page(path: Path, sides: Sides, result: Comparison) -> None:
    old, new, found = sides.old, sides.new, sides.found
    changed = [(change, match) for match in found for change in case_changes(match)]

    def example(match: Match, case: str, change: str, rank: Callable[[Row, Row], int]) -> _Example:
        view = match.view
        before, after = (
            {r.prompt.key: r for r in rows if r.case.id == case and view.shown(r) is not None}
            for rows in (match.before, match.after)
        )
        pairs = [(row, after[key]) for key, row in before.items() if key in after]
        shown = sorted(pairs, key=lambda pair: -rank(*pair))[:_PAIRS_PER_CASE]
        both = tiles(old, [a for a, _ in shown], view), tiles(new, [b for _, b in shown], view)
        about = f"{change} (pairs: {len(pairs):,}, judge: {view.judge})"
        return _Example(texts[case], about, list(zip(*both, strict=True)))

    def largest(sign: int, most: int) -> list[_Example]:
        entries = [entry for entry in changed if sign * gain(entry[0]) > 0]
        entries.sort(key=lambda entry: -sign * gain(entry[0]))
        by_case = list(group_rows(entries, lambda entry: entry[0]["case"]).values())
        return [moved(*first, sign) for first, *_ in by_case[:most]]

    def moved(change: CaseChange, match: Match, sign: int) -> _Example:
        def faults(row: Row) -> int:
            is_duplicate = (match.view.duplicate(row) or 0) >= match.view.threshold
            return bool(match.view.missed(row)) + is_duplicate

        text = words.case_change(change)
        return example(match, change["case"], text, lambda a, b: sign * (faults(a) - faults(b)))

    def switched(change: SenseChange) -> _Example:
        key = change["model"], change["strategy"], change["judge"]
        match = next(m for m in found if (m.model, m.strategy, m.view.judge) == key)

        def shows(row: Row, sense: str) -> bool:
            return sense in (sense_name(row.case.reading(r)) for r in match.view.shown(row) or ())

        def rank(a: Row, b: Row) -> int:
            return shows(a, change["before"]) + shows(b, change["after"])

        return example(match, change["case"], words.sense_change(change), rank)

    texts = {case.id: case.text for case in new.spec.cases}
    is_bad = result["outcome"] != "passed" and words.is_clearly_worse(result)
    page = render_template(
        "reports/templates/comparison.html",
        names=_told_apart(old.folder, new.folder),
        result=result,
        tone="failed" if is_bad else result["outcome"] or "undecided",
        words=words,
        texts=texts,
        worse=largest(-1, _WORSE_CASES),
        better=largest(1, _OTHER_CASES),
        switched=list(map(switched, result["sense_changes"][:_OTHER_CASES])),
    )
    write_atomically(path, page.encode())


def _told_apart(*folders: Path) -> list[str]:
    """The shortest ends of their paths that differ, since the page is shared and paths are not."""
    a, b = (folder.resolve().parts[1:] for folder in folders)
    length = next((n for n in range(1, max(len(a), len(b)) + 1) if a[-n:] != b[-n:]), 1)
    return ["/".join(parts[-length:]) for parts in (a, b)]
