"""What a prompt says is not to be drawn: "no cars", "without a hat", "not the animal"."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from onesense.detection.ambiguity import Unwanted
from onesense.detection.lexicon import look_up, words
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.tokens import Tag, Token

_HAVING = (
    "wear(?:s|ing)?|hold(?:s|ing)?|carry(?:ing)?|hav(?:e|ing)|show(?:s|ing)?|contain(?:s|ing)?"
)
_ADDING = "includ(?:es?|ing)|add(?:ing)?|draw(?:ing)?|us(?:e|ing)|put|want|depict|feature"
# What stands just before a denied noun phrase, or is its first word.
_DENIES = re.compile(
    rf"""(?<![\w-])(?:
        (?P<correction>not|nothing[ ]to[ ]do[ ]with|instead[ ]of|rather[ ]than)
      | (?:(?:do(?:es)?|is|are)n['’]?t|not|never|without)[ ](?:{_HAVING}|{_ADDING})
      | (?:is|are)n['’]t | without | w/o | neither | avoid | exclud(?:e|ing)
      | (?:free|devoid)[ ]of | no[ ](?:signs?|traces?)[ ]of | no | zero
    )\W*?[ (\[]*\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_NOBODY = re.compile(r"(?<![\w-])(?:nobody|no[ -]one)\b(?! else)", re.IGNORECASE)
_NO_THING = frozenset({"longer", "more", "less", "matter", "other", "else", "extra", "need", "way"})
_REACH = 24


@dataclass(frozen=True, slots=True)
class Denial:
    """`prompt[start:end]` denies `thing`. One that `corrects` says what a word does not mean."""

    start: int
    end: int
    thing: str
    head: str
    corrects: bool = False
    is_absent: bool = True


def is_denied(token: Token, denials: Iterable[Denial]) -> bool:
    return any(denial.start <= token.start < denial.end for denial in denials)


def find_denials(parsed: Parse) -> list[Denial]:
    """In the scene, and in a negative section or `--no`."""
    found = [denial for noun in parsed.nouns for denial in _denied_from(noun)]
    in_scene = {token.start for token in parsed.tokens}
    found += [
        Denial(*match.span(), "people", "people")
        for match in _NOBODY.finditer(parsed.syntax.prose)
        if match.start() in in_scene and not match[0].istitle()
    ]
    for part in (part for part in parsed.syntax.parts if part.excludes):
        heading = re.match(r"\W+(?:no|neg|negative)\b|negative[^:=]*[:=]|", part.text, re.I)
        assert heading
        found += listed_denials(part.text[heading.end() :], part.start + heading.end())
    return sorted(found, key=lambda denial: denial.start)


def listed_denials(negative_prompt: str, offset: int = 0) -> Iterator[Denial]:
    """Such lists are mostly faults, like "extra fingers", which are no things to look for."""
    for item in re.finditer(r"[^\W\d_]+(?:[ -][^\W\d_]+)*", negative_prompt):
        thing = re.sub(r"^(?:an?|the|no|any) ", "", item[0], flags=re.IGNORECASE)
        last = thing.split()[-1].casefold()
        head = look_up(last).noun or last
        is_thing = head in words("concrete") - words("body_part") and thing.casefold() == last
        yield Denial(offset + item.start(), offset + item.end(), thing, head, is_absent=is_thing)


def unwanted_things(parsed: Parse, denials: list[Denial]) -> tuple[Unwanted, ...]:
    """Not the hat of "a man without a hat and a boy in a hat", which the picture needs."""
    asked_for = {token.lemma for token in parsed.tokens if not is_denied(token, denials)}
    nouns = (noun for noun in parsed.nouns if noun.head.lemma in asked_for)
    if any(noun.is_person for noun in nouns):  # "A woman in a street with no people"
        asked_for |= {"people", "person", "human"}
    things = {
        denial.thing.casefold(): Unwanted(
            parsed.prompt[denial.start : denial.end], denial.start, denial.end, denial.thing
        )
        for denial in reversed(denials)
        if denial.is_absent and (denial.head not in asked_for or " " in denial.thing)
    }
    return tuple(reversed(things.values()))


def _denied_from(noun: Phrase) -> Iterator[Denial]:
    """The noun if it is denied, and those listed with it: "no cars or people"."""
    parsed, prose = noun.parsed, noun.parsed.syntax.prose
    if noun.complement and noun.head.lemma in ("sign", "trace"):
        noun = noun.complement
    first = parsed.between(noun.start, noun.end)[0]
    opens = first.end if first.text in ("no", "zero", "neither") else noun.start
    cue = _DENIES.search(prose, max(opens - _REACH, 0), opens)
    if not cue or re.search(r"[,.;:\n]", cue[0]) or _is_part_of_a_name(parsed, cue, noun):
        return
    start, corrects = cue.start(), bool(cue["correction"])
    for phrase in (noun, *_listed_after(noun)):
        tokens = parsed.between(max(opens, phrase.start), phrase.end)
        own = [token for token in tokens if token is not phrase.opener]
        if not own:
            continue
        thing = " ".join(prose[own[0].start : phrase.end].split())
        if _NO_THING.isdisjoint(token.text for token in own) and own[0].is_word:
            is_definite = phrase.is_possessed or phrase.article == "the"
            is_absent = not (phrase.among("abstract") or (corrects and is_definite))
            is_absent &= not phrase.head.is_style or phrase.text in ("logo", "logos")
            yield Denial(start, phrase.end, thing, phrase.head.lemma, corrects, is_absent)
        start = phrase.end + len(prose[phrase.end :]) - len(prose[phrase.end :].lstrip(", "))


def _is_part_of_a_name(parsed: Parse, cue: re.Match[str], noun: Phrase) -> bool:
    """As in "a no parking sign", "No Country for Old Men" and "Rebel Without a Cause"."""
    before = parsed.between(0, cue.start())[-1:]
    if before and before[0].text in ("a", "an", "the"):
        return True
    return cue[0][0].isupper() and any(map(parsed.is_proper_name, noun.own_tokens))


def _listed_after(noun: Phrase) -> list[Phrase]:
    """After a comma or "and" the scene may go on, so those count only in a list of bare nouns."""
    listed: list[Phrase] = []
    sure = 0
    while True:
        link = noun.at(2) if noun.next.tag is Tag.COMMA and not noun.at(2).is_noun else noun.next
        noun = link.next
        if not noun.is_noun or link.text not in (",", "and", "or", "nor"):
            return listed[:sure]
        is_bare = not (noun.opener or noun.adjectives)
        if link.text in (",", "and") and not is_bare and noun.next.text != "or":
            return listed[:sure]
        listed.append(noun)
        ends_list = link.text == "and" and len(listed) == 1 and noun.next.is_break
        if link.text in ("or", "nor") or ends_list:
            sure = len(listed)
