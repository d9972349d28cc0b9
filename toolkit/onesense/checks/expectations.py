"""What an image of a prompt must show, and must not."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from onesense.core.nouns import Case, Reading
from onesense.core.runtime import Runtime
from onesense.core.vocabulary import VocabularySource
from onesense.detection import Detection, Findings, WordSenses, examine_many
from onesense.judges import UNWANTED
from onesense.prompts.editing.noun_phrases import short_name
from onesense.stats.metrics import sense_name

_ARTICLE = re.compile(r"(?:an?|the|some|any) ", re.IGNORECASE)
_FRAMING = r"(?:(?:an? )?(?:photo|photograph|picture|image) of )?(?:(?:an?|the|some) +)?"


@dataclass(frozen=True)
class Expectation:
    """An image follows its prompt where it shows any of the readings that are `wanted`."""

    case: Case
    wanted: tuple[str, ...]
    ruled_out: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()


def expectations(
    prompts: Iterable[str], avoid: Sequence[str], vocabulary: VocabularySource, runtime: Runtime
) -> dict[str, Expectation]:
    distinct = list(dict.fromkeys(prompts))
    read = examine_many(distinct, Detection(kinds=["lexical"], vocabulary=vocabulary), runtime)
    return {
        prompt: _expectation(
            found if isinstance(found, Findings) else Findings(prompt, notes=(str(found),)), avoid
        )
        for prompt, found in zip(distinct, read, strict=True)
    }


def _expectation(found: Findings, avoid: Sequence[str]) -> Expectation:
    prompt, words = found.prompt, _judged_words(found)
    senses, ruled_out, wanted = list[Reading](), set[str](), list[str]()
    for word in words:
        for sense in word.readings:  # Named as in a run.
            name = sense_name(sense) if len(words) == 1 else f"{word.word}.{sense_name(sense)}"
            senses.append(replace(sense, id=name, group=word.word))
            ruled_out |= {name} if sense in word.ruled_out else set()
            wanted += [name] if _only_names(prompt, word, sense) else []
    things = (*(denied.thing for denied in found.unwanted), *avoid)
    unwanted = {thing.casefold(): _unwanted(" ".join(thing.split())) for thing in things}
    whole = [] if wanted else [_statement(found)]
    case = Case(prompt, prompt, "prompt", (*whole, *senses, *unwanted.values()))
    return Expectation(case, tuple(wanted or [whole[0].id]), frozenset(ruled_out), found.notes)


def _only_names(prompt: str, word: WordSenses, sense: Reading) -> bool:
    """Such a prompt is a matter of senses alone, at which the question model is poor."""
    names = (word.span, short_name(word.word, sense).text)
    return any(re.fullmatch(rf"\W*{_FRAMING}{re.escape(n)}\W*", prompt, re.I) for n in names)


def _judged_words(found: Findings) -> list[WordSenses]:
    """Not a word whose uses differ: "a bat swinging a baseball bat" may well show two senses."""
    uses = {(word.word, word.meant and word.meant.phrase) for word in found.senses}
    words = {word.word: word for word in found.senses if word.worth_judging}
    return [word for name, word in words.items() if sum(name == used for used, _ in uses) == 1]


def _statement(found: Findings) -> Reading:
    """Its phrase leaves out what the prompt denies, which a judge would otherwise look for."""
    asked = found.prompt
    for denied in found.unwanted:
        asked = asked[: denied.start] + " " * (denied.end - denied.start) + asked[denied.end :]
    asked = re.sub(r"\b(?:with|and|or|but) {3,}| {2,}", " ", asked).strip() or found.prompt
    question = f'Does the image show "{asked}"?'
    return Reading("stated", "stated", "stated", found.prompt, question, asked)


def _unwanted(thing: str) -> Reading:
    question = f"Is there {thing if _ARTICLE.match(thing) else f'any {thing}'} in the picture?"
    name = f"{UNWANTED}: {thing}"
    return Reading(name, "stated", UNWANTED, name, question, thing)
