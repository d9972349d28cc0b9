"""How far a run has come, and what has failed."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import TypedDict

from onesense.runs.store import Row, open_run


class Problem(TypedDict):
    stage: str
    cause: str
    count: int


class StageCounts(TypedDict):
    stage: str
    name: str
    done: int
    failed: int
    pending: int


class Status(TypedDict):
    complete: bool
    last_written: str | None
    stages: list[StageCounts]
    problems: list[Problem]


def status(folder: str | Path) -> Status:
    """Counts for each stage's model or judge, and each cause of failure. Nothing is written.

    A request whose prompt failed is not counted in the later stages, nor a failed image in judging.

    Args:
        folder: The run.
    """
    run = open_run(folder)
    rows, files, judges = list(run.rows()), run.image_files(), run.spec.model_judges
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for prompt in {row.prompt.key: row.prompt for row in rows}.values():
        counts["rewrite", prompt.strategy][_state(prompt.error, prompt.text is not None)] += 1
    for row in rows:
        if not row.prompt.error:
            counts["generate", row.model][_state(row.error, row.path in files)] += 1
    for judge in judges:
        for verdict in (row.verdicts.get(judge) for row in rows if not row.error):
            counts["judge", judge][_state(verdict.error, True) if verdict else "pending"] += 1
    stages = [
        StageCounts(stage=s, name=name, done=n["done"], failed=n["failed"], pending=n["pending"])
        for (s, name), n in counts.items()
    ]
    written = [log.stat().st_mtime for log in run.folder.glob("records/*/*.jsonl")]
    last = datetime.fromtimestamp(max(written), UTC) if written else None
    return {
        "complete": not any(found["pending"] for found in counts.values()),
        "last_written": last.isoformat(timespec="seconds") if last else None,
        "stages": stages,
        "problems": problems(rows),
    }


def problems(rows: Iterable[Row]) -> list[Problem]:
    """Each cause of failure with the number of requested images that it cost, commonest first."""
    causes = []
    for row in rows:
        causes.append(("rewrite" if row.prompt.error else "generate", row.error))
        causes += [("judge", verdict.error) for verdict in row.verdicts.values()]
    return commonest(causes)


def commonest(causes: Iterable[tuple[str, str | None]]) -> list[Problem]:
    """Counts each stage's causes."""
    counts = Counter(causes).most_common()
    return [{"stage": stage, "cause": cause, "count": n} for (stage, cause), n in counts if cause]


def _state(error: str | None, done: bool) -> str:
    return "failed" if error else "done" if done else "pending"
