"""Fixing one prompt outside a run: by expanding it, or by asking its writer."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from onesense.core import limits
from onesense.core.errors import ItemError, OnesenseError, unknown
from onesense.core.nouns import Case
from onesense.core.runtime import Runtime
from onesense.core.vocabulary import VocabularySource
from onesense.detection import Detection, detect_if_readable, examine
from onesense.models.cache import PROCESS_MODELS
from onesense.prompts.editing.fixes import Fix
from onesense.prompts.editing.settling import settle
from onesense.prompts.questions.answers import answers_to, given_answers, says_nothing
from onesense.prompts.questions.clarifying import ask_about_each, converse
from onesense.prompts.questions.users import AnsweredUser, TerminalUser, User
from onesense.prompts.rewording import expansion
from onesense.prompts.rewriter import Rewriter, RewriteSpec
from onesense.prompts.rewriting_options import (
    Rewriting,
    needed_parts,
    resolve_clarifier,
    resolve_parts,
)
from onesense.prompts.strategies import strategy_named

logger = logging.getLogger(__name__)
JOINS = {
    "replace": "replaced",
    "concatenate": "clarified",
    "paraphrase": "paraphrased",
    "rewrite": "rewritten",
}
_MOST_ANSWERS = 200


@lru_cache(maxsize=8)
def rewriter_for(rewriting: Rewriting, runtime: Runtime, *needs: str) -> Rewriter:
    """Kept, so that one call after another does not look its models up again."""
    return Rewriter(resolve_parts(rewriting, RewriteSpec(), set(needs)), runtime, PROCESS_MODELS)


def check_seed(seed: int) -> None:
    if not 0 <= seed <= limits.LARGEST_SEED:
        raise OnesenseError(f"The seed must be from 0 to {limits.LARGEST_SEED}.")


def expand(
    prompt: str, seed: int = 0, rewriting: Rewriting = Rewriting(), runtime: Runtime | None = None
) -> str:
    """An English prompt with its scene made concrete. The same seed gives the same scene.

    Style tags, artists, weights, flags and a negative section stay as they were typed.

    Args:
        rewriting, runtime: The language model and its instruction, and where it runs.
    """
    limits.check_prompt(prompt)
    if not prompt.strip():
        raise OnesenseError("The prompt is empty.")
    check_seed(seed)
    rewriter = rewriter_for(rewriting, runtime or Runtime(), "expansion", "lm")
    assert rewriter.spec.expansion
    return expansion.expand(prompt, seed, rewriter.language_model, rewriter.spec.expansion)


def clarify(
    prompt: str,
    user: User | None = None,
    *,
    join: str = "replace",
    detection: Detection | None = None,
    rewriting: Rewriting = Rewriting(),
    runtime: Runtime | None = None,
    vocabulary: VocabularySource = None,
) -> str:
    """Ask about a prompt, and return it with the answers.

    Args:
        user: Who is asked. By default, the person at the terminal.
        join: "replace" (in place), "concatenate" (appended), "paraphrase" or "rewrite".
        detection, runtime, vocabulary: As for `examine`.
        rewriting: Where questions come from, and the model that joins the answers.
    """
    user, runtime = user or TerminalUser(), runtime or Runtime()
    clarifier = resolve_clarifier(rewriting, None)
    if join not in JOINS:
        raise unknown("way to join answers", join, JOINS)
    strategy = strategy_named(JOINS[join])
    needs = set(strategy.NEEDS) | needed_parts(["clarifier"], clarifier, []) - {"user_model"}
    rewriter = rewriter_for(rewriting, runtime, *sorted(needs))
    findings = examine(prompt, detection, runtime, vocabulary=vocabulary)
    found = findings.ambiguities
    if clarifier.source == "readings":
        answers = ask_about_each(found, user)
    else:
        dialogue = converse(rewriter.proposals(prompt), clarifier.mode, user)
        answers = answers_to(dialogue, found or detect_if_readable(prompt))
    if join == "replace" or not answers:
        return settle(findings.parsed, answers, steer=False).prompt
    case, answered = Case(prompt, prompt, "prompt", ()), AnsweredUser([a.text for a in answers])
    try:
        return strategy.rewrite(case, 0, answered, rewriter).text
    except ItemError as error:
        logger.warning("The answers were appended instead: %s.", error)
        return strategy_named("clarified").rewrite(case, 0, answered, rewriter).text


def apply_answers(
    prompt: str,
    answers: Sequence[str] | Mapping[str, str],
    negative_prompt: str | None = None,
    *,
    steer: bool = True,
    detection: Detection | None = None,
    runtime: Runtime | None = None,
    vocabulary: VocabularySource = None,
) -> Fix:
    """`clarify` for answers that are already known, as from a form. No language model rewrites.

    Args:
        answers: Readings that `detect` lists, or the writer's own words, which qualify the first
            word or person that they fit. A mapping gives the answer for each span.
        negative_prompt, steer: With `steer`, the senses that were not chosen are added to it.
        detection, runtime, vocabulary: As for `examine`.
    """
    answers = [answers] if isinstance(answers, str) else answers
    limits.check_limit("There are too many answers", len(answers), _MOST_ANSWERS)
    limits.check_prompt(negative_prompt or "", "The negative prompt")
    findings = examine(prompt, detection, runtime, vocabulary=vocabulary)
    found = findings.ambiguities
    given = given_answers(answers, found)
    if empty := [answer.text for answer in given if says_nothing(answer.text)]:
        raise OnesenseError(
            f"The answer {empty[0]!r} names no reading. Say what you mean in words."
        )
    fixed = settle(findings.parsed, given, steer=steer, negative_prompt=negative_prompt)
    answered = [answer.about for answer in given]
    return replace(fixed, unresolved=tuple(a for a in found if a not in answered))
