"""Figures of fixing prompts."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from measures.real_prompts import real_prompts
from onesense.core.errors import ItemError, OnesenseError
from onesense.core.prompt_syntax import split_prompt
from onesense.detection import Ambiguity, detect_if_readable, examine, homonym_senses, homonyms_in
from onesense.prompts.answers import Answer
from onesense.prompts.fixer import fix
from onesense.prompts.fixes import Fix, settle
from onesense.prompts.scenes import read_scene

# What a change may take in besides the reported span: its article, and the words that its new
# name repeats or contradicts, as "baseball" in "a baseball bat".
_BEFORE_SPAN = re.compile(r"(?:\ban?\b[^.;]*?|(?:[\w-]+\s+){1,2})?", re.IGNORECASE)
_AFTER_SPAN = re.compile(r"(?:['’]s?)?", re.IGNORECASE)


def fixing() -> dict[str, int]:
    """Over all the real prompts: the fixes that were made, and those that went outside a span."""
    prompts = [*real_prompts(held_out=False), *real_prompts(held_out=True)]
    counts = Counter({"prompts": len(prompts)})
    for prompt in prompts:
        fixed = fix(prompt)
        counts["default_changed"] += fixed.prompt != prompt
        counts["default_only_steered"] += fixed.prompt == prompt and bool(fixed.changes)
        counts["default_outside_span"] += not stays_within(fixed, _reported(prompt))
    return dict(counts) | forced_fixes(prompts)


def forced_fixes(prompts: Iterable[str]) -> dict[str, int]:
    """Every sense of every homonym, in doubt or not, every other reading, and an expansion."""
    counts = Counter({"answers": 0, "answers_outside_span": 0})
    for prompt in prompts:
        for about in _askable(prompt):
            for reading in about.readings:
                fixed = settle(prompt, [Answer(about, reading.phrase)])
                counts["answers"] += 1
                counts["answers_outside_span"] += not stays_within(
                    fixed, [(about.start, about.end)]
                )
        try:
            scene = read_scene(prompt)
        except ItemError:
            continue
        counts["expansions"] += 1
        counts["expansions_lost_syntax"] += _syntax(scene.rewritten("Thick fog.")) != _syntax(
            prompt
        )
    return dict(counts)


def stays_within(fixed: Fix, spans: list[tuple[int, int]]) -> bool:
    """Whether the prompt is the original but for changes at `spans`, with all of its syntax."""
    original = rebuilt = fixed.original
    for change in reversed(fixed.changes):
        rebuilt = rebuilt[: change.start] + change.replacement + rebuilt[change.end :]
        is_at_span = any(
            change.start <= start
            and end <= change.end
            and _BEFORE_SPAN.fullmatch(original, change.start, start)
            and _AFTER_SPAN.fullmatch(original, end, change.end)
            for start, end in spans
        )
        if change.start < change.end and not is_at_span and change.kind != "expansion":
            return False
    return rebuilt == fixed.prompt and _syntax(original) == _syntax(fixed.prompt)


def _syntax(prompt: str) -> list[str]:
    return [part.text for part in split_prompt(prompt) if part.kind != "prose"]


def _reported(prompt: str) -> list[tuple[int, int]]:
    try:
        findings = examine(prompt)
    except OnesenseError:
        return []
    return [(a.start, a.end) for a in findings.alarms] + [(r.start, r.end) for r in findings.risks]


def _askable(prompt: str) -> Iterator[Ambiguity]:
    for word in homonyms_in(prompt):
        yield Ambiguity("lexical", word.span, word.start, word.end, "", homonym_senses(word.word))
    yield from (found for found in detect_if_readable(prompt) if found.kind != "lexical")


FIGURES = (fixing,)
