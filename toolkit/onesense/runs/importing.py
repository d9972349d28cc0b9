"""Bringing images that were made elsewhere into a run."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from onesense.benchmarks import load_benchmark
from onesense.benchmarks.own_prompts import cases_of_rows, warn_of_unknown_words
from onesense.benchmarks.tab import TAB_VERSION, is_tab_prompt
from onesense.core.errors import OnesenseError
from onesense.core.files import digest
from onesense.core.inventory import INVENTORY_FILES, versioned_inventory
from onesense.core.nouns import Case, ImageRecord, Origin, Prompt
from onesense.core.pictures import is_black, read_picture
from onesense.core.progress import progress
from onesense.core.vocabulary import Vocabulary, VocabularySource
from onesense.models.generators import BLANK, IMPORTED, ModelSpec
from onesense.runs.plan import image_path
from onesense.runs.request import stored_version, vocabulary_for
from onesense.runs.sources import FOLDER_NAMES, SourceImage, list_source
from onesense.runs.spec import Spec
from onesense.runs.store import Run, open_if_run

logger = logging.getLogger(__name__)


def import_files(
    source: str | Path,
    folder: str | Path,
    senses: str | Path | None,
    label: str | None,
    given: VocabularySource,
) -> Run:
    """Copy a folder's or a table's images into a run. All are checked before any is stored."""
    run = open_if_run(Path(folder))
    senses = senses or stored_version(run.spec if run else None)
    inventory, version = versioned_inventory(senses)
    vocabulary = vocabulary_for(run.spec if run else None, given)
    stored = run.spec.cases if run else ()
    if run and version in INVENTORY_FILES and version != (stored_version(run.spec) or version):
        raise OnesenseError(
            f"This run's senses are version {run.spec.benchmark_version}, not {version}."
            " Leave out --senses, or use another folder."
        )
    images = list_source(Path(source), label or "imported", {*inventory, *vocabulary.own_words})
    # A user's own senses are checked against the stored ones, and refused where they differ.
    kept = [c for c in stored if version in INVENTORY_FILES or c.id not in inventory]
    found = cases_of_rows([image.row for image in images], inventory, kept, vocabulary=vocabulary)
    cases = list(dict.fromkeys(case for case, _ in found))
    if Path(source).is_dir():
        words = {image.row.prompt for image in images if image.read_from == FOLDER_NAMES}
        stated = (case.text for case in cases if case.readings[-1].kind == "stated")
        warn_of_unknown_words([text for text in stated if text in words])
    run = run or Run(Path(folder), _new_spec(cases, senses, vocabulary))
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


def _new_spec(cases: Sequence[Case], senses: str | Path | None, vocabulary: Vocabulary) -> Spec:
    if all(case.type == "homonym" for case in cases):
        name, version = "homonyms", load_benchmark("homonyms", senses, vocabulary).version
    elif all(is_tab_prompt(case.text) for case in cases):
        name, version = "tab", TAB_VERSION
    else:
        name, version = "prompts", versioned_inventory(senses)[1]
    return Spec(benchmark=name, benchmark_version=version, vocabulary=dict(vocabulary.own))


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
    problems, hashes = [], []
    for image in progress("Checking", images):
        try:
            read_picture(image.path)
            hashes.append(hashlib.sha256(image.path.read_bytes()).hexdigest())
        except OnesenseError as error:
            problems.append(str(error))
    if problems:
        more = [f"And {len(problems) - 10} more."] if len(problems) > 10 else []
        raise OnesenseError("\n".join([*problems[:10], *more, "Nothing was imported."]))
    return hashes


def _new_records(
    run: Run,
    images: Sequence[SourceImage],
    cases: Sequence[tuple[Case, str | None]],
    hashes: Sequence[str],
) -> list[tuple[SourceImage, ImageRecord]]:
    """Records for the images that the run lacks. One without a seed takes the lowest free one.

    So does one whose seed is taken, unless the user gave it: a ComfyUI batch has a single seed.
    """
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
    held = {(*key, origin.sha256) for key, seeds in taken.items() for origin in seeds.values()}
    files = {(*key, o.file, o.sha256) for key, seeds in taken.items() for o in seeds.values()}
    free_seeds: dict[object, Iterator[int]] = defaultdict(count)
    new = []
    entries = zip(images, cases, hashes, strict=True)
    for image, (case, intended), sha256 in sorted(entries, key=lambda e: e[0].seed is None):
        key, seed = (image.model, case.id, intended), image.seed
        warnings: tuple[str, ...] = ()
        seeds = taken[key]
        if intended and (image.model, case.id, None, image.file, sha256) in files:
            continue
        if seed is not None and seed in seeds and seeds[seed].sha256 == sha256:
            continue
        if seed is None or (seed in seeds and seeds[seed] not in failed):
            if seed is not None and not image.seed_may_repeat:
                raise OnesenseError(
                    f"{image.row.place}: {image.model!r} already has another image"
                    f" ({seeds[seed].file}) for {case.text!r} with seed {seed}."
                    " Nothing was imported."
                )
            if (*key, image.file, sha256) in files or (seed is not None and (*key, sha256) in held):
                continue
            if seed is not None:
                warnings = (f"Its own seed, {seed}, is that of another image of this prompt.",)
            seed = next(free for free in free_seeds[key] if free not in seeds)
        prompt = Prompt(case.id, "raw", seed, intended, case.text, negative_prompt=image.negative)
        external = not image.path.resolve().is_relative_to(image.root.resolve())
        seeds[seed] = origin = Origin(prompt, image.file, sha256, external)
        files.add((*key, image.file, sha256))
        held.add((*key, sha256))
        identifier = digest(image.model, *prompt.key)
        path = image_path(image.model, prompt, identifier)
        record = ImageRecord(identifier, image.model, path, origin=origin, warnings=warnings)
        new.append((image, record))
    return new
