"""The work that a spec implies, and each process's share of it."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.files import digest, slug
from onesense.core.nouns import Case, Prompt
from onesense.core.runtime import Process
from onesense.runs.spec import Spec


class Slot(NamedTuple):
    """A prompt that the run needs."""

    case: Case
    strategy: str
    seed: int
    intended: str | None

    @property
    def key(self) -> tuple[str, str, int, str | None]:
        return self.case.id, self.strategy, self.seed, self.intended


def parse_seeds(text: str) -> tuple[int, ...]:
    """Reads "3", "0,2,5" or "0-49", and any mix of them."""
    seeds: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,19})(?:\s*-\s*(\d{1,19}))?\s*", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise OnesenseError(f"Cannot read the seeds {text!r}. Write 3, 0,2,5 or 0-49.")
        first, last = int(match[1]), int(match[2] or match[1])
        limits.check_limit("A seed is too large", last, limits.LARGEST_SEED)
        limits.check_limit("Too many seeds", last - first + 1, limits.SEED_COUNT)
        seeds.update(range(first, last + 1))
        limits.check_limit("Too many seeds", len(seeds), limits.SEED_COUNT)
    return tuple(sorted(seeds))


def format_seeds(seeds: Sequence[int]) -> str:
    """What `parse_seeds` reads, for seeds in rising order."""
    runs = [[s for _, s in run] for _, run in groupby(enumerate(seeds), lambda p: p[1] - p[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def slots(spec: Spec) -> Iterator[Slot]:
    for case, strategy, intended in _variants(spec):
        for seed in spec.seeds_of(case):
            yield Slot(case, strategy, seed, intended)


def count_slots(spec: Spec) -> int:
    return sum(1 for _ in _variants(spec)) * spec.seeds_drawn


def _variants(spec: Spec) -> Iterator[tuple[Case, str, str | None]]:
    asks_user = {name: spec.strategy(name).asks_user for name in spec.strategies}
    for case in spec.drawn_cases:
        for strategy in spec.strategies:
            if asks_user[strategy] or len(case.meant) == 1:
                for intended in case.meant or [reading.id for reading in case.readings]:
                    yield case, strategy, intended
            else:
                yield case, strategy, None


def share_of(spec: Spec, process: Process) -> Callable[[Case, int], bool]:
    """Whether a case and seed are this process's.

    The share depends on the spec alone, not on what is finished, so processes need not start
    together. It holds all stages and strategies of a text and seed, so none waits for another
    and equal requests meet in one process.
    """
    texts = {text: index for index, text in enumerate(dict.fromkeys(c.text for c in spec.cases))}
    seeds = {seed: index for index, seed in enumerate(spec.seeds)}

    def is_mine(case: Case, seed: int) -> bool:
        position = texts[case.text] * max(len(seeds), 1) + seeds.get(seed, seed)
        return position % process.count == process.rank % process.count

    return is_mine


def image_id(model: str, prompt: Prompt) -> str:
    """A model's label is bound to its settings, so with the text and seed it decides the image."""
    return digest(model, prompt.text, prompt.seed, *filter(None, [prompt.negative_prompt]))


def image_path(model: str, prompt: Prompt, identifier: str) -> str:
    name = "-".join(slug(part) for part in (prompt.strategy, prompt.intended) if part)
    return f"images/{slug(model)}/{slug(prompt.case)}/{name}-{prompt.seed}-{identifier}.png"
