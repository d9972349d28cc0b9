"""Upload an image, give its prompt, and see whether it passes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from onesense.apps.compare import views
from onesense.apps.compare.events import EVERY, PAGE, QUICK, SLOW
from onesense.demo.backend import Backend
from onesense.demo.image_check import check_image
from onesense.demo.visitors import VisitorError


def check_tab(backend: Backend) -> None:
    with gr.Row():
        with gr.Column(min_width=300):
            upload = gr.Image(
                label="Your image", sources=["upload"], height=300, buttons=[], elem_id="upload"
            )
            prompt = gr.Textbox(label="Its prompt, or one word", placeholder="a palm", max_lines=1)
            avoid = gr.Textbox(label="Things to avoid", placeholder="people, cars", max_lines=1)
            start = gr.Button("Check", variant="primary", elem_id="check")
        with gr.Column(min_width=300):
            senses = views.panel(views.render("senses"), "senses")

    def check(uploaded: dict[str, Any] | None, prompt: str, avoid: str) -> Iterator[str]:
        file = Path((uploaded or {}).get("path") or "").resolve()
        try:
            if not file.is_relative_to(Path(upload.GRADIO_CACHE).resolve()):
                raise VisitorError("Upload an image first.")
            yield views.render("senses", busy=True)
            check = check_image(backend, file, prompt, str(avoid or "").split(","))
            yield views.render("senses", check=check)
        except VisitorError as error:
            yield views.problem(error)

    # Gradio would decode the file before its size in pixels has been checked.
    triggers, inputs = [start.click, prompt.submit, avoid.submit], [upload, prompt, avoid]
    checking = gr.on(triggers, check, inputs, senses, preprocess=False, **EVERY, **PAGE, **SLOW)
    # A verdict, or one still on its way, is about the image that it was asked for.
    upload.change(lambda: views.render("senses"), None, senses, cancels=[checking], **QUICK)
