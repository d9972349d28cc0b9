"""Working answers and risks into a prompt, changing nothing else."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from onesense.core.nouns import Reading
from onesense.core.prompt_syntax import Edit, Syntax
from onesense.detection import Ambiguity, Risk
from onesense.detection.denials import find_denials
from onesense.detection.lexicon import words as word_list
from onesense.detection.phrases import Parse
from onesense.detection.tokens import Tag
from onesense.prompts.editing.edits import Place, add_clause, place_of, qualify, rename
from onesense.prompts.editing.fixes import Change, ChangeKind, Fix
from onesense.prompts.editing.noun_phrases import WORDING, has_word, read_noun_phrase, short_name
from onesense.prompts.editing.steering import merge_negative, rival_terms
from onesense.prompts.questions.answers import (
    Answer,
    Around,
    looks_in,
    own_looks,
    own_name,
    sense_named,
)
from onesense.prompts.rewording.words import words

_LAST_ADJECTIVES = ("skinned", "male")


class _Sense(NamedTuple):
    """A word that is meant as `intended`, and not as any of `rivals`."""

    word: str
    intended: Reading
    rivals: tuple[Reading, ...]


@dataclass(frozen=True)
class _Draft:
    kind: ChangeKind
    edits: Sequence[Edit]
    sense: _Sense | None = None
    is_guess: bool = False

    @property
    def start(self) -> int:
        return self.edits[0].start

    @property
    def end(self) -> int:
        return self.edits[-1].end

    def overlaps(self, other: "_Draft") -> bool:
        return self.start < other.end and other.start < self.end


def settle(
    parsed: Parse,
    answers: Sequence[Answer],
    risks: Iterable[Risk] = (),
    *,
    steer: bool = True,
    negative_prompt: str | None = None,
    wording: int = WORDING,
) -> Fix:
    """A risk that the text can say no more about changes nothing, and gets a note."""
    drafts: list[_Draft] = []
    stated: list[tuple[Answer, _Sense | None]] = []
    for draft, answered in _in_place(parsed, answers, wording):
        if draft.edits and not any(map(draft.overlaps, drafts)):
            drafts.append(draft)
        else:
            stated += [(answer, draft.sense) for answer in answered]
    notes, asked = [], {answer.about.start for answer in answers if answer.about}
    for risk in risks:
        draft = _risk_draft(parsed, risk, wording)
        if draft.edits and not any(map(draft.overlaps, drafts)):
            drafts.append(draft)
        elif risk.start not in asked:
            notes.append(str(risk))
    for answer, sense in stated:
        after = answer.about.end if answer.about else None
        drafts.append(_Draft("statement", [add_clause(parsed, after, _stated(answer))], sense))
    drafts.sort(key=lambda draft: (draft.start, draft.end))
    edits = [edit for draft in drafts for edit in draft.edits]
    wanted = " ".join([_asked_for(parsed), *(edit.text for edit in edits)]) if steer else None
    changes = [_change(parsed.syntax, draft, wanted) for draft in drafts]
    changes = [change for change in changes if change.rivals or change.span != change.replacement]
    negative = merge_negative(negative_prompt, (term for c in changes for term in c.rivals))
    return Fix(parsed.prompt, parsed.syntax.edited(edits), negative, (*changes,), (), (*notes,))


def _in_place(
    parsed: Parse, answers: Sequence[Answer], wording: int
) -> Iterator[tuple[_Draft, list[Answer]]]:
    """A draft has no edits where its answers cannot stand in the span's place."""
    looks = defaultdict(list)
    for answer in answers:
        about = answer.about
        if about and about.kind == "lexical" and parsed.syntax.is_prose(about.start, about.end):
            yield _sense_draft(parsed, about, answer, wording), [answer]
        elif described := _looks(parsed.syntax, answer):
            looks[described[0]].append((*described[1], answer))
        else:
            yield _Draft("statement", ()), [answer]
    for person, given in looks.items():
        before = sorted(dict.fromkeys(w for each, _, _ in given for w in each), key=_adjective_rank)
        after = [word for _, each, _ in given for word in each]
        place = place_of(parsed, *person)
        edits = [] if after and place.modifies_next else qualify(place, before, after)
        yield _Draft("identity", edits), [answer for *_, answer in given]


