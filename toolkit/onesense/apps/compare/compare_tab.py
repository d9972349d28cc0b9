"""From a prompt, through its questions, to three columns."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gradio as gr
from gradio.processing_utils import save_bytes_to_cache

from onesense.apps.compare import views
from onesense.apps.compare.events import PAGE, QUICK, SLOW
from onesense.demo import visitors
from onesense.demo.archive import as_zip
from onesense.demo.backend import Backend
from onesense.demo.comparison import Order, compare
from onesense.demo.questions import ambiguities, from_russian
from onesense.demo.visitors import VisitorError

_EXAMPLES = (
    "palm",
    "a crane by the river",
    "a mouse on a desk",
    "an elephant and a bird flying",
    "a doctor",
    "a red apple on a wooden table",
)
_JOINS = [("Append", "concatenate"), ("Paraphrase", "paraphrase"), ("Rewrite", "rewrite")]
# The answers live in the visitor's page alone, and are read from it when the work is ordered.
_WITH_ANSWERS = "(prompt, _, ...options) => [prompt, onesenseAnswers(prompt), ...options]"
_SHOW_RESULTS = (
    "() => { document.getElementById('results')"
    ".scrollIntoView({behavior: 'smooth', block: 'nearest'}) }"
)


def _questions(prompt: str, style: str, russian: bool, backend: Backend | None = None) -> str:
    """Without a backend nothing is translated, so this is quick enough for every keystroke."""
    if not (prompt or "").strip() or (russian and not backend):
        return views.render("awaiting_prompt", russian=russian)
    try:
        english = visitors.checked_prompt(prompt)
        if russian and backend:
            english = from_russian(backend, english)
        found = ambiguities(english)
    except VisitorError as error:
        hint = "" if russian or prompt.isascii() else " For Russian, tick the box under Options."
        return views.render("notice", text=f"{error}{hint}")
    return views.render(
        "questions",
        typed=prompt,
        english=english,
        found=found,
        yes_or_no=style == "questions",
        translated=russian,
    )


def compare_tab(app: gr.Blocks, backend: Backend) -> None:
    notices = views.panel(elem_id="notices")
    with gr.Row(elem_id="ask"):
        with gr.Column(min_width=300):
            prompt = gr.Textbox(
                _EXAMPLES[0],
                label="1. Write a prompt",
                placeholder="Describe an image",
                max_length=visitors.PROMPT_CHARACTERS,
                max_lines=1,
                elem_id="prompt",
            )
            with gr.Row(elem_id="examples"):
                examples = [gr.Button(text, size="sm", scale=0, min_width=0) for text in _EXAMPLES]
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
                    value="concatenate",
                    label="How my answer joins the prompt",
                    info="Append keeps every word. The others reword with a model.",
                )
                russian = gr.Checkbox(label="My prompt is in Russian")
        with gr.Column(min_width=300):
            questions = views.panel(views.render("awaiting_prompt", russian=False), "questions")
    with gr.Row(elem_id="actions"):
        start = gr.Button("Compare", variant="primary", scale=0, elem_id="start")
        stop = gr.Button("Stop", visible=False, scale=0)
        download = gr.DownloadButton("Download with settings", visible=False, scale=0)
    results = views.panel(views.render("comparison"), "results")
    answers, clock = gr.JSON(visible=False), gr.Timer(1.5, active=False)

    def notify(model: str) -> tuple[str, gr.Timer]:
        backend.start_loading()
        source = backend.source_if_known(model)
        return views.render("status", backend=backend, source=source), gr.Timer(
            active=backend.is_loading
        )

    def translate(prompt: str, style: str, russian: bool) -> Any:
        return _questions(prompt, style, russian, backend) if russian else gr.skip()

    def run(
        prompt: str, answers: Any, model: str, images: int, seed: int, join: str, russian: bool
    ) -> Iterator[tuple[str, Any]]:
        order = Order(
            prompt=prompt,
            answers=tuple(answers) if isinstance(answers, list) else (),
            model=model,
            images=images,
            seed=seed,
            join=join,
            russian=russian,
        )
        try:
            for result in compare(backend, order):
                yield views.render("comparison", result=result), gr.skip()
        except VisitorError as error:
            yield views.problem(error), gr.skip()
            return
        file = save_bytes_to_cache(as_zip(result, backend), "comparison.zip", download.GRADIO_CACHE)
        yield gr.skip(), gr.update(value=file, visible=True)

    def begin() -> tuple[Any, ...]:
        waiting = gr.update(value=views.render("comparison", queued=True), elem_classes=["os"])
        return gr.update(visible=True), gr.update(visible=False), waiting

    def end() -> tuple[Any, ...]:
        return gr.update(visible=False), gr.update(elem_classes=["os", "ended"])

    asked, ordered = [prompt, style, russian], [start.click, prompt.submit]
    ask = partial(_questions, backend=None)
    latest: dict[str, Any] = {"inputs": asked, "outputs": questions, "trigger_mode": "always_last"}
    # A text box's `input` event misses text that arrives without a key press.
    prompt.change(ask, **latest, **QUICK)
    restyled = gr.on([style.change, russian.change], ask, **latest, **QUICK)
    for settled in (prompt.blur, prompt.submit, restyled.then):
        settled(translate, concurrency_id="translating", **latest, **PAGE)
    for button in examples:
        button.click(None, button, [prompt, russian], js="(text) => [text, false]", **QUICK)
    # Models start loading only once detection has answered, so they do not hold it up.
    app.load(ask, asked, questions, **QUICK).then(notify, model, [notices, clock], **QUICK)
    gr.on([clock.tick, model.input], notify, model, [notices, clock], **QUICK)

    begun = gr.on(ordered, begin, None, [stop, download, results], **QUICK)
    begun.then(None, js=_SHOW_RESULTS, **QUICK)
    inputs = [prompt, answers, model, images, seed, join, russian]
    running = begun.then(run, inputs, [results, download], js=_WITH_ANSWERS, **PAGE, **SLOW)
    running.then(end, None, [stop, results], **QUICK).then(notify, model, [notices, clock], **QUICK)
    stop.click(end, None, [stop, results], cancels=[running], **QUICK)
