"""One call to a pipeline or a function: its prompts, its seeds, and making it with others."""

import inspect
import random
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from PIL import Image

from onesense.checks.redrawing import derived_seed
from onesense.models.functions import is_pipeline
from onesense.models.pipeline_calls import built_in_negative_prompt, uses_negative_prompt

# One item of a batch: its prompts and negative prompts, by the names of their arguments.
Texts = dict[str, str | None]
NEGATIVE = "negative_prompt"
_TEXT = re.compile(r"(?:negative_)?prompt(?:_\d)?")
# An IP-Adapter's image may give only a style.
_PICTURE = re.compile(r"(?:(?:init|input|control|reference)_)?images?")
_COUNTS = ("num_images_per_prompt", "num_images", "n")
_SEEDS = ("generator", "seed", "seeds")


class DrawCall:
    def __init__(
        self, draw: Callable[..., Any], arguments: Sequence[Any], options: Mapping[str, Any]
    ) -> None:
        self._draw, self._arguments, self._options = draw, tuple(arguments), dict(options)
        self._callee = draw.func if isinstance(draw, partial) else draw
        try:
            parameters = inspect.signature(draw).parameters
        except ValueError:  # Some built-in callables have no signature.
            parameters = inspect.Signature().parameters
        kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
        positional = [name for name, p in parameters.items() if p.kind in kinds]
        self._positions = dict(zip(positional, range(len(arguments)), strict=False))
        if arguments and "prompt" not in options:
            self._positions.setdefault("prompt", 0)
        self._given = {
            **getattr(draw, "keywords", {}),
            **options,
            **{name: arguments[position] for name, position in self._positions.items()},
        }
        defaults = {n: None if p.default is p.empty else p.default for n, p in parameters.items()}
        self._values: dict[str, Any] = defaults | self._given

    @property
    def uses_negative_prompt(self) -> bool:
        """A function is taken at its word. A pipeline often accepts one and never encodes it."""
        if not is_pipeline(self._callee):
            return NEGATIVE in self._values
        # On Qwen-Image, the first negative prompt would also switch guidance on.
        is_unasked = "true_cfg_scale" in self._values.keys() - self._given.keys()
        if (is_unasked and not self._has(NEGATIVE)) or self._has("negative_prompt_embeds"):
            return False
        return uses_negative_prompt(self._callee, self._given)

    @property
    def has_embeddings(self) -> bool:
        return any(self._has(name) for name in self._given if name.startswith("prompt_embeds"))

    @property
    def has_picture(self) -> bool:
        """Whether it edits a picture, or follows one."""
        return any(
            _PICTURE.fullmatch(name) or isinstance(value, Image.Image)
            for name, value in self._given.items()
            if not (isinstance(value, int | None) or "ip_adapter" in name or _is_empty(value))
        )

    @property
    def makes_latents(self) -> bool:
        return self._values.get("output_type") == "latent"

    @cached_property
    def items(self) -> list[Texts]:
        """Empty for a call with no prompts in text, which is left to the callee."""
        texts = {"prompt": None, NEGATIVE: self._built_in_negative}
        texts |= {
            n: value for n, value in self._values.items() if _TEXT.fullmatch(n) and self._has(n)
        }
        size = len(_listed(texts["prompt"]))
        columns = {n: value if _is_list(value) else [value] * size for n, value in texts.items()}
        for name, column in columns.items():
            kind = str | None if name.startswith(NEGATIVE) else str
            if len(_listed(column)) != size or not all(
                isinstance(t, kind) for t in _listed(column)
            ):
                return []
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def made_with(self, items: Sequence[Texts]) -> Any:
        """Make the call. An argument that is not changed goes through as it came."""
        return self._made(self._texts(items, self.items))

    def redrawn(self, index: int, items: Sequence[Texts], seed: int) -> Any:
        """Make the call for one image of the item at `index`."""
        changes = self._texts(items, self.items)
        for name, value in (self._values | changes).items():
            is_embedded = name.startswith("negative_") and hasattr(value, "shape")
            if (is_embedded or (_TEXT.fullmatch(name) and _is_list(value))) and len(value) > 1:
                changes[name] = value[index : index + 1]
        changes |= {name: 1 for name in _COUNTS if self._has(name) and self._values[name] != 1}
        changes |= {"latents": None} if self._has("latents") else {}
        if source := self.seed_name:
            fresh = _generator(seed, self._noise[0]) if source == "generator" else seed
            is_list = source == "seeds" or _is_list(self._values[source])
            changes[source] = [fresh] if is_list else fresh
        return self._made(changes)

    @cached_property
    def seed_name(self) -> str | None:
        """The argument that chooses the noise. Without one, the call is simply made again."""
        names = [name for name in _SEEDS if name in self._values]
        for name in sorted(names, key=self._has, reverse=True):
            noise = _listed(self._values[name])[0]
            if name == "generator" and (
                is_pipeline(self._callee) or hasattr(noise, "initial_seed")
            ):
                return name
            if name != "generator" and (noise is None or hasattr(noise, "__index__")):
                return name
        return None

    def seeds(self) -> list[tuple[int, bool]]:
        """To be read before the call: a number for each seed or generator that was given.

        With each comes whether it is a seed that would draw the same noise.
        """
        if self.seed_name != "generator":
            return [(int(seed), True) for seed in self._noise if seed is not None and seed >= 0]
        return [_seed_of(generator) for generator in self._noise if generator is not None]

    def any_seed(self) -> int:
        """From the global state that the callee would use, so that seeding that repeats it."""
        if self.seed_name == "generator":
            return int(sys.modules["torch"].randint(2**31, ()))
        return random.getrandbits(31)

    @property
    def _noise(self) -> list[Any]:
        return _listed(self._values.get(self.seed_name or ""))

    @property
    def _built_in_negative(self) -> str | None:
        return built_in_negative_prompt(self._callee) if is_pipeline(self._callee) else None

    def _has(self, name: str) -> bool:
        return self._values.get(name) is not None

    def _texts(self, items: Sequence[Texts], given: Sequence[Texts]) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        for name in given[0] if given else ():
            if (column := [item[name] for item in items]) != [item[name] for item in given]:
                like = next(filter(_is_list, map(self._values.get, (name, "prompt"))), None)
                kind: Any = list if name.startswith(NEGATIVE) else type(like)
                changes[name] = column[0] if like is None else kind(text or "" for text in column)
        return changes

    def _made(self, changes: Mapping[str, Any]) -> Any:
        arguments, options = list(self._arguments), dict(self._options)
        for name, value in changes.items():
            if name in self._positions:
                arguments[self._positions[name]] = value
            else:
                options[name] = value
        return self._draw(*arguments, **options)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def _is_empty(value: Any) -> bool:
    return _is_list(value) and not value


def _listed(value: Any) -> list[Any]:
    return list(value) if _is_list(value) and value else [value]


def _generator(seed: int, like: Any) -> Any:
    return sys.modules["torch"].Generator(getattr(like, "device", "cpu")).manual_seed(seed)


def _seed_of(generator: Any) -> tuple[int, bool]:
    seed, state = generator.initial_seed(), generator.get_state()
    is_unused = state.equal(_generator(seed, generator).get_state())
    return (seed, True) if is_unused else (derived_seed(state.tolist()), False)
