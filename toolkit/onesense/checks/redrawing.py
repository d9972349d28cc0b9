"""Drawing again, with another seed, until a picture passes its check."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from onesense.checks import Score
from onesense.core.files import digest

TRIES = 3


@dataclass(frozen=True, kw_only=True)
class Try:
    """One image and its score. `number` counts from 1, and `seed` draws it again where known."""

    number: int
    seed: int | None
    image: Any
    score: Score


def draw_until_ok(
    draw: Callable[[int], Any],
    check: Callable[[Any], Score],
    seed: int,
    tries: int = TRIES,
    *,
    done: int = 0,
) -> Iterator[Try]:
    """Each try as it is scored, after those that are `done`. The first has `seed` itself."""
    for number in range(done + 1, tries + 1):
        # seed + 1 would repeat the image of the caller's next seed.
        own_seed = seed if number == 1 else derived_seed(seed, number)
        image = draw(own_seed)
        yield (made := Try(number=number, seed=own_seed, image=image, score=check(image)))
        if made.score.ok:
            return


def best(tries: Iterable[Try]) -> Try:
    return max(tries, key=lambda made: merit(made.score))


def merit(score: Score) -> tuple[bool, float]:
    return score.ok, score.value


def derived_seed(*sources: object) -> int:
    return int(digest(*sources, length=7), 16)
