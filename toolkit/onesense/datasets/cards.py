"""A dataset's card, from the templates."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from huggingface_hub import DatasetCardData

from onesense.benchmarks import BENCHMARKS
from onesense.core.privacy import public_text
from onesense.datasets import pairs as pairing
from onesense.datasets.contents import Contents
from onesense.datasets.layout import FORMAT_KEY
from onesense.datasets.schema import DATASET_FORMAT, PAIRS, VERDICTS, WITHHELD_BECAUSE, Checkpoint
from onesense.reports.rendering.templating import TEMPLATES, render_template

_HUB_ID = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*", re.ASCII)
_SIZES = {"n<1K": 1e3, "1K<n<10K": 1e4, "10K<n<100K": 1e5, "100K<n<1M": 1e6}
_SHARE_ALIKE = "cc-by-sa-4.0"


def render_card(contents: Contents, shards: Mapping[str, Sequence[str]]) -> str:
    default = next(iter(contents.rows))
    facts = _facts(contents)
    licences = _licences(contents, facts)
    metadata = DatasetCardData(
        pretty_name=facts["title"],
        license=licences[0] if len(licences) == 1 else licences,
        language=["en", "ru"] if facts["our_senses"] or "russian" in facts["sets"] else ["en"],
        task_categories=["text-to-image"],
        size_categories=[_size(contents.rows[default])],
        tags=["onesense", "ambiguity"],
        configs=[
            {"config_name": name}
            | ({"default": True} if name == default else {})
            | {"data_files": _data_files(name, contents, shards)}
            for name in contents.rows
        ],
    )
    metadata[FORMAT_KEY] = DATASET_FORMAT
    text = render_template(
        "datasets/dataset_cards/card.md",
        contents=contents,
        default=default,
        because=WITHHELD_BECAUSE,
        pairing=pairing,
        **facts,
    )
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    return f"---\n{metadata.to_yaml()}\n---\n\n{text}\n"


def _data_files(name: str, contents: Contents, shards: Mapping[str, Sequence[str]]) -> list[object]:
    parts = {s: f"{PAIRS}-{s}" for s in contents.pairs} if name == PAIRS else {"train": name}
    return [{"split": split, "path": list(shards[part])} for split, part in parts.items()]


def _facts(contents: Contents) -> dict[str, Any]:
    sets = {benchmark for benchmark, _ in contents.versions}
    own = {benchmark for benchmark, version in contents.versions if version.startswith("custom")}
    titles = ["Homonyms"] if sets & {*BENCHMARKS} - {"tab"} else []
    titles += ["TAB"] * ("tab" in sets) + ["Ambiguous prompts"] * ("prompts" in sets)
    has_images = VERDICTS in contents.rows
    subtitle = ", as preference pairs" if contents.pairs else ", with judged images" * has_images
    return {
        "title": " and ".join(titles) + subtitle,
        "sets": sets,
        "our_senses": bool(sets - own - {"tab"}),
        "own_senses": bool(own),
        "has_images": has_images,
        "judges": [method for method in contents.methods if method.role == "judge"],
        "strategies": [method for method in contents.methods if method.role == "strategy"],
        "screen": next((method for method in contents.methods if method.role == "screen"), None),
    }


def _licences(contents: Contents, facts: Mapping[str, Any]) -> list[str]:
    controls = [model.control for model in contents.models.values()]
    applies = {
        "other": not all(controls) or facts["own_senses"] or "prompts" in facts["sets"],
        _SHARE_ALIKE: contents.has_tab_prompts or any(controls),
        "apache-2.0": facts["our_senses"],
    }
    return [licence for licence, needed in applies.items() if needed] or ["other"]


def _size(rows: int) -> str:
    return next((name for name, limit in _SIZES.items() if rows < limit), "1M<n<10M")


def _literal(value: object) -> str:
    """Anyone's text as inline code, which can end neither itself nor a table's cell."""
    text = public_text(str(value), 300)
    if not re.search(r"[`|\\<>]", text):
        return f"`{text}`"
    return "<code>" + re.sub(r"[\W_]", lambda found: f"&#{ord(found[0])};", text) + "</code>"


def _checkpoint(weights: Checkpoint) -> str:
    if not _HUB_ID.fullmatch(weights.name):
        return _literal(weights.name)
    return f"[{_literal(weights.name)}](https://huggingface.co/{weights.name})"


TEMPLATES.filters |= {"literal": _literal, "checkpoint": _checkpoint, "n": "{:,}".format}
