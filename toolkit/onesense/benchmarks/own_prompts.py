"""Cases for prompts that users bring."""

from pathlib import Path

from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.inventory import Inventory
from onesense.core.nouns import Case, Reading
from onesense.core.tables import read_list
from onesense.detection import detect_if_readable


def stated_case(text: str, question: str = "") -> Case:
    """A prompt with one reading: its question, or itself."""
    reading = Reading(
        id="stated",
        kind="stated",
        group="stated",
        description=question or text,
        question=question or f'Does the image show "{text}"?',
        phrase=text,
    )
    return Case(
        id=f"{text} | {question}" if question else text,
        text=text,
        type="question" if question else "prompt",
        readings=(reading,),
        meant=(reading.id,),
    )


def own_case(text: str, senses: Inventory) -> Case:
    """A listed word gets its senses, and any other prompt what detection finds in it."""
    if readings := senses.get(text.casefold()):
        return Case(text.casefold(), text, "homonym", readings)
    if found := detect_if_readable(text):
        readings = tuple(reading for ambiguity in found for reading in ambiguity.readings)
        return Case(text, text, found[0].kind, readings)
    return stated_case(text)


def prompt_file_cases(path: Path, senses: Inventory) -> list[Case]:
    cases: dict[str, Case] = {}
    for row in read_list(path, "prompt"):
        text = row.required("prompt")
        limits.check_prompt(text, row.place)
        case = stated_case(text, row["question"]) if row["question"] else own_case(text, senses)
        cases.setdefault(case.id, case)
    if not cases:
        raise OnesenseError(f"{path} holds no prompts.")
    return list(cases.values())
