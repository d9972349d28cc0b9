"""What the generators that ask a server have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from onesense.core.errors import ItemError
from onesense.models.generators import ARGUMENT_NAMES, ModelSpec, Rendering
from onesense.models.servers.remote import FailureStreak

Settings = dict[str, object]


class RemoteGenerator(ABC):
    """One request for each image, with the spec's settings and `fields`."""

    def __init__(self, who: str, spec: ModelSpec, fields: Settings) -> None:
        self._streak = FailureStreak(who)
        self._settings = {f: getattr(spec, name) for name, f in ARGUMENT_NAMES.items()} | fields
        # Servers drop it in silence for some models, so only the user can say that it is read.
        self.uses_negative_prompt = self._settings["negative_prompt"] is not None

    def render(self, prompt: str, seeds: Sequence[int]) -> list[Rendering]:
        return [self._render_one(prompt, seed, self._settings) for seed in seeds]

    def render_steered(self, prompt: str, negative: str, seeds: Sequence[int]) -> list[Rendering]:
        both = ", ".join(filter(None, (str(self._settings["negative_prompt"] or ""), negative)))
        settings = self._settings | {"negative_prompt": both}
        return [self._render_one(prompt, seed, settings) for seed in seeds]

    def _render_one(self, prompt: str, seed: int, settings: Settings) -> Rendering:
        try:
            with self._streak.counting():
                return self._draw(prompt, seed, settings)
        except ItemError as error:
            return Rendering(None, error=str(error))

    @abstractmethod
    def _draw(self, prompt: str, seed: int, settings: Settings) -> Rendering:
        """Raises ItemError where other images may still be made."""
