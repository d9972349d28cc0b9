"""From a prompt, through its questions, to three columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gradio as gr
from gradio.processing_utils import save_bytes_to_cache

from onesense.apps.compare import views
from onesense.apps.compare.events import PAGE, QUICK, SLOW, while_newest
from onesense.demo import visitors
from onesense.demo.archive import as_zip
from onesense.demo.backend import Backend
from onesense.demo.comparison import Order, compare, preview
from onesense.demo.questions import from_russian, read_prompt
from onesense.demo.visitors import VisitorError

_EXAMPLES = (
    "palm",
    "a crane by the river",
    "a mouse on a desk",
    "an elephant and a bird flying",
    "a doctor",
    "a red apple on a wooden table",
)
_JOINS = [
    ("In place", "replace"),
    ("Append", "concatenate"),
    ("Paraphrase", "paraphrase"),
    ("Rewrite", "rewrite"),
]
_SHOW_RESULTS = (
    "() => { document.getElementById('results')"
    ".scrollIntoView({behavior: 'smooth', block: 'nearest'}) }"
)
_WORKING, _ENDED = ["os"], ["os", "ended"]


@dataclass
class _Requests:
    """One page's Compare and Stop presses, which it numbers. Only the newest is worked on."""

    newest: int = 0
    started: set[int] = field(default_factory=set)

    def is_newest(self, number: object) -> bool:
        self.newest = max(self.newest, number if isinstance(number, int) else 0)
        return number == self.newest


def _replies(sent: object) -> dict[str, Any]:
    """An order's answers, from the page's pairs of a text and its question's key."""
    pairs = [one for one in sent if isinstance(one, dict)] if isinstance(sent, list) else []
    return {
        "answers": tuple(pair.get("text") for pair in pairs),
        "about": tuple(pair.get("about") for pair in pairs),
    }


def _questions(backend: Backend, translate: bool, prompt: str, style: str, russian: bool) -> Any:
    """Translating is too slow for every keystroke."""
    no_preview = gr.update(visible=False)
    if not (prompt or "").strip() or (russian and not translate):
        return views.render("awaiting_prompt", russian=russian), no_preview
    try:
        english = visitors.checked_prompt(prompt).strip()
        findings = read_prompt(backend, from_russian(backend, english) if russian else english)
    except VisitorError as error:
        hint = "" if russian or prompt.isascii() else " For Russian, tick the box under Options."
        return views.render("notice", text=f"{error}{hint}"), no_preview
    asked = views.render(
        "questions",
        typed=prompt,
        findings=findings,
        yes_or_no=style == "questions",
        translated=russian,
    )
    return asked, gr.update(visible=bool(findings.alarms))


