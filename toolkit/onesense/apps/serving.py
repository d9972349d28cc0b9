"""Starting a Gradio app with the settings that all of ours share."""

import errno
import socket
from pathlib import Path
from typing import Any

import gradio as gr

from onesense.core.errors import OnesenseError


def asset(path: str) -> str:
    """A script or a style sheet, by its path under this package."""
    return (Path(__file__).parent / path).read_text(encoding="utf-8")


def serve(app: gr.Blocks, *, host: str | None, port: int | None, **options: Any) -> None:
    """Block until stopped. On a Space, leave `host` and `port` as None for the platform to set."""
    if port is not None:
        _check_free(host or "127.0.0.1", port)
    # System fonts: the default theme fetches its own from a third party.
    theme = gr.themes.Default(
        font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]
    )
    app.launch(server_name=host, server_port=port, **{"theme": theme, "ssr_mode": False} | options)


def _check_free(host: str, port: int) -> None:
    """Gradio gives one message for every cause, and it speaks of settings that we do not have."""
    if not 0 < port < 2**16:
        raise OnesenseError(f"--port must be from 1 to 65535, not {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host.strip("[]"), port), family=family).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            cause = f"Port {port} is in use. Stop what runs there, or choose another with --port."
        else:
            cause = f"Cannot serve on {host}, port {port}: {error.strerror}."
        raise OnesenseError(cause) from error
