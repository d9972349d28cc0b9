"""Overlapping a model's work with reading and writing files, or with other requests."""

import logging
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from itertools import islice, takewhile
from multiprocessing.pool import ThreadPool
from queue import SimpleQueue
from typing import TypeVar

logger = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")
_BACKLOG = 32


def ahead(do: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, with the next result made while the caller uses this one."""
    with ThreadPoolExecutor(1) as pool:
        started: deque[Future[Result]] = deque()
        for item in items:
            started.append(pool.submit(do, item))
            if len(started) > 1:
                yield started.popleft().result()
        yield from (future.result() for future in started)


@contextmanager
def behind(do: Callable[[Item], None]) -> Iterator[Callable[[Item], None]]:
    """Takes items and does them in order. All are done on leaving, even after an error."""
    started: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as pool:

        def hand_over(item: Item) -> None:
            started.append(pool.submit(do, item))
            while started and (started[0].done() or len(started) > _BACKLOG):
                started.popleft().result()

        yield hand_over
        for future in started:
            future.result()


def overlapped(do: Callable[[Item], Result], items: Iterable[Item], limit: int) -> Iterator[Result]:
    """Results as they come. After a failure nothing more starts, and those under way are kept."""
    waiting, failure = iter(items), None
    outcomes: SimpleQueue[Result | BaseException] = SimpleQueue()
    # Unlike an executor's, this pool's threads are not waited for, so Ctrl-C ends a stalled run.
    with ThreadPool(limit) as pool:

        def start(count: int) -> int:
            chosen = list(islice(waiting, count))
            for item in chosen:
                # In the caller's context, so that it hears of the fallbacks that `do` notes.
                pool.apply_async(copy_context().run, (do, item), {}, outcomes.put, outcomes.put)
            return len(chosen)

        running = start(limit)
        while running:
            outcome, running = outcomes.get(), running - 1
            if isinstance(outcome, BaseException):
                failure = failure or outcome
            else:
                yield outcome
            running += 0 if failure else start(1)
    if failure:
        raise failure


@contextmanager
def until_interrupted(items: Iterable[Item]) -> Iterator[Iterable[Item]]:
    """Ctrl-C ends `items`, and is raised once those already taken are done. A second is at once."""
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield items
        return
    interrupted = threading.Event()

    def defer(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        interrupted.set()
        message = "\nWaiting for the requests under way, which are paid for. Ctrl-C drops them."
        # From a thread, since the signal may have come in the middle of a write to the terminal.
        threading.Thread(target=logger.warning, args=(message,)).start()

    signal.signal(signal.SIGINT, defer)
    try:
        yield takewhile(lambda _: not interrupted.is_set(), items)
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if interrupted.is_set():
        raise KeyboardInterrupt
