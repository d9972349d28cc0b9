"""Fitting detection's weights, to the halves that no figure calls untuned."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from measures import ROOT
from measures.detection import alarm_labels
from measures.real_prompts import prompt_hash, real_prompts
from measures.sense_labels import LABELS, NONE, OPEN, real_senses, written_senses
from onesense.core.errors import OnesenseError
from onesense.core.files import digest
from onesense.core.vocabulary import BUILT_IN
from onesense.detection import sense_vectors
from onesense.detection.built_in import read_prompt
from onesense.detection.confidence import structural_evidence
from onesense.detection.fitted import WEIGHTS_FILE, fitted_weights
from onesense.detection.lexical import can_be_asked, doubt_evidence, is_obvious
from onesense.detection.obvious_readings import has_obvious_reading
from onesense.detection.sense_chances import chances_from
from onesense.detection.sense_evidence import SenseEvidence
from onesense.detection.sense_vectors import Encode, captions_of, load_encoder, vector_of
from onesense.detection.structure import find_structural

_DATA = ROOT / "toolkit" / "onesense" / "detection" / "data"
# Real prompts are few beside the written ones, and are what the detector is for.
_REAL_WEIGHT, _RIDGE = 3.0, 3.0
# A confidence of 0.5 is put where this share of the ambiguous development prompts passes.
_KEPT = {"structure": 0.98, "model.question": 0.91, "rules.question": 0.97}
# A prompt, what is known of one alarm on it, whether that is worth asking, and its weight.
Question = tuple[str, Mapping[str, float], bool, float]


def fit_detector() -> dict[str, dict[str, float]]:
    """Rewrites the package's sense vectors and weights. Run it after changing the vocabulary."""
    encode, weights = load_encoder(), fitted_weights()
    _write_vectors(encode)
    for model, encoder in (("model", encode), ("rules", None)):
        weights[f"{model}.sense"], weights[f"{model}.none"] = _fit_senses(encoder)
        name = f"{model}.question"
        weights[name] = _fit_questions(_KEPT[name], _word_questions(encoder))
    weights["structure"] = _fit_questions(_KEPT["structure"], _structure_questions())
    lines = ["# Weights of logistic models, written by `scripts/measure fit-detector`."]
    lines += [f"{m}\t{name}\t{w}" for m in sorted(weights) for name, w in weights[m].items()]
    (_DATA / WEIGHTS_FILE).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return weights


def _write_vectors(encode: Encode) -> None:
    """Only captions that have changed are encoded."""
    listed = [[word] for word in BUILT_IN.words]
    listed += [[*captions_of(sense)] for senses in BUILT_IN.words.values() for sense in senses]
    vectors = {digest(*captions): vector_of(captions, encode) for captions in listed}
    stored = np.array(list(vectors.values()), np.float16)
    np.savez_compressed(_DATA / sense_vectors.SHIPPED_FILE, keys=list(vectors), vectors=stored)
    sense_vectors.shipped_vectors.cache_clear()
    sense_vectors.any_caption.cache_clear()


def _homonyms(prompt: str, encode: Encode | None) -> list[SenseEvidence]:
    with suppress(OnesenseError):
        return [replace(word, encode=encode) for word in read_prompt(prompt, BUILT_IN).homonyms]
    return []


def _fit_senses(encode: Encode | None) -> tuple[dict[str, float], dict[str, float]]:
    """A choice among the listed senses, and apart from it, whether any applies."""
    senses, nones = [], []
    for label in (*written_senses(held_out=False), *real_senses(held_out=False)):
        for word in _homonyms(label.prompt, encode):
            if not label.is_at(word.mention.word, word.mention.start):
                continue
            either = {name: [x, 0] for name, x in ({"intercept": 1} | word.for_none).items()}
            nones.append((either, [label.meant == NONE, label.meant != NONE]))
            listed = word.mention.senses
            meant = [s.share if label.meant == OPEN else s.id == label.meant for s in listed]
            senses += [(word.for_senses, meant)] if any(meant) and not word.denied else []
    return _fit_choices(senses), _fit_choices(nones)


