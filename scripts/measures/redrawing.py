"""The figure of the guard's "check"."""

import random
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

from measures import DATA
from onesense import checks, guard
from onesense.core.tables import read_table

_REPLAYS = 20


def redrawing() -> dict[str, float]:
    """Means over replays of `real_senses`, by its labels, with each image the first draw once.

    A redraw is any image of the same model and prompt, whatever the guard made of that prompt.
    """
    folder = DATA / "real_senses"
    rows = read_table(folder / "manifest.csv", ["file"])
    duplicates = {folder / row["file"] for row in rows if "|" in row["shows"]}
    pools = defaultdict(list)
    for row in rows:
        pools[row["model"], row["prompt"]].append(folder / row["file"])
    counts = Counter[str]()
    with patch.object(checks, "score", _remembering(checks.score)), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for (_, prompt), pool in pools.items():
            for seed in range(_REPLAYS * len(pool)):
                tries: list[Any] = []
                draw = guard(_replaying(pool, seed), "check", on_fix=tries.append)
                counts["duplicates_delivered"] += draw(prompt, seed) in duplicates
                counts["draws"] += len(tries)
                counts["none_ok"] += not tries[-1].score.ok
    return {
        "images": len(rows),
        "duplicates_unchecked": len(duplicates),
        "duplicates_delivered": round(counts["duplicates_delivered"] / _REPLAYS, 1),
        "draws_per_image": round(counts["draws"] / _REPLAYS / len(rows), 2),
        "delivered_with_a_warning": round(counts["none_ok"] / _REPLAYS, 1),
    }


def _replaying(pool: Sequence[Path], first_seed: int) -> Callable[[str, int], Path]:
    def draw(prompt: str, seed: int) -> Path:
        return pool[seed % len(pool)] if seed == first_seed else random.Random(seed).choice(pool)

    return draw


def _remembering(score: Callable[..., list[checks.Score]]) -> Callable[..., list[checks.Score]]:
    known: dict[tuple[Path, str], checks.Score] = {}

    def once(images: list[Path], prompts: list[str], **options: Any) -> list[checks.Score]:
        for pair in zip(images, prompts, strict=True):
            if pair not in known:
                (known[pair],) = score([pair[0]], [pair[1]], **options)
        return [known[pair] for pair in zip(images, prompts, strict=True)]

    return once


FIGURES = (redrawing,)
