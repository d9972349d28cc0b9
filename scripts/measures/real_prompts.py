"""People's own prompts, split once into a half to develop on and a half to measure on."""

import hashlib

from measures import DATA
from onesense.core.tables import read_table

FIGURES = ()


def real_prompts(*, held_out: bool) -> list[str]:
    """One half. No rule, list or weight may be fitted to the held-out one."""
    rows = read_table(DATA / "real_prompts" / "prompts.csv", ["prompt"])
    return [row["prompt"] for row in rows if is_held_out(row["prompt"]) == held_out]


def is_held_out(prompt: str) -> bool:
    return hashlib.sha256(f"12:{prompt}".encode()).digest()[0] % 2 == 1


def prompt_hash(prompt: str) -> str:
    """Names a prompt in a file of labels, since the prompts may not be copied."""
    return hashlib.sha256(prompt.encode()).hexdigest()[:12]
