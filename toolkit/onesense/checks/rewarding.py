"""`score` in the shape that reinforcement-learning trainers call."""

from collections.abc import Callable, Iterable
from typing import Any

from onesense.checks.scoring import score
from onesense.core.runtime import Runtime
from onesense.core.user_code import Function
from onesense.core.vocabulary import VocabularySource
from onesense.judges import JudgeChoice


def reward(
    *,
    avoid: str | Iterable[str] = (),
    judge: JudgeChoice | str | Function | None = None,
    vocabulary: VocabularySource = None,
    runtime: Runtime | None = None,
) -> Callable[..., tuple[list[float], dict[str, list[Any]]]]:
    """A function `(images, prompts, metadata) -> (rewards, details)`, as Flow-GRPO calls one.

    The arguments are those of `score`, and a reward is its `value`, from 0 to 1. `details` has a
    list for each of a score's other fields, such as `ok` and `reasons`. `metadata`, and any other
    argument that a trainer adds, is not used.
    """
    avoided = [avoid] if isinstance(avoid, str) else list(avoid)

    def rewards(
        images: Any, prompts: Iterable[str], metadata: object = None, **unused: object
    ) -> tuple[list[float], dict[str, list[Any]]]:
        scores = score(
            images, prompts, avoid=avoided, judge=judge, vocabulary=vocabulary, runtime=runtime
        )
        fields = ("ok", "shows", "duplicate", "unwanted", "reasons")
        details = {name: [getattr(found, name) for found in scores] for name in fields}
        return [found.value for found in scores], details

    return rewards
