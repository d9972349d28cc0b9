"""Building a dataset from benchmarks and runs."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from onesense.benchmarks import BENCHMARKS, Benchmark, load_benchmark
from onesense.benchmarks.tab import is_tab_prompt
from onesense.core.errors import OnesenseError, unknown
from onesense.core.files import digest, slug, write_atomically
from onesense.core.progress import progress
from onesense.core.runtime import Runtime
from onesense.datasets import layout
from onesense.datasets import pairs as pairing
from onesense.datasets.cards import render_card
from onesense.datasets.combined_runs import Candidate, Merged
from onesense.datasets.contents import Contents, ModelContents
from onesense.datasets.schema import (
    CASES,
    IMAGES,
    METHODS,
    PAIRS,
    VERDICTS,
    CaseRow,
    ImageRow,
    MethodRow,
    PairRow,
)
from onesense.datasets.shards import Shards
from onesense.datasets.withholding import Screener, withheld
from onesense.models.screening import Screen
from onesense.runs.store import Run, open_run

logger = logging.getLogger(__name__)
# Gives the row as it is published, and its image unless that is withheld.
Admit = Callable[[Candidate], tuple[ImageRow, bytes | None]]


def build_dataset(
    sources: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    senses: str | Path | None = None,
    screen: str | Screen | None = None,
    screen_for: Sequence[str] = (),
    images: bool = True,
    pairs: bool = False,
    judge: str | None = None,
    runtime: Runtime | None = None,
) -> Contents:
    """Write benchmarks, by name, and runs, by folder, as one dataset. A failure keeps the old one.

    `screen` and `screen_for` choose the model and the categories that withhold an image. With
    `images=False` every image is withheld, and no screen is needed. `pairs` writes the runs' images
    as preference pairs, decided by people's labels and then by `judge`, or the first judge.
    """
    names, runs = _sort_out([sources] if isinstance(sources, str | Path) else sources)
    if senses and not names:
        raise OnesenseError("--senses applies to a benchmark. A run keeps its own senses.")
    if pairs and (names or not images):
        raise OnesenseError("--pairs takes runs with their images: no benchmark or --no-images.")
    if judge and not pairs:
        raise OnesenseError("--judge goes with --pairs. Other datasets hold every judge's scores.")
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
            admit = partial(_admit, merged, screener)
            if pairs:
                _write_pairs(shards, contents, merged, admit, judge)
            elif runs:
                _write_images(shards, contents, merged, admit)
            if runs:
                _write_methods(shards, contents, merged, screener)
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


def _admit(
    merged: Merged, screener: Screener | None, candidate: Candidate
) -> tuple[ImageRow, bytes | None]:
    row = candidate.row
    if flags := merged.cases[row.benchmark, row.case].flags:
        return withheld(row, "flagged-prompt", ", ".join(flags)), None
    return screener.admit(candidate) if screener else (withheld(row, "left-out"), None)


def _write_images(shards: Shards, contents: Contents, merged: Merged, admit: Admit) -> None:
    counts = merged.image_counts()
    contents.rows[IMAGES] = total = sum(counts.values())
    with (
        shards.writing(VERDICTS, ImageRow) as verdicts,
        progress("Writing", total=total) as bar,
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


def _write_pairs(
    shards: Shards, contents: Contents, merged: Merged, admit: Admit, judge: str | None
) -> None:
    """The verdicts are those of the images that pairs were chosen from, withheld or not."""
    judges, found = pairing.deciding_judges(merged, judge), list[pairing.Pair]()
    contents.deciding_judges = [method.name for method in judges]
    contents.rows = {PAIRS: 0, VERDICTS: 0}
    with shards.writing(VERDICTS, ImageRow) as verdicts:
        for group in progress("Screening prompts", list(pairing.rival_images(merged, judges))):
            rows = [admit(image.candidate)[0] for image in group]
            for row in rows:
                verdicts.add(row)
                contents.models.setdefault(row.model, ModelContents(VERDICTS))
                contents.count(row)
            contents.rows[VERDICTS] += len(rows)
            found += pairing.pairs_of(
                [i for i, r in zip(group, rows, strict=True) if not r.withheld]
            )
    for split, chosen in pairing.split(found).items():
        with shards.writing(f"{PAIRS}-{split}", PairRow) as table:
            for pair in progress(f"Writing the {split} split", chosen):
                (_, good), (_, bad) = admit(pair.good.candidate), admit(pair.bad.candidate)
                if good and bad:
                    table.add(written := pair.as_row(good, bad))
                    contents.pairs.setdefault(split, Counter())[written.word] += 1
                    contents.rows[PAIRS] += 1
    if not contents.pairs:
        raise OnesenseError(
            f"No pairs: by {' and '.join(contents.deciding_judges)}, no prompt has both a good and"
            f" a clearly faulty image from one model (withheld: {contents.withheld.total():,})."
            " Draw and judge more seeds of each prompt."
        )


def _write_methods(
    shards: Shards, contents: Contents, merged: Merged, screener: Screener | None
) -> None:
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
