"""The user's answer takes the place of the ambiguous word."""

import re
from collections.abc import Iterator

from onesense.core.errors import OnesenseError
from onesense.core.nouns import Case
from onesense.detection import Ambiguity, Detection, Findings, examine
from onesense.prompts.editing.settling import settle
from onesense.prompts.questions.answers import answers_to, given_answers
from onesense.prompts.questions.clarifying import answers_in, clarify_case
from onesense.prompts.questions.users import AnsweredUser, User
from onesense.prompts.rewriter import Rewriter
from onesense.prompts.strategies import Rewrite

ASKS_USER = True
NEEDS = ("clarifier",)
_ONE_WORD = re.compile(r"\W*(?:(?:an?|the) )?([\w-]+)\W*", re.IGNORECASE)


def rewrite(case: Case, seed: int, user: User, rewriter: Rewriter, steer: bool = False) -> Rewrite:
    """Duplication risks are fixed too, as the guard fixes them."""
    text, dialogue = rewriter.in_english(case), clarify_case(case, user, rewriter)
    # One word has no scene to weigh, and a case with no senses no risk that a judge would see.
    has_scene = any(r.kind == "lexical" for r in case.readings) and not _ONE_WORD.fullmatch(text)
    detector = "model" if has_scene or not case.readings else "rules"
    detection = Detection(detector=detector, min_confidence=0, vocabulary=rewriter.vocabulary)
    try:
        findings = examine(text, detection)
    except OnesenseError:
        findings = Findings(text)
    found = [*_listed_words(case, findings), *findings.ambiguities]
    if isinstance(user, AnsweredUser):  # A person's answers may be in their own words.
        answers = given_answers(answers_in(dialogue), found)
    else:
        answers = answers_to(dialogue, found)
    risks = findings.risks if detector == "model" and not findings.notes else ()
    fixed = settle(findings.parsed, answers, risks, steer=steer, wording=rewriter.wording)
    return Rewrite(fixed.prompt, dialogue, negative_prompt=fixed.negative_prompt)


def _listed_words(case: Case, findings: Findings) -> Iterator[Ambiguity]:
    """The case's words with the run's own senses, which detection may not know or doubt."""
    senses = [reading for reading in case.readings if reading.kind == "lexical"]
    for group in dict.fromkeys(sense.group for sense in senses):
        if span := _where(findings, None if group == "sense" else group, case):
            readings = tuple(sense for sense in senses if sense.group == group)
            yield Ambiguity("lexical", findings.prompt[slice(*span)], *span, "", readings)


def _where(findings: Findings, word: str | None, case: Case) -> tuple[int, int] | None:
    """With no `word`, the case is a bare word, or one in another language before translation."""
    text = findings.prompt
    if word is None and (alone := _ONE_WORD.fullmatch(text)):
        return alone.span(1)
    if word is None and case.type == "homonym":  # A user's own term, such as "hot dog".
        return 0, len(text)
    mentions = [mention for mention in findings.senses if word in (None, mention.word)]
    if len(mentions) == 1 or (mentions and word):
        return mentions[0].start, mentions[0].end
    prose = findings.parsed.syntax.prose
    found = word and re.search(rf"\b{re.escape(word)}(?:e?s)?\b", prose, re.IGNORECASE)
    return found.span() if found else None
