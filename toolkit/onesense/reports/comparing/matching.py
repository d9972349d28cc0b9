"""Which parts of two runs are held against each other, and when they cannot be."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from onesense.core.errors import OnesenseError, unknown
from onesense.core.inventory import INVENTORY_FILES
from onesense.labels.weighting import rated_views
from onesense.models.functions import is_same_source
from onesense.reports.differences import Pairs, pair_up
from onesense.runs.identity import code_of, dropped_by, identity
from onesense.runs.spec import Spec, differences
from onesense.runs.store import Row, Run
from onesense.runs.views import JudgeView, group_rows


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
    rows = list(old.rows()), list(new.rows())
    views = _shared_views(old, new, rated_views(old, rows[0]), rated_views(new, rows[1]))
    old_rows, new_rows = (group_rows(r, lambda row: (row.model, row.prompt.strategy)) for r in rows)
    found = []
    for first, second in _model_pairs(old.spec, new.spec, models):
        strategies = [strategy for model, strategy in new_rows if model == second]
        strategies += [strategy for model, strategy in old_rows if model == first]
        for strategy in dict.fromkeys(strategies):
            sides = old_rows.get((first, strategy), []), new_rows.get((second, strategy), [])
            found += [Match(first, second, strategy, view, *sides) for view in views]
    return found


def differing_judges(old: Run, new: Run) -> Iterator[tuple[str, str]]:
    """Each label that both runs have for another judge, and the first difference."""
    for name in (name for name in new.spec.judges if name in old.spec.judges):
        a, b = old.spec.judges[name], new.spec.judges[name]
        changes = list(differences(identity(a), identity(b)))
        code = code_of(a)
        if code and b.weights and not is_same_source(code.revision, b.weights.revision):
            changes.append("its code has changed")
        if a.weights and a.weights.url:
            source = a.rescored_from or name
            drops = [dropped_by(v for v in run.verdicts if v.judge == source) for run in (old, new)]
            if all(drops) and set(drops[0]) != set(drops[1]):
                changes.append(f"A's server did not take {drops[0][-1]}, and B's {drops[1][-1]}")
        if changes:
            yield name, changes[0]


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


def _shared_views(old: Run, new: Run, a: list[JudgeView], b: list[JudgeView]) -> list[JudgeView]:
    differing = dict(differing_judges(old, new))
    equal = {view.judge for view in a if view.judge} - differing.keys()
    if shared := [view for view in b if view.judge in equal]:
        return shared
    problems = (f"The judge {j!r} differs between the runs: {how}." for j, how in differing.items())
    problem = next(problems, "The runs share no judge.")
    raise OnesenseError(
        f"{problem} Judge both with one judge, which draws nothing: {_rejudging(old, new)}"
    )


def _rejudging(old: Run, new: Run) -> str:
    label = "shared"
    while label in old.spec.judges or label in new.spec.judges:
        label += "-again"
    kinds = (spec.judges[name].kind for spec in (new.spec, old.spec) for name in spec.model_judges)
    kind = next((k for k in kinds if k in ("similarity", "yes-probability", "combined")), "JUDGE")
    flags = f"--judge {kind} --judge-label {label}"
    commands = (f"`onesense judge {shlex.quote(str(run.folder))} {flags}`" for run in (old, new))
    return " and ".join(commands)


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
