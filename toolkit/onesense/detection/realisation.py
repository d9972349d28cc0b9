"""Put a reading into words, as a statement and as a yes/no question."""

from dataclasses import dataclass

from onesense.core.nouns import Kind, Reading
from onesense.detection.lexicon import inflect, is_english, look_up, words
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.tokens import Tag, Token

_SHORTEST_QUESTION, _LONGEST_QUESTION = 3, 18  # Words.


@dataclass(frozen=True, slots=True)
class Claim:
    """Something that may be true of the picture. `verb` is a base form, after any adverb."""

    subject: str
    rest: str
    verb: str = "be"
    plural: bool = False

    @property
    def statement(self) -> str:
        if self.verb == "be":
            verb = "are" if self.plural else "is"
        else:
            *adverbs, base = self.verb.split()
            verb = " ".join([*adverbs, base if self.plural else inflect(base, "VBZ")])
        return f"{self.subject} {verb} {self.rest}".strip()

    @property
    def question(self) -> str:
        if self.verb == "be":
            return f"{'Are' if self.plural else 'Is'} {self.subject} {self.rest}".strip() + "?"
        auxiliary = "Do" if self.plural else "Does"
        return f"{auxiliary} {self.subject} {self.verb} {self.rest}".strip() + "?"

    def reading(self, kind: Kind, group: str, label: str) -> Reading:
        said = self.statement
        return Reading(f"{group}.{label}", kind, group, said, self.question, phrase=said)


def claim(about: Phrase, rest: str, verb: str = "be", *, unlike: Phrase | None = None) -> Claim:
    """A claim about a noun phrase, named so that it cannot be taken for the phrase `unlike`."""
    return Claim(name(about, unlike), rest, verb, about.is_plural)


def of_either(first: Phrase, second: Phrase, rest: str, verb: str = "be") -> list[Claim]:
    """The same claim about one of two nouns, and about the other."""
    return [claim(first, rest, verb, unlike=second), claim(second, rest, verb, unlike=first)]


def so_or_not(about: Phrase, rest: str, unlike: Phrase | None = None) -> list[Claim]:
    return [claim(about, said, unlike=unlike) for said in (rest, f"not {rest}")]


def name(phrase: Phrase, unlike: Phrase | None = None) -> str:
    """The shortest definite name that tells a phrase from `unlike`: "the police officer"."""
    if phrase.tag is Tag.PRONOUN:
        return "the writer" if phrase.text == "i" else phrase.text
    if phrase.is_named:
        return phrase.text.capitalize()
    if phrase.text in ("someone", "somebody"):
        return "the person"
    if unlike is None or unlike.text != phrase.text:
        return _definite(phrase, phrase.kind_words)
    if full_name(phrase) != full_name(unlike):
        return full_name(phrase)
    return f"the {'first' if phrase.start < unlike.start else 'second'} {phrase.text}"


def namesake_of(noun: Phrase, nouns: list[Phrase]) -> Phrase | None:
    return next((other for other in nouns if other is not noun and other.text == noun.text), None)


def full_name(phrase: Phrase) -> str:
    """A definite name that keeps every modifier: "the tall police officer"."""
    return _definite(phrase, phrase.modifiers)


def quote(parsed: Parse, start: int, end: int) -> str:
    """The words between two offsets, in lower case and without markup."""
    kept = [token.text for token in parsed.between(start, end) if token.tag is not Tag.COMMA]
    return " ".join(kept).replace(" 's", "'s")


def is_sentence(question: str) -> bool:
    """Whether a question came out whole. A misread prompt gives "Is the plaque saying?"."""
    *earlier, last = question.removesuffix("?").lower().split()
    if not _SHORTEST_QUESTION <= len(earlier) + 1 <= _LONGEST_QUESTION:
        return False
    if any(len(word) == 1 and word.isalpha() and word != "a" for word in (*earlier, last)):
        return False
    if any(word.endswith("ing") and not _is_known_ing(word) for word in (*earlier, last)):
        return False
    entry = look_up(last)
    if entry.usual == "VBG" and entry.verb in words("needs_object"):
        return False
    names_nothing = earlier[-1] in ("the", "a", "an") and entry.noun is None
    return not (names_nothing or last in words("dangling"))


def _is_known_ing(word: str) -> bool:
    stem = word.rpartition("-")[2]
    return any(is_english(stem.removeprefix(prefix)) for prefix in ("", "un", "re", "over", "out"))


def with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def either(choices: list[str]) -> str:
    """Choices as "A, B or C"."""
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def as_text(tokens: list[Token]) -> str:
    return " ".join(token.text for token in tokens)


def _definite(phrase: Phrase, modifiers: list[Token]) -> str:
    opener = phrase.article if phrase.is_possessed else "the"
    opener = f"the {phrase.possessor.text}'s" if phrase.possessor else opener
    tail = f" of {as_text(phrase.complement.own_tokens)}" if phrase.complement else ""
    return f"{opener} {as_text([*modifiers, phrase.head])}{tail}"
