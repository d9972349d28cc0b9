"""Selecting the senses of another language that make a translation benchmark."""

from dataclasses import asdict
from pathlib import Path

from onesense.benchmarks import translated
from onesense.core.files import write_atomically
from onesense.core.inventory import versioned_inventory
from onesense.core.runtime import Runtime
from onesense.core.tables import to_csv
from onesense.prompts.resolving import rewriter_for
from onesense.prompts.rewriting_options import Rewriting


def back_translate(
    out: str | Path,
    equivalents: str | Path | None = None,
    *,
    senses: str | Path | None = None,
    rewriting: Rewriting = Rewriting(),
    runtime: Runtime | None = None,
) -> int:
    """Write the equivalents that come back as their homonym to a benchmark file, and count them.

    Without a file of equivalents, the inventory's Russian ones are tried.
    """
    inventory, _ = versioned_inventory(senses)
    candidates = translated.russian_equivalents(inventory)
    if equivalents:
        candidates = translated.read_equivalents(Path(equivalents), inventory)
    rewriter = rewriter_for(rewriting, runtime or Runtime(), "translator")
    kept = translated.keep_back_translated(candidates, inventory, rewriter.translate)
    write_atomically(Path(out), to_csv(translated.COLUMNS, map(asdict, kept)).encode("utf-8-sig"))
    return len(kept)
