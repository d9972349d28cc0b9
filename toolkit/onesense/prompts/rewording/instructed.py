"""Asking a chat model to reword a prompt, a bounded number of times."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from onesense.core.errors import ItemError
from onesense.core.files import digest
from onesense.models.language import LanguageModel
from onesense.models.messages import Reply, Sampling, after_examples
from onesense.prompts.rewording.chatter import prompt_in

PLACEHOLDER = "{prompt}"


@dataclass(frozen=True)
class Instructed:
    """An instruction that holds `PLACEHOLDER` is the user's message, and any other the system's."""

    instruction: str
    examples: tuple[tuple[str, str], ...]
    sampling: Sampling
    attempts: int = 4

    def replies(self, text: str, seed: int, model: LanguageModel) -> Iterator[Reply]:
        system: str | None = self.instruction
        if PLACEHOLDER in self.instruction:
            system, text = None, self.instruction.replace(PLACEHOLDER, text)
        messages = after_examples(system, self.examples, text)
        for attempt in range(self.attempts):
            # seed + attempt would repeat the next seed's reply.
            attempt_seed = int(digest(seed, attempt, length=7), 16) if attempt else seed
            yield model.chat(messages, self.sampling, attempt_seed)


def first_acceptable(
    replies: Iterable[Reply], original: str, check: Callable[[str], None], what: str
) -> str:
    """The first whole rewording of `original` that `check` raises no ItemError for."""
    causes = []
    for reply in replies:
        try:
            text = prompt_in(reply.answer(), original)
            check(text)
            return text
        except ItemError as error:
            causes.append(str(error))
    raise ItemError(f"no {what} in {len(causes)} attempts: {'; '.join(dict.fromkeys(causes))}")
