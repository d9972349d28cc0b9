"""Working on a run round by round, so that it can stop early and still be whole.

The stored spec asks only for rounds that all processes have finished. Each process works ahead of
that on its own share, and none waits. All read the same rounds in order, so all stop alike.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from onesense.core.runtime import Runtime
from onesense.models.cache import ModelCache
from onesense.models.generators import IMPORTED
from onesense.runs import stages
from onesense.runs.spec import Rounds, Spec
from onesense.runs.stages.supervision import KeepsFailingError
from onesense.runs.store import Row, Run, open_run

# Each look reads the whole run, so steps lengthen as it grows: by one round in this many.
_ROUNDS_PER_EXTRA_STEP = 25


def planned_rounds(stored: Run | None, seeds: Sequence[int]) -> Rounds:
    """Seeds that an ordinary run has begun come first, so that none of its images drops out."""
    rounds = Rounds(1, ())
    if stored and stored.spec.rounds:
        rounds = stored.spec.rounds
    elif stored:
        begun = {row.prompt.seed for row in stored.rows(with_verdicts=False) if row.image}
        begun &= set(stored.spec.seeds)
        rounds = Rounds(max(len(begun), 1), ()).with_seeds(begun)
    return rounds.with_seeds(seeds)


def finished_rounds(run: Run, runtime: Runtime, last: int) -> Iterator[list[Row]]:
    """Each round's rows, in order, working only as far as they are read.

    It ends before round `last` where another process has yet to finish its share.
    """
    assert run.spec.rounds
    kept, asked, given = ModelCache(), run.spec.rounds.drawn, 0
    # A batch holds seeds of one prompt, and those are spread over the processes.
    batch = runtime.batch_size * runtime.process.count if runtime.batch_size > 1 else 1
    while True:
        run.spec = _with_rounds(run.spec, asked)
        try:
            _work(run, runtime, kept)
        except KeepsFailingError:
            _store(run, asked)  # So that the run shows those failures.
            raise
        finished = _finished(run)
        _store(run, len(finished))
        yield from finished[given:last]
        if asked >= last:
            return
        given, runtime = len(finished), replace(runtime, retry_failed=False)
        asked = min(last, asked + batch + asked // _ROUNDS_PER_EXTRA_STEP)


def by_round(spec: Spec, rows: Sequence[Row]) -> list[list[Row]]:
    """Those of `rows` whose case and seed are in the rounds that `spec` asks for."""
    assert spec.rounds
    rounds: list[list[Row]] = [[] for _ in range(spec.rounds.drawn)]
    places = {
        (case.id, seed): place
        for case in spec.cases
        for seed, place in zip(spec.rounds.seeds_of(case), rounds, strict=False)
    }
    for row in rows:
        places.get((row.case.id, row.prompt.seed), []).append(row)
    return rounds


def _work(run: Run, runtime: Runtime, kept: ModelCache) -> None:
    stages.rewrite_prompts(run, runtime, kept)
    stages.generate_images(run, runtime, list(run.spec.models), kept)
    stages.judge_images(run, runtime, run.spec.model_judges, kept)


def _finished(run: Run) -> list[list[Row]]:
    judges = set(run.spec.model_judges)

    def is_finished(rows: list[Row]) -> bool:
        return all(row.error or (row.path and judges <= row.verdicts.keys()) for row in rows)

    drawn = [row for row in run.rows() if run.spec.models[row.model].source != IMPORTED]
    return list(takewhile(is_finished, by_round(run.spec, drawn)))


def _store(run: Run, finished: int) -> None:
    stored = open_run(run.folder)
    if stored.spec.rounds and stored.spec.rounds.drawn < finished:
        stored.save_spec(_with_rounds(stored.spec, finished))


def _with_rounds(spec: Spec, drawn: int) -> Spec:
    assert spec.rounds
    return replace(spec, rounds=replace(spec.rounds, drawn=drawn))
