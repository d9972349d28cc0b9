"""Which parts of two runs are held against each other, and when they cannot be."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from onesense.core.errors import OnesenseError, unknown
from onesense.core.inventory import INVENTORY_FILES
from onesense.reports.pairs import Pairs, pair_up
from onesense.runs.spec import Spec, differences
from onesense.runs.store import Row, Run
from onesense.runs.views import JudgeView, group_rows, judge_views


@dataclass(frozen=True)
class Match:
    """A's and B's rows of one pair of models and one strategy, as one judge sees them."""

    baseline: str
    model: str
    strategy: str
    view: JudgeView
    before: list[Row]
    after: list[Row]

    @cached_property
    def pairs(self) -> Pairs:
        return pair_up(self.before, self.after, self.view, any_intent=False)


def matches(old: Run, new: Run, models: tuple[str, str] | None) -> list[Match]:
    """One for each strategy of either run. A side that lacks it has no rows."""
    _check_same_readings(old, new)
    views = _shared_views(old, new)
    old_rows, new_rows = (
        group_rows(run.rows(), lambda row: (row.model, row.prompt.strategy)) for run in (old, new)
    )
    found = []
    for first, second in _model_pairs(old.spec, new.spec, models):
        strategies = [strategy for model, strategy in new_rows if model == second]
        strategies += [strategy for model, strategy in old_rows if model == first]
        for strategy in dict.fromkeys(strategies):
            sides = old_rows.get((first, strategy), []), new_rows.get((second, strategy), [])
            found += [Match(first, second, strategy, view, *sides) for view in views]
    return found


def differing_judges(old: Spec, new: Spec) -> Iterator[tuple[str, str]]:
    """Each label that both runs have with other settings, and the first of those."""
    for name in new.judges:
        if name in old.judges and (
            change := next(differences(old.judges[name], new.judges[name]), None)
        ):
            yield name, change


def _check_same_readings(old: Run, new: Run) -> None:
    first, second = ({case.id: case.readings for case in run.spec.cases} for run in (old, new))
    if not first.keys() & second.keys():
        raise OnesenseError("The runs have different cases: they share none.")
    if not (changed := [case for case in first if first[case] != second.get(case, first[case])]):
        return
    versions = old.spec.benchmark_version, new.spec.benchmark_version
    why = " Their sense inventories are versions {} and {}.".format(*versions)
    why = why if versions[0] != versions[1] else ""
    senses = f"--senses {versions[0]}" if versions[0] in INVENTORY_FILES else "the senses"
    raise OnesenseError(
        f"The runs give {changed[0]!r} different readings or senses.{why}"
        f" Run or import B again into a new folder with {senses} as in {old.folder}, or use"
        " `onesense gate`, which takes them from the baseline."
    )


def _shared_views(old: Run, new: Run) -> list[JudgeView]:
    differing = dict(differing_judges(old.spec, new.spec))
    equal = (old.spec.judges.keys() & new.spec.judges.keys()) - differing.keys()
    if equal:
        return [view for view in judge_views(new.spec) if view.judge in equal]
    problem = "The runs share no judge."
    if differing:
        problem = "The judge {!r} differs between the runs: {}.".format(
            *next(iter(differing.items()))
        )
    raise OnesenseError(
        f"{problem} Judge both with one judge, which draws nothing: {_rejudging(old, new)}"
    )


def _rejudging(old: Run, new: Run) -> str:
    label = "shared"
    while label in old.spec.judges or label in new.spec.judges:
        label += "-again"
    kinds = (spec.judges[name].kind for spec in (new.spec, old.spec) for name in spec.model_judges)
    kind = next((kind for kind in kinds if kind in ("similarity", "yes-probability")), "JUDGE")
    flags = f"--judge {kind} --judge-label {label}"
    return " and ".join(
        f"`onesense judge {shlex.quote(str(r.folder))} {flags}`" for r in (old, new)
    )


def _model_pairs(old: Spec, new: Spec, chosen: tuple[str, str] | None) -> list[tuple[str, str]]:
    if chosen:
        for name, spec in zip(chosen, (old, new), strict=True):
            if name not in spec.models:
                raise unknown("model", name, spec.models)
        return [chosen]
    if len(old.models) == len(new.models) == 1:
        return list(zip(old.models, new.models, strict=True))
    if old.models.keys() & new.models.keys():
        return [(name, name) for name in old.models]
    raise OnesenseError("The runs share no model label. Pair two with --models OLD NEW.")