def _fit_choices(examples: Sequence[tuple[Mapping[str, Any], Any]]) -> dict[str, float]:
    """A conditional logit. Each example has evidence for its options, and which was meant."""
    most = max(len(meant) for _, meant in examples)

    def padded(rows: Any, value: float = 0) -> Any:
        rows = np.array(rows, float)
        return np.pad(
            rows,
            [(0, 0)] * (rows.ndim - 1) + [(0, most - rows.shape[-1])],
            "constant",
            constant_values=value,
        )

    values = np.array([padded(list(evidence.values())).T for evidence, _ in examples])
    meant = np.array([padded(each) for _, each in examples])
    absent = np.array([padded(np.zeros(len(each)), -1e9) for _, each in examples])
    fitted = _minimum(
        lambda trial: -(meant * log_softmax(values @ trial + absent, 1)).sum() + trial @ trial / 4,
        values.shape[2],
    )
    return _rounded(zip(examples[0][0], fitted, strict=True))


def _development(*labels: str) -> list[tuple[str, str]]:
    lines = (LABELS / "development_prompts.tsv").read_text(encoding="utf-8").splitlines()
    rows = (line.partition("\t") for line in lines)
    return [(label, prompt) for label, _, prompt in rows if label in (*labels, "clear", "obvious")]


def _word_questions(encode: Encode | None) -> Iterator[Question]:
    labels = alarm_labels()
    written = [
        ("lexical" if each.meant == OPEN else "clear", each.prompt)
        for each in written_senses(held_out=False)
    ]
    real = [("real", prompt) for prompt in real_prompts(held_out=False)]
    for label, prompt in (*_development("lexical"), *written, *real):
        weighed = ((word, chances_from(word)) for word in _homonyms(prompt, encode))
        doubts = {
            w.mention.start: doubt_evidence(w, c)
            for w, c in weighed
            if can_be_asked(w, c) and not is_obvious(w, c)
        }
        if label == "lexical" and doubts:  # The label does not say which of its words is meant.
            yield prompt, max(doubts.values(), key=lambda each: each["second_share"]), True, 1.0
            continue
        for start, evidence in doubts.items():
            is_worth = labels.get((prompt_hash(prompt), "lexical", start), False)
            yield prompt, evidence, is_worth, _REAL_WEIGHT if label == "real" else 1.0


def _structure_questions() -> Iterator[Question]:
    labels = alarm_labels()
    for label, prompt in (*_development("structural"), *(("real", p) for p in real_prompts())):
        with suppress(OnesenseError):
            read = read_prompt(prompt, BUILT_IN)
            for found in find_structural(read.parsed):
                if not has_obvious_reading(found, read.parsed):
                    key = prompt_hash(prompt), found.kind, found.start
                    is_worth = label == found.kind or labels.get(key, False)
                    evidence = structural_evidence(found, read.parsed, read.scene)
                    yield prompt, evidence, is_worth, _REAL_WEIGHT if label == "real" else 1.0


def _fit_questions(kept: float, questions: Iterable[Question]) -> dict[str, float]:
    prompts, evidence, labels, weights = zip(*questions, strict=True)
    values, signs = np.array([list(row.values()) for row in evidence]), np.where(labels, 1, -1)
    spread = np.where(values.std(0) > 0, values.std(0), 1)
    standard = (values - values.mean(0)) / spread

    def loss(trial: np.ndarray) -> float:
        misfit = np.logaddexp(0, -signs * (standard @ trial[1:] + trial[0]))
        return float(misfit @ weights + _RIDGE / 2 * trial @ trial)

    slopes = _minimum(loss, values.shape[1] + 1)[1:] / spread
    best: dict[str, float] = {}
    for prompt, score, is_worth in zip(prompts, values @ slopes, labels, strict=True):
        if is_worth:
            best[prompt] = max(score, best.get(prompt, score))
    intercept = -np.quantile(list(best.values()), 1 - kept)
    return _rounded([("intercept", intercept), *zip(evidence[0], slopes, strict=True)])


def _minimum(loss: Callable[[np.ndarray], float], size: int) -> np.ndarray:
    return minimize(loss, np.zeros(size)).x


def _rounded(weights: Iterable[tuple[str, Any]]) -> dict[str, float]:
    return {name: round(float(weight), 3) for name, weight in weights}


FIGURES = (fit_detector,)
