"""From vectors of an image's parts and of phrases, to how strongly each reading shows."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onesense.core.nouns import Reading

Matrix = NDArray[np.float32]

# A picture of one sense lifts the others by up to about half as much, through the shared word.
_RIVAL_SHARE = 0.5
# Phrases that overlap more than this name things that pass for each other, like two kinds of brush.
_LOOK_ALIKE = 0.4
# What a sense loses for each deviation by which another word of the prompt fits a window better.
_BYSTANDER_WEIGHT = 2


def deviations(views: Matrix, texts: Matrix, distractors: Matrix) -> Matrix:
    """Standard deviations above chance, for each view and text."""
    chance = _cosines(views, distractors)
    spread = chance.std(axis=1, keepdims=True) + 1e-9
    return (_cosines(views, texts) - chance.mean(axis=1, keepdims=True)) / spread


def _cosines(views: Matrix, texts: Matrix) -> Matrix:
    """Not `@`, whose BLAS threads go on spinning and slow the next image's encoder by a fifth."""
    return np.einsum("vd,td->vt", views, texts)


def lettering(views: Matrix, quoted: Matrix, plain: Matrix, distractors: Matrix) -> float:
    """By how many deviations some view fits captions as written words better than as things."""
    lead = deviations(views, quoted, distractors) - deviations(views, plain, distractors)
    return float(lead.mean(axis=1).max())


def overlaps(phrases: Matrix, distractors: Matrix) -> Matrix:
    """How alike each two phrases are, from 0 to 1, beyond what all captions share."""
    directions = phrases - distractors.mean(axis=0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-9
    overlap = np.clip(directions @ directions.T, 0, 1)
    np.fill_diagonal(overlap, 0)
    return overlap


def evidence(
    views: Matrix, phrases: Matrix, distractors: Matrix, readings: Sequence[Reading]
) -> Matrix:
    """Deviations for each view and reading, less what the view's strongest rival accounts for."""
    found, overlap = deviations(views, phrases, distractors), overlaps(phrases, distractors)
    for group in {reading.group for reading in readings}:
        rivals = np.flatnonzero([reading.group == group for reading in readings])
        for view in found:
            strongest = rivals[view[rivals].argmax()]
            view[rivals] -= overlap[strongest, rivals] * max(view[strongest], 0)
    return found


class RivalSenses(NamedTuple):
    """One homonym's senses, and the prompt's other words, competing for an image's windows."""

    senses: Matrix
    bystanders: Matrix
    distractors: Matrix
    # By the index of a sense, an object that goes with it.
    related: Mapping[int, Matrix] = MappingProxyType({})

    def evidence(self, windows: Matrix, allowance: float) -> Matrix:
        """Deviations for each sense, in its best window. Rivals cost it what passes `allowance`."""
        seen, own = self._seen(windows)
        apart = own.copy()
        for sense, related in self.related.items():
            behind = deviations(windows, related, self.distractors)[:, 0] - seen[:, sense]
            apart[:, sense] = np.minimum(own[:, sense], seen[:, sense] - _BYSTANDER_WEIGHT * behind)
        ranks = np.argsort(np.argsort(-apart.max(axis=0), kind="stable"))
        # A tree may fit better than its trunk does, so the strongest sense is let off.
        own = np.where(ranks == 0, own, apart)
        alike = overlaps(self.senses, self.distractors) > _LOOK_ALIKE
        # One object must count once: the weaker look-alike owes everything, the stronger nothing.
        shares = np.where(alike, ranks[:, None] > ranks, _RIVAL_SHARE)
        shares[ranks == 0] = 0
        return (own - np.maximum(_owed(seen, shares) - allowance, 0)).max(axis=0)

    def leads(self, windows: Matrix) -> Matrix:
        """How far each sense is ahead of its rivals in each window, which shows where it is."""
        seen, own = self._seen(windows)
        return own - _owed(seen, np.array(_RIVAL_SHARE))

    def _seen(self, windows: Matrix) -> tuple[Matrix, Matrix]:
        """Each sense's deviations, and what is left of them beside the prompt's other words."""
        seen = deviations(windows, self.senses, self.distractors)
        others = deviations(windows, self.bystanders, self.distractors)
        behind = others.max(axis=1, keepdims=True, initial=-np.inf) - seen
        return seen, seen - _BYSTANDER_WEIGHT * np.maximum(behind, 0)


def _owed(seen: Matrix, shares: NDArray[np.floating]) -> Matrix:
    """For each window and sense, the most that one rival accounts for."""
    rivals = shares * (1 - np.eye(seen.shape[1]))
    return (np.maximum(seen, 0)[:, None, :] * rivals).max(axis=2)
