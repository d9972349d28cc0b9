"""Finding damage in a run's folder, and setting it aside so that the work is done again."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from onesense.core.errors import OnesenseError
from onesense.core.files import checksum, write_atomically
from onesense.core.nouns import ImageRecord
from onesense.core.pictures import read_picture
from onesense.core.progress import progress
from onesense.runs.store import Run, open_run

SET_ASIDE = "damaged"


class Damage(TypedDict):
    file: str
    cause: str
    redone_by: str


class Verification(TypedDict):
    images: int
    damage: list[Damage]


def verify(folder: str | Path, *, repair: bool = True) -> Verification:
    """Check every record and image.

    Args:
        folder: The run.
        repair: Move what is damaged to `damaged/`. The run then lacks it, so the next `run` makes
            it again, or the next `import` if it came so.
    """
    run = open_run(folder)
    damage = list(_damaged_records(run, repair))
    images = [image for image in run.images.read().values() if image.path]
    for image in progress("Checking", images):
        path = str(image.path)
        if cause := _image_fault(run, image):
            redo = "import" if image.origin else "run"
            damage.append({"file": path, "cause": cause, "redone_by": redo})
            if repair and run.holds(path) and run.file(path).is_file():
                kept = run.file(f"{SET_ASIDE}/{Path(path).name}")
                kept.parent.mkdir(exist_ok=True)
                run.file(path).replace(kept)
    return {"images": len(images), "damage": damage}


def _damaged_records(run: Run, repair: bool) -> Iterator[Damage]:
    for log in (run.prompts, run.drafts, run.images, run.verdicts):
        for path, number, offset, line in log.damaged_lines():
            name = path.relative_to(run.folder).as_posix()
            yield {"file": name, "cause": f"line {number} is not a record", "redone_by": "run"}
            if repair:
                write_atomically(run.file(f"{SET_ASIDE}/{path.stem}-line-{number}.txt"), line)
                # Blanked in place, since the file's writer may still be appending to it.
                with run.file(name).open("r+b") as file:
                    file.seek(offset)
                    file.write(b" " * (len(line) - 1))


def _image_fault(run: Run, image: ImageRecord) -> str | None:
    if not run.holds(str(image.path)):
        return "it is outside the run"
    file = run.file(str(image.path))
    if not file.is_file():
        return "it is missing"
    if image.checksum:
        return None if checksum(file.read_bytes()) == image.checksum else "its bytes have changed"
    try:
        read_picture(file)
    except OnesenseError:
        return "it cannot be decoded"
    return None
