"""Starting a Gradio app with the settings that all of ours share."""

from typing import Any

import gradio as gr

from onesense.core.errors import OnesenseError


def serve(app: gr.Blocks, *, host: str | None, port: int | None, **options: Any) -> None:
    """Block until stopped. On a Space, leave `host` and `port` as None for the platform to set."""
    if port is not None and not 0 < port < 2**16:
        raise OnesenseError(f"--port must be from 1 to 65535, not {port}.")
    # System fonts: the default theme fetches its own from a third party.
    theme = gr.themes.Default(
        font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]
    )
    app.launch(server_name=host, server_port=port, **{"theme": theme, "ssr_mode": False} | options)
