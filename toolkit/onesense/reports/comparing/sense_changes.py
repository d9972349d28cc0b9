"""Words whose usual sense differs between two runs. No rate need move, and every picture does."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from onesense.reports.comparing.comparison_shapes import SenseChange
from onesense.reports.comparing.matching import Match
from onesense.runs.store import Row
from onesense.runs.views import JudgeView
from onesense.stats.metrics import rival_senses, sense_name, word_of

_FALSE_DISCOVERIES = 0.05


def sense_changes(found: Sequence[Match]) -> list[SenseChange]:
    words = []
    for match in found:
        old, new = (_sole_senses(rows, match.view) for rows in (match.before, match.after))
        words += [(match, key, old[key], new[key]) for key in old if key in new]
    return [
        {
            "case": case,
            "word": word,
            "model": match.model,
            "strategy": match.strategy,
            "judge": str(match.view.judge),
            "before": usual(a),
            "before_share": round(100 * a[usual(a)] / a.total(), 4),
            "after": usual(b),
            "after_share": round(100 * b[usual(b)] / b.total(), 4),
        }
        for index in surely_changed([(a, b) for *_, a, b in words])
        for match, (case, word, *_), a, b in [words[index]]
    ]


def usual(counts: Counter[str]) -> str:
    return max(counts, key=lambda sense: counts[sense] if sense else 0)


def surely_changed(words: Sequence[tuple[Counter[str], Counter[str]]]) -> list[int]:
    """Their places, the surest first, by Fisher's exact test and Benjamini and Hochberg's rule."""
    from scipy.stats import false_discovery_control, fisher_exact  # Slow to import.

    chances = {}
    for index, (a, b) in enumerate(words):
        # The test takes the two sides' sum as given, so that may choose what is tested.
        if choices := math.comb(len((a + b).keys() - {""}), 2):
            was, now, chances[index] = usual(a), usual(b), 1.0
            if was and now and a[was] > a[now] and b[now] > b[was]:
                table = [[a[was], a[now]], [b[was], b[now]]]
                chances[index] = min(fisher_exact(table).pvalue * choices, 1)
    order = sorted(chances, key=chances.__getitem__)
    adjusted = zip(order, false_discovery_control([chances[i] for i in order]), strict=True)
    return [index for index, chance in adjusted if chance <= _FALSE_DISCOVERIES]


def _sole_senses(
    rows: Iterable[Row], view: JudgeView
) -> dict[tuple[str, str, str, str | None], Counter[str]]:
    """By case, word, group and intended reading. An image with no sense or several counts as ""."""
    counts: dict[tuple[str, str, str, str | None], Counter[str]] = defaultdict(Counter)
    for row in rows:
        if (shown := view.shown(row)) is None:
            continue
        senses = rival_senses(row.case)
        for group, word in {r.group: word_of(row.case, r) for r in senses}.items():
            seen = [sense_name(r) for r in senses if r.group == group and r.id in shown]
            sole = seen[0] if len(seen) == 1 else ""
            counts[row.case.id, word, group, row.prompt.intended][sole] += 1
    return counts
