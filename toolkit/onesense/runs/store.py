"""Opening a run's folder, and joining its records into rows."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image
from pydantic import TypeAdapter

from onesense.core.errors import OnesenseError
from onesense.core.files import checksum, read_versioned, write_atomically
from onesense.core.nouns import Case, ImageRecord, Prompt, Verdict
from onesense.core.pictures import encode
from onesense.core.plugins import STRATEGIES
from onesense.judges import verdict_reader
from onesense.models.generators import IMPORTED
from onesense.prompts.strategies import StrategySpec
from onesense.runs.identity import Part, joined
from onesense.runs.plan import image_id, slots
from onesense.runs.records import ImageLog, RecordLog
from onesense.runs.spec import FORMAT, Spec

_SPEC_FILE = "spec.json"
GATE_FILE = "gate.json"


@dataclass(frozen=True, slots=True)
class Row:
    """One requested image and what has become of it. Equal requests share their `image`."""

    case: Case
    model: str
    prompt: Prompt
    image: ImageRecord | None
    verdicts: dict[str, Verdict]

    @property
    def error(self) -> str | None:
        return self.prompt.error or (self.image.error if self.image else None)

    @property
    def path(self) -> str | None:
        return self.image.path if self.image else None

    @property
    def meant(self) -> tuple[str, ...]:
        return (self.prompt.intended,) if self.prompt.intended else self.case.meant

    def is_finished(self, judges: Iterable[str]) -> bool:
        return bool(self.error or (self.path and all(judge in self.verdicts for judge in judges)))

    def scores(self, judge: str | None) -> dict[str, float] | None:
        verdict = self.verdicts.get(judge or "")
        return verdict.scores if verdict and not verdict.error else None


class Run:
    """A run's folder, as `plan`, `run`, each stage and `import_images` return it.

    Attributes:
        folder: Where it is. `report`, `export` and the other readers take this.
        spec: What the run asks for: its `cases`, `strategies`, `seeds`, `models` and `judges`.

    Methods:
        rows(): Every requested image, made or not. A row has its `case`, `model` and `prompt`,
            the image's `path` or the `error` that cost it, and `scores(judge)` by reading.
        file(path): Where a row's `path` lies on disk.
        is_complete(judged=True): Whether no work is left. A recorded failure counts as done.
    """

    folder: Path
    spec: Spec

    def __init__(self, folder: Path, spec: Spec) -> None:
        self.folder, self.spec = folder, spec
        records = folder / "records"
        self.prompts = RecordLog(records / "prompts", Prompt, lambda prompt: prompt.key)
        # Prompts that await translation.
        self.drafts = RecordLog(records / "drafts", Prompt, lambda prompt: prompt.key)
        self.images = ImageLog(records / "images")
        self.verdicts = RecordLog(
            records / "verdicts", Verdict, lambda v: (v.image, v.case, v.judge, v.checksum)
        )
        # The parts that this command has checked, and whether doing work again showed them alike.
        self.rechecked: dict[Part, bool] = {}
        self._confirmed: tuple[int, int] | None = None

    def save_spec(self, spec: Spec) -> None:
        """Store `spec`, keeping whatever another command has added since this one read it."""
        path = self.folder / _SPEC_FILE
        stored = read_versioned(path, Spec, FORMAT) if path.exists() else None
        merged = (joined(self.spec, spec, stored) if stored else spec).with_current_libraries()
        if merged != stored:
            write_atomically(path, TypeAdapter(Spec).dump_json(merged, indent=1))
        self.spec = spec.with_current_libraries()

    def confirm_settings(self) -> None:
        """Before storing work: stop if the stored spec no longer describes how it was made."""
        status = (self.folder / _SPEC_FILE).stat()
        if (version := (status.st_ino, status.st_mtime_ns)) != self._confirmed:
            self.save_spec(self.spec)  # Also restores what a simultaneous write has dropped.
            self._confirmed = version

    def save_picture(self, relative: str, picture: Image.Image) -> str:
        """Returns the file's checksum."""
        content = encode(picture)
        write_atomically(self.file(relative), content)
        return checksum(content)

    def image_files(self) -> set[str]:
        """Listing folders is far quicker than asking after each file, above all on a network."""
        return {
            f"{relative}/{name}"
            for folder, _, names in os.walk(self.folder / "images")
            for relative in [Path(folder).relative_to(self.folder).as_posix()]
            for name in names
        }

    def holds(self, relative: str) -> bool:
        return (self.folder / relative).resolve().is_relative_to(self.folder.resolve())

    def file(self, relative: str) -> Path:
        """A stored file. Records may come from anyone, so none may point outside the folder."""
        if not self.holds(relative):
            raise OnesenseError(f"{relative} is outside the run {self.folder}.")
        return self.folder / relative

    def is_complete(self, *, judged: bool) -> bool:
        judges = self.spec.model_judges if judged else ()
        return all(row.is_finished(judges) for row in self.rows())

    def rows(self, *, with_verdicts: bool = True) -> Iterator[Row]:
        """Every requested image, made or not, in an order that the spec alone decides."""
        prompts, images = self.prompts.read(), self.images.read()
        verdicts = self._verdicts_on(images) if with_verdicts else {}

        def row(case: Case, model: str, prompt: Prompt, image: ImageRecord | None) -> Row:
            found = verdicts.get((image.id, case.id), {}) if image else {}
            return Row(case, model, prompt, image, found)

        cases = {case.id: case for case in self.spec.cases}
        for model, settings in self.spec.models.items():
            if settings.source == IMPORTED:
                for image in images.values():
                    if image.model == model and image.origin:
                        prompt = image.origin.prompt
                        yield row(cases[prompt.case], model, prompt, image)
                continue
            for slot in slots(self.spec):
                prompt = prompts.get(slot.key) or Prompt(*slot.key)
                made = images.get(image_id(model, prompt)) if prompt.text else None
                yield row(slot.case, model, prompt, made)

    def _verdicts_on(
        self, images: dict[str, ImageRecord]
    ) -> dict[tuple[str, str], dict[str, Verdict]]:
        """By image and case, then by judge. An image that came out anew loses its old verdicts."""
        verdicts: dict[tuple[str, str], dict[str, Verdict]] = defaultdict(dict)
        # In order of judge, and those that name no checksum first, so that the others win.
        for verdict in sorted(
            self.verdicts.read().values(), key=lambda v: (v.judge, bool(v.checksum))
        ):
            image = images.get(verdict.image)
            if image and _is_about(verdict, image):
                verdicts[verdict.image, verdict.case][verdict.judge] = verdict
        for label, spec in self.spec.judges.items():
            if source := spec.rescored_from:
                read = verdict_reader(spec)
                for found in (found for found in verdicts.values() if source in found):
                    found[label] = read(found[source])
        return verdicts


