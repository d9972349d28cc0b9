"""Ways to turn a case into a prompt. Each public module is one `Strategy`."""

from collections.abc import Callable
from dataclasses import dataclass

from onesense.core.errors import unknown
from onesense.core.nouns import Case, Turn
from onesense.core.plugins import STRATEGIES, load_plugin, plugin_as, plugin_names
from onesense.core.user_code import FUNCTION
from onesense.models.weights import Weights
from onesense.prompts.questions.users import User
from onesense.prompts.rewriter import Rewriter


@dataclass(frozen=True)
class Rewrite:
    """Text in another `language` is translated before it is drawn."""

    text: str
    dialogue: tuple[Turn, ...] = ()
    language: str = "en"
    negative_prompt: str | None = None


@dataclass(frozen=True)
class Strategy:
    # Takes the seed second, and raises ItemError where no prompt can be made.
    rewrite: Callable[[Case, int, User, Rewriter], Rewrite]
    # Whether a simulated user plays each reading in turn.
    ASKS_USER: bool = False
    # The parts of `RewriteSpec` that must be set.
    NEEDS: tuple[str, ...] = ()


@dataclass(frozen=True)
class StrategySpec:
    """What a run knows of a strategy, so that it opens without the code. `code` is a function's."""

    asks_user: bool = False
    needs: tuple[str, ...] = ()
    code: Weights | None = None

    @classmethod
    def of(cls, strategy: Strategy) -> "StrategySpec":
        return cls(bool(strategy.ASKS_USER), tuple(strategy.NEEDS))


def strategy_named(name: str, code: Weights | None = None) -> Strategy:
    if code:
        return Strategy(load_plugin(STRATEGIES, FUNCTION).FunctionStrategy(code.name).rewrite)
    if name == FUNCTION:
        raise unknown("strategy", name, plugin_names(STRATEGIES))
    return plugin_as(Strategy, STRATEGIES, name)
