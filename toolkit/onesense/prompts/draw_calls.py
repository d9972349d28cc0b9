"""One call to a pipeline or a function: where its prompts are, and whether it can be steered."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from onesense.models.pipeline_calls import uses_negative_prompt

# A prompt and its negative prompt.
Pair = tuple[str, str | None]
_NEGATIVE = "negative_prompt"


class DrawCall:
    def __init__(
        self, draw: Callable[..., Any], arguments: Sequence[Any], options: Mapping[str, Any]
    ) -> None:
        self._draw, self._arguments, self._options = draw, list(arguments), dict(options)
        try:
            self._parameters = dict(inspect.signature(draw).parameters)
        except ValueError:  # Some built-in callables have no signature.
            self._parameters = {}
        kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
        positional = [name for name, p in self._parameters.items() if p.kind in kinds]
        self._positions = dict(zip(positional, range(len(arguments)), strict=False))
        if arguments and "prompt" not in self._options:
            self._positions.setdefault("prompt", 0)

    @property
    def uses_negative_prompt(self) -> bool:
        """A function is taken at its word. A pipeline often accepts one and never encodes it."""
        pipeline, options = self._draw, self._options
        if isinstance(self._draw, partial):
            pipeline, options = self._draw.func, self._draw.keywords | options
        is_given = self._value(_NEGATIVE) is not None
        if not hasattr(type(pipeline), "components"):
            return is_given or _NEGATIVE in self._parameters
        options = options | {name: self._value(name) for name in self._positions}
        # On Qwen-Image, the first negative prompt would also switch guidance on.
        is_unasked = "true_cfg_scale" in self._parameters.keys() - options.keys() and not is_given
        if is_unasked or options.get("negative_prompt_embeds") is not None:
            return False
        return uses_negative_prompt(pipeline, options)

    def prompts(self) -> list[Pair]:
        """Empty for a call with no prompts in text, which is left to the callee."""
        prompt, negative = self._value("prompt"), self._value(_NEGATIVE)
        prompts = prompt if isinstance(prompt, list | tuple) else [prompt]
        negatives = negative if isinstance(negative, list | tuple) else [negative] * len(prompts)
        if len(negatives) != len(prompts) or not all(isinstance(n, str | None) for n in negatives):
            return []
        is_text = all(isinstance(text, str) for text in prompts)
        return list(zip(prompts, negatives, strict=True)) if is_text else []

    def made_with(self, pairs: Sequence[Pair]) -> Any:
        """Make the call. An argument that is not changed goes through as it came."""
        given, is_batch = self.prompts(), isinstance(self._value("prompt"), list | tuple)
        prompts, negatives = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        if negatives != [pair[1] for pair in given]:
            as_list = is_batch or isinstance(self._value(_NEGATIVE), list | tuple)
            self._set(_NEGATIVE, [text or "" for text in negatives] if as_list else negatives[0])
        if prompts != [pair[0] for pair in given]:
            self._set("prompt", type(self._value("prompt"))(prompts) if is_batch else prompts[0])
        return self._draw(*self._arguments, **self._options)

    def _value(self, name: str) -> Any:
        if name in self._positions:
            return self._arguments[self._positions[name]]
        default = self._parameters[name].default if name in self._parameters else None
        return self._options.get(name, None if default is inspect.Parameter.empty else default)

    def _set(self, name: str, value: Any) -> None:
        if name in self._positions:
            self._arguments[self._positions[name]] = value
        else:
            self._options[name] = value