def _sense_draft(parsed: Parse, about: Ambiguity, answer: Answer, wording: int) -> _Draft:
    place, intended = place_of(parsed, about.start, about.end), sense_named(about, answer.text)
    if intended is None:
        name, sense = own_name(about.span, answer.text), None
        name = None if name and name.tail and place.modifies_next else name
    else:
        rivals = tuple(reading for reading in about.readings if reading != intended)
        sense = _Sense(about.span, intended, rivals)
        name = short_name(about.span, intended, wording)
        place = _with_rivals_kind(place, sense)
        if answer.text not in (intended.phrase, intended.description):  # "the wooden one"
            said = [w for w in words(answer.text) if w in word_list("material", "colour")]
            name = replace(name, modifiers=tuple(dict.fromkeys([*said, *name.modifiers])))
        # Someone who picked a phrase gets it, where it has their word and the sentence has room.
        is_whole = wording < WORDING or has_word(intended.phrase, about.span)
        if not answer.is_guess and answer.text == intended.phrase and place.is_plain and is_whole:
            name = read_noun_phrase(intended.phrase)
    if name is None or (place.is_verb and not place.is_whole_prompt):
        return _Draft("lexical", (), sense)
    kept = Edit(about.start, about.end, about.span)
    edits = rename(place, name) or (_more_fully(place, name.text, intended) if intended else [])
    return _Draft("lexical", edits or [kept], sense, answer.is_guess)


def _more_fully(place: Place, name: str, sense: Reading) -> list[Edit]:
    """Where the name is there already, the phrase may add to it: "a wooden baseball bat"."""
    phrase = read_noun_phrase(sense.phrase)
    return rename(place, phrase) if name in phrase.text and not phrase.tail else []


def _with_rivals_kind(place: Place, sense: _Sense) -> Place:
    """Whoever means the animal by "a baseball bat" does not mean its "baseball" either."""
    names = (short_name(sense.word, rival) for rival in sense.rivals)
    kinds = {word for name in names for word in name.modifiers[-1:]}
    kinds -= set(short_name(sense.word, sense.intended).modifiers)
    last = place.modifiers[-1] if place.modifiers else None
    if last and last.tag is Tag.NOUN and last.text in kinds and not last.among("material"):
        return place.with_last_modifier() or place
    return place


def _risk_draft(parsed: Parse, risk: Risk, wording: int) -> _Draft:
    place = place_of(parsed, risk.start, risk.end)
    name, edits = short_name(risk.span, risk.intended, wording), []
    # "A cricket bat" says more than the name would.
    kinds = {token.text for token in place.modifiers[-1:] if token.tag is Tag.NOUN}
    is_narrower = kinds.difference(name.modifiers) or place.following.text == "of"
    if parsed.syntax.is_prose(risk.start, risk.end) and not (is_narrower or place.is_verb):
        edits = rename(place, name) or _more_fully(place, name.text, risk.intended)
    return _Draft("risk", edits, _Sense(risk.span, risk.intended, (risk.rival,)))


def _looks(syntax: Syntax, answer: Answer) -> tuple[tuple[int, int], Around] | None:
    """Where the person that an answer describes stands, and the words for before and after them."""
    about, statement = answer.about, looks_in(answer.text)
    around: Around | None = ((statement[1],), ()) if statement else None
    if about and about.kind == "identity":
        around = around or own_looks(about.span, answer.text)
        mentions = [] if about.span.casefold().startswith("some") else [(about.start, about.end)]
    else:
        person = rf"\b{re.escape(statement[0])}\b" if statement else "(?!)"
        mentions = [match.span() for match in re.finditer(person, syntax.prose, re.IGNORECASE)]
    if around and any(around) and len(mentions) == 1 and syntax.is_prose(*mentions[0]):
        return mentions[0], around
    return None


def _stated(answer: Answer) -> str:
    """After the scene, "she has a scar" would be about whoever was named last."""
    about = answer.about
    if not about or about.kind != "identity":
        return answer.text
    person = f"the {about.span.casefold()}"
    if around := own_looks(about.span, answer.text):
        return " ".join([person, "is", *around[0], *around[1]])
    return re.sub(r"^(?:she|he)\b", lambda _: person, answer.text, flags=re.IGNORECASE)


def _adjective_rank(adjective: str) -> int:
    return next((n for n, last in enumerate(_LAST_ADJECTIVES, 1) if adjective.endswith(last)), 0)


def _asked_for(parsed: Parse) -> str:
    """The prompt, less what it lists or names as not wanted."""
    text = "".join(" " * len(p.text) if p.excludes else p.text for p in parsed.syntax.parts)
    for denial in find_denials(parsed):
        text = text[: denial.start] + " " * (denial.end - denial.start) + text[denial.end :]
    return text


def _change(syntax: Syntax, draft: _Draft, wanted: str | None) -> Change:
    start, end, sense = draft.start, draft.end, draft.sense
    edited = syntax.edited(draft.edits)
    replacement = edited[start : len(edited) - (len(syntax.text) - end)]
    rivals = rival_terms(*sense, wanted) if sense and wanted is not None else ()
    span = syntax.text[start:end]
    return Change(draft.kind, span, start, end, replacement, rivals, draft.is_guess)
