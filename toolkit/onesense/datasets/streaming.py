"""A run's rows in little memory. `Run.rows` holds all records; here it gets a few at a time."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from copy import copy
from dataclasses import replace
from typing import Any

from onesense.runs.plan import image_id
from onesense.runs.store import Row, Run


def scratch_database() -> sqlite3.Connection:
    """SQLite keeps a nameless database in a temporary file, which no kill can leave behind."""
    return sqlite3.connect("")


def stream_rows(run: Run) -> Iterator[Row]:
    """The rows of `run.rows()`, with the records of one case and model in memory at a time."""
    with closing(scratch_database()) as database:
        database.execute("CREATE TABLE records (kind, key, record)")
        database.execute("CREATE INDEX by_key ON records (kind, key)")

        def store(kind: str, keyed: Iterable[tuple[str, object]]) -> None:
            values = ((kind, key, pickle.dumps(record)) for key, record in keyed)
            database.executemany("INSERT INTO records VALUES (?, ?, ?)", values)

        def find(kind: str, keys: Iterable[str]) -> list[Any]:
            query = "SELECT record FROM records WHERE kind = ? AND key = ? ORDER BY rowid"
            found = (row for key in keys for row in database.execute(query, (kind, key)))
            return [pickle.loads(record) for (record,) in found]

        store("prompt", ((prompt.case, prompt) for prompt in run.prompts))
        store("verdict", ((verdict.image, verdict) for verdict in run.verdicts))
        for image in run.images:
            store("image", [(image.id, image)])
            if image.origin:
                store("imported", [(repr((image.model, image.origin.prompt.case)), image.id)])
        for case in run.spec.cases:
            prompts = find("prompt", [case.id])
            for model, settings in run.spec.models.items():
                drawn = (image_id(model, prompt) for prompt in prompts if prompt.text)
                ids = dict.fromkeys([*drawn, *find("imported", [repr((model, case.id))])])
                part = copy(run)
                part.spec = replace(run.spec, cases=(case,), models={model: settings})
                part.prompts = run.prompts.narrowed_to(prompts)
                part.images = run.images.narrowed_to(find("image", ids))
                part.verdicts = run.verdicts.narrowed_to(find("verdict", ids))
                yield from part.rows()
