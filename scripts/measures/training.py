"""How often pairs and the reward prefer what the labels of real_senses prefer."""

from collections import defaultdict
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow.parquet as pq

import onesense
from measures import DATA
from onesense.core.tables import TableRow, read_table

MANIFEST = DATA / "real_senses" / "manifest.csv"


def pairs() -> dict[str, Any]:
    """With every default: the judge decides, and has not seen the labels."""
    with TemporaryDirectory() as folder:
        run = Path(folder, "run")
        onesense.import_images(MANIFEST, run)
        onesense.judge(run)
        return _pairs_of(run, Path(folder, "pairs"))


def _pairs_of(run: Path, out: Path) -> dict[str, Any]:
    onesense.build_dataset(run, out, pairs=True)
    labelled = {(row["model"], row["prompt"], int(row["seed"])): row for row in _labelled()}
    rows = [row for file in out.glob("data/pairs-*/*") for row in pq.read_table(file).to_pylist()]
    right = sum(
        all(
            _is_single(labelled[row["model"], row["caption"], row[f"seed_{side}"]])
            == bool(row[f"label_{side}"])
            for side in (0, 1)
        )
        for row in rows
    )
    return {"pairs": len(rows), "right": right, "words": sorted({row["word"] for row in rows})}


def reward() -> dict[str, Any]:
    """Over every single-sense image with every other one of its prompt and model."""
    groups, outcomes = defaultdict(list), {}
    for row in _labelled():
        groups[row["model"], row["prompt"]].append(row)
    for (_, prompt), rows in groups.items():
        if len({_is_single(row) for row in rows}) == 2:
            files = [MANIFEST.parent / row["file"] for row in rows]
            values = list(zip(onesense.reward()(files, [prompt] * len(rows))[0], rows, strict=True))
            good, bad = ([v for v, row in values if _is_single(row) == s] for s in (True, False))
            outcomes[prompt] = [first > second for first, second in product(good, bad)]
    return {
        "pairs": sum(map(len, outcomes.values())),
        "right": sum(map(sum, outcomes.values())),
        "by_prompt": {prompt: f"{sum(won)} of {len(won)}" for prompt, won in outcomes.items()},
    }


def _labelled() -> list[TableRow]:
    return read_table(MANIFEST, ["file", "prompt", "shows"])


def _is_single(row: TableRow) -> bool:
    return bool(row["shows"]) and "|" not in row["shows"]


FIGURES = (pairs, reward)
