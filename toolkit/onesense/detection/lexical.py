"""Homonyms whose sense the rest of the prompt does not settle."""

from collections.abc import Iterator
from itertools import pairwise

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.homonyms import Homonym, Lean, homonym_of, homonyms
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.realisation import either
from onesense.detection.scene import Scene, cue_forms, read_scene
from onesense.detection.tokens import Tag, Token
from onesense.detection.wordlists import words

# How many specific words may stand around a homonym, as the subject and as a prop, before readers
# assume a sense that no listed cue points to.
_MOST_DETAIL = {Lean.EVEN: (12, 5), Lean.LEANING: (3, 2)}


def find_homonyms(parsed: Parse) -> Iterator[Ambiguity]:
    scene = read_scene(parsed)
    free = {token.start for token in _free_nouns(parsed)}
    for token in scene.content:
        homonym = homonym_of(token)
        if homonym is None or _is_settled_by_cues(homonym, token, scene):
            continue
        if _ends_a_name(parsed, token) or _is_spelled_out(parsed, token, homonym):
            continue
        stands_alone = scene.depicted == {token.lemma} and not parsed.has_lettering
        if stands_alone or (token.start in free and _is_sparse(homonym, token, scene)):
            yield _ambiguity(parsed, token, homonym, scene)


def _free_nouns(parsed: Parse) -> Iterator[Token]:
    """Nouns that grammar has not tied to one sense, as it has in "bass guitar" or "bank of fog"."""
    for index, outer in parsed.nouns():
        if parsed.at(index - 1).text in ("no", "without") or _has_fixed_role(parsed, index):
            continue
        for phrase in filter(None, (outer, outer.complement)):
            if phrase.among("depicting"):
                yield from phrase.kind_words[-1:]
            if not phrase.among("medium") and not is_narrowed(phrase):
                yield phrase.head
    for token, following in pairwise(parsed.tokens):
        if following.text in ("shaped", "themed", "inspired"):
            yield token


def _has_fixed_role(parsed: Parse, index: int) -> bool:
    """Whether a noun is a material, a garment or a medium by its place: "made of glass"."""
    before, link, noun = (parsed.at(index - step) for step in (2, 1, 0))
    if before.text in ("made", "carved", "built") and link.text in ("of", "out of", "from"):
        return noun.among("material")
    if link.text == "in" and noun.opener is None and noun.among("material"):
        return True  # "a bust in marble"
    if before.is_person and link.text == "in" and noun.among("garment"):
        return True
    return noun.among("publication") and any(token.is_style for token in noun.modifiers)


def _ends_a_name(parsed: Parse, token: Token) -> bool:
    """Whether the word is the last of a name such as "Times Square"."""
    if not parsed.is_proper_name(token):
        return False
    before = parsed.between(0, token.start)[-1]
    return before.tag in (Tag.NOUN, Tag.ADJECTIVE) and parsed.prompt[before.start].isupper()


def _is_spelled_out(parsed: Parse, token: Token, homonym: Homonym) -> bool:
    """Whether the word before is a cue that a sense's own phrase uses: "a wax seal"."""
    before = parsed.between(0, token.start)[-1:]
    return any(
        word.text in homonym.cues.get(sense.id, ()) and word.text in sense.phrase.split()
        for word in before
        for sense in homonym.senses
        if not word.among("weak_cue")
    )


def is_narrowed(phrase: Phrase) -> bool:
    """A material or a person as owner fits most senses, and so counts only where it is a cue."""
    owner = phrase.possessor
    return (
        any(not (token.among("neutral") or token.among("material")) for token in phrase.kind_words)
        or phrase.complement is not None
        or (owner is None and phrase.is_possessed and phrase.among("body_part"))
        or (owner is not None and not (owner.among("neutral") or owner.is_person))
    )


def cued_senses(homonym: Homonym, token: Token, scene: Scene) -> dict[str, frozenset[str]]:
    """For each sense that the rest of the scene points to, the words that do."""
    others = scene.bearing_on(token, scene.content)
    forms = {form for other in others for form in cue_forms(other)}
    return homonym.cued_by(forms - cue_forms(token))


def _is_settled_by_cues(homonym: Homonym, token: Token, scene: Scene) -> bool:
    found = cued_senses(homonym, token, scene)
    # Another homonym is no firmer ground than this one: "nuts and chips".
    others = scene.bearing_on(token, scene.content)
    unsure = {other.lemma for other in others if _is_even_homonym(other)}
    if len(every := set().union(*found.values())) == 1 and every <= words("weak_cue") | unsure:
        # A common setting can confirm the sense that readers lean to, but not overturn it.
        return homonym.lean is not Lean.EVEN and homonym.usual in found
    best, second = sorted([*map(len, found.values()), 0, 0], reverse=True)[:2]
    # One cue each way is a real conflict; several each way only shows that the lists overlap.
    return best > second or best > 1


def _is_sparse(homonym: Homonym, token: Token, scene: Scene) -> bool:
    """Whether the scene says too little for a reader to assume a sense."""
    if homonym.lean not in _MOST_DETAIL:
        return False
    detail = len({other.lemma for other in scene.bearing_on(token, scene.specific)})
    as_subject, as_prop = _MOST_DETAIL[homonym.lean]
    return detail <= (as_subject if token is scene.subject else as_prop)


def _is_even_homonym(token: Token) -> bool:
    homonym = homonyms().get(token.lemma)
    return token.tag is Tag.NOUN and homonym is not None and homonym.lean is Lean.EVEN


def _ambiguity(parsed: Parse, token: Token, homonym: Homonym, scene: Scene) -> Ambiguity:
    readings = homonym.readings
    choices = either([sense.phrase for sense in readings])
    question = f'Which "{homonym.word}" do you mean: {choices}?'
    span = parsed.prompt[token.start : token.end]
    cued = cued_senses(homonym, token, scene)
    favoured = next(iter(cued)) if len(cued) == 1 else homonym.usual
    likeliest = homonym.reading(favoured) or readings[0]
    return Ambiguity(
        "lexical", span, token.start, token.end, question, readings, likeliest=likeliest
    )
