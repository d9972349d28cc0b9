"""The labelling app. It only shows and relays: `labels.dispatcher` keeps the rules."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.middleware import Middleware

from onesense.apps.annotate.pages import Pages
from onesense.apps.annotate.sign_ins import EndSignInsOnReset
from onesense.apps.serving import asset, serve
from onesense.labels import people
from onesense.labels.database import transaction
from onesense.labels.dispatcher import Dispatcher
from onesense.labels.progress import progress, progress_lines
from onesense.labels.study import Study

# Unqueued, a reply goes back on its own signed-in request, not on a stream that a hash can name.
# By default Gradio silently drops a click that comes before it has finished with the last.
_DIRECT: dict[str, Any] = {"queue": False, "show_progress": "hidden", "trigger_mode": "multiple"}


def annotate(folder: str | Path, *, host: str | None, port: int | None, **rules: Any) -> None:
    """Serve until stopped. The first start prints the organiser's password."""
    study = Study(folder)
    with study.changing(**rules) as db:
        is_new = not people.can_sign_in(db, people.ORGANISER)
        password = people.invite(db, people.ORGANISER) if is_new else None
    reset = f"For a new password: onesense labels invite {folder} {people.ORGANISER} --reset"
    sign_in = f" with the password {password} (shown only now).\n" if password else ". "
    with transaction(study.folder, write=False) as db:
        lines = [*progress_lines(progress(db)), f"Sign in as {people.ORGANISER}{sign_in}{reset}"]
    print("\n".join(lines), file=sys.stderr, flush=True)
    serve(
        build_app(Dispatcher(study)),
        host=host,
        port=port,
        auth=partial(people.password_matches, study.folder),
        auth_message="Sign in with the name and password that your organiser gave you.",
        css=asset("annotate/templates/style.css"),
        # Images travel inside the page, so the app has no file to serve or to receive.
        blocked_paths=[str(study.folder.resolve())],
        max_file_size=1,
        enable_monitoring=False,
        run_history=False,
        footer_links=[],
        app_kwargs={"middleware": [Middleware(EndSignInsOnReset, study.folder)]},
    )


def build_app(dispatcher: Dispatcher) -> gr.Blocks:
    pages = Pages(dispatcher)

    # The name always comes from the sign-in cookie, never from what the page sends.
    def load(request: gr.Request) -> tuple[gr.Column, str | None, str]:
        name = pages.account(request.username)
        is_organiser = pages.organiser.is_named(name)
        return gr.Column(visible=is_organiser), pages.act(name, {}), pages.progress(name)

    def act(event: gr.EventData, request: gr.Request) -> tuple[object, str]:
        name = pages.account(request.username)
        return pages.act(name, event._data) or gr.skip(), pages.progress(name)

    def invite(annotator: str, request: gr.Request) -> tuple[str, str, str]:
        name = pages.account(request.username)
        problem = pages.invite(name, annotator or "")
        return problem, pages.progress(name), annotator if problem else ""

    def refresh(request: gr.Request) -> str:
        return pages.progress(pages.account(request.username))

    scripts = asset("annotate/templates/connection.js") + asset("annotate/templates/form.js")
    overview_script = asset("annotate/templates/overview.js")
    with gr.Blocks(title="Label images", analytics_enabled=False) as app:
        screen = gr.HTML(js_on_load=scripts, apply_default_css=False, elem_id="screen")
        with gr.Column(visible=False, elem_id="organiser") as organising:
            overview = gr.HTML(js_on_load=overview_script, apply_default_css=False)
            with gr.Row(equal_height=True):
                annotator = gr.Textbox(label="New annotator's name", max_lines=1, scale=3)
                inviting = gr.Button("Invite")
                refreshing = gr.Button("Refresh progress")
            problem = gr.HTML(js_on_load=None, apply_default_css=False)
        app.load(load, outputs=[organising, screen, overview], **_DIRECT)
        gr.on([screen.submit, overview.submit], act, outputs=[screen, overview], **_DIRECT)
        after_inviting = [problem, overview, annotator]
        gr.on([inviting.click, annotator.submit], invite, annotator, after_inviting, **_DIRECT)
        refreshing.click(refresh, outputs=overview, **_DIRECT)
    return app
