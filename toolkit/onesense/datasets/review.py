"""Looking at what a dataset withholds, in the runs that still hold it."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TypedDict, cast

from onesense.core.errors import OnesenseError
from onesense.core.files import write_atomically
from onesense.datasets.combined_runs import Merged
from onesense.datasets.reading import BuiltDataset
from onesense.datasets.schema import VERDICTS, WITHHELD_BECAUSE
from onesense.reports.rendering.templating import render_template
from onesense.runs.store import open_run


class WithheldImage(TypedDict):
    case: str
    model: str
    strategy: str
    seed: int
    intended: str | None
    prompt: str
    withheld: str
    withheld_for: str | None
    path: str | None


def review_withheld(
    dataset: str | Path, runs: Sequence[str | Path], *, page: str | Path | None = None
) -> list[WithheldImage]:
    """Each withheld image with its local `path`, which is None where none of `runs` holds it.

    Args:
        dataset: The folder of a built dataset.
        runs: Those that it was built from.
        page: An HTML file to write, which shows each image when asked.
    """
    built = BuiltDataset(Path(dataset))
    if page and Path(page).resolve().is_relative_to(built.folder.resolve()):
        raise OnesenseError(f"{page} is inside the dataset. Keep what is withheld elsewhere.")
    found = []
    with closing(Merged([open_run(run) for run in runs])) as merged:
        for row, _ in built.image_rows(VERDICTS):
            if row.withheld:
                local = merged.find(row)
                file = local.file if local and local.file and local.file.is_file() else None
                cells = vars(row) | {"path": str(file.resolve()) if file else None}
                found.append({name: cells[name] for name in WithheldImage.__annotations__})
    if page:
        text = render_template(
            "datasets/templates/withheld.html", Path=Path, rows=found, because=WITHHELD_BECAUSE
        )
        write_atomically(Path(page), text.encode())
    return cast(list[WithheldImage], found)