def compare_tab(app: gr.Blocks, backend: Backend) -> None:
    notices = views.panel(elem_id="notices")
    with gr.Row(elem_id="ask"):
        with gr.Column(min_width=300):
            prompt = gr.Textbox(
                _EXAMPLES[0],
                label="1. Write a prompt",
                placeholder="Describe an image",
                max_lines=6,
                elem_id="prompt",
            )
            with gr.Row(elem_id="examples"):
                examples = [gr.Button(text, size="sm", scale=0, min_width=0) for text in _EXAMPLES]
            steered = gr.Checkbox(
                label="Add a column that steers with a negative prompt", container=False
            )
            check = gr.Checkbox(
                label="Add a column that checks each picture and draws again",
                container=False,
                visible=backend.setup.judges != (),
            )
            with gr.Accordion("Options", open=False):
                model = gr.Dropdown(list(backend.models), label="Image model", filterable=False)
                with gr.Row():
                    counts = list(range(1, visitors.IMAGES + 1))
                    images = gr.Radio(counts, value=1, label="Images a column", scale=2)
                    seed = gr.Number(0, label="Seed", min_width=100)
                style = gr.Radio(
                    [("Setups to choose from", "setups"), ("Yes/no questions", "questions")],
                    value="setups",
                    label="Ask me with",
                )
                join = gr.Radio(
                    _JOINS,
                    value="replace",
                    label="How my answer joins the prompt",
                    info="In place changes one word. Paraphrase and Rewrite use a model.",
                )
                russian = gr.Checkbox(label="My prompt is in Russian")
        with gr.Column(min_width=300):
            questions = views.panel(views.render("reading_prompt"), "questions")
            show = gr.Button("Show me each reading", size="sm", visible=False)
            previews = views.panel(elem_id="previews")
    with gr.Row(elem_id="actions"):
        start = gr.Button("Compare", variant="primary", scale=0, elem_id="start")
        stop = gr.Button("Stop", visible=False, scale=0)
        download = gr.DownloadButton("Download with settings", visible=False, scale=0)
        link = gr.Button("Copy link", scale=0, elem_id="link")
    results = views.panel(views.render("comparison"), "results")
    answers, number = gr.JSON(visible=False), gr.Number(visible=False, precision=0)
    requests, clock = gr.State(_Requests()), gr.Timer(1.5, active=False)

    def notify(model: str) -> tuple[str, gr.Timer]:
        backend.start_loading()
        status = views.render("status", backend=backend, source=backend.source_if_known(model))
        return status, gr.Timer(active=backend.is_loading)

    def translate(prompt: str, style: str, russian: bool) -> Any:
        return _questions(backend, True, prompt, style, russian) if russian else gr.skip()

    def draw_previews(prompt: str, model: str, seed: int, russian: bool) -> Iterator[str]:
        try:
            for result in preview(
                backend, Order(prompt=prompt, model=model, seed=seed, russian=russian)
            ):
                yield views.render("previews", result=result, typed=prompt)
        except VisitorError as error:
            yield views.problem(error)

    def begin(number: int, requests: _Requests) -> Any:
        if not requests.is_newest(number):
            return gr.skip()
        waiting = gr.update(value=views.render("comparison", queued=True), elem_classes=_WORKING)
        return waiting, gr.update(visible=True), gr.update(visible=False)

    def halt(number: int, requests: _Requests) -> Any:
        ended = gr.update(elem_classes=_ENDED), gr.update(visible=False), gr.skip()
        return ended if requests.is_newest(number) else gr.skip()

    def run(number: int, answers: Any, *given: Any) -> Iterator[Any]:
        *values, requests = given
        is_repeat = number in requests.started
        requests.started.add(number)
        order = Order(**_replies(answers), **dict(zip(options, values, strict=True)))
        yield from while_newest(
            updates(order), lambda: not is_repeat and requests.is_newest(number)
        )

    def updates(order: Order) -> Iterator[Any]:
        offer = gr.skip()
        try:
            for result in compare(backend, order):
                yield (page := views.render("comparison", result=result)), gr.skip(), gr.skip()
            if any(shot.picture for shot in result.shots):
                archive = as_zip(result, backend)
                file = save_bytes_to_cache(archive, "comparison.zip", download.GRADIO_CACHE)
                offer = gr.update(value=file, visible=True)
        except VisitorError as error:
            page = views.problem(error)
        yield page, gr.update(visible=False), offer

    asked = [prompt, style, russian]
    ask = partial(_questions, backend, False)
    latest: dict[str, Any] = {
        "inputs": asked,
        "outputs": [questions, show],
        "trigger_mode": "always_last",
    }
    # A text box's `input` event misses text that arrives without a key press.
    prompt.change(ask, **latest, **QUICK)
    restyled = gr.on([style.change, russian.change], ask, **latest, **QUICK)
    for settled in (prompt.blur, prompt.submit, restyled.then):
        settled(translate, concurrency_id="translating", **latest, **PAGE)
    for button in examples:
        button.click(None, button, [prompt, russian], js="(text) => [text, false]", **QUICK)
    linked = [prompt, seed, style, join, russian, steered, check]
    link.click(None, linked, js="(...values) => { onesense.copyLink(values) }", **QUICK)
    restored = app.load(None, linked, linked, js="(...values) => onesense.restore(values)", **QUICK)
    # Models start loading only once detection has answered, so they do not hold it up.
    restored.then(ask, asked, [questions, show], **QUICK).then(
        notify, model, [notices, clock], **QUICK
    )
    gr.on([clock.tick, model.input], notify, model, [notices, clock], **QUICK)
    show.click(
        draw_previews,
        [prompt, model, seed, russian],
        previews,
        trigger_mode="always_last",
        **PAGE,
        **SLOW,
    )

    options = {"prompt": prompt, "model": model, "images": images, "seed": seed, "join": join}
    options |= {"russian": russian, "steered": steered, "check": check}
    each: dict[str, Any] = {"outputs": [results, stop, download], "trigger_mode": "multiple"}
    pressed = (
        each
        | QUICK
        | {"inputs": [number, requests], "js": "(_, state) => [++onesense.presses, state]"}
    )
    stop.click(halt, **pressed)
    begun = gr.on([start.click, prompt.submit], begin, **pressed)
    begun.then(None, js=_SHOW_RESULTS, **QUICK)
    gr.on(
        [start.click, prompt.submit],
        None,
        linked,
        js="(...values) => { onesense.link(values) }",
        **QUICK,
    )
    # The answers live in the visitor's page alone, and are read from it when the work is ordered.
    js = "(_, __, prompt, ...rest) => [onesense.presses, onesense.answers(prompt), prompt, ...rest]"
    inputs = [number, answers, *options.values(), requests]
    running = begun.then(run, inputs, js=js, **each, **PAGE, **SLOW)
    running.then(notify, model, [notices, clock], **QUICK)
