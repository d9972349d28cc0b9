"""Bringing images that were made elsewhere into a run."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from onesense.benchmarks.own_prompts import cases_of_rows, warn_of_unknown_words
from onesense.benchmarks.tab import TAB_VERSION, is_tab_prompt
from onesense.core.errors import OnesenseError
from onesense.core.files import digest
from onesense.core.inventory import INVENTORY_FILES, Inventory, versioned_inventory
from onesense.core.nouns import Case, ImageRecord, Origin, Prompt
from onesense.core.pictures import is_black, read_picture
from onesense.core.progress import progress
from onesense.models.generators import BLANK, IMPORTED, ModelSpec
from onesense.runs.cases import stored_version
from onesense.runs.plan import image_path
from onesense.runs.sources import SourceImage, list_source
from onesense.runs.spec import Spec
from onesense.runs.store import Run, open_if_run

logger = logging.getLogger(__name__)


def import_files(
    source: str | Path, folder: str | Path, senses: str | Path | None, label: str | None
) -> Run:
    """Copy a folder's or a table's images into a run. All are checked before any is stored."""
    images = list_source(Path(source), label)
    run = open_if_run(Path(folder))
    inventory, version = versioned_inventory(senses or stored_version(run.spec if run else None))
    stored = run.spec.cases if run else ()
    if run and version in INVENTORY_FILES and version != (stored_version(run.spec) or version):
        raise OnesenseError(
            f"This run's senses are version {run.spec.benchmark_version}, not {version}."
            " Leave out --senses, or use another folder."
        )
    # A user's own senses are checked against the stored ones, and refused where they differ.
    kept = [c for c in stored if version in INVENTORY_FILES or c.id not in inventory]
    found = _cases(images, inventory, kept)
    cases = list(dict.fromkeys(case for case, _ in found))
    if Path(source).is_dir():
        warn_of_unknown_words([c.text for c in cases if c.readings[-1].kind == "stated"])
    run = run or Run(Path(folder), _new_spec(cases, version))
    spec = _with_models(run.spec.with_cases(cases), images)
    new = _new_records(run, images, found, _checked_hashes(images))
    run.save_spec(spec)
    black = 0
    with run.images.appending() as append:
        for image, record in progress("Importing", new):
            if is_black(picture := read_picture(image.path)):
                black += 1
                append(replace(record, path=None, error=BLANK))
            else:
                append(replace(record, checksum=run.save_picture(str(record.path), picture)))
    if black:
        logger.warning("All-black images are recorded as failures, and not judged: %d.", black)
    return run


def _cases(
    images: Sequence[SourceImage], inventory: Inventory, kept: Sequence[Case]
) -> list[tuple[Case, str | None]]:
    """As `run` builds them, with a word in lower case as the benchmark has it."""
    rows = [
        replace(row, prompt=row.prompt.casefold()) if row.prompt.casefold() in inventory else row
        for row in (image.row for image in images)
    ]
    return cases_of_rows(rows, inventory, kept)


def _new_spec(cases: Sequence[Case], inventory_version: str) -> Spec:
    if all(case.type == "homonym" for case in cases):
        return Spec(benchmark="homonyms", benchmark_version=inventory_version)
    if all(is_tab_prompt(case.text) for case in cases):
        return Spec(benchmark="tab", benchmark_version=TAB_VERSION)
    return Spec(benchmark="prompts", benchmark_version=inventory_version)


def _with_models(spec: Spec, images: Sequence[SourceImage]) -> Spec:
    models = dict(spec.models)
    spellings = {label.casefold(): label for label in models}
    for image in images:
        place, label = image.row.place, image.model
        if label not in models and spellings.setdefault(label.casefold(), label) != label:
            raise OnesenseError(
                f"{place}: the models {spellings[label.casefold()]!r} and {label!r} differ only in"
                " letter case. Spell them alike if they are one model, or else rename one."
            )
        if models.setdefault(label, ModelSpec(source=IMPORTED)).source != IMPORTED:
            raise OnesenseError(f"{place}: this run draws its own {label!r} images.")
    return replace(spec, models=models)


def _checked_hashes(images: Sequence[SourceImage]) -> list[str]:
    problems = []
    for image in progress("Checking", images):
        try:
            read_picture(image.path)
        except OnesenseError as error:
            problems.append(str(error))
    if problems:
        more = [f"And {len(problems) - 10} more."] if len(problems) > 10 else []
        raise OnesenseError("\n".join([*problems[:10], *more, "Nothing was imported."]))
    return [hashlib.sha256(image.path.read_bytes()).hexdigest() for image in images]


def _new_records(
    run: Run,
    images: Sequence[SourceImage],
    cases: Sequence[tuple[Case, str | None]],
    hashes: Sequence[str],
) -> list[tuple[SourceImage, ImageRecord]]:
    """Records for the images that the run lacks. One without a seed takes the lowest free one."""
    taken: dict[tuple[str, str, str | None], dict[int, Origin]] = defaultdict(dict)
    failed = set()
    for record in run.images.read().values():
        origin = record.origin
        if not (origin and origin.prompt.strategy == "raw"):
            continue
        if not record.path:
            failed.add(origin)
        # An image that its dataset withheld has no hash and no file, but holds its place.
        if not (record.path and origin.sha256) or run.file(record.path).is_file():
            prompt = origin.prompt
            taken[record.model, prompt.case, prompt.intended][prompt.seed] = origin
    without_intended = {
        (model, case, origin.file, origin.sha256)
        for (model, case, intended), seeds in taken.items()
        for origin in seeds.values()
        if intended is None
    }
    new = []
    entries = zip(images, cases, hashes, strict=True)
    for image, (case, intended), sha256 in sorted(entries, key=lambda e: e[0].seed is None):
        seeds, seed = taken[image.model, case.id, intended], image.seed
        if intended and (image.model, case.id, image.file, sha256) in without_intended:
            continue
        if seed is None:
            if any((kept.file, kept.sha256) == (image.file, sha256) for kept in seeds.values()):
                continue
            seed = next(free for free in count() if free not in seeds)
        elif seed in seeds:
            if seeds[seed].sha256 == sha256:
                continue
            if seeds[seed] not in failed:
                raise OnesenseError(
                    f"{image.row.place}: {image.model!r} already has another image"
                    f" ({seeds[seed].file}) for {case.text!r} with seed {seed}."
                    " Nothing was imported."
                )
        prompt = Prompt(case.id, "raw", seed, intended, case.text)
        external = not image.path.resolve().is_relative_to(image.root.resolve())
        seeds[seed] = Origin(prompt, image.file, sha256, external)
        identifier = digest(image.model, *prompt.key)
        path = image_path(image.model, prompt, identifier)
        new.append((image, ImageRecord(identifier, image.model, path, origin=seeds[seed])))
    return new
