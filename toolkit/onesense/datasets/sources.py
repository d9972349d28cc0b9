"""Importing images from whichever source holds them."""

from pathlib import Path

from onesense.core.errors import OnesenseError
from onesense.datasets.layout import is_dataset
from onesense.runs.importing import import_files
from onesense.runs.store import Run


def import_images(
    source: str | Path,
    folder: str | Path,
    *,
    senses: str | Path | None = None,
    label: str | None = None,
    benchmark: str | None = None,
) -> Run:
    """Copy images into the run in `folder`. Every file is checked before any is stored.

    `label` names the model of a table's rows that name none. `benchmark` chooses among those of a
    built dataset.
    """
    if not is_dataset(Path(source)):
        if benchmark:
            raise OnesenseError(
                f"--benchmark applies to a dataset that onesense built, not {source}."
            )
        return import_files(source, folder, senses, label)
    if senses or label:
        raise OnesenseError(
            "A dataset has its own readings and models: leave out --senses and --label."
        )
    from onesense.datasets.importing import import_dataset  # pyarrow is slow to import.

    return import_dataset(Path(source), Path(folder), benchmark)
