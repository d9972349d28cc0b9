"""The guard's "check": scoring what a call drew, and drawing its failed images again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from onesense.checks import Score
from onesense.checks.draw_calls import DrawCall, Texts
from onesense.checks.draw_outputs import images_in, with_image
from onesense.checks.redrawing import Try, best, derived_seed, draw_until_ok, merit

Scorer = Callable[[list[Any], list[str]], list[Score]]


class UncheckedError(Exception):
    """Why an output passes through as it is."""


@dataclass
class CheckedDraw:
    """Makes the call. `prompts` has, for each of its items, what an image of it must follow."""

    call: DrawCall
    items: Sequence[Texts]
    prompts: Sequence[Sequence[str]]
    scorer: Scorer
    problems: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._seeds = self.call.seeds()
        self.output = self.call.made_with(self.items)
        self._images = [] if self.call.makes_latents else images_in(self.output)

    def mend(self, tries: int, hear: Callable[[int, int, Try], object]) -> None:
        """Put each image's best try into `output`. `hear` gets each with its item and place."""
        count = len(self._images)
        if not count or count % len(self.items):
            raise UncheckedError("The output was not checked: it holds no images of the prompts.")
        indexes = [place * len(self.items) // count for place in range(count)]
        try:
            scores = self._scores(self._images, indexes)
        except Exception as error:  # Whatever a judge does, the picture is delivered.
            raise UncheckedError(f"The output was not checked. {error}") from error
        for place, (index, score) in enumerate(zip(indexes, scores, strict=True)):
            seed, is_its_own = self._seed_at(place)
            first = Try(
                number=1, seed=seed if is_its_own else None, image=self._images[place], score=score
            )
            hear(index, place, first)
            if not score.ok:
                self._redraw(index, place, first, seed, tries, hear)

    def _redraw(
        self,
        index: int,
        place: int,
        first: Try,
        seed: int | None,
        tries: int,
        hear: Callable[[int, int, Try], object],
    ) -> None:
        made, outputs, prompt = [first], [], self.prompts[index][0]

        def draw(seed: int) -> Any:
            outputs.append(self.call.redrawn(index, self.items, seed))
            return images_in(outputs[-1])[0]

        seed = self.call.any_seed() if seed is None else seed
        later = draw_until_ok(draw, lambda im: self._scores([im], [index])[0], seed, tries, done=1)
        while True:
            try:
                again = next(later, None)
            except Exception as error:  # The images that there are must not be lost.
                self.problems.append(f"Drawing {prompt!r} again failed: {error}")
                break
            if again is None:
                break
            made.append(again if self.call.seed_name else replace(again, seed=None))
            hear(index, place, made[-1])
        if (kept := best(made)) is not first:
            self.output = with_image(
                self.output, outputs[kept.number - 2], place, len(self._images)
            )
        if not kept.score.ok:
            count = "1 try" if len(made) == 1 else f"{len(made)} tries"
            said = f"No image of {prompt!r} passed the check in {count}, so the best is returned."
            self.problems.append(" ".join((said, *kept.score.reasons)))

    def _scores(self, images: Sequence[Any], indexes: Sequence[int]) -> list[Score]:
        """Each image's worst score among its item's prompts."""
        prompts = [self.prompts[index] for index in indexes]
        repeated = [image for image, texts in zip(images, prompts, strict=True) for _ in texts]
        scores = iter(self.scorer(repeated, [text for texts in prompts for text in texts]))
        return [min(islice(scores, len(texts)), key=merit) for texts in prompts]

    def _seed_at(self, place: int) -> tuple[int | None, bool]:
        if len(self._seeds) == len(self._images):
            return self._seeds[place]
        return (derived_seed(self._seeds, place) if self._seeds else None), False
