"""A comparison as a ZIP file: its images, and the settings that made them."""

import io
import json
import zipfile
from dataclasses import asdict
from typing import Any

from onesense.core.pictures import encode
from onesense.core.privacy import public_name
from onesense.demo.backend import Backend
from onesense.demo.comparison import Comparison
from onesense.demo.shots import Shot
from onesense.models.generators import CONTROL_NOTICE
from onesense.models.language import DEFAULT_LANGUAGE_MODEL


def file_name(comparison: Comparison, strategy: str, seed: int) -> str:
    """The control's files carry its name and credit, since they travel without the page."""
    is_control = comparison.source and comparison.source.control
    return f"{strategy}-{seed}{'-control-openmoji' if is_control else ''}.png"


def as_zip(comparison: Comparison, backend: Backend) -> bytes:
    content = io.BytesIO()

    def stored(shot: Shot, strategy: str) -> dict[str, Any]:
        name = file_name(comparison, strategy, shot.seed)
        if shot.picture:
            archive.writestr(name, encode(shot.picture))
        return {
            "seed": shot.seed,
            "prompt": shot.prompt,
            "negative_prompt": shot.negative_prompt,
            "file": name if shot.picture else None,
            "finding": shot.finding and shot.finding.text,
            "scores": shot.scores,
            "notes": shot.notes,
            "problem": shot.problem,
            "rejected": [stored(attempt, "rejected") for attempt in shot.rejected],
        }

    with zipfile.ZipFile(content, "w") as archive:
        columns = {
            strategy: [stored(shot, strategy) for shot in shots]
            for strategy, shots in comparison.columns.items()
        }
        record = {**_settings(comparison, backend), "columns": columns}
        archive.writestr("comparison.json", json.dumps(record, indent=1, ensure_ascii=False))
    return content.getvalue()


def _settings(comparison: Comparison, backend: Backend) -> dict[str, Any]:
    source = comparison.source
    return {
        "request": asdict(comparison.order),
        "drawn_by": source and asdict(source),
        "notice": CONTROL_NOTICE if source and source.control else None,
        "image_model": _without_places(comparison.model),
        "language_model": public_name(backend.setup.rewriting.lm or DEFAULT_LANGUAGE_MODEL),
        "judge": _without_places(comparison.judge),
    }


def _without_places(spec: Any) -> dict[str, Any] | None:
    """A spec, with each model's folder or server left out."""

    def kept(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        given = {name: value for name, value in fields if name != "url" and value is not None}
        return given | ({"name": public_name(given["name"])} if "name" in given else {})

    return spec and asdict(spec, dict_factory=kept)
