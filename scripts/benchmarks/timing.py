"""Timing the product and its baseline turn by turn, and comparing what they return."""

import operator
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import psutil

ROOT = Path(__file__).parents[2]
Round = TypeVar("Round")
Results = Mapping[Any, Any]
clock = time.perf_counter


@dataclass(frozen=True)
class Options:
    model: str | None
    stock_kernels: bool
    cpu_time: bool = False


@dataclass
class _Side:
    seconds: list[float] = field(default_factory=list)
    items: list[int] = field(default_factory=list)
    results: dict[Hashable, Any] = field(default_factory=dict)
    peak: int = 0

    @property
    def pace(self) -> float:
        return sum(self.seconds) / sum(self.items)


def race(
    rounds: Sequence[Round],
    product: Callable[[Round], Results],
    baseline: Callable[[Round], Results],
    description: str,
    same: Callable[[Any, Any], bool] = operator.eq,
) -> dict[str, Any]:
    """Each side returns its results by item, and the ratio is of the time that an item takes.

    A slow baseline may do only some of the items.
    """
    ours, theirs = _Side(), _Side()
    for number, given in enumerate(rounds):
        turns = [(ours, product), (theirs, baseline)]
        for side, work in turns[:: -1 if number % 2 else 1]:
            with _watching_memory(side):
                start = clock()
                results = work(given)
                side.seconds.append(clock() - start)
            side.items.append(len(results))
            side.results |= results
    agree = theirs.results.keys() <= ours.results.keys() and all(
        same(ours.results[item], result) for item, result in theirs.results.items()
    )
    by_round = zip(theirs.seconds, theirs.items, ours.seconds, ours.items, strict=True)
    measured = {
        "ratio": round(theirs.pace / ours.pace, 2),
        "baseline": description,
        "same_result": bool(agree),
        "by_round": [round(a / m / (b / n), 2) for a, m, b, n in by_round],
        "ms_per_item": _both(1000 * ours.pace, 1000 * theirs.pace),
        "peak_mb": _both(ours.peak / 1e6, theirs.peak / 1e6),
    }
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        measured["peak_gpu_mb"] = round(torch.cuda.max_memory_allocated() / 1e6)
    return measured


def _both(ours: float, theirs: float) -> dict[str, float]:
    return {"product": round(ours, 1), "baseline": round(theirs, 1)}


@contextmanager
def _watching_memory(side: _Side) -> Iterator[None]:
    ended, process = threading.Event(), psutil.Process()

    def watch() -> None:
        while True:
            with suppress(psutil.Error):  # A child may end between two looks.
                family = [process, *process.children(recursive=True)]
                side.peak = max(side.peak, sum(member.memory_info().rss for member in family))
            if ended.wait(0.25):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
