"""The models that an operator has chosen. Each loads once, when it is first needed."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from PIL import Image

from onesense.checks import Score, score
from onesense.checks.scoring import judge_for
from onesense.core.errors import OnesenseError, causes
from onesense.core.privacy import public_name
from onesense.core.progress import is_out_of_memory
from onesense.core.runtime import Runtime
from onesense.demo import visitors
from onesense.demo.visitors import VisitorError, told_as
from onesense.detection import Detection
from onesense.judges import Judge, JudgeChoice, JudgeSpec
from onesense.models.cache import ModelCache
from onesense.models.generators import (
    CONTROL,
    Generator,
    ModelSpec,
    Rendering,
    Steerable,
    generator_module,
)
from onesense.models.model_options import Model, resolve_model
from onesense.models.presets import DEFAULT_MODEL
from onesense.models.screening import Screen, load_screen
from onesense.prompts.resolving import rewriter_for
from onesense.prompts.rewriter import Rewriter
from onesense.prompts.rewriting_options import Rewriting

# Takes a prompt, a negative prompt and a seed.
Render = Callable[[str, str | None, int], Rendering]
_STAND_IN = Model(CONTROL, size=512)
_REWRITING_MODELS: dict[str, tuple[Callable[[Rewriter], object], str]] = {
    "translator": (
        lambda rewriter: rewriter.translator,
        "No Russian translator is available here.",
    ),
    "lm": (lambda rewriter: rewriter.language_model, "The language model could not be loaded."),
    "paraphraser": (lambda rewriter: rewriter.paraphraser, "The paraphraser could not be loaded."),
}
NO_SCREEN = "The content screen could not be loaded, so no images are shown."


@dataclass(frozen=True, kw_only=True)
class Setup:
    """`judges=None` picks the default, and an empty tuple judges nothing."""

    models: tuple[Model, ...] = (Model(DEFAULT_MODEL),)
    rewriting: Rewriting = Rewriting()
    detection: Detection = field(default_factory=Detection)
    judges: tuple[JudgeChoice, ...] | None = None
    screen: str | None = None
    screen_for: tuple[str, ...] = ()
    screened: bool = True
    runtime: Runtime | None = None


@dataclass(frozen=True)
class Source:
    """What draws the images. `reason` says why the control stands in for the chosen model."""

    name: str
    control: bool
    reason: str | None = None


class Backend:
    """Holds models and nothing of any visitor's, so every visitor can share one.

    With `on_gpu`, which is ZeroGPU's decorator, the image models load at once and draw inside
    it. That platform lends a GPU only there, so the other models stay on the CPU.
    """

    def __init__(self, setup: Setup, on_gpu: Callable[[Any], Any] | None = None) -> None:
        self.setup = setup
        # ZeroGPU stops a Space that has no decorated function at start-up, as when no model loads.
        self._render_on_gpu = on_gpu(self._render) if on_gpu else self._render
        runtime = setup.runtime or Runtime()
        self.runtime = replace(runtime, device="cpu") if on_gpu else runtime
        self._image_runtime = (
            replace(runtime, device=runtime.device or "cuda") if on_gpu else runtime
        )
        self.models = {model.label or public_name(model.shown_as): model for model in setup.models}
        if len(self.models) < len(setup.models):
            raise OnesenseError("Two models have the same name. Rename one's folder or file.")
        self._loaded, self._sources = ModelCache(), dict[str, Source]()
        self._warming = threading.Thread(target=self._warm_up, daemon=True)
        self.screen_failed, self._too_large = False, set[str]()
        for name in self.models if on_gpu else ():
            self.source(name)

    def start_loading(self) -> None:
        """Load what a first comparison needs, in the background."""
        with suppress(RuntimeError):  # It has been started before.
            self._warming.start()

    @property
    def is_loading(self) -> bool:
        return self._warming.is_alive()

    def model_named(self, name: str | None) -> str:
        if name is not None and name not in self.models:
            raise VisitorError("That model is not offered here.")
        return name or next(iter(self.models))

    def source(self, name: str | None) -> Source:
        name = self.model_named(name)
        if name not in self._too_large:  # After any other failure, a model is tried again.
            self._sources[name] = self._open(name)
        return self._sources[name]

    def source_if_known(self, name: str | None) -> Source | None:
        """Never waits for a model."""
        return self._sources.get(self.model_named(name))

    def painter(self, source: Source) -> tuple[ModelSpec, bool, Render]:
        """The model's settings, whether it takes a negative prompt, and a way to draw with it."""
        model = _STAND_IN if source.reason else self.models[source.name]
        with told_as("Not even the pictogram control could be loaded, so there are no images."):
            spec, generator = self._generator(model)
        can_steer = isinstance(generator, Steerable) and generator.uses_negative_prompt
        render = self._render_on_gpu if spec.source == "diffusers" else self._render
        return spec, can_steer, partial(render, model)

    def withheld(self, picture: Image.Image) -> str | None:
        """Why the picture may not be shown, or None."""
        try:
            screen = self.screen()
            with told_as("The content screen failed on this image, so it is not shown."):
                category = screen and screen.flags(picture)
        except VisitorError as error:
            return str(error)
        return f"Withheld by the content screen: {category}." if category else None

    def screen(self) -> Screen | None:
        setup = self.setup
        if not setup.screened:
            return None
        try:
            with told_as(NO_SCREEN):
                return self._loaded.get(
                    ("screen",), lambda: load_screen(setup.screen, self.runtime, setup.screen_for)
                )
        finally:
            self.screen_failed = self._loaded.peek(("screen",)) is None

    def judge(self) -> tuple[JudgeSpec, Judge]:
        with told_as("The judge could not be loaded."):
            return judge_for(self._judge_choice(), self.runtime)

    def score(self, picture: Image.Image, prompt: str, avoid: Sequence[str] = ()) -> Score:
        choice, words = self._judge_choice(), self.setup.detection.vocabulary
        with told_as("The judge failed on this image."):
            (found,) = score(
                picture, prompt, avoid=avoid, judge=choice, vocabulary=words, runtime=self.runtime
            )
            if found.error:  # It may quote a server.
                raise OnesenseError(found.error)
        return replace(found, notes=[visitors.public_note(note) for note in found.notes])

    def rewriter(self, *needs: str) -> Rewriter:
        """With these parts of its spec set, and their models loaded."""
        for part, (load, message) in _REWRITING_MODELS.items():
            if part in needs:
                with told_as(message):
                    load(rewriter_for(self.setup.rewriting, self.runtime, part))
        return rewriter_for(self.setup.rewriting, self.runtime, *needs)

    def _judge_choice(self) -> JudgeChoice | None:
        if self.setup.judges == ():
            raise VisitorError("No judge is set up here.")
        return self.setup.judges[0] if self.setup.judges else None

    def _open(self, name: str) -> Source:
        model = self.models[name]
        if model.name == CONTROL:
            return Source(name, control=True)
        if model.provider:
            cause = "Inference Providers are not set up on this server"
        elif model.is_openai:
            cause = "its server is not set up here"
        else:
            cause = "its weights could not be downloaded or loaded on this server"
        try:
            with told_as(f"The image model {name} is not available: {cause}."):
                self._generator(model)
        except VisitorError as error:
            if any(map(is_out_of_memory, causes(error))):
                self._too_large.add(name)
            return Source(CONTROL, control=True, reason=str(error))
        return Source(name, control=False)

    def _generator(self, model: Model) -> tuple[ModelSpec, Generator]:
        def load() -> tuple[ModelSpec, Generator]:
            spec = resolve_model(model, None, self._image_runtime)
            return spec, generator_module(spec.source).load(spec, self._image_runtime)

        return self._loaded.get(("generator", model), load)

    def _render(self, model: Model, prompt: str, negative: str | None, seed: int) -> Rendering:
        _, generator = self._generator(model)
        if negative and isinstance(generator, Steerable):
            return generator.render_steered(prompt, negative, [seed])[0]
        return generator.render(prompt, [seed])[0]

    def _warm_up(self) -> None:
        # The default judge loads its models only once it has something to look at.
        looking = partial(self.score, Image.new("RGB", (8, 8), "gray"), "a bat in a cave")
        judging = looking if self.setup.judges is None else self.judge
        steps = (lambda: self.painter(self.source(None)), self.screen, judging)
        for step in (*steps, partial(self.rewriter, "lm")):
            with suppress(VisitorError):  # Logged now, and shown when a visitor needs the model.
                step()
