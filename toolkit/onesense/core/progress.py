"""Working through items in batches, with a progress bar and a time estimate."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import TypeVar

from tqdm import tqdm

from onesense.core.background import overlapped
from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime

logger = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")
Batched = Callable[[list[Item]], list[Result]]


def batches(items: Iterable[Item], key: Callable[[Item], object], size: int) -> list[list[Item]]:
    """Neighbours that share a key, at most `size` at a time."""
    runs = (list(neighbours) for _, neighbours in groupby(items, key))
    return [run[start : start + size] for run in runs for start in range(0, len(run), size)]


def work_through(
    title: str,
    work: Iterable[list[Item]],
    total: int,
    do: Batched[Item, Result],
    runtime: Runtime,
    *,
    remote: bool,
) -> Iterator[Result]:
    """Each result as soon as it exists. Requests to a server overlap; local models take turns."""
    process = runtime.process
    if process.count > 1:
        title = f"{title} [process {process.rank + 1} of {process.count}]"
    finished = overlapped(do, work, runtime.concurrency) if remote else within_memory(do, work)
    with tqdm(total=total, desc=title, unit="", position=process.local_rank) as bar:
        for results in finished:
            yield from results
            bar.update(len(results))


def within_memory(do: Batched[Item, Result], work: Iterable[list[Item]]) -> Iterator[list[Result]]:
    """Like `map`. A batch that the GPU cannot hold is halved, and later ones stay that small."""
    most = sys.maxsize
    for rest in work:
        while batch := rest[:most]:
            try:
                results = do(batch)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise OnesenseError(
                        "The GPU ran out of memory on a single item. Use a smaller model or size,"
                        " quantize it, or add --offload model for an image model."
                    ) from error
                most = len(batch) // 2
                logger.warning("The GPU ran out of memory. Going on with %d at a time.", most)
            else:
                rest = rest[len(batch) :]
                yield results


def is_out_of_memory(error: BaseException) -> bool:
    """Apple's GPUs, and CUDA outside torch's allocator, say so only in the message."""
    torch = sys.modules.get("torch")
    if torch and isinstance(error, torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and "out of memory" in str(error)


@contextmanager
def fitting_in_memory(name: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise OnesenseError(f"The model {name} does not fit on the GPU. {remedy}") from error
        raise
