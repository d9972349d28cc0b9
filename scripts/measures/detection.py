"""Figures of detection: its alarms on people's prompts, and its recall on written ones."""

from collections import defaultdict

from measures import ROOT
from measures.real_prompts import fresh_prompts, prompt_hash, real_prompts
from measures.sense_labels import LABELS
from onesense.core.tables import read_table
from onesense.detection import Detection, Findings, examine_many


def detection() -> dict[str, object]:
    samples = {"real": real_prompts(), "modern": real_prompts("modern"), "fresh": fresh_prompts()}
    return {
        name: {
            sample: _on_real_prompts(texts, choice) for sample, texts in samples.items() if texts
        }
        | {"written": on_written_prompts(choice)}
        for name, choice in (("model", Detection()), ("rules", Detection(detector="rules")))
    }


def _on_real_prompts(prompts: list[str], choice: Detection) -> dict[str, int]:
    labels = alarm_labels()
    read = [found for found in examine_many(prompts, choice) if isinstance(found, Findings)]
    marks = [
        [labels.get((prompt_hash(found.prompt), each.kind, each.start)) for each in found.alarms]
        for found in read
    ]
    return {
        "prompts": len(prompts),
        "not_read": len(prompts) - len(read),
        "alarms": sum(map(bool, marks)),
        "worth_asking": sum(map(any, marks)),
        "unlabelled": sum(None in each for each in marks),
        "risks": sum(bool(found.risks) for found in read),
        "identity": sum(len(found.ambiguities) > len(found.alarms) for found in read),
    }


def on_written_prompts(choice: Detection) -> dict[str, tuple[int, int]]:
    """Ambiguities found by kind and span, and clear prompts that raise an alarm, of how many."""
    marks = defaultdict(list)
    rows = read_table(ROOT / "tests" / "data" / "held_out_prompts.tsv", ["prompt", "kind"])
    for row, found in zip(rows, examine_many((row["prompt"] for row in rows), choice), strict=True):
        assert isinstance(found, Findings), found
        if row["kind"] == "clear":
            marks["false_alarms"].append(bool(found.alarms))
        else:
            spans = [a.span.casefold() for a in found.ambiguities if a.kind == row["kind"]]
            marks[row["kind"]].append(any(row["span"].casefold() in each for each in spans))
    return {name: (sum(hits), len(hits)) for name, hits in marks.items()}


def alarm_labels() -> dict[tuple[str, str, int], bool]:
    """Whether an alarm is worth asking, by its prompt's hash, its kind and its start."""
    rows = read_table(LABELS / "real_prompt_labels.tsv", ["prompt", "kind", "start", "worth"])
    return {(r["prompt"], r["kind"], int(r["start"])): r["worth"] == "yes" for r in rows}


FIGURES = (detection,)
