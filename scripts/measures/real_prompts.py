"""People's own prompts: the shared ones, in two halves, and a fresh sample if there is one."""

import hashlib
import os
from pathlib import Path

from measures import DATA
from onesense.core.tables import read_table

FIGURES = ()


def real_prompts(*, held_out: bool | None = None) -> list[str]:
    """One half, or both. Detection is fitted to both, so neither gives it a blind figure."""
    rows = read_table(DATA / "real_prompts" / "prompts.csv", ["prompt"])
    return [row["prompt"] for row in rows if held_out in (None, is_held_out(row["prompt"]))]


def fresh_prompts() -> list[str]:
    """The lines of $ONESENSE_FRESH_PROMPTS that are not shared. Nothing may be fitted to them."""
    if not (path := os.environ.get("ONESENSE_FRESH_PROMPTS")):
        return []
    seen = {_letters(prompt) for prompt in real_prompts()}
    lines = {_letters(line): line for line in Path(path).read_text(encoding="utf-8").splitlines()}
    return [line for letters, line in lines.items() if letters and letters not in seen]


def _letters(prompt: str) -> str:
    """People resubmit a prompt with only its case or punctuation changed."""
    return "".join(filter(str.isalnum, prompt.casefold()))


def is_held_out(prompt: str) -> bool:
    return hashlib.sha256(f"12:{prompt}".encode()).digest()[0] % 2 == 1


def prompt_hash(prompt: str) -> str:
    """Names a prompt in a file of labels, since the prompts may not be copied."""
    return hashlib.sha256(prompt.encode()).hexdigest()[:12]
