"""The routes for `gradio_client`, which Gradio also serves as MCP tools."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import gradio as gr
from gradio.processing_utils import save_bytes_to_cache

from onesense.apps.compare.events import SLOW
from onesense.core.pictures import encode
from onesense.demo import comparison, visitors
from onesense.demo.archive import file_name
from onesense.demo.backend import Backend
from onesense.demo.comparison import STRATEGIES, Order
from onesense.demo.tools import Tools
from onesense.models.generators import CONTROL_NOTICE


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except visitors.VisitorError as error:
        raise gr.Error(str(error), print_exception=False) from None


def add_compare_route(backend: Backend) -> None:
    with gr.Column(visible=False):
        prompt, answer = gr.Textbox(label="prompt"), gr.Textbox("", label="answer")
        seed = gr.Number(0, label="seed")
        texts = [gr.Textbox(label=f"{name} prompt") for name in STRATEGIES]
        images = [gr.Image(label=f"{name} image", interactive=False) for name in STRATEGIES]
        route = gr.Button()

    def compare(prompt: str, answer: str = "", seed: int = 0) -> list[str | None]:
        """The raw, expanded and clarified prompts, then their images; null where one failed.

        A file whose name ends in "control-openmoji.png" is from the pictogram control (OpenMoji,
        CC BY-SA 4.0), and is not an image model's output.
        """
        with _reported():
            order = Order(prompt=prompt, answers=(answer,), seed=seed)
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

    route.click(compare, [prompt, answer, seed], [*texts, *images], api_name="compare", **SLOW)


def add_tools(tools: Tools) -> None:
    for quick in (tools.detect, tools.clarify):
        gr.api(_reported()(quick), api_name=quick.__name__, concurrency_limit=4)
    for slow in (tools.fix, tools.expand, tools.score):  # These may run a large model.
        gr.api(_reported()(slow), api_name=slow.__name__, **SLOW)


@asynccontextmanager
async def mcp_in_json(server: Any) -> AsyncIterator[None]:
    """A lifespan in which a tool says what its `/v1` route does. Gradio would send a repr."""
    mcp = server.get_blocks().mcp_server_obj
    as_content = mcp.postprocess_output_data

    def in_json(outputs: Any, root_url: str) -> Any:
        if len(outputs) == 1:
            reply = {"prompt": outputs[0]} if isinstance(outputs[0], str) else outputs[0]
            outputs = [json.dumps(reply, ensure_ascii=False)]
        return as_content(outputs, root_url)

    mcp.postprocess_output_data = in_json
    yield
