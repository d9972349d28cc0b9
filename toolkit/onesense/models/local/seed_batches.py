"""Letting a local model answer one request for several seeds at once.

A strategy asks for one seed's reply at a time. Writing a token means reading all of the weights,
so the replies for the seeds that will ask next come almost free.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from onesense.models.messages import Reply

_Written = dict[tuple[Hashable, int], Reply]
_batch: ContextVar[tuple[Sequence[int], _Written] | None] = ContextVar("seeds", default=None)


@contextmanager
def seeds_together(seeds: Sequence[int]) -> Iterator[None]:
    """Inside the block, this thread will make the same requests for each seed in turn."""
    token = _batch.set((seeds, {}))
    try:
        yield
    finally:
        _batch.reset(token)


def reply_for(request: Hashable, seed: int, write: Callable[[Sequence[int]], list[Reply]]) -> Reply:
    seeds, written = _batch.get() or ((), {})
    if (request, seed) not in written:
        due = seeds[seeds.index(seed) :] if seed in seeds else [seed]
        written |= zip(((request, each) for each in due), write(due), strict=True)
    return written[request, seed]
