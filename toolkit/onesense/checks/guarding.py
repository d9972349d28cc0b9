"""A guard in front of a diffusers pipeline, or any function from prompt to image."""

import logging
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from functools import cache, partial, wraps
from typing import Any, Literal, get_args

import wrapt

from onesense import checks
from onesense.checks.checked_draws import CheckedDraw, Scorer, UncheckedError
from onesense.checks.draw_calls import NEGATIVE, DrawCall, Texts
from onesense.checks.redrawing import TRIES, Try
from onesense.core.errors import OnesenseError, unknown
from onesense.core.runtime import Runtime
from onesense.core.vocabulary import VocabularySource, load_vocabulary
from onesense.detection import Ambiguity, Detection, Detector, examine
from onesense.prompts.editing.fixes import Fix
from onesense.prompts.fixer import Action, Ask, Fixer
from onesense.prompts.rewriting_options import Rewriting

logger = logging.getLogger(__name__)
# A picture is waiting, so a silent server is given up on sooner than in a run.
_IMPATIENT = Runtime(timeout=30.0, retries=1)
_EMBEDDED = "The prompt was not checked: it came as prompt_embeds, which cannot be read."
_EDIT = "The output was not checked: a prompt that comes with a picture need not describe it."


class AmbiguityWarning(UserWarning):
    """A prompt or an image was let through though ambiguous, unchecked or failing its check."""


@dataclass(frozen=True, kw_only=True)
class CheckedFix(Try, Fix):
    """A prompt's `Fix`, with one try at the image that has the place `index` in the output."""

    index: int


def guard(
    draw: Callable[..., Any],
    action: Action | Literal["check"] | None = None,
    *,
    ask: Ask | None = None,
    on_fix: Callable[[Any], object] | None = None,
    steer: bool | None = None,
    tries: int = TRIES,
    avoid: Sequence[str] = (),
    judge: Any = None,
    vocabulary: VocabularySource = None,
    detector: str | Detector = Detection.detector,
    min_confidence: float = Detection.min_confidence,
    kinds: Collection[str] = Detection.kinds,
    template: str | None = None,
    seed: int = 0,
    rewriting: Rewriting = Rewriting(),
    runtime: Runtime | None = None,
) -> Any:
    """Wrap `draw` so that each prompt is checked, and fixed if need be, before it is drawn.

    Args:
        draw: A diffusers pipeline, or a function of a prompt or a list of them.
        action: "fix" does what `fix` does. "check" also scores each image, and draws it again
            until it is ok. "expand" rewrites the scene of an ambiguous prompt, and "report" only
            warns. The default is "fix", or "ask" where `ask` is given.
        ask: Gets each `Ambiguity`, and returns the answer as text or None to skip it.
        on_fix: Gets the `Fix` of every prompt, or with "check" a `CheckedFix` for every try.
            Without it, changes are logged and what stays open is an `AmbiguityWarning`.
        steer: Whether rival senses join the negative prompt. By default, where the call uses one.
        tries: With "check", the most draws of one image.
        avoid: With "check", things that must not be seen, as in `score`.
        judge: With "check", the judge, as in `score`.
        vocabulary: Your own words, preferred senses and terms to keep: a file or a mapping.
        detector: As in `Detection`. The detector "lm" uses the model of `rewriting`.
        min_confidence: As in `Detection`.
        kinds: As in `Detection`.
        template: As in `Rewriting`.
        seed: Chooses the scene, where one is expanded. An image's seed is the call's own.
        rewriting: The language model that expands.
        runtime: The device of onesense's own models, and the patience with a server.
    """
    action = action or ("ask" if ask else "fix")
    if action not in (actions := (*get_args(Action), "check")):
        raise unknown("action", action, actions)
    if action != "check" and (action == "ask") != (ask is not None):
        raise OnesenseError("The `ask` callback goes with the action 'ask' or 'check'.")
    if action != "check" and (tries != TRIES or avoid or judge):
        raise OnesenseError("`tries`, `avoid` and `judge` go with the action 'check'.")
    if not (isinstance(tries, int) and tries >= 1):
        raise OnesenseError(f"`tries` must be a whole number from 1 up, not {tries!r}.")
    if template is not None:
        rewriting = replace(rewriting, template=template)
    words = load_vocabulary(vocabulary)
    detection = Detection(
        detector=detector, min_confidence=min_confidence, kinds=kinds, vocabulary=words
    )
    if detector == "lm":
        model = {name: value for name, value in vars(rewriting).items() if name in vars(detection)}
        detection = replace(detection, **model)
    scorer = None
    if action == "check":
        action = "ask" if ask else "fix"
        scorer = partial(checks.score, avoid=avoid, judge=judge, vocabulary=words, runtime=runtime)
    if runtime is None and rewriting.lm_url:
        runtime = _IMPATIENT
    fixer = Fixer(action, ask, seed, detection, rewriting, runtime)
    return Guarded(draw, _Guard(fixer, steer, on_fix, scorer, tries))


class Guarded(wrapt.CallableObjectProxy):  # type: ignore[type-arg]
    """Is the pipeline to everything but a call."""

    def __init__(self, draw: Callable[..., Any], watch: "_Guard") -> None:
        super().__init__(draw)
        self._self_guard = watch

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._self_guard.make(DrawCall(self.__wrapped__, arguments, options))

    def __getattr__(self, name: str) -> Any:
        value = super().__getattr__(name)
        if getattr(value, "__self__", None) is not self.__wrapped__:
            return value

        @wraps(value)
        def method(*arguments: Any, **options: Any) -> Any:
            result = value(*arguments, **options)
            return self if result is self.__wrapped__ else result  # `to("cuda")` stays guarded.

        return method

    def __copy__(self) -> "Guarded":
        return Guarded(copy(self.__wrapped__), self._self_guard)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Guarded":
        return Guarded(deepcopy(self.__wrapped__, memo), self._self_guard)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return Guarded, (self.__wrapped__, self._self_guard)


