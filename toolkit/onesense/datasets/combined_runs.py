"""Several runs as one sorted table of public rows. What they disagree about is refused."""

import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NoReturn

from onesense.benchmarks.tab import content_flags, is_tab_prompt
from onesense.core.errors import OnesenseError
from onesense.core.nouns import Case, ImageRecord
from onesense.core.pictures import read_picture
from onesense.core.privacy import public_name, public_text
from onesense.datasets import schema
from onesense.datasets.schema import AskedScore, CaseRow, ImageRow, MethodRow, Score, Settings
from onesense.datasets.streaming import scratch_database, stream_rows
from onesense.reports.methods import judge_method, strategy_method
from onesense.runs.spec import differences
from onesense.runs.store import Row, Run
from onesense.stats.metrics import shown_readings

_KEY = "model, benchmark, case_id, strategy, seed, intended"
# The furthest sorts first.
State = Literal["drawn", "failed", "pending"]


@dataclass(frozen=True)
class Candidate:
    """A row and the local file of its image. `file` is None where the path leaves the run."""

    row: ImageRow
    run: Path
    # Those of its prompt.
    flags: tuple[str, ...]
    file: Path | None = None
    external: bool = True
    checksum: str | None = None


class Merged:
    def __init__(self, runs: Sequence[Run]) -> None:
        self.cases: dict[tuple[str, str], CaseRow] = {}
        self.methods: dict[tuple[str, str, str], MethodRow] = {}
        self._claims: dict[str, tuple[Path, object]] = {}
        self._database = scratch_database()
        self._database.execute(f"CREATE TABLE images ({_KEY}, state, candidate, UNIQUE({_KEY}))")
        for run in runs:
            self._add_run(run)

    def close(self) -> None:
        self._database.close()

    def counts(self, state: State = "drawn") -> dict[str, int]:
        """By model, how many images got no further than this in any run."""
        query = "SELECT model, count(*) FROM images WHERE state = ? GROUP BY model ORDER BY model"
        return dict(self._database.execute(query, [state]))

    def candidates(self, model: str) -> Iterator[Candidate]:
        query = f"SELECT candidate FROM images WHERE model = ? AND state = 'drawn' ORDER BY {_KEY}"
        return (pickle.loads(found) for (found,) in self._database.execute(query, [model]))

    def find(self, row: ImageRow) -> Candidate | None:
        query = f"SELECT candidate FROM images WHERE ({_KEY}, state) = (?, ?, ?, ?, ?, ?, 'drawn')"
        found = self._database.execute(query, row.key).fetchone()
        return pickle.loads(found[0]) if found else None

    def store(self, candidate: Candidate, state: State = "drawn") -> None:
        """A row that is stored already keeps its place, so `candidates` may be under way."""
        self._database.execute(
            f"INSERT INTO images VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT ({_KEY}) DO UPDATE"
            " SET state = excluded.state, candidate = excluded.candidate"
            " WHERE excluded.state <= state",
            (*candidate.row.key, state, pickle.dumps(candidate)),
        )

    def _add_run(self, run: Run) -> None:
        spec = run.spec
        if spec.benchmark not in schema.RUN_BENCHMARKS:
            raise OnesenseError(f"{run.folder} has the unknown benchmark {spec.benchmark!r}.")
        self._claim(run, f"the {spec.benchmark} benchmark's version", spec.benchmark_version)
        for case in spec.cases:
            case_row = CaseRow.of(_with_flags(case), spec.benchmark, spec.benchmark_version)
            self._claim(run, f"the case {case.id!r} of {spec.benchmark}", case_row)
            self.cases[spec.benchmark, case.id] = case_row
        for name in spec.strategies:
            method = strategy_method(name, spec, spec.cases)
            self._add_method(run, MethodRow.of(method, "strategy", name, benchmark=spec.benchmark))
        judges = {
            label: public_name(label, is_local=bool(judge.weights and judge.weights.is_local))
            for label, judge in spec.judges.items()
        }
        for label, judge in spec.judges.items():
            method, name = judge_method(judge), judges[label]
            self._add_method(run, MethodRow.of(method, "judge", name, threshold=judge.threshold))
        names = {label: public_text(label) for label in spec.models}
        settings = {label: Settings.of(model) for label, model in spec.models.items()}
        for label, name in names.items():
            self._claim(run, f"the model {name!r}", settings[label])
        for found in stream_rows(run):
            row = _public_row(run, found, names[found.model], settings[found.model], judges)
            new = Candidate(row, run.folder, self.cases[row.benchmark, row.case].flags)
            if found.path and found.image:
                new = _with_file(new, run, found.image)
                self.store(_joined(old, new) if (old := self.find(row)) else new)
            else:
                self.store(new, "failed" if found.error else "pending")

    def _add_method(self, run: Run, method: MethodRow) -> None:
        where = f" on {method.benchmark}" if method.benchmark else ""
        parts = {part.name: part.value for part in (*method.models, *method.settings)}
        self._claim(run, f"the {method.role} {method.name!r}{where}", {"kind": method.kind} | parts)
        self.methods[method.role, method.name, method.benchmark or ""] = method

    def _claim(self, run: Run, what: str, value: object) -> None:
        """One name means one thing in a dataset."""
        first, claimed = self._claims.setdefault(what, (run.folder, value))
        if changes := list(differences(claimed, value)):
            _refuse(first, run.folder, what, "; ".join(changes[:5]).removeprefix("is "))


