"""A floor under accuracy on the prompts that the rules were developed on."""

from pathlib import Path

import pytest

from onesense.detection import detect_if_readable as detect

LINES = (Path(__file__).parent / "development_prompts.tsv").read_text("utf-8").splitlines()
ROWS = [line.split("\t") for line in LINES if not line.startswith("#")]


def labelled(expected):
    return [prompt for label, prompt in ROWS if label == expected]


def alarms(prompt):
    return {ambiguity.kind for ambiguity in detect(prompt)}


@pytest.mark.parametrize("kind", ["structural", "identity"])
def test_most_ambiguities_are_found(kind):
    missed = [prompt for prompt in labelled(kind) if kind not in alarms(prompt)]
    assert len(missed) <= 0.08 * len(labelled(kind)), missed


def test_few_clear_prompts_raise_an_alarm():
    flagged = [prompt for prompt in labelled("clear") if "structural" in alarms(prompt)]
    assert len(flagged) <= 0.10 * len(labelled("clear")), flagged
