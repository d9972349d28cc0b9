"""Reading a built dataset back into a run, so that its images can be judged again."""

import hashlib
import io
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from onesense.core.errors import OnesenseError, unknown
from onesense.core.files import checksum, digest, write_atomically
from onesense.core.nouns import ImageRecord, Origin, Verdict
from onesense.core.pictures import read_picture
from onesense.core.progress import progress
from onesense.datasets.reading import BuiltDataset, Place
from onesense.datasets.schema import ImageRow
from onesense.datasets.withholding import plain_png
from onesense.judges import JudgeSpec
from onesense.runs.plan import image_path
from onesense.runs.spec import Spec, refuse_changes
from onesense.runs.store import Run, open_if_run

logger = logging.getLogger(__name__)
# The dataset's verdicts get names of their own, which leaves every judge free to run again.
_JUDGE_PREFIX = "dataset-"
_ADVICE = "Import the dataset into another folder."


def import_dataset(source: Path, folder: Path, benchmark: str | None) -> Run:
    """Everything is checked before anything is stored. A second import adds only what is new."""
    dataset = BuiltDataset(source)
    if not dataset.has_images:
        raise OnesenseError(f"The dataset {source} holds cases or pairs, and no images of a run.")
    dataset.verify()
    asked = _spec(dataset, benchmark)
    run = open_if_run(folder) or Run(folder, asked)
    spec = _with_dataset(run.spec, asked)
    stored = run.images.read()
    judged = {(v.image, v.judge): v for v in run.verdicts.read().values()}

    def rows(title: str) -> Iterator[tuple[ImageRow, Place]]:
        chosen = (pair for pair in dataset.image_rows() if pair[0].benchmark == asked.benchmark)
        yield from progress(title, chosen)

    models, seen, withheld = dict(spec.models), set(), 0
    for row, place in rows("Checking"):
        record, content = _image(dataset, row, place)
        if record.id in seen:
            raise OnesenseError(f"The dataset {source} holds {row.describe()} twice.")
        seen.add(record.id)
        withheld += content is None
        if content:
            read_picture(io.BytesIO(content), str(place))
        _check_same(stored.get(record.id), record, row)
        model = row.settings.as_imported_model()
        refuse_changes(f"model {row.model!r}", models.setdefault(row.model, model), model, _ADVICE)
    run.save_spec(replace(spec, models=models))
    with run.images.appending() as add_image, run.verdicts.appending() as add_verdict:
        for row, place in rows("Importing"):
            record, content = _image(dataset, row, place)
            file = run.file(str(record.path))
            if content and not (record.id in stored and file.is_file()):
                write_atomically(file, content)
            if record.id not in stored or (content and not _hash_of(stored[record.id])):
                add_image(record)
            for verdict in _verdicts(row, record.id):
                if judged.get((verdict.image, verdict.judge)) != verdict:
                    add_verdict(verdict)
    if withheld:
        logger.warning(
            "%d images are withheld from the dataset. Their scores are imported, and a new judge"
            " counts them as unscored.",
            withheld,
        )
    return run


def _spec(dataset: BuiltDataset, benchmark: str | None) -> Spec:
    versions = {case.benchmark: case.benchmark_version for case in dataset.cases.values()}
    if benchmark is None and len(versions) != 1:
        raise OnesenseError(
            f"A run has one benchmark, and this dataset has {', '.join(versions) or 'none'}."
            " Choose with --benchmark."
        )
    benchmark = benchmark or next(iter(versions))
    if benchmark not in versions:
        raise unknown("benchmark in this dataset", benchmark, versions)
    used = {j for row, _ in dataset.image_rows() if row.benchmark == benchmark for j in row.judges}
    return Spec(
        benchmark=benchmark,
        benchmark_version=versions[benchmark],
        cases=tuple(c.as_case() for c in dataset.cases.values() if c.benchmark == benchmark),
        # Without weights, so that no dataset can have a model loaded or a server called.
        judges={
            _JUDGE_PREFIX + name: JudgeSpec(
                judge.kind, None, {"threshold": dataset.thresholds[name]}
            )
            for name, judge in dataset.judges.items()
            if name in used
        },
    )


def _with_dataset(spec: Spec, asked: Spec) -> Spec:
    refuse_changes(
        "benchmark",
        {"name": spec.benchmark, "version": spec.benchmark_version},
        {"name": asked.benchmark, "version": asked.benchmark_version},
        _ADVICE,
    )
    for label, judge in asked.judges.items():
        refuse_changes(f"judge {label!r}", spec.judges.get(label, judge), judge, _ADVICE)
    spec = spec.with_cases(asked.cases)
    return replace(spec, judges=spec.judges | asked.judges)


def _image(dataset: BuiltDataset, row: ImageRow, place: Place) -> tuple[ImageRecord, bytes | None]:
    """A withheld image has a path and no file, like a lost one, so its scores still count."""
    content = None if row.withheld else plain_png(dataset.picture(place), str(place))
    prompt = row.as_prompt()
    origin = Origin(prompt, str(place), hashlib.sha256(content).hexdigest() if content else "")
    identifier = digest(row.model, *prompt.key)
    record = ImageRecord(
        identifier,
        row.model,
        image_path(row.model, prompt, identifier),
        origin=origin,
        warnings=row.warnings,
        revised_prompt=row.revised_prompt,
        checksum=checksum(content) if content else None,
    )
    return record, content


def _hash_of(record: ImageRecord) -> str:
    return record.origin.sha256 if record.origin else ""


def _check_same(stored: ImageRecord | None, new: ImageRecord, row: ImageRow) -> None:
    if stored is None:
        return
    same_prompt = stored.origin and stored.origin.prompt == row.as_prompt()
    if not same_prompt or len({_hash_of(stored), _hash_of(new)} - {""}) > 1:
        raise OnesenseError(
            f"The run already has another image of {row.describe()}. Nothing was imported."
        )


def _verdicts(row: ImageRow, image: str) -> Iterator[Verdict]:
    for judge in sorted(row.judges):
        yield Verdict(
            image,
            row.case,
            _JUDGE_PREFIX + judge,
            scores=row.scores_of(judge),
            asked={s.question: s.score for s in row.asked if s.judge == judge},
            cut_short=any(s.cut_short for s in row.scores if s.judge == judge),
            error="unscored in the dataset" if judge in row.unscored else None,
        )
