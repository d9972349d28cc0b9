"""What stops a publication before anything is sent, until its user has chosen."""

from collections.abc import Callable, Collection, Iterable

import pyarrow as pa
import pyarrow.parquet as pq

from onesense.core.errors import OnesenseError
from onesense.datasets.layout import CARD
from onesense.datasets.schema import VERDICTS
from onesense.publishing.payload import Payload
from onesense.publishing.repository import Repository

# The Hub starts a repository with some of these, each a few hundred bytes long.
_STARTER_FILES = (CARD, "index.html", "style.css")
_STARTER_BYTES = 1024
_KEY = ["model", "benchmark", "case", "strategy", "seed", "intended"]


def refuse_replacing(repository: Repository, payload: Payload, upload: Collection[str]) -> None:
    """Files that onesense did not publish, or a card that was edited on the Hub."""
    replaced = sorted(repository.files.keys() & upload)
    # As the Hub made it, apart from what an interrupted first upload has added.
    is_blank = all(
        name == ".gitattributes"
        or (name in _STARTER_FILES and file.size < _STARTER_BYTES)
        or payload.is_ours(file)
        for name, file in repository.files.items()
    )
    if replaced and not (is_blank or payload.is_earlier(repository.card, repository.files)):
        raise OnesenseError(
            f"The name is taken: {repository.id} holds something other than a onesense"
            f" {payload.kind}, and publishing would replace its {', '.join(replaced[:3])}. Choose"
            " another name, or add --overwrite."
        )
    if CARD in replaced and (edit := repository.card_edit()) is not None:
        raise OnesenseError(
            f"The card of {repository.id} was edited on the Hub ({edit[:80]!r}). Nothing was sent."
            f" Copy what you want to keep of {repository.url}/blob/main/{CARD} into your own"
            f" {CARD}, then add --overwrite."
        )


def refuse_withheld_in_history(repository: Repository, payload: Payload, delete: list[str]) -> None:
    """The verdicts are a dataset's small shards, and say which of its rows have an image."""
    ours = _keys(payload.files, lambda name: payload.files[name].read(), withheld=True)
    if ours and (count := len(ours & _keys(delete, repository.download, withheld=False))):
        raise OnesenseError(
            f"This dataset withholds images that {repository.id} has published ({count:,}), and"
            " anyone who can read the repository would still find them in its history. Nothing was"
            " sent. Add `--history erase` to delete every earlier version for good, or"
            " `--history keep`."
        )


def _keys(names: Iterable[str], read: Callable[[str], bytes], *, withheld: bool) -> set[object]:
    shards = (pa.BufferReader(read(name)) for name in names if name.startswith(f"data/{VERDICTS}/"))
    return {
        tuple(row[column] for column in _KEY)
        for shard in shards
        for row in pq.read_table(shard, columns=[*_KEY, "withheld"]).to_pylist()
        if bool(row["withheld"]) == withheld
    }
