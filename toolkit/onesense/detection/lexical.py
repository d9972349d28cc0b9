"""What follows from a homonym's chances: its senses, a question about it, or a risk."""

import math
from dataclasses import replace

import numpy as np

from onesense.core.inventory import inventory
from onesense.core.vocabulary import Vocabulary
from onesense.detection.ambiguity import Ambiguity, Findings, Risk, WordSenses
from onesense.detection.confidence import OBVIOUS, confidence_from, scene_evidence
from onesense.detection.lexicon import look_up
from onesense.detection.realisation import either
from onesense.detection.sense_chances import SURE, Chances, chances_from
from onesense.detection.sense_evidence import GRAMMAR_HINTS, SenseEvidence

# Models seldom draw a sense that fewer writers mean.
_COMMON_SHARE = 0.15
# Of a prompt's vector. A scene that only distracts from the word gives its rival less.
_INVITING_PART = 0.25
_NEARLY_EVERYONE, _ALL_BUT_EVERYONE = 0.93, 0.97
_HARD_TO_PICTURE = ("abstract", "event", "shape", "substance", "time")
_WORTH_ASKING = 0.6
# Below this, a word is not even a proposal.
_LEAST_DOUBT = 0.02


def lexical_findings(evidence: SenseEvidence, vocabulary: Vocabulary) -> Findings:
    """The findings for one use of one word."""
    mention, chances = evidence.mention, chances_from(evidence)
    question = _question(evidence, chances)
    ids = [sense.id for sense in mention.senses]
    preferred = vocabulary.preferred.get(mention.word)
    if preferred and _is_left_to_preference(evidence, chances, ids.index(preferred)):
        chosen = np.array(ids) == preferred
        chances = replace(chances, listed=SURE * chosen + (1 - SURE) * chances.listed)
        likeliest, confidence = mention.readings[chances.likeliest], question.confidence
        question = replace(
            question, likeliest=likeliest, leans=False, confidence=max(confidence, _WORTH_ASKING)
        )
    asked = (question,) if question.confidence >= _LEAST_DOUBT or chances.says_nothing else ()
    risk, senses = _risk(evidence, chances), _senses(evidence, chances, vocabulary)
    return Findings(mention.parsed.prompt, asked, (risk,) if risk else (), (senses,))


def doubt_evidence(evidence: SenseEvidence, chances: Chances) -> dict[str, float]:
    """A question is worth asking where a second sense is likely, and the word matters."""
    mention, phrase = evidence.mention, evidence.mention.phrase
    following = mention.at(1)
    by_share = sorted(mention.senses, key=lambda sense: sense.share)
    modifiers = [t for t in (phrase.modifiers if phrase else ()) if not t.among("material")]
    return scene_evidence(mention.start, mention.parsed, evidence.scene) | {
        "second_chance": math.log(1.02 - float(chances.listed.max())),
        "second_share": math.log(by_share[-2].share),
        "some_sense": math.log(1.02 - chances.none),
        "is_subject": evidence.for_none["is_subject"],
        "has_article": bool(phrase and phrase.article in ("a", "an")),
        "is_described": any(token in evidence.scene.specific for token in modifiers),
        "is_plain_word": mention.token.among("neutral", "material", "style"),
        "senses_of_one_kind": len({sense.kind for sense in by_share[-2:]} - {""}) == 1,
        "senses_are_things": all(sense.kind not in _HARD_TO_PICTURE for sense in by_share[-2:]),
        "is_an_adjective_too": look_up(mention.word).adjective,
        "hints": math.log1p(len(evidence.scene.bearing_on(mention.token, evidence.scene.specific))),
        "does_something": following.is_verb and not following.among("neutral"),
        "rivals_lead": evidence.lead_over(chances.likeliest),
        "grammar_agrees": any(
            evidence.for_senses[hint][chances.likeliest] > evidence.for_senses[hint].min()
            for hint in GRAMMAR_HINTS
        ),
        **evidence.of_the_word,
    }


def can_be_asked(evidence: SenseEvidence, chances: Chances) -> bool:
    """A name is the writer's. A word in capitals may only be stressed."""
    mention = evidence.mention
    is_named = mention.is_name and (mention.is_part_of_a_name or not mention.span.isupper())
    return not (mention.is_tied or is_named or chances.stated is not None)


def is_obvious(evidence: SenseEvidence, chances: Chances) -> bool:
    """Nearly everyone means one sense, and this scene agrees with them."""
    share = evidence.mention.senses[chances.likeliest].share
    return share >= _NEARLY_EVERYONE and chances.listed.max() > 2 / 3


