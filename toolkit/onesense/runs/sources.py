"""Listing images that were made elsewhere, each with its prompt: a folder, or a table of files."""

import logging
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from onesense.benchmarks.prompt_rows import PromptRow
from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.progress import progress
from onesense.core.table_files import read_lines
from onesense.core.tables import MissingColumnsError, TableRow, read_table
from onesense.runs.image_metadata import embedded_settings, parse_settings

logger = logging.getLogger(__name__)
FOLDER_NAMES = "folder names"
_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff"}
_TABLES = ("metadata.jsonl", "metadata.csv", "metadata.parquet")
_PROMPT_COLUMNS = ("prompt", "text", "caption")
_IMAGEFOLDER = [("file_name", column) for column in _PROMPT_COLUMNS]
# AUTOMATIC1111 saves a sheet of each batch, under the first image's prompt and seed.
_GRID = re.compile(r"(xyz?_)?grid-\d{4}")


@dataclass(frozen=True, slots=True)
class SourceImage:
    root: Path
    file: str
    model: str
    seed: int | None
    row: PromptRow
    read_from: str
    negative: str | None = None
    seed_may_repeat: bool = False

    @property
    def path(self) -> Path:
        return self.root / self.file.replace("\\", "/")


def list_source(source: Path, default_model: str, homonyms: Container[str]) -> list[SourceImage]:
    if not source.exists():
        raise OnesenseError(f"There is no folder or table at {source}.")
    if source.is_dir():
        images = _folder_images(source, default_model, homonyms)
    else:
        rows = read_table(source, ("file", "prompt"), *_IMAGEFOLDER)
        images = [_image(source.parent, _file_of(r), r, default_model, source.name) for r in rows]
    if not images:
        raise OnesenseError(
            f"No images with a prompt in {source}. A prompt is read from an image's metadata, a"
            " .txt of its name, a metadata.csv, or folders laid out as <model>/<word>/<seed>.png."
            " Or give a table with the columns 'file' and 'prompt'."
        )
    counts = Counter(image.read_from for image in images).most_common()
    sources = ", ".join(f"{number:,} from {name}" for name, number in counts)
    logger.info("Read %s images. Their prompts: %s.", f"{len(images):,}", sources)
    return images


def _folder_images(root: Path, default_model: str, homonyms: Container[str]) -> list[SourceImage]:
    """A table's prompt comes first, then the image's own, then a caption, then a folder's name."""
    files = list(_files(root))
    captions = {file[:-4]: file for file in files if file.lower().endswith(".txt")}
    listed = dict(_listed_files(root, files))
    pictures = (file for file in files if Path(file).suffix.lower() in _IMAGE_SUFFIXES)
    found: dict[str, SourceImage | None] = {}
    grids = []
    for file in progress("Reading prompts", sorted({*pictures, *listed})):
        cells = embedded_settings(root / file)
        read_from = f"{cells.get('tool')} metadata"
        caption = captions.get(file.rpartition(".")[0]) or captions.get(file)
        if caption and not cells.get("prompt"):
            text = "\n".join(map(str.strip, read_lines(root / caption))).strip()
            cells |= parse_settings({"parameters": text}) or {"prompt": text}
            read_from = ".txt files"
        if _seed(cells.get("seed", "")) is None:  # Such as -1, for a random one.
            cells.pop("seed", None)
        row = TableRow(str(root / file), cells)
        if file in listed:
            read_from, given = listed[file]
            filled = {column: cell for column, cell in given.cells.items() if cell}
            row = TableRow(given.place, cells | filled | {"prompt": _prompt_of(given)})
        elif "tool" in cells and _GRID.match(Path(file).name):
            grids.append(file)
            continue
        found[file] = None
        if row["prompt"]:
            image = _image(root, file, row, default_model, read_from)
            found[file] = replace(image, seed_may_repeat=True)
    found |= _by_folder_names(root, {f: i for f, i in found.items() if f not in listed}, homonyms)
    _name_left_out("Grids of several images", grids)
    _name_left_out("Images with no prompt", [file for file, image in found.items() if not image])
    return [image for image in found.values() if image]


