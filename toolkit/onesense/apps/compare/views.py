"""The page's HTML. Every value is escaped by the templates, so a visitor's text stays text."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

import gradio as gr

from onesense.core.pictures import data_url
from onesense.demo import visitors
from onesense.demo.backend import NO_SCREEN
from onesense.demo.comparison import STRATEGIES
from onesense.demo.questions import key_of, questions_about
from onesense.detection import Ambiguity
from onesense.reports.rendering.templating import TEMPLATES, render_template
from onesense.reports.rendering.tiles import boxes_of

_SHOWN_PIXELS = 640
_ARTICLES = {"a", "an", "the"}


def changes(before: str | None, after: str) -> list[tuple[str, str | None]]:
    """Both texts in pieces, each with its tag: "ins", "del", or None for one that they share."""
    old, new = (re.findall(r"\w+\s*|\W\s*", text) for text in (before or after, after))
    plain_old, plain_new = ([word.strip().casefold() for word in words] for words in (old, new))
    # Matching on articles would leave a word that was kept marked as new.
    matcher = SequenceMatcher(_ARTICLES.__contains__, plain_old, plain_new, autojunk=False)
    pieces: list[tuple[str, str | None]] = []
    for step, start, end, first, last in matcher.get_opcodes():
        if step != "equal" and not _ARTICLES.issuperset(plain_old[start:end]):
            pieces.append(("".join(old[start:end]), "del"))
        if first < last:
            pieces.append(("".join(new[first:last]), None if step == "equal" else "ins"))
    return pieces


def highlights(prompt: str, found: Sequence[Ambiguity]) -> list[tuple[str, str | None]]:
    """The prompt in pieces, each with the kind of the narrowest ambiguity that covers it."""
    cuts = sorted({0, len(prompt), *(edge for one in found for edge in (one.start, one.end))})
    narrowest = sorted(found, key=lambda one: (one.kind == "identity", one.end - one.start))
    return [
        (prompt[a:b], next((one.kind for one in narrowest if one.start <= a < one.end), None))
        for a, b in pairwise(cuts)
    ]


_HELPERS = {
    "boxes_of": boxes_of,
    "changes": changes,
    "highlights": highlights,
    "key_of": key_of,
    "questions_about": questions_about,
    "picture_url": lambda picture: data_url(picture, _SHOWN_PIXELS, "WEBP"),
    "limits": visitors,
    "NO_SCREEN": NO_SCREEN,
    "STRATEGIES": STRATEGIES,
}


def render(macro: str, **values: Any) -> str:
    parts = TEMPLATES.get_template("apps/compare/templates/parts.html", globals=_HELPERS).module
    return str(getattr(parts, macro)(**values))


def problem(error: visitors.VisitorError) -> str:
    return render("notice", text=str(error))


def head() -> str:
    return render_template("apps/compare/templates/head.html", **_HELPERS)


def panel(content: str = "", elem_id: str | None = None) -> gr.HTML:
    return gr.HTML(
        content, elem_id=elem_id, elem_classes="os", apply_default_css=False, js_on_load=None
    )
