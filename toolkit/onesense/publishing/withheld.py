"""Images that a dataset now withholds, although an earlier version published them."""

from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.parquet as pq

from onesense.core.errors import OnesenseError
from onesense.datasets.schema import VERDICTS
from onesense.publishing.payload import Payload

_KEY = ["model", "benchmark", "case", "strategy", "seed", "intended"]


def refuse_withheld_in_history(
    repo: str, payload: Payload, replaced: list[str], download: Callable[[str], bytes]
) -> None:
    """The verdicts are a dataset's small shards, and say which of its rows have an image."""
    ours = _keys(payload.files, lambda name: payload.files[name].read(), withheld=True)
    if ours and (count := len(ours & _keys(replaced, download, withheld=False))):
        raise OnesenseError(
            f"This dataset withholds images that {repo} has published ({count:,}), and anyone who"
            " can read the repository would still find them in its history. Nothing was sent. Add"
            " `--history erase` to delete every earlier version for good, or `--history keep`."
        )


def _keys(names: Iterable[str], read: Callable[[str], bytes], *, withheld: bool) -> set[object]:
    return {
        tuple(row[column] for column in _KEY)
        for name in names
        if name.startswith(f"data/{VERDICTS}/")
        for row in pq.read_table(
            pa.BufferReader(read(name)), columns=[*_KEY, "withheld"]
        ).to_pylist()
        if bool(row["withheld"]) == withheld
    }
