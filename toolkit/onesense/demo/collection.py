"""Reading a run, a built dataset or a benchmark into one shape for browsing."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from PIL import Image

from onesense.benchmarks import BENCHMARKS, load_benchmark
from onesense.core.errors import OnesenseError
from onesense.core.nouns import Case
from onesense.core.pictures import read_picture
from onesense.core.privacy import public_name
from onesense.datasets.layout import is_dataset
from onesense.datasets.reading import BuiltDataset, Place
from onesense.datasets.schema import WITHHELD_BECAUSE, ImageRow, Withheld
from onesense.demo.shots import Finding, describe
from onesense.demo.visitors import VisitorError
from onesense.reports.rendering.tiles import Box, boxes
from onesense.runs.store import Run, open_run
from onesense.runs.views import judge_views
from onesense.stats.metrics import shown_readings


@dataclass(frozen=True, eq=False)
class Entry:
    """One stored image. `shown` holds the readings that each judge saw in it."""

    case: Case
    model: str
    control: bool
    strategy: str
    seed: int
    prompt: str
    meant: tuple[str, ...]
    shown: Mapping[str, set[str]]
    read: Callable[[], Image.Image]
    boxes: Mapping[str, list[Box]] = field(default_factory=dict)

    def finding(self, judge: str | None) -> Finding:
        return describe(self.case, self.shown.get(judge or ""), self.meant)


@dataclass(frozen=True)
class Collection:
    name: str
    cases: list[Case]
    entries: list[Entry] = field(default_factory=list)

    @cached_property
    def judges(self) -> list[str]:
        return sorted({name for entry in self.entries for name in entry.shown})


def opener(source: str) -> Callable[[], Collection]:
    """Refuse at once what cannot be browsed, and leave the slow reading for later."""
    folder = Path(source)
    if (folder / "spec.json").is_file():
        return partial(_from_run, open_run(folder))
    if is_dataset(folder):
        return partial(_from_dataset, BuiltDataset(folder))
    if source in BENCHMARKS:
        return lambda: Collection(f"The {source} benchmark", list(load_benchmark(source).cases))
    raise OnesenseError(f"Cannot browse {source}: it is not a run, a dataset or a benchmark.")


def _from_run(run: Run) -> Collection:
    def read(path: str) -> Image.Image:
        return read_picture(run.file(path))

    judges = {public_name(view.judge): view for view in judge_views(run.spec) if view.judge}
    entries = [
        Entry(
            row.case,
            public_name(row.model),
            run.spec.models[row.model].is_control,
            row.prompt.strategy,
            row.prompt.seed,
            row.prompt.text or "",
            row.meant,
            {name: seen for name, view in judges.items() if (seen := view.shown(row)) is not None},
            partial(read, row.path),
            {name: drawn for name, view in judges.items() if (drawn := boxes(row, view))},
        )
        for row in run.rows()
        if row.path
    ]
    return Collection(f"Run “{run.folder.resolve().name}”", list(run.spec.cases), entries)


def _from_dataset(dataset: BuiltDataset) -> Collection:
    def read(place: Place, withheld: Withheld | None) -> Image.Image:
        if withheld:
            raise VisitorError(f"Withheld from the dataset: {WITHHELD_BECAUSE[withheld]}.")
        return read_picture(io.BytesIO(dataset.picture(place)), str(place))

    cases = {key: row.as_case() for key, row in dataset.cases.items()}
    if len({benchmark for benchmark, _ in cases}) > 1:  # Such as "bill", a homonym and a name.
        cases = {key: replace(case, id="/".join(key)) for key, case in cases.items()}
    entries = [
        Entry(
            case := cases[row.benchmark, row.case],
            public_name(row.model),
            row.control,
            row.strategy,
            row.seed,
            row.prompt,
            (row.intended,) if row.intended else case.meant,
            _shown(row, dataset),
            partial(read, place, row.withheld),
        )
        for row, place in dataset.image_rows()
    ]
    return Collection(f"Dataset “{dataset.folder.resolve().name}”", list(cases.values()), entries)


def _shown(row: ImageRow, dataset: BuiltDataset) -> dict[str, set[str]]:
    return {
        public_name(judge): shown_readings(row.scores_of(judge), dataset.thresholds[judge])
        for judge in sorted(row.judges - set(row.unscored))
    }
