"""The comparison app: raw, expanded and clarified prompts side by side."""

import gradio as gr
from starlette.middleware import Middleware

from onesense.apps.compare import views
from onesense.apps.compare.api import add_compare_route, add_tools, mcp_in_json
from onesense.apps.compare.browse_tab import browse_tab
from onesense.apps.compare.check_tab import check_tab
from onesense.apps.compare.compare_tab import compare_tab
from onesense.apps.compare.events import QUEUE_LENGTH
from onesense.apps.compare.http_api import build_api, routes_of
from onesense.apps.compare.request_filter import RequestFilter
from onesense.apps.serving import serve
from onesense.demo import visitors
from onesense.demo.backend import Backend
from onesense.demo.gallery import Gallery
from onesense.demo.tools import Tools

__all__ = ["build_app", "launch"]
_KEEP_FILES_SECONDS = 1800


def build_app(backend: Backend, browsed: str | None) -> gr.Blocks:
    """`browsed` is what the Browse tab shows. With None there is no page, only the routes."""
    gallery, tools = Gallery(browsed, backend) if browsed else None, Tools(backend)
    with gr.Blocks(
        title="onesense: one prompt, one meaning",
        analytics_enabled=False,
        delete_cache=(_KEEP_FILES_SECONDS, _KEEP_FILES_SECONDS),
        fill_width=True,
    ) as app:
        if gallery:
            views.panel(views.render("masthead"))
            with gr.Tab("Compare"):
                compare_tab(app, backend)
            with gr.Tab("Browse") as tab:
                browse_tab(tab, gallery)
            with gr.Tab("Check an image"):
                check_tab(backend)
            views.panel(views.render("small_print", screened=backend.setup.screened))
            add_compare_route(backend)
        else:
            views.panel(views.render("routes_only"))
        add_tools(tools)
    app.http_api = build_api(tools)
    return app.queue(max_size=QUEUE_LENGTH, api_open=False)


def launch(app: gr.Blocks, *, host: str | None = None, port: int | None = None) -> None:
    serve(
        app,
        host=host,
        port=port,
        head=views.head(),
        max_file_size=f"{visitors.UPLOAD_MEGABYTES}mb",
        footer_links=["api"],
        run_history=False,
        enable_monitoring=False,
        mcp_server=True,
        app_kwargs={
            "middleware": [Middleware(RequestFilter)],
            "routes": routes_of(app.http_api),
            "openapi_url": None,
            "lifespan": mcp_in_json,
        },
    )
