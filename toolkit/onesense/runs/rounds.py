"""Working on a run round by round, so that it can stop early and still be whole.

The stored spec asks only for rounds that are finished. Processes each do their share of a round,
and all read the same rounds in order, so all stop alike.
"""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from onesense.core.runtime import Process, Runtime
from onesense.models.cache import ModelCache
from onesense.models.generators import IMPORTED
from onesense.runs import stages
from onesense.runs.spec import Rounds, Spec
from onesense.runs.stages.supervision import KeepsFailingError
from onesense.runs.store import Row, Run, open_run

logger = logging.getLogger(__name__)
# Seconds to wait for other processes, beyond what a step takes.
PATIENCE = 10.0
_SECONDS_BETWEEN_LOOKS = 0.1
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

    Where the other processes fall silent or never came, this one does their shares too.
    """
    kept, asked, given, process = ModelCache(), run.spec.seeds_drawn, 0, runtime.process
    # A batch holds seeds of one prompt, and those are spread over the processes.
    batch = runtime.batch_size * process.count if runtime.batch_size > 1 else 1
    others = _Others(run, process)
    while True:
        run.spec, began = _with_rounds(run.spec, asked), time.monotonic()
        _work(run, runtime, kept)
        others.allow_for(time.monotonic() - began)
        is_alone = process.count == 1
        while True:
            finished = _finished(run)
            _store(run, len(finished))
            yield from finished[given:last]
            given = len(finished)
            if is_alone or given >= min(asked, last):
                break
            if is_alone := others.are_silent():
                _work(run, replace(runtime, process=replace(process, count=1)), kept)
        if asked >= last:
            return
        runtime = replace(runtime, retry_failed=False)
        asked = min(last, asked + batch + asked // _ROUNDS_PER_EXTRA_STEP)


class _Others:
    """The other processes, as far as their images show them."""

    def __init__(self, run: Run, process: Process) -> None:
        self._run, self._rank, self._patience, self._warned = run, process.rank, PATIENCE, False
        self._images, self._heard = 0, time.monotonic()

    def allow_for(self, seconds: float) -> None:
        """Their steps take about as long as ours."""
        self._patience = max(self._patience, PATIENCE + 2 * seconds)

    def are_silent(self) -> bool:
        """Waits a moment where they are not."""
        images = sum(image.rank != self._rank for image in self._run.images)
        if images != self._images:
            self._images, self._heard = images, time.monotonic()
        if time.monotonic() - self._heard < self._patience:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            return False
        if not self._warned:
            logger.warning("The other processes are silent, so this one does their shares too.")
        self._warned = True
        return True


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
    try:
        stages.rewrite_prompts(run, runtime, kept)
        stages.generate_images(run, runtime, list(run.spec.models), kept)
        stages.judge_images(run, runtime, run.spec.model_judges, kept)
    except KeepsFailingError:
        _store(run, run.spec.seeds_drawn)  # So that the run shows those failures.
        raise


def _finished(run: Run) -> list[list[Row]]:
    drawn = [row for row in run.rows() if run.spec.models[row.model].source != IMPORTED]
    judges, rounds = run.spec.model_judges, by_round(run.spec, drawn)
    return list(takewhile(lambda rows: all(row.is_finished(judges) for row in rows), rounds))


def _store(run: Run, finished: int) -> None:
    stored = open_run(run.folder)
    if stored.spec.rounds and stored.spec.seeds_drawn < finished:
        stored.save_spec(_with_rounds(stored.spec, finished))


def _with_rounds(spec: Spec, drawn: int) -> Spec:
    assert spec.rounds
    return replace(spec, rounds=replace(spec.rounds, drawn=drawn))
