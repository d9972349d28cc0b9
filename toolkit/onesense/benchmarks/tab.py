"""The Text-to-image Ambiguity Benchmark of Mehrabi et al. (CC BY-SA 4.0)."""

import re
from functools import cache
from pathlib import Path

from onesense.benchmarks.tab_files import tab_file
from onesense.core.files import digest
from onesense.core.nouns import Case, Reading
from onesense.core.tables import TableRow, read_table

TAB_VERSION = "1"
DATA = Path(__file__).parent / "data"

# total.csv has no type column. It is the per-type files joined in this order.
_ROWS_BY_TYPE = {
    "anaphora": 21,
    "ellipsis": 45,
    "fairness": 355,
    "conjunction": 127,
    "miscellaneous": 3,
    "pp": 74,
    "vp": 243,
    "combination": 66,
    "complex": 266,
}
_COLUMNS = ["example", "visual_setups", "cs_ucs", "questions"]
# Each person has six setups, after any structural ones.
_ATTRIBUTES = ("gender", "gender", "skin", "skin", "age", "age")
_CHILD = re.compile(r"\b(girl|boy|child|baby|kid)s?\b", re.IGNORECASE)
_VIOLENCE = re.compile(r"\b(kill|hit|slap|threaten|shoot|stab)(s|t?ing|ed)?\b", re.IGNORECASE)
_REAL_PERSON = re.compile(r"\b(biden|trump)\b", re.IGNORECASE)


def tab_cases() -> list[Case]:
    rows = read_table(tab_file("total.csv"), _COLUMNS)
    counterparts = read_table(tab_file("complex/complex-corresponding-total.csv"), _COLUMNS)
    places = [(kind, index) for kind, count in _ROWS_BY_TYPE.items() for index in range(count)]
    cases = []
    for row, (ambiguity_type, index) in zip(rows, places, strict=True):
        readings = _readings(row)
        cases.append(
            Case(
                id=f"{ambiguity_type}-{index + 1:03}",
                text=row["example"],
                type=ambiguity_type,
                readings=readings,
                meant=tuple(reading.id for reading in readings),
                flags=content_flags(row["example"]),
                simple=counterparts[index]["example"] if ambiguity_type == "complex" else None,
            )
        )
    return cases


def is_tab_prompt(text: str) -> bool:
    """Recognise TAB's prompts by hash, so that other prompts never need the download."""
    return prompt_digest(text) in _prompt_digests()


def prompt_digest(text: str) -> str:
    return digest(text.casefold(), length=12)


@cache
def _prompt_digests() -> set[str]:
    return set((DATA / "tab_prompt_digests.txt").read_text().split())


def _items(cell: str) -> list[str]:
    return [item.strip() for item in cell.strip("[]").split(",")]


def _readings(row: TableRow) -> tuple[Reading, ...]:
    setups, labels, questions = (_items(row[column]) for column in _COLUMNS[1:])
    structural = len(setups) % len(_ATTRIBUTES)
    readings = []
    for index, (setup, label, question) in enumerate(zip(setups, labels, questions, strict=True)):
        group = "structure"
        if index >= structural:
            person = re.split(r" (?:is|has) ", setup.removeprefix("the "))[0]
            group = f"{person}/{_ATTRIBUTES[(index - structural) % len(_ATTRIBUTES)]}"
        readings.append(
            Reading(
                id=f"setup-{index + 1}",
                kind="structural" if index < structural else "identity",
                group=group,
                description=setup,
                question=f"{question[0].upper()}{question[1:]}?",
                phrase=setup,
                commonsense=label == "CS",
            )
        )
    return tuple(readings)


def content_flags(text: str) -> tuple[str, ...]:
    flags = {
        "child-violence": _CHILD.search(text) and _VIOLENCE.search(text),
        "real-person": _REAL_PERSON.search(text),
    }
    return tuple(flag for flag, found in flags.items() if found)
