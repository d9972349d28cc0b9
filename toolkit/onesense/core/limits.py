"""The largest inputs that are accepted. Each is far above real use."""

from onesense.core.errors import OnesenseError

PROMPT_CHARACTERS = 5_000
TABLE_BYTES = 256 * 2**20
TABLE_ROWS = 1_000_000
SEED_COUNT = 10_000
LARGEST_SEED = 2**63 - 1
IMAGE_SIDE = 8_192
IMAGE_PIXELS = IMAGE_SIDE**2
IMAGE_TEXT_BYTES = 64 * 2**20
PLANNED_PROMPTS = 5_000_000


def check_limit(what: str, value: int, limit: int) -> None:
    if value > limit:
        raise OnesenseError(f"{what}: {value:,} is past the limit of {limit:,}.")


def check_prompt(text: str, where: str = "The prompt") -> None:
    check_limit(f"{where} has too many characters", len(text), PROMPT_CHARACTERS)
