"""Every homonym that a prompt's scene names, whether or not its sense is in doubt."""

from dataclasses import dataclass

from onesense.core.errors import OnesenseError
from onesense.core.limits import check_prompt
from onesense.detection.homonyms import homonym_of
from onesense.detection.lexical import is_narrowed
from onesense.detection.lexicon import look_up
from onesense.detection.phrases import parse_scene
from onesense.detection.rules import apply_rules
from onesense.detection.scene import read_scene


@dataclass(frozen=True)
class Mention:
    """`span`, which is `prompt[start:end]`, is a form of the homonym `word`.

    It is `open` where the rules report it as ambiguous or as a risk, and `narrowed` where its own
    phrase names the kind, as in "space shuttle" or "bank of fog".
    """

    span: str
    start: int
    end: int
    word: str
    plural: bool
    open: bool
    narrowed: bool


def homonyms_in(prompt: str) -> list[Mention]:
    """The homonyms that stand for a thing: "a baseball bat", but not "a bat cave" or "top view".

    No model takes part. Text that is not English has none.
    """
    check_prompt(prompt)
    parsed = parse_scene(prompt)
    try:
        findings = apply_rules(parsed)
    except OnesenseError:
        return []
    doubted = {found.start for found in findings.ambiguities if found.kind == "lexical"}
    doubted |= {risk.start for risk in findings.risks}
    narrowed = {
        phrase.head.start: is_narrowed(phrase)
        for _, outer in parsed.nouns()
        for phrase in filter(None, (outer.possessor, outer, outer.complement))
    }
    return [
        Mention(
            span=prompt[token.start : token.end],
            start=token.start,
            end=token.end,
            word=homonym.word,
            plural=look_up(token.text).plural,
            open=token.start in doubted,
            narrowed=narrowed.get(token.start, False),
        )
        for token in read_scene(parsed).content
        if (token.start in narrowed or token.start in doubted) and (homonym := homonym_of(token))
    ]
