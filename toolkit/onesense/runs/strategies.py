"""The strategies that a request adds to a run."""

from collections.abc import Sequence
from dataclasses import replace

from onesense.core.errors import OnesenseError
from onesense.core.plugins import STRATEGIES
from onesense.core.user_code import Function, function_label, is_function
from onesense.models.functions import pin_function
from onesense.prompts.strategies import StrategySpec, strategy_named
from onesense.runs.spec import Spec


def strategy_label(strategy: str | Function) -> str:
    if callable(strategy) or is_function(strategy.strip()):
        return function_label(strategy if callable(strategy) else strategy.strip())
    return strategy.strip().casefold()


def with_strategies(spec: Spec, asked: Sequence[str | Function]) -> Spec:
    """Code that the run knows already, unchanged, is not imported."""
    own = dict(spec.own_strategies)
    functions = {strategy_label(strategy): strategy for strategy in asked if is_function(strategy)}
    names = tuple(dict.fromkeys([*spec.strategies, *map(strategy_label, asked)])) or ("raw",)
    for name in names:
        if name in functions:
            if name in STRATEGIES.built_in:
                raise OnesenseError(f"{name!r} is a built-in strategy. Rename the function.")
            found = StrategySpec(code=pin_function(functions[name], f"strategy {name}"))
            if own.get(name) != found:
                strategy_named(name, found.code)
            own[name] = found
        elif name not in own and name not in STRATEGIES.built_in:
            own[name] = StrategySpec.of(strategy_named(name))
    return replace(spec, strategies=names, own_strategies=own)