def _question(evidence: SenseEvidence, chances: Chances) -> Ambiguity:
    mention, confidence = evidence.mention, 0.0
    if can_be_asked(evidence, chances):
        confidence = confidence_from(
            f"{evidence.model}.question", doubt_evidence(evidence, chances)
        )
        confidence = round(confidence * (OBVIOUS if is_obvious(evidence, chances) else 1), 2)
        confidence = max(confidence, _WORTH_ASKING * _is_open_bare_word(evidence))
    # "Table" needs no word added to it, unless it is all that the model is given.
    has_rival = _common_rivals(evidence, chances) or _is_open_bare_word(evidence)
    pairs = zip(mention.readings, mention.senses, strict=True)
    readings = tuple(reading for reading, sense in pairs if sense.id not in evidence.denied)
    question = f'Which "{mention.word}" do you mean: {either([each.phrase for each in readings])}?'
    likeliest = mention.readings[chances.likeliest]
    leans = not (chances.says_nothing and mention.is_head and chances.none < 0.5 and has_rival)
    return Ambiguity("lexical", *mention.place, question, readings, confidence, likeliest, leans)


def _common_rivals(evidence: SenseEvidence, chances: Chances) -> list[int]:
    senses = enumerate(evidence.mention.senses)
    return [n for n, sense in senses if n != chances.likeliest and sense.share >= _COMMON_SHARE]


def _is_open_bare_word(evidence: SenseEvidence) -> bool:
    """With not even an article to go by, only a word that all but everyone takes one way is clear.

    The benchmark's words were chosen because models draw them in two senses, so those never are.
    """
    mention = evidence.mention
    if mention.parsed.prompt.strip(" \t\r\n.") != mention.span:
        return False
    return max(s.share for s in mention.senses) < _ALL_BUT_EVERYONE or mention.word in inventory()


def _is_left_to_preference(evidence: SenseEvidence, chances: Chances, preferred: int) -> bool:
    """Unless the prompt says otherwise, or has said the same already."""
    mention = evidence.mention
    if mention.is_tied or mention.is_name or not mention.is_head or chances.none >= 0.5:
        return False
    if chances.stated is not None or mention.senses[preferred].id in evidence.denied:
        return False
    # What the scene itself adds to each sense, apart from how usual that sense is.
    moved = chances.listed / np.array([sense.share for sense in mention.senses])
    is_specific = evidence.scene.bearing_on(mention.token, evidence.scene.specific)
    has_hint = is_specific or evidence.for_senses["fits_the_sentence"].any()
    return not (has_hint and moved.max() / moved.sum() >= SURE)


def _risk(evidence: SenseEvidence, chances: Chances) -> Risk | None:
    """No reader doubts "a baseball bat inside a cave", yet models draw the animal as well."""
    mention, intended = evidence.mention, chances.likeliest
    is_named = chances.is_settled and evidence.for_senses["is_named"][intended]
    is_clear = chances.stated is not None or (is_named and evidence.is_in_short_scene)
    if not (is_clear and _is_drawn(evidence, chances)) or mention.is_name:
        return None
    parts = {n: evidence.part_played(n, intended) for n in _common_rivals(evidence, chances)}
    # An encoder takes "not the animal" for a mention of the animal.
    if mention.is_head and not (is_named or mention.is_compound_head):
        parts |= {n: math.inf for n, s in enumerate(mention.senses) if s.id in evidence.denied}
    rival = max(parts, key=lambda rival: parts[rival], default=None)
    if rival is None or parts[rival] < _INVITING_PART:
        return None
    return Risk(*mention.place, mention.readings[intended], mention.readings[rival])


def _is_drawn(evidence: SenseEvidence, chances: Chances) -> bool:
    return chances.none < 0.5 and (evidence.mention.is_head or chances.stated is not None)


def _senses(evidence: SenseEvidence, chances: Chances, vocabulary: Vocabulary) -> WordSenses:
    mention = evidence.mention
    overall = np.floor(1000 * chances.listed * (1 - chances.none)) / 1000
    ruled_out = tuple(
        mention.readings[n]
        for n, sense in enumerate(mention.senses)
        if sense.id in evidence.denied or (chances.is_settled and chances.listed[n] < 1 - SURE)
    )
    is_judged = _is_drawn(evidence, chances) and bool(_common_rivals(evidence, chances))
    is_kept = vocabulary.protects(mention.parsed.prompt, mention.start, mention.end)
    return WordSenses(
        mention.word,
        *mention.place,
        mention.readings,
        {r.id: round(float(x), 3) for r, x in zip(mention.readings, overall, strict=True)},
        meant=mention.readings[chances.likeliest] if chances.is_settled else None,
        ruled_out=ruled_out,
        worth_judging=is_judged and not is_kept,
    )
