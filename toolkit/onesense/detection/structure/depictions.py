"""A place that may be inside a picture or around it: "a poster of a fox in a kitchen"."""

from collections.abc import Iterator

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.realisation import Claim, claim, full_name
from onesense.detection.structure.clauses import structural
from onesense.detection.tokens import Token


def find_depictions(parsed: Parse) -> Iterator[Ambiguity]:
    for index, noun in parsed.nouns():
        preposition, place = parsed.at(index + 1), parsed.at(index + 2)
        if preposition.text not in ("in", "on", "under", "above") or not place.is_noun:
            continue
        if place.head.is_style or place.among("scenery", "abstract", "garment", "material"):
            continue
        if (frame := _frame(parsed, index)) is None:
            continue
        # "A painting of a fox in a wood" names the medium; on a wall, the painting is an object.
        is_object = frame.among("display_piece") and not place.among("place")
        is_indoors = frame.among("display_piece") and place.among("enclosure")
        if is_object or is_indoors or (frame.among("medium") and _is_hung_in(place, frame)):
            where = f"{preposition.text} {full_name(place)}"
            claims = [claim(noun.complement or noun, where), Claim(f"the {frame.text}", where)]
            yield structural(parsed, "depiction", preposition.start, place.end, claims)


def _frame(parsed: Parse, index: int) -> Token | None:
    """The word before "of", which the parser drops where it names a medium."""
    noun = parsed.at(index)
    if noun.complement:
        return noun.head
    dropped = parsed.between(parsed.at(index - 1).end, noun.start)
    return dropped[-2] if len(dropped) > 1 and dropped[-1].text == "of" else None


def _is_hung_in(place: Phrase, frame: Token) -> bool:
    return place.among("display_place") and frame.lemma in ("painting", "picture", "drawing")
