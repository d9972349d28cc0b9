"""The two papers' results as they print them, and those derived from a later study's counts."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean, variance
from typing import Any

from onesense.core.tables import read_json_lines
from onesense.leaderboard.entries import BoardRow, Conditions, Credit, sampling_summary
from onesense.models.presets import PRESETS
from onesense.stats.intervals import Estimate, rate

HOMONYM_PAPER = Credit("Un-Doubling Diffusion", "https://github.com/nagadit/Un-Doubling-Diffusion")
TAB_PAPER = Credit("Is the Elephant Flying? (Mehrabi et al.)", "https://github.com/Ninarehm/TAB")
SENSES_STUDY = Credit(
    "Where did the ambiguity go? (Cekinmez, Wu, Marjieh and Griffiths)",
    "https://arxiv.org/abs/2608.00410",
    intervals="derived from the study's counts",
)

_FIGURES = Path(__file__).parent / "data" / "published.jsonl"
# Written by scripts/drawn_senses.py.
_STUDY_FIGURES = _FIGURES.with_name("drawn_senses.jsonl")
_STUDY_JUDGES = {"gpt": "GPT", "gemini": "Gemini"}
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
    ] + [_study_row(record) for _, record in read_json_lines(_STUDY_FIGURES)]


def _study_row(record: dict[str, Any]) -> BoardRow:
    judge, people = _STUDY_JUDGES[record["judge"]], record["peoples_entropy"]
    about = ("about 30 images a word", f"what people picture has an entropy of {people:.2f}")
    rates = {metric: Estimate(*figures) for metric, figures in record["rates"].items()}
    return BoardRow(
        table="today",
        model=record["model"],
        conditions=Conditions("raw", judge, about, credit=SENSES_STUDY),
        scores=rates | {"entropy": Estimate(record["entropy"])},
        peoples_entropy=people,
        facts={
            "Source": f"{SENSES_STUDY.title}; derived from its counts of senses",
            "Images": f"{record['images']:,} of {record['words']} words",
        },
    )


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
        return Conditions(strategy, "references", about, credit=TAB_PAPER)
    about_images = (*_SETUPS[table, strategy], f"judged by {_PEOPLE}")
    return Conditions(strategy, _PEOPLE, about_images, credit=HOMONYM_PAPER)
