"""From a prompt, through its questions, to three columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gradio as gr
from gradio.processing_utils import save_bytes_to_cache

from onesense.apps.compare import views
from onesense.apps.compare.events import EVERY, LATEST, PAGE, QUICK, SLOW, while_newest
from onesense.demo import visitors
from onesense.demo.archive import as_zip
from onesense.demo.backend import Backend
from onesense.demo.comparison import Order, compare, preview
from onesense.demo.rewriting import from_russian, read_prompt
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
        order = Order(prompt=prompt, model=model, seed=seed, russian=russian)
        try:
            for result in preview(backend, order):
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

    ask = partial(_questions, backend, False)
    asking: dict[str, Any] = {"inputs": [prompt, style, russian], "outputs": [questions, show]}
    notifying = QUICK | {"fn": notify, "inputs": model, "outputs": [notices, clock]}
    # A text box's `input` event misses text that arrives without a key press.
    prompt.change(ask, **asking, **LATEST, **QUICK)
    restyled = gr.on([style.change, russian.change], ask, **asking, **LATEST, **QUICK)
    for settled in (prompt.blur, prompt.submit, restyled.then):
        settled(translate, concurrency_id="translating", **asking, **LATEST, **PAGE)
    for button in examples:
        button.click(None, button, [prompt, russian], js="(text) => [text, false]", **QUICK)
    linked = [prompt, seed, style, join, russian, steered, check]
    link.click(None, linked, js="(...values) => { onesense.copyLink(values) }", **QUICK)
    restored = app.load(None, linked, linked, js="(...values) => onesense.restore(values)", **QUICK)
    # Models start loading only once detection has answered, so they do not hold it up.
    restored.then(ask, **asking, **QUICK).then(**notifying)
    gr.on([clock.tick, model.input], **notifying)
    show.click(draw_previews, [prompt, model, seed, russian], previews, **LATEST, **PAGE, **SLOW)

    options = {"prompt": prompt, "model": model, "images": images, "seed": seed, "join": join}
    options |= {"russian": russian, "steered": steered, "check": check}
    each = EVERY | {"outputs": [results, stop, download]}
    numbered = {"inputs": [number, requests], "js": "(_, state) => [++onesense.presses, state]"}
    stop.click(halt, **numbered, **each, **QUICK)
    starts = [start.click, prompt.submit]
    begun = gr.on(starts, begin, **numbered, **each, **QUICK)
    begun.then(None, js="() => { onesense.showResults() }", **QUICK)
    gr.on(starts, None, linked, js="(...values) => { onesense.link(values) }", **QUICK)
    # The answers live in the visitor's page alone, and are read from it when the work is ordered.
    js = "(_, __, prompt, ...rest) => [onesense.presses, onesense.answers(prompt), prompt, ...rest]"
    inputs = [number, answers, *options.values(), requests]
    begun.then(run, inputs, js=js, **each, **PAGE, **SLOW).then(**notifying)
