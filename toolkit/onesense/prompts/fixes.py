"""A prompt with its open points settled in place, and the record of what changed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from onesense.core.nouns import Reading
from onesense.core.prompt_syntax import Edit, apply_edits, is_prose, prose_only
from onesense.detection import Ambiguity, Risk
from onesense.detection.ambiguity import AmbiguityJson
from onesense.detection.tokens import Tag
from onesense.prompts.answers import Answer, looks_in, own_name, sense_named
from onesense.prompts.clauses import add_clause
from onesense.prompts.noun_phrases import read_noun_phrase, short_name
from onesense.prompts.replacing import Place, place_of, qualify, rename
from onesense.prompts.steering import merge_negative, rival_terms

ChangeKind = Literal["lexical", "risk", "identity", "statement", "expansion"]
_ADJECTIVE_ORDER = ("young", "old", "skinned", "male")


class ChangeJson(TypedDict):
    kind: ChangeKind
    span: str
    start: int
    end: int
    replacement: str
    rivals: list[str]


class FixJson(TypedDict):
    prompt: str
    negative_prompt: str | None
    changes: list[ChangeJson]
    unresolved: list[AmbiguityJson]
    notes: list[str]


@dataclass(frozen=True)
class Change:
    """`span`, which is `original[start:end]`, became `replacement`.

    The span takes in an article that had to change. It is empty for an added statement, and equal
    to the replacement where only `rivals` were added to the negative prompt.
    """

    kind: ChangeKind
    span: str
    start: int
    end: int
    replacement: str
    rivals: tuple[str, ...] = ()

    def __str__(self) -> str:
        said = (
            [f'"{self.span}" became "{self.replacement}"'] if self.span != self.replacement else []
        )
        said = said if self.span else [f'"{self.replacement.lstrip(", ")}" was added']
        if self.rivals:
            said.append(f'"{self.span}" is steered away from "{", ".join(self.rivals)}"')
        return "; ".join(said)


@dataclass(frozen=True)
class Fix:
    """What to send to an image model in place of `original`.

    `unresolved` is what is still open, with offsets into `original`. `notes` say what could not be
    done, such as checking a prompt in another language.
    """

    original: str
    prompt: str
    negative_prompt: str | None = None
    changes: tuple[Change, ...] = ()
    unresolved: tuple[Ambiguity, ...] = ()
    notes: tuple[str, ...] = ()

    def as_json(self) -> FixJson:
        return {
            "prompt": self.prompt,
            "negative_prompt": self.negative_prompt,
            "changes": [
                ChangeJson(
                    kind=change.kind,
                    span=change.span,
                    start=change.start,
                    end=change.end,
                    replacement=change.replacement,
                    rivals=list(change.rivals),
                )
                for change in self.changes
            ],
            "unresolved": [ambiguity.as_json() for ambiguity in self.unresolved],
            "notes": list(self.notes),
        }


@dataclass(frozen=True)
class _Sense:
    """A word that is meant as `intended`, and not as any of `rivals`."""

    word: str
    intended: Reading
    rivals: tuple[Reading, ...]


@dataclass(frozen=True)
class _Draft:
    kind: ChangeKind
    edits: Sequence[Edit]
    sense: _Sense | None = None

    @property
    def start(self) -> int:
        return self.edits[0].start

    @property
    def end(self) -> int:
        return self.edits[-1].end

    def overlaps(self, other: "_Draft") -> bool:
        return self.start < other.end and other.start < self.end


def settle(
    prompt: str,
    answers: Sequence[Answer],
    risks: Iterable[Risk] = (),
    *,
    steer: bool = True,
    negative_prompt: str | None = None,
) -> Fix:
    """Work each answer and each risk into the prompt, changing nothing else."""
    drafts: list[_Draft] = []
    stated: list[tuple[Answer, _Sense | None]] = []
    for draft, answered in _in_place(prompt, answers):
        if draft.edits and not any(map(draft.overlaps, drafts)):
            drafts.append(draft)
        else:
            stated += [(answer, draft.sense) for answer in answered]
    for risk in risks:
        if is_prose(prompt, risk.start, risk.end):
            draft = _risk_draft(prompt, risk)
            drafts += [] if any(map(draft.overlaps, drafts)) else [draft]
    for answer, sense in stated:
        after = answer.about.end if answer.about else None
        drafts.append(_Draft("statement", [add_clause(prompt, after, answer.text)], sense))
    drafts.sort(key=lambda draft: (draft.start, draft.end))
    fixed = apply_edits(prompt, [edit for draft in drafts for edit in draft.edits])
    changes = [_change(prompt, draft, fixed if steer else None) for draft in drafts]
    changes = [change for change in changes if change.rivals or change.span != change.replacement]
    rivals = (term for change in changes for term in change.rivals)
    return Fix(prompt, fixed, merge_negative(negative_prompt, rivals), tuple(changes))


def _in_place(prompt: str, answers: Sequence[Answer]) -> Iterator[tuple[_Draft, list[Answer]]]:
    """A draft has no edits where its answers cannot stand in the span's place."""
    looks: dict[tuple[int, int], list[tuple[str, Answer]]] = defaultdict(list)
    for answer in answers:
        about = answer.about
        if about and about.kind == "lexical" and is_prose(prompt, about.start, about.end):
            yield _sense_draft(prompt, about, answer), [answer]
        elif (found := looks_in(answer.text)) and (person := _person(prompt, about, found[0])):
            looks[person].append((found[1], answer))
        else:
            yield _Draft("statement", ()), [answer]
    for person, given in looks.items():
        adjectives = sorted(dict(given), key=_adjective_rank)
        edits = qualify(place_of(prompt, *person), adjectives)
        yield _Draft("identity", edits), [answer for _, answer in given]


