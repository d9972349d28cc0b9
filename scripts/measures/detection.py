"""Figures of detection, and the fitting of its classifier."""

import time
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from measures import ROOT
from measures.real_prompts import fresh_prompts, prompt_hash, real_prompts
from onesense.core.errors import OnesenseError
from onesense.core.tables import read_table
from onesense.detection import Ambiguity, Detection, Findings, examine
from onesense.detection.classifier import ENCODER, load_embedder
from onesense.detection.evidence import Evidence, evidence_for, is_obvious
from onesense.detection.phrases import parse_scene
from onesense.detection.scene import read_scene

_LABELS = ROOT / "tests" / "detection" / "real_prompt_labels.tsv"
_DEVELOPMENT = ROOT / "tests" / "detection" / "development_prompts.tsv"
_WEIGHTS = ROOT / "toolkit" / "onesense" / "detection" / "data" / "classifier.tsv"
_RULES = Detection(detector="rules")
# Real prompts are few beside the written ones, and are what the detector is for.
_REAL_WEIGHT, _RIDGE = 3.0, 3.0
# A confidence of 0.5 is put where this share of the ambiguous development prompts passes.
_KEPT = {"lexical": 0.98, "structural": 0.98}


def detection() -> dict[str, object]:
    """Each detector on people's prompts, and on the held-out written ones."""
    samples = {"real": real_prompts(), "fresh": fresh_prompts()}
    return {
        name: {
            sample: _on_real_prompts(texts, choice) for sample, texts in samples.items() if texts
        }
        | {"written": _on_written_prompts(choice)}
        for name, choice in (("model", Detection()), ("rules", _RULES))
    }


def _on_real_prompts(prompts: list[str], choice: Detection) -> dict[str, object]:
    labels = _labels()
    # The encoder and the language identifier each load on first need, which is not timed.
    for prompt in ("a crane", "un gato negro"):
        _findings(prompt, choice)
    read: list[Findings] = []
    seconds = []
    for prompt in prompts:
        start = time.process_time()
        read += filter(None, [_findings(prompt, choice)])
        seconds.append(time.process_time() - start)
    marks = [[labels.get(_key(found.prompt, alarm)) for alarm in found.alarms] for found in read]
    return {
        "prompts": len(prompts),
        "not_read": len(prompts) - len(read),
        "alarms": sum(map(bool, marks)),
        "worth_asking": sum(map(any, marks)),
        "unlabelled": sum(None in each for each in marks),
        "risks": sum(bool(found.risks) for found in read),
        "cpu_ms": {"mean": round(1000 * fmean(seconds), 1), "most": round(1000 * max(seconds))},
    }


def _on_written_prompts(choice: Detection) -> dict[str, str]:
    """Ambiguities found by kind and span, and clear prompts that raise an alarm."""
    marks = defaultdict(list)
    for row in read_table(ROOT / "tests" / "data" / "held_out_prompts.tsv", ["prompt", "kind"]):
        found, span = examine(row["prompt"], choice), row["span"].casefold()
        if row["kind"] == "clear":
            marks["false_alarms"].append(bool(found.alarms))
        else:
            spans = [a.span.casefold() for a in found.ambiguities if a.kind == row["kind"]]
            marks[row["kind"]].append(any(span in each for each in spans))
    return {name: f"{sum(hits)} of {len(hits)}" for name, hits in marks.items()}


def fit_detector() -> dict[str, dict[str, float]]:
    """Fits the classifier to the development prompts, and rewrites its weights in the package."""
    examples = defaultdict(list)
    for kind, *example in _examples():
        examples[kind].append(example)
    fitted = {
        kind: _fit(_KEPT[kind], *zip(*rows, strict=True)) for kind, rows in sorted(examples.items())
    }
    lines = ["# Logistic regression weights, written by `scripts/measure fit-detector`."]
    lines += [f"{kind}\t{name}\t{w}" for kind in fitted for name, w in fitted[kind].items()]
    _WEIGHTS.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return fitted


def _examples() -> Iterator[tuple[str, str, Evidence, bool, float]]:
    """For each alarm of the rules: its kind, prompt, evidence, label and weight."""
    labels, embed = _labels(), load_embedder(ENCODER)
    assert embed
    lines = _DEVELOPMENT.read_text(encoding="utf-8").splitlines()
    written = [line.split("\t") for line in lines if not line.startswith("#")]
    for label, prompt in [*written, *(("real", text) for text in real_prompts())]:
        found = _findings(prompt, _RULES)
        for alarm in found.alarms if found else ():
            parsed = parse_scene(prompt)
            context = alarm, parsed, read_scene(parsed), embed
            if label not in ("real", "clear", "obvious", alarm.kind) or is_obvious(*context):
                continue
            is_worth = label == alarm.kind or labels.get(_key(prompt, alarm), False)
            weight = _REAL_WEIGHT if label == "real" else 1.0
            yield alarm.kind, prompt, evidence_for(*context), is_worth, weight


def _fit(
    kept: float,
    prompts: tuple[str, ...],
    evidence: tuple[Evidence, ...],
    labels: tuple[bool, ...],
    weights: tuple[float, ...],
) -> dict[str, float]:
    values, signs = np.array([list(row.values()) for row in evidence]), np.where(labels, 1, -1)
    standard = (values - values.mean(0)) / values.std(0)

    def loss(trial: np.ndarray) -> float:
        misfit = -np.log(expit(signs * (standard @ trial[1:] + trial[0])))
        return float(misfit @ weights + _RIDGE / 2 * trial @ trial)

    slopes = minimize(loss, np.zeros(values.shape[1] + 1)).x[1:] / values.std(0)
    best: dict[str, float] = {}
    for prompt, score, is_worth in zip(prompts, values @ slopes, labels, strict=True):
        if is_worth:
            best[prompt] = max(score, best.get(prompt, score))
    fitted = {"intercept": -np.quantile(list(best.values()), 1 - kept)}
    fitted |= zip(evidence[0], slopes, strict=True)
    return {name: round(float(weight), 3) for name, weight in fitted.items()}


def _findings(prompt: str, choice: Detection) -> Findings | None:
    try:
        return examine(prompt, choice)
    except OnesenseError:
        return None


def _labels() -> dict[tuple[str, ...], bool]:
    rows = read_table(_LABELS, ["prompt", "kind", "start", "worth"])
    return {(row["prompt"], row["kind"], row["start"]): row["worth"] == "yes" for row in rows}


def _key(prompt: str, alarm: Ambiguity) -> tuple[str, ...]:
    return prompt_hash(prompt), alarm.kind, str(alarm.start)


FIGURES = (detection, fit_detector)