def _files(root: Path) -> Iterator[str]:
    """Not those that are hidden, or in a run that lies inside the folder."""
    for folder, inner, names in os.walk(root):
        inner[:] = [
            name
            for name in inner
            if not name.startswith((".", "__MACOSX"))
            and not Path(folder, name, "records", "images").is_dir()
        ]
        relative = Path(folder).relative_to(root)
        yield from ((relative / name).as_posix() for name in names if not name.startswith("."))


def _listed_files(root: Path, files: list[str]) -> Iterator[tuple[str, tuple[str, TableRow]]]:
    """Each file that an imagefolder's table gives a prompt, with the table's name and its row."""
    on_disk = {unicodedata.normalize("NFC", file): file for file in files}
    prompts: dict[str, str] = {}
    for table in sorted(Path(file) for file in files if Path(file).name.lower() in _TABLES):
        try:
            rows = read_table(root / table, *_IMAGEFOLDER)
        except MissingColumnsError as error:
            logger.warning("%s It is left out.", error)
            continue
        for row in filter(_prompt_of, rows):
            file = (table.parent / _file_of(row).replace("\\", "/")).as_posix()
            file = on_disk.get(unicodedata.normalize("NFC", file), file)
            if prompts.setdefault(file, _prompt_of(row)) != _prompt_of(row):
                raise row.error(f"an earlier row gives {file} another prompt")
            yield file, (table.name, row)


def _by_folder_names(
    root: Path, found: dict[str, SourceImage | None], homonyms: Container[str]
) -> dict[str, SourceImage]:
    """The images at <model>/<word>/<seed>.png. Their prompts show where that is not so."""
    folders: dict[str, list[str]] = defaultdict(list)
    for file in found:
        if file.count("/") == 2:
            folders[unicodedata.normalize("NFC", file.split("/")[1])].append(file)
    named = {}
    for name, files in folders.items():
        is_known = name.casefold() in homonyms
        word = name.casefold() if is_known else name
        mentions = re.compile(rf"(?<!\w){re.escape(word)}(e?s)?(?!\w)", re.IGNORECASE).search
        prompts = [image.row.prompt for file in files if (image := found[file])]
        # "train" is a homonym, but more often a dataset's split.
        if prompts and not any(map(mentions, prompts)) and (word == "train" or not is_known):
            continue
        for file in files:
            model = file.split("/")[0]
            if image := found[file]:
                words = (word,) if is_known and mentions(image.row.prompt) else ()
                named[file] = replace(image, model=model, row=replace(image.row, words=words))
            else:
                row, seed = PromptRow(str(root / file), word), _seed(Path(file).stem)
                named[file] = SourceImage(root, file, model, seed, row, FOLDER_NAMES)
    return named


def _name_left_out(what: str, files: list[str]) -> None:
    if files:
        more = f"\n  and {len(files) - 20:,} more" if len(files) > 20 else ""
        names = "".join(f"\n  {file}" for file in files[:20])
        logger.warning("%s are left out, %s in all:%s%s", what, f"{len(files):,}", names, more)


def _file_of(row: TableRow) -> str:
    return row["file"] or row.required("file_name" if "file_name" in row.cells else "file")


def _prompt_of(row: TableRow) -> str:
    prompt = next(filter(None, (row[column] for column in _PROMPT_COLUMNS)), "")
    if prompt.startswith('["') and prompt.endswith('"]'):
        raise row.error("its prompt is a list; give each image one text")
    return prompt


def _image(root: Path, file: str, row: TableRow, default_model: str, read_from: str) -> SourceImage:
    for column in ("model", "negative_prompt"):
        limits.check_prompt(row[column], row.place)
    seed = _seed(row["seed"])
    if row["seed"] and seed is None:
        raise row.error(f"the seed {row['seed']!r} is not a whole number from 0 to 2^63 - 1")
    prompt = PromptRow.of(TableRow(row.place, {**row.cells, "prompt": _prompt_of(row)}))
    model, negative = row["model"] or default_model, row["negative_prompt"] or None
    return SourceImage(root, file, model, seed, prompt, read_from, negative)


def _seed(text: str) -> int | None:
    match = re.fullmatch(r"(\d{1,19})(\.0)?", text)  # Data frames write 3.0 beside empty cells.
    return int(match[1]) if match and int(match[1]) <= limits.LARGEST_SEED else None
