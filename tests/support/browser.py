"""A real Chromium, and apps started as real processes for it to visit."""

import os
import shutil
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager

import pytest

from support.paths import PROGRAMS
from support.servers import free_port

_START_SECONDS = 180
_QUIET = ("--disable-background-networking", "--disable-component-update", "--disable-quic")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    program = os.environ.get("ONESENSE_CHROMIUM") or next(
        filter(None, map(shutil.which, names)), None
    )
    if not program:
        reason = "no Chromium on PATH; install it or set ONESENSE_CHROMIUM"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@contextmanager
def served_app(*arguments, env=None, port=None):
    """Runs `onesense ARGUMENTS --port N`, and yields its address once it answers."""
    port = port or free_port()
    url, command = f"http://127.0.0.1:{port}", [PROGRAMS / "onesense", *arguments, "--port", port]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            list(map(str, command)), stdout=log, stderr=log, env=os.environ | (env or {})
        ) as app,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while True:
                try:
                    urllib.request.urlopen(url, timeout=30).close()
                    break
                except OSError:
                    if app.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        pytest.fail(f"The app did not start:\n{log.read()}")
                    time.sleep(0.1)
            yield url
        finally:
            app.kill()
