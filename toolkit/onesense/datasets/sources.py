"""Importing images from whichever source holds them."""

from pathlib import Path

from onesense.core.errors import OnesenseError
from onesense.core.vocabulary import VocabularySource
from onesense.datasets.layout import is_dataset
from onesense.runs.importing import import_files
from onesense.runs.store import Run


def import_images(
    source: str | Path,
    folder: str | Path,
    *,
    senses: str | Path | None = None,
    vocabulary: VocabularySource = None,
    label: str | None = None,
    benchmark: str | None = None,
) -> Run:
    """Copy images into the run in `folder`. Every file is checked before any is stored.

    Args:
        source: A folder of images that carry their prompts, a table of files, or a built dataset.
        folder: The run, which is made if there is none.
        senses: A sense inventory, in place of ours.
        vocabulary: Words of your own.
        label: The model of images that name none.
        benchmark: Chooses among those of a built dataset.
    """
    if not is_dataset(Path(source)):
        if benchmark:
            raise OnesenseError(
                f"--benchmark applies to a dataset that onesense built, not {source}."
            )
        return import_files(source, folder, senses, label, vocabulary)
    if senses or label or vocabulary is not None:
        raise OnesenseError(
            "A dataset has its own readings and models: leave out --senses, --vocabulary and"
            " --label."
        )
    from onesense.datasets.importing import import_dataset  # pyarrow is slow to import.

    return import_dataset(Path(source), Path(folder), benchmark)
