"""The leaderboard as a Gradio app: the static page in a frame, with its results read anew."""

import html
import logging
import threading
import time
from pathlib import Path

import gradio as gr

from onesense.apps.serving import asset, serve
from onesense.core.errors import OnesenseError
from onesense.leaderboard.board import load_board
from onesense.leaderboard.page import TITLE, render_page
from onesense.leaderboard.sources import dataset_id

logger = logging.getLogger(__name__)

# A folder is read for each visit. The Hub limits how often it may be asked.
DATASET_REFRESH_SECONDS = 60
_SANDBOX = "allow-scripts allow-downloads allow-popups allow-popups-to-escape-sandbox"


class LivePage:
    """The current page. While its results cannot be read, the last ones stay, with a notice."""

    def __init__(self, results: str | Path | None) -> None:
        self._results, self._board = results, load_board()
        self._page, self._fresh_until = "", float("-inf")
        self._lifetime = DATASET_REFRESH_SECONDS if results and dataset_id(results) else 0
        self._lock = threading.Lock()

    def __call__(self) -> str:
        with self._lock:
            if time.monotonic() >= self._fresh_until:
                notice = None
                try:
                    self._board = load_board(self._results)
                except (OnesenseError, OSError) as error:
                    logger.warning("%s", error)  # It may name a path, so visitors do not see it.
                    notice = "Submitted results cannot be read just now, so some may be missing."
                self._page = render_page(self._board, notice)
                self._fresh_until = time.monotonic() + self._lifetime
            return self._page


def build_app(results: str | Path | None = None) -> gr.Blocks:
    page = LivePage(results)

    def framed() -> str:
        content = html.escape(page())
        return f'<iframe title="{TITLE}" sandbox="{_SANDBOX}" srcdoc="{content}"></iframe>'

    script = asset("templates/board_frame.js")
    with gr.Blocks(title=TITLE, analytics_enabled=False, fill_width=True) as app:
        board = gr.HTML(elem_id="board", js_on_load=script, apply_default_css=False)
        app.load(framed, outputs=board, api_visibility="private", show_progress="hidden")
    app.queue(max_size=64)
    return app


def serve_leaderboard(
    results: str | Path | None = None, *, host: str | None = None, port: int | None = None
) -> None:
    """Block until stopped. `results` is a folder or a dataset id."""
    css = asset("templates/board_frame.css")
    serve(build_app(results), host=host, port=port, css=css, footer_links=[])