@dataclass(frozen=True)
class _Guard:
    fixer: Fixer
    steer: bool | None
    on_fix: Callable[[Any], object] | None
    scorer: Scorer | None
    tries: int

    def make(self, call: DrawCall) -> Any:
        if call.has_embeddings or call.has_picture or not call.items:
            # A picture settles its words' senses, and the prompt may be an instruction about it.
            notes = (_EMBEDDED,) if call.has_embeddings else (_EDIT,) * bool(self.scorer)
            for item in call.items or [{}] * call.has_embeddings:
                prompt = item.get("prompt") or ""
                self._tell(Fix(prompt, prompt, item.get(NEGATIVE), (), (), notes))
            return call.made_with(call.items)
        steer = call.uses_negative_prompt if self.steer is None else self.steer
        fix_once = cache(lambda pairs: _fixed(dict(pairs), self.fixer, steer))
        items, fixes = zip(*(fix_once(tuple(item.items())) for item in call.items), strict=True)
        # With "check", the callback gets an item's first fix with each try.
        told = [fixed for own in fixes for fixed in own[bool(self.scorer and self.on_fix) :]]
        for fixed in told if self.on_fix else {id(fixed): fixed for fixed in told}.values():
            self._tell(fixed)
        if not self.scorer:
            return call.made_with(items)

        def hear(index: int, place: int, made: Try) -> None:
            if self.on_fix:
                self.on_fix(CheckedFix(**vars(fixes[index][0]), **vars(made), index=place))
            elif not made.score.ok:
                prompt, why = fixes[index][0].original, " ".join(made.score.reasons)
                logger.warning("onesense rejected try %d at %r: %s", made.number, prompt, why)

        drawn = CheckedDraw(call, items, list(map(self._to_follow, fixes)), self.scorer)
        try:
            drawn.mend(self.tries, hear)
        except UncheckedError as note:
            for first, *_ in fixes if self.on_fix else ():
                self._tell(replace(first, notes=(*first.notes, str(note))))
            drawn.problems += [] if self.on_fix else [str(note)]
        for problem in drawn.problems:
            warnings.warn(problem, AmbiguityWarning, stacklevel=3)
        return drawn.output

    def _to_follow(self, fixes: Sequence[Fix]) -> list[str]:
        """What the user wrote, since a fix may take the homonym out, and what they answered."""
        answered = [fixed.prompt for fixed in fixes if self.fixer.ask]
        return list(dict.fromkeys([*(fixed.original for fixed in fixes), *answered]))

    def _tell(self, fixed: Fix) -> None:
        if self.on_fix:
            self.on_fix(fixed)
            return
        if fixed.changes and self.fixer.action != "ask":
            changes = "; ".join(map(str, fixed.changes))
            logger.warning("onesense changed the prompt %r: %s.", fixed.original, changes)
        if message := " ".join(_left_open(fixed, self.fixer.action)):
            warnings.warn(message, AmbiguityWarning, stacklevel=4)


def _fixed(given: Texts, fixer: Fixer, steer: bool) -> tuple[Texts, list[Fix]]:
    """One item's texts as they are sent, and a fix for each of its prompts.

    As in diffusers, `prompt_2` stands with `negative_prompt_2`, and either defaults to the first.
    """
    prompts = [text for name, text in given.items() if text and not name.startswith(NEGATIVE)]
    if len(given) > 2:
        fixer = _of_one_mind(fixer, prompts)
    sent, fixes = dict(given), []
    fix_once = cache(fixer.fix)
    for suffix in dict.fromkeys(name.rpartition("prompt")[2] for name in given):
        prompt, negative = f"prompt{suffix}", NEGATIVE + suffix
        negative = negative if negative in given else NEGATIVE
        fixed = fix_once(given.get(prompt) or given["prompt"] or "", sent[negative], steer)
        sent[negative] = fixed.negative_prompt
        if given.get(prompt) or not suffix:
            sent[prompt] = fixed.prompt
            fixes.append(fixed)
    return sent, fixes


def _of_one_mind(fixer: Fixer, prompts: Sequence[str]) -> Fixer:
    """A sense that one of an image's prompts settles holds in all, and nothing is asked twice."""
    meant: dict[str, str] = {}
    for prompt in prompts if len(set(prompts)) > 1 else ():
        with suppress(OnesenseError):  # Fixing it gives the note.
            senses = examine(prompt, fixer.detection, fixer.runtime).senses
            meant = {s.word: s.meant.id.rpartition(".")[2] for s in senses if s.meant} | meant
    words = fixer.detection.words
    words = replace(words, own={**words.own, "prefer": {**words.preferred, **meant}})
    answers: dict[str, str | None] = {}

    def ask_once(found: Ambiguity) -> str | None:
        if found.question not in answers:
            answers[found.question] = fixer.ask(found) if fixer.ask else None
        return answers[found.question]

    detection = replace(fixer.detection, vocabulary=words) if meant else fixer.detection
    return replace(fixer, ask=fixer.ask and ask_once, detection=detection)


def _left_open(fixed: Fix, action: Action) -> Iterator[str]:
    # Whoever was asked has seen the questions, and an expander is told to leave looks open.
    found = [a for a in fixed.unresolved if action != "ask" and (a.is_alarm or action != "expand")]
    if found:
        yield f"{fixed.original!r} is ambiguous."
    yield from (ambiguity.question for ambiguity in found)
    yield from fixed.notes
