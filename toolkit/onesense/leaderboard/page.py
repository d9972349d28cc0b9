"""The board as one self-contained page, which the app and the static Space both show."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from onesense.core.files import digest
from onesense.core.tables import to_csv
from onesense.leaderboard import eligibility
from onesense.leaderboard.board import Board, columns, record
from onesense.leaderboard.entries import METRIC_NAMES, BoardRow, Table
from onesense.leaderboard.published import HOMONYM_PAPER, SENSES_STUDY, TAB_PAPER
from onesense.leaderboard.ranking import Group, Place, ranks
from onesense.leaderboard.rewriting import rewriting_findings
from onesense.reports.rendering.presentation import counted
from onesense.reports.rendering.templating import render_template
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
        csv_header=_csv_header,
        csv_line=_csv_line,
        point=_point,
        row_id=_row_id,
        sort_keys=_sort_keys,
        standing=_standing,
        fewest_duplicates=_fewest_duplicates,
        rewriting_findings=rewriting_findings,
        shown_metrics=_shown_metrics,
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


def _hash(code: str) -> str:
    """The page's content policy lets these scripts run and no others."""
    return base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()


def _csv_header(table: Table) -> str:
    return to_csv(columns(table), []).rstrip("\r\n")


def _csv_line(table: Table, place: Place) -> str:
    """Written here, so the browser only joins the lines of the rows that it shows."""
    return to_csv(columns(table), [record(table, place)]).split("\r\n", 1)[1].rstrip("\r\n")


def _shown_metrics(table: Table, group: Group) -> list[str]:
    return [name for name in table.metrics if any(name in p.row.scores for p in group.places)]


def _row_id(row: BoardRow) -> str:
    """For a link to the opened row. It outlasts other submissions, which move the row."""
    conditions = row.conditions
    return digest(row.model, row.settings, conditions.strategy, conditions.key, length=8)


def _sort_keys(row: BoardRow, position: int) -> str:
    figures = {metric: score.value for metric, score in row.scores.items()}
    return json.dumps(figures | {"rank": position, "model": row.model})


def _standing(group: Group) -> str:
    """How certain the order is, in words."""
    leaders = [place.row for place in group.places if place.rank == 1]
    if not leaders or len(group.places) == 1:
        return ""
    if not leaders[0].intervals:
        return "These figures have no intervals, so close ones may well be ties."
    if len(leaders) == 1:
        return f"{leaders[0].model} is clearly first."
    return (
        f"{len(leaders)} models share first place: {leaders[0].model} scores best, but their"
        " intervals overlap."
    )


def _fewest_duplicates(group: Group) -> str:
    """Drawing no sense at all is one way to avoid duplicates, so that rate is given too."""
    rows = [place.row for place in group.places if place.rank and "hdr" in place.row.scores]
    if len(rows) < 2:
        return ""
    rows.sort(key=lambda row: row.scores["hdr"].value)
    best, rates = rows[0], [row.scores["hdr"] for row in rows]
    level = [row.model for row in rows if row.scores["hdr"].value == rates[0].value]
    close = ranks(rates, lower_is_better=True).count(1) - len(level)
    share = f"{rates[0].value:.1f}%" if not 0 < rates[0].value < 0.1 else "under 0.1%"
    overlap = f", level with {counted(close, 'other')} by their intervals" * bool(close)
    said = f"{' and '.join(level)} duplicate{'s' * (len(level) == 1)} least, in {share} of images"
    none = best.scores.get("pffr") if len(level) == 1 else None
    return f"{said}{overlap}." + (f" It shows no sense in {none.value:.1f}%." if none else "")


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
