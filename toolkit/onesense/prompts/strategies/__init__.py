"""Ways to turn a case into a prompt. Each public module is one `Strategy`."""

from dataclasses import dataclass
from typing import Protocol, cast

from onesense.core.nouns import Case, Turn
from onesense.core.plugins import load_plugin
from onesense.prompts.rewriter import Rewriter
from onesense.prompts.users import User


@dataclass(frozen=True)
class Rewrite:
    """Text in another `language` is translated before it is drawn."""

    text: str
    dialogue: tuple[Turn, ...] = ()
    language: str = "en"


class Strategy(Protocol):
    # Whether a simulated user plays each reading in turn.
    ASKS_USER: bool
    # The parts of `RewriteSpec` that must be set.
    NEEDS: tuple[str, ...]

    def rewrite(self, case: Case, seed: int, user: User, rewriter: Rewriter) -> Rewrite:
        """Raises ItemError where no prompt can be made."""


def strategy_named(name: str) -> Strategy:
    return cast(Strategy, load_plugin(__name__, "strategy", name))
