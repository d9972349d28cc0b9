"""Which prompts to use with a model. The report and the leaderboard both ask here."""

from collections.abc import Iterator, Mapping, Sequence
from math import hypot, inf
from typing import Any, NamedTuple

from onesense.reports.shapes import Rate, Shift
from onesense.stats.metrics import LOWER_IS_BETTER

_GOALS = {
    "single_sense": "the single-sense rate",
    "faithfulness": "faithfulness",
    "wsr": "the wrong-sense rate",
}


class Trial(NamedTuple):
    """A strategy's changes from the raw prompts, by metric, with their 95% intervals."""

    strategy: str
    changes: Mapping[str, Any]


def unpaired_change(before: Rate, after: Rate) -> Shift:
    """Newcombe's interval, from those of the two rates."""
    change = after["value"] - before["value"]
    below = hypot(after["value"] - after["low"], before["high"] - before["value"])
    above = hypot(after["high"] - after["value"], before["value"] - before["low"])
    return {
        "value": round(change, 4),
        "low": round(change - below, 4),
        "high": round(change + above, 4),
        "before": before["value"],
        "after": after["value"],
    }


def advise(model: str, trials: Sequence[Trial], cases: int, *, corrected: bool) -> str | None:
    """None where nothing that a strategy is chosen by was measured."""
    measured = [trial for trial in trials if _goals(trial)]
    if not measured:
        return None
    allowed = [_allowing_for(len(measured), trial, cases) for trial in measured]
    if helpful := [trial for trial in allowed if _clear(trial, 1) and not _clear(trial, -1)]:
        best = max(helpful, key=lambda trial: sum(_clear(trial, 1).values()))
        allowed.sort(key=lambda trial: trial is not best)
        choice = f"Use {best.strategy} prompts with {model}."
    elif all(_clear(trial, -1) and not _clear(trial, 1) for trial in allowed):
        choice = f"Keep the raw prompts with {model}."
    else:
        choice = f"The data cannot tell which prompts to use with {model}."
    basis = ["People's labels correct these rates."] * corrected
    basis += [f"The intervals allow for comparing {len(allowed)} strategies."] * (len(allowed) > 1)
    return " ".join([choice, *map(_effect, allowed), *basis])


def _goals(trial: Trial) -> dict[str, Shift]:
    """The wrong-sense rate rewards drawing nothing, so it only stands in for faithfulness."""
    goals = ("single_sense", "faithfulness" if trial.changes.get("faithfulness") else "wsr")
    return {goal: trial.changes[goal] for goal in goals if trial.changes.get(goal)}


def _allowing_for(strategies: int, trial: Trial, cases: int) -> Trial:
    """Bonferroni's correction: one of many useless strategies would look good by chance."""
    from scipy.special import stdtrit  # SciPy is slow to import.

    freedom = cases - 1 if cases > 1 else inf
    factor = float(stdtrit(freedom, 1 - 0.025 / strategies) / stdtrit(freedom, 0.975))
    widened = {
        goal: {
            **change,
            "low": max(change["value"] - factor * (change["value"] - change["low"]), -100),
            "high": min(change["value"] + factor * (change["high"] - change["value"]), 100),
        }
        for goal, change in _goals(trial).items()
    }
    return Trial(trial.strategy, widened)


def _clear(trial: Trial, way: int) -> dict[str, float]:
    """The points that are surely gained, or with a `way` of -1 surely lost, by goal."""
    sure = {}
    for goal, change in trial.changes.items():
        sign = -way if goal in LOWER_IS_BETTER else way
        sure[goal] = min(sign * change["low"], sign * change["high"])
    return {goal: points for goal, points in sure.items() if points > 0}


def _effect(trial: Trial) -> str:
    unclear = " or ".join(f"{_GOALS[goal]} ({_range(c)})" for goal, c in trial.changes.items())
    effect = " and ".join(_clear_changes(trial)) or f"make no clear change to {unclear}"
    return f"The {trial.strategy} prompts {effect}."


def _clear_changes(trial: Trial) -> Iterator[str]:
    for goal in _clear(trial, 1) | _clear(trial, -1):
        change = trial.changes[goal]
        yield (
            f"{'raise' if change['value'] > 0 else 'lower'} {_GOALS[goal]} from"
            f" {change['before']:.1f}% to {change['after']:.1f}% ({_range(change)})"
        )


def _range(change: Rate) -> str:
    return f"{change['low']:+.1f} to {change['high']:+.1f} points"
