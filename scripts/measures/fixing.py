"""Figures of fixing prompts."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from measures.real_prompts import real_prompts
from onesense.core.errors import ItemError, OnesenseError
from onesense.core.prompt_syntax import split_prompt
from onesense.detection import Ambiguity, Detection, Findings, examine, examine_many
from onesense.prompts.editing.fixes import Fix
from onesense.prompts.editing.settling import settle
from onesense.prompts.fixer import fix
from onesense.prompts.questions.answers import Answer
from onesense.prompts.rewording.scenes import read_scene

# What a change may take in besides the reported span: its article, and the words that its new
# name repeats or contradicts, as "baseball" in "a baseball bat".
_BEFORE_SPAN = re.compile(r"(?:\ban?\b[^.;]*?|(?:[\w-]+\s+){1,2})?", re.IGNORECASE)
_AFTER_SPAN = re.compile(r"(?:['’]s?)?", re.IGNORECASE)


def fixing() -> dict[str, dict[str, object]]:
    """For each file of real prompts: what the guard changes, and fixes that go outside a span."""
    return {file: _on_file(real_prompts(file)) for file in ("prompts", "modern")}


def _on_file(prompts: list[str]) -> dict[str, object]:
    changed, outside = [], 0
    for prompt, found in zip(prompts, examine_many(prompts), strict=True):
        if isinstance(found, Findings) and (fixed := fix(prompt)).changes:
            changed.append([prompt, *map(str, fixed.changes)])
            spans = [(a.start, a.end) for a in found.alarms] + [
                (r.start, r.end) for r in found.risks
            ]
            outside += not stays_within(fixed, spans)
    counts = {"prompts": len(prompts), "changed": len(changed), "outside_span": outside}
    return {**counts, **forced_fixes(prompts), "changes": changed}


def forced_fixes(prompts: Iterable[str]) -> dict[str, int]:
    """Every sense of every homonym, in doubt or not, every other reading, and an expansion."""
    counts = Counter({"answers": 0, "answers_outside_span": 0})
    for prompt in prompts:
        try:
            found = examine(prompt, Detection(detector="rules"))
        except OnesenseError:
            continue
        for about in _askable(found):
            for reading in about.readings:
                fixed = settle(found.parsed, [Answer(about, reading.phrase)])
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


def _askable(found: Findings) -> Iterator[Ambiguity]:
    for word in found.senses:
        yield Ambiguity("lexical", word.span, word.start, word.end, "", word.readings)
    yield from (each for each in found.ambiguities if each.kind != "lexical")


FIGURES = (fixing,)
