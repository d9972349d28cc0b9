"""The two papers' results as they print them, with intervals estimated from their tables."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean, variance
from typing import Any

from onesense.core.tables import read_json_lines
from onesense.leaderboard.entries import (
    MODE_TITLES,
    BoardRow,
    Conditions,
    Credit,
    sampling_summary,
    strategy_title,
)
from onesense.models.presets import PRESETS
from onesense.stats.intervals import Estimate, rate

HOMONYM_PAPER = Credit("Un-Doubling Diffusion", "https://github.com/nagadit/Un-Doubling-Diffusion")
TAB_PAPER = Credit("Is the Elephant Flying? (Mehrabi et al.)", "https://github.com/Ninarehm/TAB")

_FIGURES = Path(__file__).parent / "data" / "published.jsonl"
_PEOPLE = "the paper's human raters"
_SEEDS = 50
_SETUPS = {
    ("homonyms", "raw"): ("171 words", "seeds 0–49"),
    ("homonyms", "expanded"): ("171 words", "seeds 0–49", "written by Qwen3-30B-A3B"),
    ("russian", "raw"): ("37 Russian words", "translated by MADLAD 7B"),
    ("russian", "expanded"): ("37 Russian words", "expanded, then translated by MADLAD 7B"),
}


def published_rows() -> list[BoardRow]:
    rows = [_row(record) for _, record in read_json_lines(_FIGURES)]
    # The one model whose homonym figures are printed by word.
    (example,) = (r for r in rows if (r.table, r.conditions.strategy) == ("homonyms", "expanded"))
    return [
        _with_intervals(row, example)
        if row.table != "questions" and not row.unranked_because
        else row
        for row in rows
    ]


def _with_intervals(row: BoardRow, example: BoardRow) -> BoardRow:
    """From a row's own figures by word. Without them, words are taken to vary as the example's."""
    scores = {}
    for metric, score in row.scores.items():
        shares = [word[metric] / 100 for word in (row.breakdown or example.breakdown).values()]
        if row.breakdown:
            found = rate([_SEEDS * share for share in shares], [_SEEDS] * len(shares))
        else:
            independent = len(shares) * fmean(shares) * (1 - fmean(shares)) / variance(shares)
            found = rate([independent * score.value / 100], [independent])
        scores[metric] = replace(found, value=score.value)
    basis = "its" if row.breakdown else "one other row's"
    note = f"Not published. Estimated from the spread of {basis} figures by word."
    return replace(row, scores=scores, facts={**row.facts, "Intervals": note})


def _row(record: dict[str, Any]) -> BoardRow:
    conditions = _conditions(record["table"], record["strategy"])
    assert conditions.credit
    facts = {"Source": f"{conditions.credit.title}, {record['printed_in']}"}
    settings = ""
    if preset := PRESETS.get(record.get("preset", "")):
        assert preset.size and preset.weights
        settings = sampling_summary((preset.size, preset.size), vars(preset))
        facts["Model"] = f"{preset.weights.name}, preset {preset.preset}"
        facts["Settings"] = f"{settings}, as in the authors' scripts"
    metrics = list(record["scores"])
    return BoardRow(
        table=record["table"],
        model=record["model"],
        conditions=conditions,
        scores={metric: Estimate(value) for metric, value in record["scores"].items()},
        settings=settings,
        remark=record.get("remark", ""),
        unranked_because=tuple(record.get("unranked_because", ())),
        facts=facts,
        experiment=None if record["table"] == "questions" else "published",
        breakdown={
            name: dict(zip(metrics, values, strict=True))
            for name, values in record.get("parts", {}).items()
        },
    )


def _conditions(table: str, strategy: str) -> Conditions:
    if table == "questions":
        about = ("1,200 prompts", "the paper's six few-shot examples")
        return Conditions(MODE_TITLES[strategy], strategy, "references", about, credit=TAB_PAPER)
    about_images = (*_SETUPS[table, strategy], f"judged by {_PEOPLE}")
    return Conditions(
        strategy_title(strategy), strategy, _PEOPLE, about_images, credit=HOMONYM_PAPER
    )
