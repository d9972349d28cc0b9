"""Give each token a part of speech.

Taggers trained on news read "a dog chases" as three nouns and fragments as sentences. This one
starts from each word's usual tag and overrules it from left to right by agreement and neighbours.
"""

from dataclasses import dataclass

from onesense.detection.lexicon import Entry, look_up, words
from onesense.detection.tokens import OPENERS, Tag, Token

_CLOSED_CLASSES = {
    "determiner": Tag.DETERMINER,
    "possessive": Tag.POSSESSIVE,
    "number": Tag.NUMBER,
    "pronoun": Tag.PRONOUN,
    "be": Tag.BE,
    "preposition": Tag.PREPOSITION,
    "conjunction": Tag.CONJUNCTION,
    "relative": Tag.RELATIVE,
    "subordinator": Tag.SUBORDINATOR,
    "adverb": Tag.ADVERB,
}
_MARKS = {",": Tag.COMMA, "'s": Tag.GENITIVE, **dict.fromkeys(".;!?", Tag.STOP)}
_BEFORE_A_NOUN = (*OPENERS, Tag.GENITIVE)
_CLAUSE_STARTS = (Tag.STOP, Tag.COMMA, Tag.SUBORDINATOR, Tag.RELATIVE)
_DO = ("do", "does", "did")
_EDGE = Token(".", 0, 0)


@dataclass
class _Context:
    """What has been read of the current clause, and the two tokens to come."""

    previous: Token
    following: Token
    after_that: Token
    has_verb: bool = False
    has_ing: bool = False
    coordinated: bool = False
    after_article: bool = False
    negated: bool = False

    def advance(self, token: Token) -> None:
        self.negated = token.text == "not"
        if token.tag is Tag.ADVERB:
            return
        if token.tag in _CLAUSE_STARTS:
            self.has_verb = self.has_ing = self.coordinated = False
        self.has_verb |= token.tag in (Tag.VERB, Tag.BE)
        self.has_ing |= token.tag is Tag.ING
        self.coordinated |= token.tag is Tag.CONJUNCTION
        if token.tag not in (Tag.ADJECTIVE, Tag.NOUN):
            self.after_article = token.text in ("a", "an", "one", "each", "another")
        self.previous = token

    @property
    def object_follows(self) -> bool:
        return _closed_tag(self.following) in OPENERS or self.following.text in (
            "it",
            "him",
            "them",
        )

    @property
    def noun_follows(self) -> bool:
        return _could_be_nominal(self.following)

    @property
    def after_agent(self) -> bool:
        return self.previous.tag is Tag.PRONOUN or self.previous.among("animate", "given_name")


def tag_tokens(tokens: list[Token]) -> None:
    """Set `tag` and `lemma` on every token."""
    context = _Context(_EDGE, _EDGE, _EDGE)
    padded = [*tokens, _EDGE, _EDGE]
    for index, token in enumerate(tokens):
        context.following, context.after_that = padded[index + 1 : index + 3]
        entry = look_up(token.text)
        token.tag = _function_tag(token, context) or _content_tag(token, entry, context)
        if token.tag in (Tag.VERB, Tag.ING, Tag.PARTICIPLE):
            token.lemma = entry.verb or token.text
        else:
            token.lemma = (token.tag is Tag.NOUN and entry.noun) or token.text
        context.advance(token)


def _closed_tag(token: Token) -> Tag | None:
    if token.text in _MARKS:
        return _MARKS[token.text]
    if token.text.isdigit():
        return Tag.NUMBER
    return next((tag for name, tag in _CLOSED_CLASSES.items() if token.text in words(name)), None)


def _could_be_nominal(token: Token, *, after_possessive: bool = False) -> bool:
    if _closed_tag(token) is not None:
        return False
    entry = look_up(token.text)
    if entry.usual == "VBG" and token.text not in words("ing_noun"):
        return False
    describes = entry.adjective or (entry.usual == "VBN" and after_possessive)
    return entry.usual != "RB" and (entry.noun is not None or describes)


def _function_tag(token: Token, context: _Context) -> Tag | None:
    tag, previous, following = _closed_tag(token), context.previous, context.following
    if token.text == "her" and not _could_be_nominal(following, after_possessive=True):
        return Tag.PRONOUN
    if token.text == "that" and previous.tag is not Tag.NOUN:
        return Tag.DETERMINER
    if tag is Tag.GENITIVE and previous.tag in (Tag.PRONOUN, Tag.RELATIVE):
        return Tag.BE
    if token.text == "to" and _closed_tag(following) is None:
        entry = look_up(following.text)
        takes_object = _closed_tag(context.after_that) in (Tag.DETERMINER, Tag.POSSESSIVE)
        if entry.verb == following.text and (entry.usual.startswith("VB") or takes_object):
            return Tag.INFINITIVE
    if tag in (Tag.ADVERB, Tag.PREPOSITION) and previous.text in ("a", "an", "the"):
        return None  # "a well", "the inside"
    return tag


