"""Figures of detection."""

from collections import defaultdict
from typing import Any

import onesense
from measures import ROOT
from onesense.core.tables import read_table


def detection() -> dict[str, Any]:
    """Ambiguities found by kind and span, and clear prompts that raise an alarm."""
    marks = defaultdict(list)
    for row in read_table(ROOT / "tests" / "data" / "held_out_prompts.tsv", ["prompt", "kind"]):
        found, span = onesense.detect(row["prompt"]), row["span"].casefold()
        if row["kind"] == "clear":
            marks["false_alarms"].append(any(a.kind != "identity" for a in found))
        else:
            hit = any(a.kind == row["kind"] and span in a.span.casefold() for a in found)
            marks[row["kind"]].append(hit)
    return {name: f"{sum(hits)} of {len(hits)}" for name, hits in marks.items()}


FIGURES = (detection,)
