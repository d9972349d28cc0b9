"""Upload an image, name the word, and see which senses it shows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from onesense.apps.compare import views
from onesense.apps.compare.events import PAGE, QUICK, SLOW
from onesense.demo.backend import Backend
from onesense.demo.image_check import check_image
from onesense.demo.visitors import VisitorError


def check_tab(backend: Backend) -> None:
    with gr.Row():
        with gr.Column(min_width=300):
            upload = gr.Image(
                label="Your image", sources=["upload"], height=300, buttons=[], elem_id="upload"
            )
            word = gr.Textbox(label="The ambiguous word", placeholder="palm", max_lines=1)
            start = gr.Button("Check", variant="primary", elem_id="check")
        with gr.Column(min_width=300):
            senses = views.panel(views.render("senses"), "senses")

    def check(uploaded: dict[str, Any] | None, word: str) -> Iterator[str]:
        file = Path((uploaded or {}).get("path") or "").resolve()
        try:
            if not file.is_relative_to(Path(upload.GRADIO_CACHE).resolve()):
                raise VisitorError("Upload an image first.")
            yield views.render("senses", busy=True)
            yield views.render("senses", check=check_image(backend, file, word))
        except VisitorError as error:
            yield views.problem(error)

    # Gradio would decode the file before its size in pixels has been checked.
    triggers = [start.click, word.submit]
    checking = gr.on(
        triggers,
        check,
        [upload, word],
        senses,
        preprocess=False,
        trigger_mode="multiple",
        **PAGE,
        **SLOW,
    )
    # A verdict, or one still on its way, is about the image that it was asked for.
    upload.change(lambda: views.render("senses"), None, senses, cancels=[checking], **QUICK)
