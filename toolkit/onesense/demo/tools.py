"""Detecting, fixing and scoring as stateless calls, for programs and agents.

The HTTP routes and the MCP tools are these methods, and their docstrings describe them there.
"""

import logging
from dataclasses import replace

from onesense.checks.scores import ScoreJson
from onesense.demo import visitors
from onesense.demo.backend import Backend
from onesense.demo.image_check import check_image, decoded
from onesense.demo.rewriting import expand, read_prompt
from onesense.demo.visitors import VisitorError
from onesense.detection.ambiguity import FindingsJson
from onesense.prompts.editing.fixes import FixJson
from onesense.prompts.fixer import fix
from onesense.prompts.questions.answers import says_nothing
from onesense.prompts.resolving import apply_answers

logger = logging.getLogger(__name__)


class Tools:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._setup = backend, backend.setup

    def detect(self, prompt: str) -> FindingsJson:
        """Find what a text-to-image prompt leaves open, and where a model may draw two senses.

        Args:
            prompt: The prompt to read.
        """
        return read_prompt(self._backend, prompt).as_json()

    def fix(self, prompt: str, negative_prompt: str = "", seed: int = 0) -> FixJson:
        """Settle a prompt's ambiguous words in place where that is safe, asking nobody.

        Args:
            prompt: The prompt to fix.
            negative_prompt: Your own, to which the rival senses are added.
            seed: Chooses the scene, where a bare word is expanded.
        """
        fixed = fix(
            visitors.checked_prompt(prompt),
            _negative(negative_prompt),
            seed=visitors.checked_seed(seed),
            detection=self._setup.detection,
            rewriting=self._setup.rewriting,
            runtime=self._backend.runtime,
        )
        for note in fixed.notes:
            logger.warning("%s", note)
        notes = tuple(map(visitors.public_note, fixed.notes))
        return replace(fixed, notes=notes).as_json()

    def clarify(self, prompt: str, answers: list[str], negative_prompt: str = "") -> FixJson:
        """Put a person's answers into a prompt, changing nothing else.

        Args:
            prompt: The prompt that was asked about.
            answers: Each is a reading that detect lists, or own words for the first open word.
            negative_prompt: Your own, to which the senses that were not chosen are added.
        """
        answers = visitors.checked_list(answers, "answers", "answer")
        prompt, negative = read_prompt(self._backend, prompt).prompt, _negative(negative_prompt)
        if any(map(says_nothing, answers)):
            raise VisitorError("A bare yes, no or number names no reading. Answer in words.")
        with visitors.told_as("The answers could not be put into the prompt."):
            detection, runtime = self._setup.detection, self._backend.runtime
            fixed = apply_answers(prompt, answers, negative, detection=detection, runtime=runtime)
        return fixed.as_json()

    def expand(self, prompt: str, seed: int = 0) -> str:
        """Rewrite a prompt's scene as one concrete scene. The same seed gives the same scene.

        Args:
            prompt: The prompt to expand, in English.
            seed: Chooses the scene.
        """
        prompt, seed = visitors.checked_prompt(prompt), visitors.checked_seed(seed)
        return expand(self._backend, prompt, seed)

    def score(self, image: str, prompt: str, avoid: list[str] | None = None) -> ScoreJson:
        """Check that an image follows its prompt, with no word in two senses and nothing unwanted.

        Args:
            image: The image's file in base64, or as a data URL.
            prompt: The prompt that it was drawn for.
            avoid: Things that it should not show, besides those that the prompt denies.
        """
        return check_image(self._backend, decoded(image), prompt, avoid).score.as_json()


def _negative(text: str | None) -> str | None:
    return visitors.checked_prompt(text, "negative prompt") if text and str(text).strip() else None
