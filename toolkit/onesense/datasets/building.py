"""Building a dataset from benchmarks and runs."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from onesense.benchmarks import BENCHMARKS, load_benchmark
from onesense.benchmarks.tab import is_tab_prompt
from onesense.core.errors import OnesenseError, unknown
from onesense.core.files import digest, slug, write_atomically
from onesense.core.progress import progress
from onesense.core.runtime import Runtime
from onesense.datasets import layout, schema
from onesense.datasets import pairs as pairing
from onesense.datasets.cards import Contents, render_card
from onesense.datasets.combined_runs import Merged
from onesense.datasets.schema import IMAGES, PAIRS, VERDICTS, CaseRow, ImageRow, PairRow
from onesense.datasets.shards import Entry, Shards
from onesense.datasets.withholding import Screener, admit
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
    pairs: bool = False,
    judge: str | None = None,
    runtime: Runtime | None = None,
) -> Contents:
    """Write benchmarks and runs as one dataset. A failure keeps the old one.

    Args:
        sources: Benchmarks by name, and runs by folder.
        out: The dataset's folder.
        senses: A sense inventory for the benchmarks, in place of ours.
        screen: The model that withholds images, by its id or as an object. SigLIP by default.
        screen_for: What to withhold, in place of the screen's own categories.
        images: With False every image is withheld, and no screen is needed.
        pairs: Whether to write the runs' images as preference pairs.
        judge: Decides the pairs that people's labels do not. By default the first judge.
        runtime: Where the screen runs.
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
    # The other two sets were chosen for our senses. A user's own get them only by name.
    names += ["russian", "names"] if "homonyms" in names and not senses else []
    benchmarks = [load_benchmark(name, senses) for name in dict.fromkeys(names)]
    with ExitStack() as stack:
        build = _Build(Shards(folder), stack.enter_context(closing(Merged(runs))))
        if runs and not build.merged.counts():
            raise OnesenseError(f"No images yet. Run `onesense run --out {runs[0].folder}`.")
        if runs and images:
            build.screener = Screener(screen, screen_for, runtime or Runtime())
            stack.callback(build.screener.close)
        try:
            for benchmark in benchmarks:
                cases = [CaseRow.of(c, benchmark.name, benchmark.version) for c in benchmark.cases]
                build.write_cases(benchmark.name, cases)
            if pairs:
                build.write_pairs(judge)
            elif runs:
                build.write_images()
            if runs:
                build.write_methods()
            card = render_card(build.contents, build.shards.paths)
        except BaseException:
            build.shards.undo()
            raise
    write_atomically(folder / layout.CARD, card.encode())
    build.shards.remove_stale()
    return build.contents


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


@dataclass
class _Build:
    """Writes each configuration, and notes in `contents` what the card is to say of it."""

    shards: Shards
    merged: Merged
    screener: Screener | None = None
    contents: Contents = field(default_factory=Contents)

    def write_cases(self, name: str, cases: list[CaseRow]) -> None:
        if not cases:
            raise OnesenseError(f"The {name} benchmark has no cases with these senses.")
        self.shards.write(name, CaseRow, cases)
        self.contents.rows[name] = len(cases)
        self.contents.versions |= {(case.benchmark, case.benchmark_version) for case in cases}
        self.contents.has_tab_prompts |= any(is_tab_prompt(case.prompt) for case in cases)

    def write_images(self) -> None:
        counts, rows = self.merged.counts(), self.contents.rows
        rows[IMAGES], sharing = sum(counts.values()), Counter(map(slug, counts))

        def admitted(model: str, configuration: str) -> Iterator[Entry]:
            for candidate in self.merged.candidates(model):
                row, image = admit(candidate, self.screener)
                if row.withheld:  # The verdicts, which are written afterwards, say so too.
                    self.merged.store(replace(candidate, row=row))
                self.contents.count(row, configuration)
                bar.update()
                yield row, image

        with progress("Writing", total=rows[IMAGES]) as bar:
            for model, count in counts.items():
                suffix = f"-{digest(model, length=6)}" if sharing[slug(model)] > 1 else ""
                name = f"{IMAGES}-{slug(model)}{suffix}"
                self.shards.write_images(name, admitted(model, name))
                rows[name] = count
                # All images are the models' own shards once more, so nothing is stored twice.
                self.shards.paths.setdefault(IMAGES, []).extend(self.shards.paths[name])
        verdicts = (found.row for model in counts for found in self.merged.candidates(model))
        self.shards.write(VERDICTS, ImageRow, verdicts)
        rows[VERDICTS] = rows[IMAGES]

    def write_pairs(self, judge: str | None) -> None:
        """The verdicts are those of the images that pairs were chosen from, withheld or not."""
        contents, judges = self.contents, pairing.deciding_judges(self.merged, judge)
        contents.deciding_judges = [method.name for method in judges]
        verdicts, found = list[ImageRow](), list[pairing.Pair]()
        for group in progress("Screening prompts", list(pairing.rival_images(self.merged, judges))):
            rows = [admit(image.candidate, self.screener)[0] for image in group]
            passed = [image for image, row in zip(group, rows, strict=True) if not row.withheld]
            verdicts += rows
            found += pairing.pairs_of(passed)
        self.shards.write(VERDICTS, ImageRow, verdicts)
        for row in verdicts:
            contents.count(row, VERDICTS)
        for split, chosen in pairing.split(found).items():
            self.shards.write(f"{PAIRS}-{split}", PairRow, self._pair_rows(split, chosen))
        if not contents.pairs:
            raise OnesenseError(
                f"No pairs: by {' and '.join(contents.deciding_judges)}, no prompt has both a good"
                " and a clearly faulty image from one model (withheld:"
                f" {contents.withheld.total():,}). Draw and judge more seeds of each prompt."
            )
        contents.rows[PAIRS] = sum(words.total() for words in contents.pairs.values())
        contents.rows[VERDICTS] = len(verdicts)

    def _pair_rows(self, split: str, pairs: list[pairing.Pair]) -> Iterator[PairRow]:
        for pair in progress(f"Writing the {split} split", pairs):
            good, bad = (admit(side.candidate, self.screener)[1] for side in (pair.good, pair.bad))
            if good and bad:
                row = pair.as_row(good, bad)
                self.contents.pairs.setdefault(split, Counter())[row.word] += 1
                yield row

    def write_methods(self) -> None:
        contents, merged = self.contents, self.merged
        self.write_cases(schema.CASES, [case for _, case in sorted(merged.cases.items())])
        contents.methods = [method for _, method in sorted(merged.methods.items())]
        contents.methods += [self.screener.method] if self.screener else []
        if contents.methods:
            self.shards.write(schema.METHODS, schema.MethodRow, contents.methods)
            contents.rows[schema.METHODS] = len(contents.methods)
        contents.failed = sum(merged.counts("failed").values())
        contents.pending = sum(merged.counts("pending").values())
