"""Cases for prompts that users bring, whether to draw them or with images made elsewhere."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from onesense.benchmarks.prompt_rows import PromptRow
from onesense.benchmarks.prompt_senses import PromptSenses, find_reading
from onesense.benchmarks.tab import is_tab_prompt, tab_cases
from onesense.core.errors import OnesenseError
from onesense.core.inventory import Inventory
from onesense.core.nouns import Case, Reading
from onesense.core.vocabulary import BUILT_IN, Vocabulary

logger = logging.getLogger(__name__)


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


def cases_of_rows(
    rows: Sequence[PromptRow],
    inventory: Inventory,
    stored: Sequence[Case] = (),
    *,
    to_clarify: bool = False,
    vocabulary: Vocabulary = BUILT_IN,
) -> list[tuple[Case, str | None]]:
    """Each row's case, and the id of the reading that the row intends, if any.

    A prompt that is among the `stored` cases keeps its readings. With `to_clarify`, one that has
    no homonym in doubt takes its open structure and looks, for a strategy to ask about.
    """
    senses = PromptSenses(inventory, vocabulary, to_clarify=to_clarify)
    alike: dict[tuple[str, str], list[PromptRow]] = defaultdict(list)
    for row in rows:
        alike[row.prompt, row.question].append(row)
    by_id = {case.id: case for case in stored}
    by_text = {c.text: c for c in reversed(stored) if c.readings[0].kind != "stated"}
    tab = _tab_cases_by_text(rows)
    senses.read(row for row in rows if row.prompt not in by_id and row.prompt.casefold() not in tab)
    found: dict[PromptRow, tuple[Case, str | None]] = {}
    ignored: list[PromptRow] = []
    unknown_words: list[str] = []
    for (text, question), group in alike.items():
        row = _combined(group)
        kept = by_id.get(stated_case(text, question).id) or by_text.get(text)
        if not (row.words or row.readings):
            kept = kept or tab.get(text.casefold())
        case = kept or _new_case(row, senses)
        if case.type == "homonym" and not kept:
            # Text encoders tell "Turkey" from "turkey", and only one can have the word as its id.
            names = (case.id,) if text == case.id or (case.id, "") not in alike else ()
            case = replace(case, id=next(n for n in (*names, text, f'"{text}"') if n not in by_id))
            by_id[case.id] = case
        intended = [_intended(case, each, is_kept=kept is not None) for each in group]
        if kept is None and all(intended):
            case = replace(case, meant=tuple(dict.fromkeys(filter(None, intended))))
        if kept and not _honours(kept, row, senses):
            ignored.append(row)
        if not (kept or row.readings):
            unknown_words += [word for word in row.words if not senses.of_word(word)]
        usual = case.meant[0] if len(case.meant) == 1 else None
        found |= {each: (case, meant or usual) for each, meant in zip(group, intended, strict=True)}
    if ignored:
        logger.warning(
            "%s: %r keeps the readings that it has in this run or its benchmark, whatever its"
            " other cells say. Prompts like it: %d.",
            *(ignored[0].place, ignored[0].prompt, len(ignored)),
        )
    warn_of_unknown_words(list(dict.fromkeys(unknown_words)))
    return [found[row] for row in rows]


def warn_of_unknown_words(words: Sequence[str]) -> None:
    if words:
        more = f" and {len(words) - 10:,} more" if len(words) > 10 else ""
        logger.warning(
            "No senses are known for %s%s, so duplicates cannot be measured there. List the senses"
            " in --vocabulary FILE or in a 'readings' column, and use a new folder.",
            *(", ".join(map(repr, words[:10])), more),
        )


def _tab_cases_by_text(rows: Sequence[PromptRow]) -> dict[str, Case]:
    if not any(is_tab_prompt(row.prompt) for row in rows):
        return {}
    try:
        return {case.text.casefold(): case for case in reversed(tab_cases())}
    except OnesenseError as error:
        logger.warning("TAB's prompts are taken as ordinary ones, without its setups. %s", error)
        return {}


def _combined(rows: Sequence[PromptRow]) -> PromptRow:
    """What the rows of one prompt say about it. An empty cell takes the others' value."""
    combined = rows[0]
    for row in rows[1:]:
        combined = replace(
            combined,
            words=combined.words or row.words,
            readings=combined.readings or row.readings,
            intended=combined.intended or row.intended,
        )
        if row.words not in ((), combined.words) or row.readings not in ((), combined.readings):
            raise OnesenseError(
                f"{row.place}: an earlier row gives {row.prompt!r} another 'word' or other"
                " 'readings'. Give them all in one cell, joined by |."
            )
    return combined


def _new_case(row: PromptRow, senses: PromptSenses) -> Case:
    stated = stated_case(row.prompt, row.question)
    readings, is_open = senses.of_row(row)
    if is_open and not row.question:
        if senses.of_word(row.prompt):
            return Case(row.prompt.casefold(), row.prompt, "homonym", readings)
        return Case(row.prompt, row.prompt, "lexical", readings)
    if not row.question and (asked := senses.open_case(row.prompt)):
        return asked
    return replace(stated, readings=(*stated.readings, *readings))


def _intended(case: Case, row: PromptRow, *, is_kept: bool) -> str | None:
    if not row.intended:
        return None
    if reading := find_reading(case.readings, row.intended):
        return reading.id
    options = [reading.id for reading in case.readings if reading.kind != "stated"]
    if is_kept and not options:
        return None
    advice = f"Write one of: {', '.join(options)}" if options else "Give its 'word' or 'readings'"
    raise OnesenseError(
        f"{row.place}: the intended {row.intended!r} is not one of the readings of"
        f" {row.prompt!r}. {advice}."
    )


def _honours(case: Case, row: PromptRow, senses: PromptSenses) -> bool:
    """Whether a case that exists already is what the row's optional cells ask for."""
    if row.question and row.question not in {reading.question for reading in case.readings}:
        return False
    if not (row.words or row.readings or row.intended):
        return True
    asked, _ = senses.of_row(row)
    return {reading.phrase for reading in asked} <= {reading.phrase for reading in case.readings}
