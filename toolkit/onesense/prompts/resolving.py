"""Fixing one prompt outside a run: by expanding it, or by asking its writer."""

import logging
from functools import lru_cache

from onesense.core import limits
from onesense.core.errors import ItemError, OnesenseError, unknown
from onesense.core.runtime import Runtime
from onesense.detection import detect
from onesense.models.cache import PROCESS_MODELS
from onesense.prompts import answer_joins, expansion
from onesense.prompts.clarifying import answers_in, ask_about_each, converse
from onesense.prompts.rewriter import Rewriter, RewriteSpec
from onesense.prompts.rewriting_options import (
    Rewriting,
    needed_parts,
    resolve_clarifier,
    resolve_parts,
)
from onesense.prompts.strategies import strategy_named
from onesense.prompts.users import TerminalUser, User

logger = logging.getLogger(__name__)
JOINS = {"concatenate": "clarified", "paraphrase": "paraphrased", "rewrite": "rewritten"}


@lru_cache(maxsize=8)
def rewriter_for(rewriting: Rewriting, runtime: Runtime, *needs: str) -> Rewriter:
    """Kept, so that one call after another does not look its models up again."""
    return Rewriter(resolve_parts(rewriting, RewriteSpec(), set(needs)), runtime, PROCESS_MODELS)


def expand(
    prompt: str, seed: int = 0, rewriting: Rewriting = Rewriting(), runtime: Runtime | None = None
) -> str:
    """One concrete scene for an English prompt. The same seed gives the same scene."""
    limits.check_prompt(prompt)
    if not prompt.strip():
        raise OnesenseError("The prompt is empty.")
    if not 0 <= seed <= limits.LARGEST_SEED:
        raise OnesenseError(f"The seed must be from 0 to {limits.LARGEST_SEED}.")
    rewriter = rewriter_for(rewriting, runtime or Runtime(), "expansion", "lm")
    assert rewriter.spec.expansion
    return expansion.expand(prompt, seed, rewriter.language_model, rewriter.spec.expansion)


def clarify(
    prompt: str,
    user: User | None = None,
    *,
    join: str = "concatenate",
    rewriting: Rewriting = Rewriting(),
    runtime: Runtime | None = None,
) -> str:
    """Ask `user`, by default the person at the terminal, and return the prompt with the answers."""
    user, runtime = user or TerminalUser(), runtime or Runtime()
    clarifier = resolve_clarifier(rewriting, None)
    needs = _needs(join) | needed_parts(["clarifier"], clarifier, []) - {"user_model"}
    rewriter = rewriter_for(rewriting, runtime, *sorted(needs))
    detect(prompt)  # Refuses what cannot be read, which would otherwise pass as clear.
    if clarifier.source == "readings":
        dialogue = ask_about_each(prompt, user)
    else:
        dialogue = converse(rewriter.proposals(prompt), clarifier.mode, user)
    answers = answers_in(dialogue)
    try:
        return getattr(answer_joins, join)(prompt, answers, 0, rewriter) if answers else prompt
    except ItemError as error:
        logger.warning("The answers were appended instead: %s.", error)
        return answer_joins.concatenate(prompt, answers)


def _needs(join: str) -> set[str]:
    if join not in JOINS:
        raise unknown("way to join answers", join, JOINS)
    return set(strategy_named(JOINS[join]).NEEDS)
