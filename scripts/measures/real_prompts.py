"""People's own prompts: the shared ones, in two halves, and a fresh sample if there is one."""

import csv
import hashlib
import os
from pathlib import Path

from measures import DATA

FIGURES = ()


def real_prompts(file: str = "prompts", *, held_out: bool | None = None) -> list[str]:
    """One half, or both. Questions about structure were fitted to both, and about words to one."""
    with (DATA / "real_prompts" / f"{file}.csv").open(encoding="utf-8", newline="") as table:
        prompts = [row["prompt"] for row in csv.DictReader(table)]
    return [prompt for prompt in prompts if held_out in (None, is_held_out(prompt))]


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
