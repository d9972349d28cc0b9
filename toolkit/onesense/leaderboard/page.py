"""The board as one self-contained page, which the app and the static Space both show."""

import base64
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import cast

from onesense.core.files import digest
from onesense.core.tables import to_csv
from onesense.leaderboard import eligibility
from onesense.leaderboard.board import Board, record
from onesense.leaderboard.entries import METRIC_NAMES, BoardRow, Table
from onesense.leaderboard.published import HOMONYM_PAPER, SENSES_STUDY, TAB_PAPER
from onesense.reports.advice import Trial, advise, unpaired_change
from onesense.reports.rendering.templating import render_template
from onesense.reports.shapes import Rate
from onesense.stats.metrics import LOWER_IS_BETTER

TITLE = "onesense leaderboard"
_TEMPLATES = Path(__file__).parent / "templates"
_SCRIPTS = ("plot_script.html", "view_script.html", "board_script.html")


def render_page(board: Board, notice: str | None = None) -> str:
    scripts = "".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    return render_template(
        "leaderboard/templates/board.html",
        names=METRIC_NAMES,
        lower_is_better=LOWER_IS_BETTER,
        csv=_csv,
        point=_point,
        row_id=_row_id,
        sort_keys=_sort_keys,
        rewriting_findings=rewriting_findings,
        worst_first=_worst_first,
        title=TITLE,
        board=board,
        notice=notice,
        papers=(HOMONYM_PAPER, TAB_PAPER),
        study=SENSES_STUDY,
        rules=eligibility,
        scripts=scripts,
        script_hashes=[_hash(code) for code in re.findall("(?s)<script>(.*?)</script>", scripts)],
    )


def rewriting_findings(rows: Iterable[BoardRow]) -> Iterator[tuple[BoardRow, str]]:
    """Does rewriting help? Each model's raw row, with what the other strategies made of it."""
    alike: dict[tuple[str, str], list[BoardRow]] = defaultdict(list)
    for row in rows:
        if row.experiment:
            alike[row.model, row.experiment].append(row)
    for members in alike.values():
        raw = next((row for row in members if row.conditions.strategy == "raw"), None)
        others = [row for row in members if row.conditions.strategy != "raw"]
        # As in a report, figures that people's labels correct come before the judge's own.
        corrected = [row for row in others if row.change_is_corrected]
        if raw:
            trials = [_trial(raw, row) for row in corrected or others]
            if said := advise(raw.model, trials, raw.cases, corrected=bool(corrected)):
                yield raw, said


def _trial(raw: BoardRow, row: BoardRow) -> Trial:
    """Rows of different runs, and published ones, have no paired change."""
    unpaired = {
        metric: unpaired_change(cast(Rate, asdict(before)), cast(Rate, asdict(after)))
        for metric, before in raw.scores.items()
        if (after := row.scores.get(metric)) and None not in (before.low, after.low)
    }
    return Trial(row.conditions.strategy, row.change_from_raw or unpaired)


def _hash(code: str) -> str:
    """The page's content policy lets these scripts run and no others."""
    return base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()


def _csv(table: Table, row: BoardRow) -> list[str]:
    """The header and the row's line, so that the browser only joins the lines that it shows."""
    cells = record(table, row)
    return to_csv(list(cells), [cells]).rstrip("\r\n").split("\r\n", 1)


def _row_id(row: BoardRow) -> str:
    """For a link to the opened row. It outlasts other submissions, which move the row."""
    conditions = row.conditions
    return digest(row.model, row.settings, conditions.strategy, conditions.key, length=8)


def _sort_keys(row: BoardRow, position: int) -> str:
    figures = {metric: score.value for metric, score in row.scores.items()}
    return json.dumps(figures | {"rank": position, "model": row.model})


def _point(table: Table, row: BoardRow, is_best: bool) -> str:
    assert table.plot
    x, y = (asdict(row.scores[metric]) for metric in table.plot)
    figures = [
        f"{METRIC_NAMES[name]} {table.figure(name, row.scores[name].value)}" for name in table.plot
    ]
    tooltip = ", ".join([row.model, row.conditions.strategy, *figures])
    strategy = row.conditions.strategy
    name = row.model if strategy == "raw" else f"{row.model}, {strategy}"
    return json.dumps({"name": name, "tooltip": tooltip, "x": x, "y": y, "best": is_best})


def _worst_first(
    breakdown: Mapping[str, Mapping[str, float]], metric: str
) -> list[tuple[str, Mapping[str, float]]]:
    sign = -1 if metric in LOWER_IS_BETTER else 1
    return sorted(
        breakdown.items(),
        key=lambda part: (metric not in part[1], sign * part[1].get(metric, 0), part[0]),
    )
