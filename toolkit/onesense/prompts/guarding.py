"""A guard in front of a diffusers pipeline, or any function from prompt to image."""

import logging
import warnings
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import wraps
from typing import Any, get_args

from onesense.core.errors import OnesenseError, unknown
from onesense.core.runtime import Runtime
from onesense.detection import Detection, Detector
from onesense.prompts.draw_calls import DrawCall
from onesense.prompts.fixer import Action, Ask, Fixer
from onesense.prompts.fixes import Fix
from onesense.prompts.rewriting_options import Rewriting

logger = logging.getLogger(__name__)
# A picture is waiting, so a silent server is given up on sooner than in a run.
_IMPATIENT = Runtime(timeout=30.0, retries=1)


class AmbiguityWarning(UserWarning):
    """A prompt reached the image model while still ambiguous, or unchecked."""


def guard(
    draw: Callable[..., Any],
    action: Action | None = None,
    *,
    ask: Ask | None = None,
    on_fix: Callable[[Fix], object] | None = None,
    steer: bool | None = None,
    detector: str | Detector = Detection.detector,
    min_confidence: float = Detection.min_confidence,
    kinds: Collection[str] = Detection.kinds,
    template: str | None = None,
    seed: int = 0,
    rewriting: Rewriting = Rewriting(),
    runtime: Runtime | None = None,
) -> Any:
    """Wrap `draw` so that each prompt is checked, and fixed if need be, before it is drawn.

    The action "fix" does what `fix` does, "expand" rewrites the scene of an ambiguous prompt, and
    "report" only warns. With `ask`, which gets each `Ambiguity` and returns the answer as text or
    None to skip it, the action is "ask". Otherwise it is "fix". Clear prompts pass unchanged.

    `on_fix` gets the `Fix` of every prompt. Without it, changes are logged and what stays open is
    an `AmbiguityWarning`. Rival senses join the negative prompt where the call uses one; `steer`
    overrides that. `template` is that of `Rewriting`, and the detector "lm" uses its model.
    """
    action = action or ("ask" if ask else "fix")
    if action not in get_args(Action):
        raise unknown("action", action, get_args(Action))
    if (action == "ask") != (ask is not None):
        raise OnesenseError("The action 'ask' and the `ask` callback go together.")
    if template is not None:
        rewriting = replace(rewriting, template=template)
    if runtime is None and rewriting.lm_url:
        runtime = _IMPATIENT
    detection = Detection(detector=detector, min_confidence=min_confidence, kinds=kinds)
    if detector == "lm":
        model = {name: value for name, value in vars(rewriting).items() if name.startswith("lm")}
        detection = replace(detection, **model)
    return _Guarded(draw, Fixer(action, ask, seed, detection, rewriting, runtime), steer, on_fix)


class _Guarded:
    """Stands in for the pipeline: its attributes read and write through."""

    def __init__(
        self,
        draw: Callable[..., Any],
        fixer: Fixer,
        steer: bool | None,
        on_fix: Callable[[Fix], object] | None,
    ) -> None:
        vars(self).update(_draw=draw, _fixer=fixer, _steer=steer, _on_fix=on_fix)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        call = DrawCall(self._draw, arguments, options)
        steer = call.uses_negative_prompt if self._steer is None else self._steer
        pairs = call.prompts()
        fixes = {pair: self._fixer.fix(*pair, steer) for pair in dict.fromkeys(pairs)}
        for fixed in (fixes[pair] for pair in pairs) if self._on_fix else fixes.values():
            if self._on_fix:
                self._on_fix(fixed)
                continue
            if fixed.changes and self._fixer.action != "ask":
                changes = "; ".join(map(str, fixed.changes))
                logger.warning("onesense changed the prompt %r: %s.", fixed.original, changes)
            if message := " ".join(_left_open(fixed, self._fixer.action)):
                warnings.warn(message, AmbiguityWarning, stacklevel=2)
        return call.made_with([(fixes[p].prompt, fixes[p].negative_prompt) for p in pairs])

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


def _left_open(fixed: Fix, action: Action) -> Iterator[str]:
    # Whoever was asked has seen the questions, and an expander is told to leave looks open.
    found = [a for a in fixed.unresolved if action != "ask" and (a.is_alarm or action != "expand")]
    if found:
        yield f"{fixed.original!r} is ambiguous."
    yield from (ambiguity.question for ambiguity in found)
    yield from fixed.notes
