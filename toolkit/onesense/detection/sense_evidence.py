"""What speaks for each sense of a homonym, and for none of them: grammar, and the encoder."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from onesense.detection import sense_grammar as grammar
from onesense.detection.denials import Denial, is_denied
from onesense.detection.lexicon import words
from onesense.detection.mentions import Mention
from onesense.detection.scene import Scene
from onesense.detection.sense_vectors import Encode, Vectors, any_caption, captions_of, vector_of

# Cosines differ by hundredths, and this brings them to the size of the other evidence.
_SCALE = 10
_SHORT_SCENE = 10  # Specific words.
_NEARBY = 40  # Characters.
GRAMMAR_HINTS = ("is_named", "fits_the_sentence", "shared_words")


@dataclass(frozen=True)
class SenseEvidence:
    """One use of one word. Without `encode`, grammar alone speaks."""

    mention: Mention
    scene: Scene
    encode: Encode | None = None

    @property
    def model(self) -> str:
        """Whose fitted weights apply."""
        return "model" if self.encode else "rules"

    @cached_property
    def context(self) -> str:
        return self.scene.text_around(self.mention.token)

    @cached_property
    def for_senses(self) -> dict[str, Vectors]:
        """Each kind of evidence, with a number for each sense."""
        mention, senses = self.mention, self.mention.senses
        found: dict[str, ArrayLike] = {
            "usual": np.log([sense.share for sense in senses]),
            "is_named": [grammar.is_named(mention, sense) for sense in senses],
            "fits_the_sentence": [grammar.fits_the_sentence(mention, sense) for sense in senses],
            "shared_words": np.minimum(self._shared_words, 2),
        }
        if self.encode:
            denied = self.encode(self.corrections) if self.corrections else self._senses[:0]
            # The more words share a vector, the less each moves it.
            found["scene"] = self._likeness(self._prompt) * math.log1p(len(self._other_words))
            found["bare_word"] = self._likeness(self._bare_word)
            found["denied_thing"] = self._likeness(denied.sum(0))
        return {name: np.array(values, np.float32) for name, values in found.items()}

    @cached_property
    def for_none(self) -> dict[str, float]:
        mention, phrase = self.mention, self.mention.phrase
        found: dict[str, SupportsFloat] = {
            "is_name": mention.is_name,
            "is_part_of_a_name": mention.is_name and mention.is_part_of_a_name,
            "modifies_a_noun": mention.modifies_a_noun,
            "ends_a_compound": mention.is_compound_head,
            "has_complement": mention.complement is not None,
            "has_no_article": bool(phrase and not phrase.opener and not phrase.is_plural),
            "is_subject": mention.token is self.scene.subject,
            "is_named": self.for_senses["is_named"].any(),
            "words": math.log1p(len(self._other_words)),
        }
        if self.encode:
            found["nearest_sense"] = self._likeness(self._prompt).max()
            found["any_caption"] = float(_SCALE * self._prompt @ any_caption())
        return {name: float(value) for name, value in found.items()}

    @cached_property
    def denied(self) -> set[str]:
        return grammar.denied_senses(self.mention.word, self.mention.senses, self._own_denials)

    @property
    def is_in_short_scene(self) -> bool:
        return len(self.scene.specific) <= _SHORT_SCENE

    @property
    def _own_denials(self) -> list[Denial]:
        """In a long prompt, "no buildings" is not said of each word that can be a building."""
        denials = self.scene.denials
        follows = [d for d in denials if d.corrects and 0 <= d.start - self.mention.end <= _NEARBY]
        return denials if self.is_in_short_scene else follows

    @property
    def corrections(self) -> list[str]:
        """What the word is said not to be, in words that the vocabulary does not have for it."""
        after = (d for d in self._own_denials if d.corrects and d.start >= self.mention.end)
        return [] if self.denied else [denial.thing for denial in after][:1]

    def lead_over(self, sense: int) -> float:
        """By how much the scene favours another sense, once half the word's own lean is gone."""
        if not self.encode or self._other_words <= words("medium"):
            return 0.0  # "A photo of" only adds to that lean.
        likeness = self._senses @ (self._prompt - self._bare_word / 2)
        return float(np.delete(likeness, sense).max() - likeness[sense])

    @property
    def of_the_word(self) -> dict[str, float]:
        """A vague word, or one whose senses look alike, leaves little to ask."""
        if not self.encode:
            return {}
        first, second = np.argsort([-sense.share for sense in self.mention.senses])[:2]
        return {
            "senses_alike": float(self._likeness(self._senses[first])[second]),
            "word_has_a_picture": float(self._likeness(self._bare_word).max()),
        }

    def part_played(self, rival: int, intended: int) -> float:
        """How much of the prompt's vector the rival makes up, beside the intended sense."""
        if not self.encode:
            return float(self._shared_words[rival])
        parts = np.array([self._senses[rival], self._senses[intended], any_caption()])
        return float(np.linalg.lstsq(parts.T, self._prompt, rcond=None)[0][0])

    @cached_property
    def _shared_words(self) -> list[int]:
        bearing = self.scene.bearing_on(self.mention.token, self.scene.content)
        said = {token.lemma for token in bearing if not is_denied(token, self.scene.denials)}
        return [grammar.shared_words(self.mention, sense, said) for sense in self.mention.senses]

    @cached_property
    def _other_words(self) -> frozenset[str]:
        return grammar.lemmas(self.context) - grammar.lemmas(self.mention.span)

    @cached_property
    def _senses(self) -> Vectors:
        assert self.encode
        return np.array([vector_of(captions_of(s), self.encode) for s in self.mention.senses])

    @cached_property
    def _prompt(self) -> Vectors:
        assert self.encode
        return self.encode([self.context])[0]

    @cached_property
    def _bare_word(self) -> Vectors:
        assert self.encode
        return vector_of([self.mention.word], self.encode)

    def _likeness(self, vector: Vectors) -> Vectors:
        return _SCALE * self._senses @ vector