def _with_flags(case: Case) -> Case:
    """A flagged prompt of TAB stays flagged in a user's own file."""
    if case.flags or not is_tab_prompt(case.text):
        return case
    return replace(case, flags=content_flags(case.text))


def _public_row(
    run: Run, row: Row, model: str, settings: Settings, judges: dict[str, str]
) -> ImageRow:
    """Why an image is unscored stays in the run: a server's message may hold anything."""
    scores, asked, unscored = [], [], []
    for label, judge in judges.items():
        if not (verdict := row.verdicts.get(label)):
            continue
        if verdict.error:
            unscored.append(judge)
            continue
        shown = shown_readings(verdict.scores, run.spec.judges[label].threshold)
        scores += [
            Score(judge, r, score, r in shown, verdict.cut_short)
            for r, score in verdict.scores.items()
        ]
        asked += [AskedScore(judge, question, score) for question, score in verdict.asked.items()]
    ignores_negative = row.image and row.image.negative_prompt_ignored
    return ImageRow(
        case=row.case.id,
        model=model,
        strategy=row.prompt.strategy,
        seed=row.prompt.seed,
        intended=row.prompt.intended,
        prompt=row.prompt.text or "",
        negative_prompt=None if ignores_negative else row.prompt.negative_prompt,
        revised_prompt=row.image.revised_prompt if row.image else None,
        dialogue=row.prompt.dialogue,
        scores=tuple(sorted(scores)),
        asked=tuple(sorted(asked)),
        unscored=tuple(sorted(unscored)),
        warnings=tuple(public_text(w, 500) for w in row.image.warnings) if row.image else (),
        benchmark=run.spec.benchmark,
        control=run.spec.models[row.model].is_control,
        settings=settings,
    )


def _with_file(candidate: Candidate, run: Run, image: ImageRecord) -> Candidate:
    try:
        file = run.file(str(image.path))
    except (OnesenseError, RuntimeError, ValueError):  # Also a loop of links, or no path at all.
        return candidate
    external = bool(image.origin and image.origin.external)
    return replace(candidate, file=file, external=external, checksum=image.checksum)


def _joined(old: Candidate, new: Candidate) -> Candidate:
    """One image that two runs hold, with the verdicts of both."""
    what, rows = f"the image of {old.row.describe()}", (old.row, new.row)
    if changes := list(differences(old.row.as_prompt(), new.row.as_prompt())):
        _refuse(old.run, new.run, what, changes[0])
    pixels = _pixels(old.file), _pixels(new.file)
    if all(pixels) and pixels[0] != pixels[1]:
        _refuse(old.run, new.run, what, "its pixels differ")
    scores = {score for row in rows for score in row.scores}
    asked = {score for row in rows for score in row.asked}
    answers = [(s.judge, s.reading) for s in scores], [(s.judge, s.question) for s in asked]
    for (judge, _), count in (pair for given in answers for pair in Counter(given).items()):
        if count > 1:
            _refuse(old.run, new.run, what, f"the judge {judge!r} scored it differently")
    unscored = {*old.row.unscored, *new.row.unscored} - {score.judge for score in scores}
    row = replace(
        old.row,
        scores=tuple(sorted(scores)),
        asked=tuple(sorted(asked)),
        unscored=tuple(sorted(unscored)),
    )
    return replace(old if pixels[0] else new, row=row, external=old.external or new.external)


def _pixels(file: Path | None) -> tuple[tuple[int, int], bytes] | None:
    try:
        picture = read_picture(file) if file and file.is_file() else None
    except OnesenseError:
        return None
    return (picture.size, picture.tobytes()) if picture else None


def _refuse(first: Path, second: Path, what: str, cause: str) -> NoReturn:
    runs = f"{first} and {second} disagree" if first != second else f"{first} is ambiguous"
    raise OnesenseError(
        f"{runs} about {what}: {cause}. Nothing was written. Build separate datasets, or make the"
        " runs with different --label or --judge-label names."
    )
