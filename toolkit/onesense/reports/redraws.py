"""What checking each image and drawing again would deliver, replayed on a run's own seeds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import comb
from typing import cast

from onesense.checks.redrawing import TRIES
from onesense.labels.audit import Audit
from onesense.labels.tasks import Item, item_of
from onesense.labels.verdicts import HUMAN
from onesense.reports.shapes import Names, Redraws, as_rate
from onesense.runs.store import Row
from onesense.runs.views import JudgeView, group_rows
from onesense.stats.intervals import rate
from onesense.stats.metrics import ranked_senses


def delivery_chances(passed: int, failed: int) -> tuple[list[float], float]:
    """Over every order of the images: each one's chance of being delivered, and the mean draws.

    The chances are those of the images that pass, then of those that fail from best to worst.
    """
    images = passed + failed
    all_fail = [comb(failed, tries) / comb(images, tries) for tries in range(TRIES + 1)]
    as_best = [comb(worse, TRIES - 1) / comb(images, TRIES) for worse in reversed(range(failed))]
    return [(1 - all_fail[TRIES]) / max(passed, 1)] * passed + as_best, sum(all_fail[:TRIES])


def redraws(
    names: Names, rows: Sequence[Row], view: JudgeView, audit: Audit | None
) -> Iterator[Redraws]:
    """Over the prompts that can duplicate and have a scored image for each try, if there are any.

    People's labels, where there are some, correct the count of duplicates. The judge still
    chooses the image, as it does in the guard.
    """
    scored = (row for row in rows if _is_duplicate(row, view) is not None)
    requests = group_rows(scored, lambda row: (row.model, row.case.id, row.prompt.intended))
    enough = [group for group in requests.values() if len(group) >= TRIES]
    if not (replayed := [row for group in enough for row in group]):
        return
    delivered: dict[Item, float] = defaultdict(float)
    left: dict[str, float] = defaultdict(float)
    draws = 0.0
    for group in enough:
        passed = [row for row in group if not view.missed(row)]
        failed = sorted((row for row in group if view.missed(row)), key=lambda r: -_worth(r, view))
        chances, mean_draws = delivery_chances(len(passed), len(failed))
        draws += mean_draws * len(group)
        for row, chance in zip(passed + failed, chances, strict=True):
            delivered[cast(Item, item_of(row))] += (share := chance * len(group))
            left[row.case.id] += share * bool(_is_duplicate(row, view))
    images = Counter(row.case.id for row in replayed)
    found = Counter(row.case.id for row in replayed if _is_duplicate(row, view))
    totals = list(images.values())
    before = rate([found[case] for case in images], totals)
    after = rate([min(left[case], count) for case, count in images.items()], totals)
    result: Redraws = {
        **names,
        "tries": TRIES,
        "images": len(replayed),
        "draws": round(draws / len(replayed), 4),
        "before": as_rate(before),
        "after": as_rate(after),
        "labelled": 0,
    }
    if any(row.scores(HUMAN) for row in replayed):
        from onesense.labels.corrected import correct_rows  # SciPy is slow to import.

        plain, checked = (correct_rows(replayed, audit, view, w) for w in (None, dict(delivered)))
        if "hdr" in plain and "hdr" in checked:
            result["before"] = as_rate(plain["hdr"].estimate)
            result["after"] = as_rate(checked["hdr"].estimate)
            result["labelled"] = plain["hdr"].labels
    yield result


def _is_duplicate(row: Row, view: JudgeView) -> bool | None:
    return next((outcome.hit for outcome in view.outcomes(row) if outcome.metric == "hdr"), None)


def _worth(row: Row, view: JudgeView) -> float:
    """A picture is as good as its weakest point: the sense that it needs, or a second one."""
    scores = row.scores(view.judge) or {}
    needed = [scores[r] for r in row.meant if r in scores] or ranked_senses(row.case, scores)
    return min(max(needed, default=1), 1 - (view.duplicate(row) or 0))
