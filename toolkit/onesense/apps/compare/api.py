"""The routes for `gradio_client`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr
from gradio.processing_utils import save_bytes_to_cache

from onesense.apps.compare.events import SLOW
from onesense.core.pictures import encode
from onesense.demo import comparison, visitors
from onesense.demo.archive import file_name
from onesense.demo.backend import Backend
from onesense.demo.comparison import STRATEGIES, Order
from onesense.demo.questions import ambiguities, settled_answer
from onesense.models.generators import CONTROL_NOTICE


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except visitors.VisitorError as error:
        raise gr.Error(str(error), print_exception=False) from None


def add_routes(backend: Backend) -> None:
    with gr.Column(visible=False):
        prompt, answer = gr.Textbox(label="prompt"), gr.Textbox("", label="answer")
        seed, found = gr.Number(0, label="seed"), gr.JSON(label="ambiguities")
        texts = [gr.Textbox(label=f"{name} prompt") for name in STRATEGIES]
        images = [gr.Image(label=f"{name} image", interactive=False) for name in STRATEGIES]
        route = gr.Button()

    def compare(prompt: str, answer: str = "", seed: int = 0) -> list[str | None]:
        """The raw, expanded and clarified prompts, then their images; null where one failed.

        A file whose name ends in "control-openmoji.png" is from the pictogram control (OpenMoji,
        CC BY-SA 4.0), and is not an image model's output.
        """
        with _reported():
            prompt = visitors.checked_prompt(prompt)
            answer = visitors.checked_text(answer, "answer", visitors.ANSWER_CHARACTERS)
            order = Order(prompt=prompt, answers=(settled_answer(prompt, answer),), seed=seed)
            *_, result = comparison.compare(backend, order, judged=False)
        if result.source and result.source.control:
            gr.Info(f"{result.source.reason or ''} {CONTROL_NOTICE}".strip())
        files: list[str | None] = []
        for name, (shot,) in result.columns.items():
            if shot.picture:
                content, named = encode(shot.picture), file_name(result, name, shot.seed)
                files.append(save_bytes_to_cache(content, named, route.GRADIO_CACHE))
            else:
                gr.Warning(f"{name}: {shot.problem}")
                files.append(None)
        return [*(shot.prompt for shot in result.shots), *files]

    def detect(prompt: str) -> dict[str, Any]:
        """What an English prompt leaves open, as `onesense detect --json` gives it."""
        with _reported():
            prompt = visitors.checked_prompt(prompt)
            return {"prompt": prompt, "ambiguities": [one.as_json() for one in ambiguities(prompt)]}

    def expand(prompt: str, seed: int = 0) -> str:
        """One concrete scene for an English prompt. The same seed gives the same scene."""
        with _reported():
            order = Order(prompt=prompt, seed=seed).checked()
            return comparison.expand(backend, order.prompt, order.seed)

    route.click(compare, [prompt, answer, seed], [*texts, *images], api_name="compare", **SLOW)
    route.click(detect, prompt, found, api_name="detect", concurrency_limit=4)
    route.click(expand, [prompt, seed], texts[1], api_name="expand", **SLOW)
