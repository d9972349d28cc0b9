"""Saying how many paid requests a run will make, before it makes them."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from onesense.core.background import until_interrupted
from onesense.runs.plan import image_id
from onesense.runs.store import Run

logger = logging.getLogger(__name__)
Item = TypeVar("Item")


def announce_planned_requests(run: Run) -> None:
    """Prompts that are not written yet are taken to differ, unless they are raw."""
    remote = [label for label, model in run.spec.models.items() if model.is_remote]
    due: dict[str, set[object]] = defaultdict(set)
    for row in run.rows(with_verdicts=False) if remote else ():
        prompt = row.prompt
        if row.model in remote and not (row.image or row.error):
            unwritten = (row.case.text, prompt.seed) if prompt.strategy == "raw" else prompt.key
            due[row.model].add(image_id(row.model, prompt) if prompt.text else unwritten)
    for model, requests in due.items():
        logger.info("%s needs up to %s.", model, _billed(len(requests)))


@contextmanager
def paying_for(model: str, requests: list[Item]) -> Iterator[Iterable[Item]]:
    """Around a server's work, so that Ctrl-C loses nothing that is paid for."""
    logger.info("%s: sending %s.", model, _billed(len(requests)))
    with until_interrupted(requests) as sent:
        yield sent


def _billed(count: int) -> str:
    return f"{count:,} request{'s' * (count != 1)}, which its server may bill for"