def _is_about(verdict: Verdict, image: ImageRecord) -> bool:
    """A verdict without a checksum is about the image as it first was."""
    return verdict.checksum == image.checksum if verdict.checksum else not image.first_checksum


def open_run(folder: str | Path) -> Run:
    """Open an existing run. Nothing is loaded or written."""
    path = Path(folder) / _SPEC_FILE
    if not path.is_file():
        raise OnesenseError(f"{folder} is not a run: it has no {_SPEC_FILE}.")
    run = Run(Path(folder), read_versioned(path, Spec, FORMAT))
    run.spec = replace(run.spec, own_strategies=_inferred_strategies(run) | run.spec.own_strategies)
    return run


def _inferred_strategies(run: Run) -> dict[str, StrategySpec]:
    """Format 1 stored a strategy's name alone. Its prompts show whether it asked the user."""
    unknown = set(run.spec.strategies) - {*STRATEGIES.built_in, *run.spec.own_strategies}
    settled = {case.id for case in run.spec.cases if len(case.meant) == 1}
    prompts = [prompt for prompt in run.prompts if prompt.strategy in unknown] if unknown else []
    asked = {p.strategy for p in prompts if p.intended and p.case not in settled}
    return {p.strategy: StrategySpec(asks_user=p.strategy in asked) for p in prompts}


def open_if_run(folder: Path) -> Run | None:
    """The run in `folder`, or None where a new one may start there."""
    if folder.is_file():
        raise OnesenseError(f"{folder} is a file. A run needs a folder.")
    # Listed first: another process writes the spec before anything else.
    has_records = (folder / "records").exists()
    if has_records or (folder / _SPEC_FILE).exists():
        return open_run(folder)
    return None
