"""Bringing images that were made elsewhere into a run."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from tqdm import tqdm

from onesense.benchmarks.own_prompts import stated_case
from onesense.benchmarks.tab import TAB_VERSION, is_tab_prompt, tab_cases
from onesense.core.errors import OnesenseError
from onesense.core.files import digest
from onesense.core.inventory import Inventory, versioned_inventory
from onesense.core.nouns import Case, ImageRecord, Origin, Prompt
from onesense.core.pictures import read_picture
from onesense.models.generators import IMPORTED, ModelSpec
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
    kept = run.spec.cases if run and not senses else ()
    cases = _cases(images, inventory, kept)
    run = run or Run(Path(folder), _new_spec(cases, version))
    spec = _with_models(run.spec.with_cases(cases), images)
    new = _new_records(run, images, cases, _checked_hashes(images))
    run.save_spec(spec)
    with run.images.appending() as append:
        for image, record in tqdm(new, desc="Importing", unit=""):
            checksum = run.save_picture(str(record.path), read_picture(image.path))
            append(replace(record, checksum=checksum))
    return run


def _cases(images: Sequence[SourceImage], senses: Inventory, stored: Sequence[Case]) -> list[Case]:
    known = {word: Case(word, word, "homonym", readings) for word, readings in senses.items()}
    if any(is_tab_prompt(image.prompt) for image in images):
        known |= {case.text.casefold(): case for case in reversed(tab_cases())}
    known |= {case.text.casefold(): case for case in reversed(stored) if len(case.readings) > 1}
    if unused := [i for i in images if i.question and i.prompt.casefold() in known]:
        logger.warning("%s: a benchmark's prompt keeps its own questions.", unused[0].place)
    return [known.get(i.prompt.casefold()) or stated_case(i.prompt, i.question) for i in images]


def _new_spec(cases: Sequence[Case], inventory_version: str) -> Spec:
    if all(case.type == "homonym" for case in cases):
        return Spec(benchmark="homonyms", benchmark_version=inventory_version)
    if all(is_tab_prompt(case.text) for case in cases):
        return Spec(benchmark="tab", benchmark_version=TAB_VERSION)
    return Spec(benchmark="prompts", benchmark_version=inventory_version)


def _with_models(spec: Spec, images: Sequence[SourceImage]) -> Spec:
    models = dict(spec.models)
    for image in images:
        if models.setdefault(image.model, ModelSpec(source=IMPORTED)).source != IMPORTED:
            raise OnesenseError(f"{image.place}: this run draws its own {image.model!r} images.")
    return replace(spec, models=models)


def _checked_hashes(images: Sequence[SourceImage]) -> list[str]:
    problems = []
    for image in tqdm(images, desc="Checking", unit=""):
        try:
            read_picture(image.path)
        except OnesenseError as error:
            problems.append(str(error))
    if problems:
        more = [f"And {len(problems) - 10} more."] if len(problems) > 10 else []
        raise OnesenseError("\n".join([*problems[:10], *more, "Nothing was imported."]))
    return [hashlib.sha256(image.path.read_bytes()).hexdigest() for image in images]


def _new_records(
    run: Run, images: Sequence[SourceImage], cases: Sequence[Case], hashes: Sequence[str]
) -> list[tuple[SourceImage, ImageRecord]]:
    """Records for the images that the run lacks. One without a seed takes the lowest free one."""
    taken: dict[tuple[str, str], dict[int, Origin]] = defaultdict(dict)
    for record in run.images.read().values():
        origin = record.origin
        if not (origin and origin.prompt.strategy == "raw" and record.path):
            continue
        # An image that its dataset withheld has no hash and no file, but holds its place.
        if not origin.sha256 or run.file(record.path).is_file():
            taken[record.model, origin.prompt.case][origin.prompt.seed] = origin
    new = []
    entries = zip(images, cases, hashes, strict=True)
    for image, case, sha256 in sorted(entries, key=lambda entry: entry[0].seed is None):
        seeds, seed = taken[image.model, case.id], image.seed
        if seed is None:
            if any((kept.file, kept.sha256) == (image.file, sha256) for kept in seeds.values()):
                continue
            seed = next(free for free in count() if free not in seeds)
        elif seed in seeds:
            if seeds[seed].sha256 == sha256:
                continue
            raise OnesenseError(
                f"{image.place}: {image.model!r} already has another image ({seeds[seed].file})"
                f" for {case.text!r} with seed {seed}. Nothing was imported."
            )
        intended = case.meant[0] if len(case.meant) == 1 else None
        prompt = Prompt(case.id, "raw", seed, intended, case.text)
        external = not image.path.resolve().is_relative_to(image.root.resolve())
        seeds[seed] = Origin(prompt, image.file, sha256, external)
        identifier = digest(image.model, *prompt.key)
        path = image_path(image.model, prompt, identifier)
        new.append((image, ImageRecord(identifier, image.model, path, origin=seeds[seed])))
    return new
