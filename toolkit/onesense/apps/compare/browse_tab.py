"""A finished run or dataset, filtered and paged."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gradio as gr

from onesense.apps.compare import views
from onesense.apps.compare.events import LATEST, PAGE, while_newest
from onesense.demo import visitors
from onesense.demo.gallery import Filter, Gallery
from onesense.demo.shots import LABELS

_ANY = ("Any", "")


def browse_tab(tab: gr.Tab, gallery: Gallery) -> None:
    choice = partial(gr.Dropdown, value="", filterable=False, min_width=130)
    with gr.Row():
        word = gr.Textbox(label="Word", placeholder="Search", max_lines=1, min_width=130)
        kind = choice([_ANY], label="Type")
        model = choice([_ANY], label="Model", visible=False)
        verdict = choice([_ANY, *LABELS], label="Verdict", visible=False)
        judge = choice([_ANY], label="Judge", visible=False)
    listing, number = views.panel(elem_id="listing"), gr.State(1)
    with gr.Row(elem_id="pager"):
        earlier = gr.Button("Previous", scale=0, min_width=120)
        later = gr.Button("Next", scale=0, min_width=120)

    def offer(kind: str, model: str, judge: str) -> Any:
        try:
            collection = gallery.collection
        except visitors.VisitorError:
            return gr.skip()  # The listing says why.
        kinds = sorted({case.type for case in collection.cases})
        labels = {e.model: e.model + " (control)" * e.control for e in collection.entries}
        models = [(label, name) for name, label in labels.items()]
        # The first keeps the empty value, which a search typed before this reply still sends.
        judges = [(name, name if place else "") for place, name in enumerate(collection.judges)]
        return (
            gr.update(choices=[_ANY, *kinds], value=kind),
            gr.update(choices=[_ANY, *models], value=model, visible=bool(models)),
            gr.update(visible=bool(models)),
            gr.update(choices=judges or [_ANY], value=judge, visible=len(judges) > 1),
        )

    def show(step: int | None, requests: list[object], *given: Any) -> Iterator[Any]:
        requests[:] = [mine := object()]
        yield from while_newest(pages(step, *given), lambda: mine in requests)

    def pages(
        step: int | None, number: int, word: str, kind: str, model: str, verdict: str, judge: str
    ) -> Iterator[Any]:
        try:
            word = visitors.checked_text(word, "search", visitors.PROMPT_CHARACTERS)
            judge = judge or next(iter(gallery.collection.judges), "")
            wanted = Filter(word=word, type=kind, model=model, verdict=verdict, judge=judge)
            for page in gallery.page(wanted, 1 if step is None else number + step):
                yield (
                    views.render("listing", page=page, wanted=wanted),
                    page.number,
                    gr.update(interactive=page.number > 1),
                    gr.update(interactive=page.number < page.pages),
                )
        except visitors.VisitorError as error:
            yield views.problem(error), 1, gr.skip(), gr.skip()

    filters: list[Any] = [word, kind, model, verdict, judge]
    wiring: dict[str, Any] = PAGE | {
        "inputs": [gr.State([]), number, *filters],
        "outputs": [listing, number, earlier, later],
        "concurrency_id": "browsing",
        "concurrency_limit": 2,
    }
    tab.select(offer, [kind, model, judge], filters[1:], **PAGE).then(partial(show, 0), **wiring)
    edits = [word.change, *(one.input for one in filters[1:])]
    gr.on(edits, partial(show, None), **LATEST, **wiring)
    earlier.click(partial(show, -1), **wiring)
    later.click(partial(show, 1), **wiring)
