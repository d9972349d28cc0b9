"""Working through items in batches, with a progress bar and a time estimate."""

import io
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any, TypeVar

from tqdm import tqdm

from onesense.core.background import overlapped
from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime

logger = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")
Batched = Callable[[list[Item]], list[Result]]
_SECONDS_BETWEEN_LINES = 30


def progress(title: str, items: Iterable[Item] | None = None, **options: Any) -> "tqdm[Item]":
    """A bar on a terminal, and an occasional line in a log. The options are tqdm's."""
    if not sys.stderr.isatty():
        options |= {
            "file": _Lines(),
            "bar_format": "{desc}: {n_fmt} of {total_fmt} after {elapsed}, {remaining} left",
            "mininterval": _SECONDS_BETWEEN_LINES,
            "miniters": 1,
            "position": 0,
        }
    return tqdm(items, desc=title, unit="", **options)


class _Lines(io.TextIOBase):
    """Turns each redrawing of a bar into a line of its own."""

    def write(self, text: str) -> int:
        if line := text.strip().removesuffix(", ? left").removesuffix(", 00:00 left"):
            print(line, file=sys.stderr)
        return len(text)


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
    with progress(title, total=total, position=process.local_rank) as bar:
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
