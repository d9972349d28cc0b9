"""A guard in front of a diffusers pipeline, or any function from prompt to image."""

import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Literal

from onesense.core.errors import ItemError, OnesenseError, unknown
from onesense.core.runtime import Runtime
from onesense.detection import Ambiguity, detect
from onesense.prompts.answer_joins import concatenate
from onesense.prompts.resolving import expand
from onesense.prompts.rewriting_options import Rewriting
from onesense.prompts.users import typed_answer

Action = Literal["expand", "ask", "report"]
Ask = Callable[[Ambiguity], str | None]


class AmbiguityWarning(UserWarning):
    """A prompt reached the image model while still ambiguous, or unchecked."""


def guard(
    draw: Callable[..., Any],
    action: Action | None = None,
    *,
    ask: Ask | None = None,
    seed: int = 0,
    rewriting: Rewriting = Rewriting(),
    runtime: Runtime | None = None,
) -> Any:
    """Wrap `draw` so that each ambiguous prompt is expanded, asked about or reported first.

    `ask` gets each `Ambiguity` and returns the answer as text, or None to skip it. The action is
    "ask" where it is given and otherwise "expand". Clear prompts pass through unchanged.
    """
    action = action or ("ask" if ask else "expand")
    if action not in ("expand", "ask", "report"):
        raise unknown("action", action, ("expand", "ask", "report"))
    if (action == "ask") != (ask is not None):
        raise OnesenseError("The action 'ask' and the `ask` callback go together.")

    def settle(prompt: str) -> str:
        try:
            found = detect(prompt)
        except OnesenseError as error:
            return _warned(prompt, f"The prompt was not checked. {error}")
        if ask:
            turns = [typed_answer(ambiguity.question, ask(ambiguity)) for ambiguity in found]
            return concatenate(prompt, [turn.answer for turn in turns if turn.answer])
        if action == "report":
            return _warned(prompt, _describe(prompt, found)) if found else prompt
        if all(ambiguity.kind == "identity" for ambiguity in found):
            return prompt  # How a person looks is for the user to choose.
        try:
            return expand(prompt, seed, rewriting, runtime)
        except ItemError as error:
            return _warned(prompt, f"{_describe(prompt, found)} There was {error}.")

    return _Guarded(draw, settle)


class _Guarded:
    """Stands in for the pipeline: its attributes read and write through."""

    def __init__(self, draw: Callable[..., Any], settle: Callable[[str], str]) -> None:
        vars(self).update(_draw=draw, _settle=settle)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if "prompt" in options:
            options["prompt"] = self._settled(options["prompt"])
        elif arguments:
            arguments = (self._settled(arguments[0]), *arguments[1:])
        return self._draw(*arguments, **options)

    def _settled(self, prompt: Any) -> Any:
        if isinstance(prompt, list | tuple):
            settled = {text: self._settled(text) for text in dict.fromkeys(prompt)}
            return type(prompt)(settled[text] for text in prompt)
        return self._settle(prompt) if isinstance(prompt, str) else prompt

    def __getattr__(self, name: str) -> Any:
        value = getattr(vars(self).get("_draw"), name)
        if getattr(value, "__self__", None) is not self._draw:
            return value

        @wraps(value)
        def method(*arguments: Any, **options: Any) -> Any:
            result = value(*arguments, **options)
            return self if result is self._draw else result  # `pipe.to("cuda")` stays guarded.

        return method

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._draw, name, value)


def _describe(prompt: str, found: Sequence[Ambiguity]) -> str:
    return f"{prompt!r} is ambiguous. {' '.join(ambiguity.question for ambiguity in found)}"


def _warned(prompt: str, message: str) -> str:
    warnings.warn(message, AmbiguityWarning, stacklevel=5)
    return prompt
