"""The homonym benchmark: each word of an inventory is a one-word prompt."""

from onesense.core.inventory import Inventory
from onesense.core.nouns import Case


def homonym_cases(senses: Inventory, case_type: str = "homonym") -> list[Case]:
    return [Case(word, word, case_type, readings) for word, readings in senses.items()]
