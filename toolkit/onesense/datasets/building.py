"""Building a dataset from benchmarks and runs."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from onesense.benchmarks import BENCHMARKS, Benchmark, load_benchmark
from onesense.benchmarks.tab import is_tab_prompt
from onesense.core.errors import OnesenseError, unknown
from onesense.core.files import digest, slug, write_atomically
from onesense.core.progress import progress
from onesense.core.runtime import Runtime
from onesense.datasets import layout
from onesense.datasets.cards import render_card
from onesense.datasets.combined_runs import Candidate, Merged
from onesense.datasets.contents import Contents, ModelContents
from onesense.datasets.schema import (
    CASES,
    IMAGES,
    METHODS,
    VERDICTS,
    CaseRow,
    ImageRow,
    MethodRow,
)
from onesense.datasets.shards import Shards
from onesense.datasets.withholding import Screener, withheld
from onesense.models.screening import Screen
from onesense.runs.store import Run, open_run

logger = logging.getLogger(__name__)


def build_dataset(
    sources: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    senses: str | Path | None = None,
    screen: str | Screen | None = None,
    screen_for: Sequence[str] = (),
    images: bool = True,
    runtime: Runtime | None = None,
) -> Contents:
    """Write benchmarks, by name, and runs, by folder, as one dataset. A failure keeps the old one.

    `screen` and `screen_for` choose the model and the categories that withhold an image. With
    `images=False` every image is withheld, and no screen is needed.
    """
    names, runs = _sort_out([sources] if isinstance(sources, str | Path) else sources)
    if senses and not names:
        raise OnesenseError("--senses applies to a benchmark. A run keeps its own senses.")
    folder = Path(out)
    _check_folder(folder, runs)
    benchmarks = _benchmarks(names, senses)
    shards, contents = Shards(folder), Contents()
    with ExitStack() as stack:
        merged = stack.enter_context(closing(Merged(runs)))
        if runs and not merged.image_counts():
            raise OnesenseError(f"No images yet. Run `onesense run --out {runs[0].folder}`.")
        screener = None
        if runs and images:
            screener = Screener(screen, screen_for, runtime or Runtime())
            stack.callback(screener.close)
        try:
            for benchmark in benchmarks:
                cases = [CaseRow.of(c, benchmark.name, benchmark.version) for c in benchmark.cases]
                _write_cases(shards, contents, benchmark.name, cases)
            if runs:
                _write_runs(shards, contents, merged, screener)
            card = render_card(contents, shards.paths)
        except BaseException:
            shards.undo()
            raise
    write_atomically(folder / layout.CARD, card.encode())
    shards.remove_stale()
    return contents


def _sort_out(sources: Sequence[str | Path]) -> tuple[list[str], list[Run]]:
    if not sources:
        raise OnesenseError("Name a benchmark or a run to build a dataset from.")
    names, runs = [], dict[Path, Run]()
    for source in sources:
        if isinstance(source, str) and source in BENCHMARKS:
            names.append(source)
            if Path(source, "spec.json").is_file():
                logger.warning("%s is the benchmark. Write ./%s for the run.", source, source)
        elif Path(source).exists():
            runs.setdefault(Path(source).resolve(), open_run(source))
        else:
            raise unknown("run or benchmark", str(source), BENCHMARKS)
    return names, list(runs.values())


def _check_folder(folder: Path, runs: Sequence[Run]) -> None:
    if folder.exists() and not folder.is_dir():
        raise OnesenseError(f"{folder} is a file. A dataset needs a folder.")
    holds_run = any(run.folder.resolve().is_relative_to(folder.resolve()) for run in runs)
    if holds_run or (folder / "spec.json").exists():
        raise OnesenseError(f"{folder} holds a run, with unscreened images. Choose another folder.")
    if (folder / layout.CARD).exists() and layout.front_matter(folder) is None:
        card = folder / layout.CARD
        raise OnesenseError(f"{card} was not written by onesense. Choose another folder.")


def _benchmarks(names: Sequence[str], senses: str | Path | None) -> list[Benchmark]:
    # The other two sets were chosen for our senses. A user's own get them only by name.
    companions = ["russian", "names"] if "homonyms" in names and not senses else []
    return [load_benchmark(name, senses) for name in dict.fromkeys([*names, *companions])]


def _write_cases(shards: Shards, contents: Contents, name: str, cases: list[CaseRow]) -> None:
    if not cases:
        raise OnesenseError(f"The {name} benchmark has no cases with these senses.")
    shards.write(name, CaseRow, cases)
    contents.rows[name] = len(cases)
    contents.versions |= {(case.benchmark, case.benchmark_version) for case in cases}
    contents.has_tab_prompts |= any(is_tab_prompt(case.prompt) for case in cases)


def _write_runs(
    shards: Shards, contents: Contents, merged: Merged, screener: Screener | None
) -> None:
    def admit(candidate: Candidate) -> tuple[ImageRow, bytes | None]:
        row = candidate.row
        if flags := merged.cases[row.benchmark, row.case].flags:
            return withheld(row, "flagged-prompt", ", ".join(flags)), None
        return screener.admit(candidate) if screener else (withheld(row, "left-out"), None)

    counts = merged.image_counts()
    contents.rows[IMAGES] = total = sum(counts.values())
    with (
        shards.writing(VERDICTS, ImageRow) as verdicts,
        progress("Screening" if screener else "Writing", total=total) as bar,
    ):
        for model, name in _configurations(counts).items():
            contents.models[model], contents.rows[name] = ModelContents(name), counts[model]
            with shards.writing(name, ImageRow, with_image=True) as table:
                for row, image in map(admit, merged.candidates(model)):
                    table.add(row, image)
                    verdicts.add(row)
                    contents.count(row)
                    bar.update()
            # All images are the models' own shards once more, so nothing is stored twice.
            shards.paths.setdefault(IMAGES, []).extend(shards.paths[name])
    contents.rows[VERDICTS] = total
    _write_cases(shards, contents, CASES, [case for _, case in sorted(merged.cases.items())])
    contents.methods = [method for _, method in sorted(merged.methods.items())]
    contents.methods += [screener.method] if screener else []
    if contents.methods:
        shards.write(METHODS, MethodRow, contents.methods)
        contents.rows[METHODS] = len(contents.methods)
    lacking = merged.lacking()
    contents.failed, contents.pending = lacking["failed"], lacking["pending"]


def _configurations(models: Collection[str]) -> dict[str, str]:
    sharing = Counter(map(slug, models))
    return {
        model: f"{IMAGES}-{slug(model)}"
        + (f"-{digest(model, length=6)}" if sharing[slug(model)] > 1 else "")
        for model in models
    }
