"""What a build wrote, and the card that states it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from huggingface_hub import DatasetCardData

from onesense.benchmarks import BENCHMARKS
from onesense.core.privacy import public_text
from onesense.datasets import pairs as pairing
from onesense.datasets import schema
from onesense.datasets.layout import FORMAT_KEY
from onesense.reports.rendering.templating import TEMPLATES, render_template

_HUB_ID = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*", re.ASCII)
_SIZES = {"n<1K": 1e3, "1K<n<10K": 1e4, "10K<n<100K": 1e5, "100K<n<1M": 1e6}


@dataclass
class ModelContents:
    configuration: str
    settings: schema.Settings
    control: bool
    withheld: int = 0
    rows: Counter[tuple[str, str]] = field(default_factory=Counter)


@dataclass
class Contents:
    """`rows` counts each configuration's rows. The first is the one that loads by default."""

    rows: dict[str, int] = field(default_factory=dict)
    versions: set[tuple[str, str]] = field(default_factory=set)
    has_tab_prompts: bool = False
    models: dict[str, ModelContents] = field(default_factory=dict)
    methods: list[schema.MethodRow] = field(default_factory=list)
    scored: Counter[str] = field(default_factory=Counter)
    unscored: Counter[str] = field(default_factory=Counter)
    withheld: Counter[schema.Withheld] = field(default_factory=Counter)
    failed: int = 0
    pending: int = 0
    # Of preference pairs: how many each split has, by word, and the judges that decide.
    pairs: dict[str, Counter[str]] = field(default_factory=dict)
    deciding_judges: list[str] = field(default_factory=list)

    def count(self, row: schema.ImageRow, configuration: str) -> None:
        new = ModelContents(configuration, row.settings, row.control)
        model = self.models.setdefault(row.model, new)
        model.rows[row.benchmark, row.strategy] += 1
        self.scored.update({score.judge for score in row.scores})
        self.unscored.update(row.unscored)
        if row.withheld:
            self.withheld[row.withheld] += 1
            model.withheld += 1


def render_card(contents: Contents, shards: Mapping[str, Sequence[str]]) -> str:
    default, has_images = next(iter(contents.rows)), schema.VERDICTS in contents.rows
    sets = {benchmark for benchmark, _ in contents.versions}
    own = {benchmark for benchmark, version in contents.versions if version.startswith("custom")}
    our_senses = bool(sets - own - {"tab"})
    titles = ["Homonyms"] if sets & {*BENCHMARKS} - {"tab"} else []
    titles += ["TAB"] * ("tab" in sets) + ["Ambiguous prompts"] * ("prompts" in sets)
    subtitle = ", as preference pairs" if contents.pairs else ", with judged images" * has_images
    controls = [model.control for model in contents.models.values()]
    applies = {
        "other": not all(controls) or own or "prompts" in sets,
        "cc-by-sa-4.0": contents.has_tab_prompts or any(controls),
        "apache-2.0": our_senses,
    }
    licences = [licence for licence, needed in applies.items() if needed] or ["other"]
    size = next((s for s, limit in _SIZES.items() if contents.rows[default] < limit), "1M<n<10M")
    metadata = DatasetCardData(
        pretty_name=" and ".join(titles) + subtitle,
        license=licences[0] if len(licences) == 1 else licences,
        language=["en", "ru"] if our_senses or "russian" in sets else ["en"],
        task_categories=["text-to-image"],
        size_categories=[size],
        tags=["onesense", "ambiguity"],
        configs=[
            {"config_name": name}
            | ({"default": True} if name == default else {})
            | {"data_files": _data_files(name, contents, shards)}
            for name in contents.rows
        ],
    )
    metadata[FORMAT_KEY] = schema.DATASET_FORMAT
    text = render_template(
        "datasets/dataset_cards/card.md",
        title=metadata.pretty_name,
        contents=contents,
        default=default,
        has_images=has_images,
        sets=sets,
        our_senses=our_senses,
        own_senses=bool(own),
        because=schema.WITHHELD_BECAUSE,
        pairing=pairing,
    )
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    return f"---\n{metadata.to_yaml()}\n---\n\n{text}\n"


def _data_files(name: str, contents: Contents, shards: Mapping[str, Sequence[str]]) -> list[object]:
    parts = {s: f"{name}-{s}" for s in contents.pairs} if name == schema.PAIRS else {"train": name}
    return [{"split": split, "path": list(shards[part])} for split, part in parts.items()]


def _literal(value: object) -> str:
    """Anyone's text as inline code, which can end neither itself nor a table's cell."""
    text = public_text(str(value), 300)
    if not re.search(r"[`|\\<>]", text):
        return f"`{text}`"
    return "<code>" + re.sub(r"[\W_]", lambda found: f"&#{ord(found[0])};", text) + "</code>"


def _checkpoint(weights: schema.Checkpoint) -> str:
    if not _HUB_ID.fullmatch(weights.name):
        return _literal(weights.name)
    return f"[{_literal(weights.name)}](https://huggingface.co/{weights.name})"


TEMPLATES.filters |= {"literal": _literal, "checkpoint": _checkpoint, "n": "{:,}".format}