def _content_tag(token: Token, entry: Entry, context: _Context) -> Tag:
    before = context.previous.tag
    if entry.usual.startswith("RB") and (before not in _BEFORE_A_NOUN or token.text.endswith("ly")):
        return Tag.ADVERB
    if before is Tag.INFINITIVE or (token.text in _DO and before in (Tag.NOUN, Tag.PRONOUN)):
        return Tag.VERB
    if context.previous.text in _DO and entry.verb == token.text and context.negated:
        return Tag.VERB
    # In "is busy feeding a cat" the adjective has ended its phrase.
    inside_phrase = before in _BEFORE_A_NOUN or (
        before is Tag.ADJECTIVE and not context.object_follows
    )
    if entry.verb and not inside_phrase and (tag := _verb_tag(token, entry, context)):
        return tag
    return _nominal_tag(token, entry, context)


def _verb_tag(token: Token, entry: Entry, context: _Context) -> Tag | None:
    if token.text != entry.verb:
        if token.text.endswith("ing"):
            return Tag.ING if _is_ing_verb(token, entry, context) else None
        if not token.text.endswith("s"):
            return _past_tag(entry, context)
    return Tag.VERB if _is_present_verb(token, entry, context) else None


def _is_ing_verb(token: Token, entry: Entry, context: _Context) -> bool:
    before = context.previous.tag
    if context.object_follows or before is Tag.BE:
        return True
    if token.text in words("ing_noun"):
        return context.after_agent and context.previous.among("person")
    if not context.noun_follows:
        return True
    if before in (Tag.NOUN, Tag.PRONOUN):
        return not context.previous.among("material")  # "a leather boxing glove"
    if before in (Tag.PREPOSITION, Tag.VERB, Tag.ING):
        return False  # "with glowing eyes"
    return entry.verb in words("handling_verb") or (before is Tag.CONJUNCTION and context.has_ing)


def _past_tag(entry: Entry, context: _Context) -> Tag | None:
    before = context.previous.tag
    if before is Tag.BE:
        return Tag.PARTICIPLE
    if before in (Tag.NOUN, Tag.PRONOUN, Tag.RELATIVE):
        if context.object_follows or context.previous.text in ("it", "he", "she", "they"):
            return Tag.VERB
        if entry.usual.startswith("NN") or (context.noun_follows and not context.after_agent):
            return None  # "snow covered hills"
        passive = context.following.text in ("by", "in", "with") or context.has_verb
        return Tag.VERB if context.after_agent and not passive else Tag.PARTICIPLE
    if context.object_follows:
        return Tag.VERB
    if context.following.text in words("preposition") and entry.usual.startswith("VB"):
        return Tag.PARTICIPLE
    return None


def _is_present_verb(token: Token, entry: Entry, context: _Context) -> bool:
    previous, third_person = context.previous, token.text != entry.verb
    usually_verb = entry.usual in ("VB", "VBP", "VBZ", "VBD")
    if previous.tag is Tag.RELATIVE or previous.text in ("he", "she", "they", "i", "we", "so"):
        return True
    if previous.text == "it" and third_person:
        return True
    if previous.tag in (Tag.CONJUNCTION, Tag.COMMA):
        continues = context.has_verb and entry.usual == "VBZ"
        return continues or context.object_follows or entry.noun is None
    if previous.tag not in (Tag.NOUN, Tag.PRONOUN):
        return entry.noun is None and not entry.adjective
    if context.object_follows or (entry.noun is None and not entry.adjective):
        return True
    if context.has_verb:
        return False
    continues = _closed_tag(context.following) not in (Tag.COMMA, Tag.STOP, Tag.CONJUNCTION, Tag.BE)
    acts = context.after_agent and continues and context.following.text != "of"
    if third_person:
        singular = not look_up(previous.text).plural
        return singular and (usually_verb or context.after_article or acts)
    agrees = look_up(previous.text).plural or (context.coordinated and context.after_agent)
    return agrees and not entry.usual.startswith("JJ") and (usually_verb or acts)


def _nominal_tag(token: Token, entry: Entry, context: _Context) -> Tag:
    before, following = context.previous.tag, context.following
    describes = entry.usual.startswith("JJ") or entry.usual in ("VBG", "VBN", "VBD")
    if token.text in words("ing_noun") or not (describes or token.text in words("colour")):
        return Tag.ADJECTIVE if entry.noun is None and context.noun_follows else Tag.NOUN
    if before is Tag.BE:
        return Tag.ADJECTIVE
    if context.noun_follows:
        # "an official holds a flag": the next word is the verb, so this one is the noun.
        verb_follows = look_up(following.text).verb and context.after_that.text in ("a", "the")
        return (
            Tag.NOUN if verb_follows and entry.noun and before in _BEFORE_A_NOUN else Tag.ADJECTIVE
        )
    if look_up(following.text).usual in ("VBG", "VBN") and _could_be_nominal(context.after_that):
        return Tag.NOUN if token.text in words("animate") else Tag.ADJECTIVE
    if following.text in ("and", "or", ",") and look_up(context.after_that.text).adjective:
        return Tag.NOUN if token.text in words("concrete") else Tag.ADJECTIVE
    in_phrase = before in _BEFORE_A_NOUN or before is Tag.ADJECTIVE
    is_noun = token.text in words("concrete") or (in_phrase and entry.noun is not None)
    return Tag.NOUN if is_noun or before is Tag.DETERMINER else Tag.ADJECTIVE