def _sense_draft(prompt: str, about: Ambiguity, answer: Answer) -> _Draft:
    place, intended = place_of(prompt, about.start, about.end), sense_named(about, answer.text)
    if intended is None:
        name, sense = own_name(about.span, answer.text), None
    else:
        rivals = tuple(reading for reading in about.readings if reading != intended)
        name, sense = short_name(about.span, intended), _Sense(about.span, intended, rivals)
        place = _with_rivals_kind(place, sense)
        # Someone who picked a phrase gets that phrase, where the sentence has room for it.
        if not answer.is_guess and answer.text == intended.phrase and place.is_plain:
            name = read_noun_phrase(intended.phrase)
    if name is None or (place.is_verb and not place.is_whole_prompt):
        return _Draft("lexical", (), sense)
    return _Draft("lexical", rename(place, name) or [_kept(prompt, about)], sense)


def _with_rivals_kind(place: Place, sense: _Sense) -> Place:
    """Whoever means the animal by "a baseball bat" does not mean its "baseball" either."""
    kinds = {
        word for rival in sense.rivals for word in short_name(sense.word, rival).modifiers[-1:]
    }
    kinds -= set(short_name(sense.word, sense.intended).modifiers)
    last = place.modifiers[-1] if place.modifiers else None
    if last and last.tag is Tag.NOUN and last.text in kinds and not last.among("material"):
        return place.with_last_modifier() or place
    return place


def _risk_draft(prompt: str, risk: Risk) -> _Draft:
    place, name = place_of(prompt, risk.start, risk.end), short_name(risk.span, risk.intended)
    # "A cricket bat" says more than the name would.
    is_narrower = any(
        t.tag is Tag.NOUN and t.text not in name.modifiers for t in place.modifiers[-1:]
    )
    edits = [] if is_narrower or place.is_verb else rename(place, name)
    return _Draft(
        "risk", edits or [_kept(prompt, risk)], _Sense(risk.span, risk.intended, (risk.rival,))
    )


def _kept(prompt: str, found: Ambiguity | Risk) -> Edit:
    return Edit(found.start, found.end, prompt[found.start : found.end])


def _person(prompt: str, about: Ambiguity | None, subject: str) -> tuple[int, int] | None:
    """The noun that a statement about "the nurse" is about, if an adjective can go before it."""
    mentions = [
        m.span() for m in re.finditer(rf"\b{re.escape(subject)}\b", prose_only(prompt), re.I)
    ]
    if about and about.kind == "identity":
        mentions = [] if about.span.casefold().startswith("some") else [(about.start, about.end)]
    return mentions[0] if len(mentions) == 1 and is_prose(prompt, *mentions[0]) else None


def _adjective_rank(adjective: str) -> int:
    return next(rank for rank, ending in enumerate(_ADJECTIVE_ORDER) if adjective.endswith(ending))


def _change(prompt: str, draft: _Draft, steered: str | None) -> Change:
    start, end, sense = draft.start, draft.end, draft.sense
    edited = apply_edits(prompt, draft.edits)
    replacement = edited[start : len(edited) - (len(prompt) - end)]
    rivals: tuple[str, ...] = ()
    if sense and steered:
        rivals = rival_terms(sense.word, sense.intended, sense.rivals, steered)
    return Change(draft.kind, prompt[start:end], start, end, replacement, rivals)
