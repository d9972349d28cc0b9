"""The default detector on prompts that it was not tuned on. `scripts/measure` takes them all."""

import pytest

from onesense.detection import Detection, Findings, examine_many
from support.paths import ROOT


@pytest.fixture(autouse=True)
def measures(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")


def test_the_sense_is_right_and_a_fix_harmless_on_untuned_words():
    from measures.sense_labels import written_senses
    from measures.senses import score_senses

    figures = score_senses(written_senses(held_out=True)[::3])
    share = {name: count / total for name, (count, total) in figures.items()}
    assert share["right"] >= 0.92
    assert share["wrong_sense_written"] <= 0.01
    assert share["word_lost"] == 0
    assert share["changed"] >= 0.05


def test_written_ambiguities_are_found_and_clear_prompts_pass():
    from measures.detection import on_written_prompts

    figures = on_written_prompts(Detection())
    assert sum(figures[kind][0] for kind in ("lexical", "structural", "identity")) >= 146
    assert figures["false_alarms"][0] <= 2


def test_few_real_prompts_raise_an_alarm_or_a_risk(data):
    from measures.real_prompts import real_prompts

    prompts = real_prompts(held_out=True)[::5]
    read = [found for found in examine_many(prompts) if isinstance(found, Findings)]
    assert len(read) >= 0.98 * len(prompts)
    assert sum(bool(found.alarms) for found in read) <= 0.02 * len(prompts)
    assert sum(bool(found.risks) for found in read) <= 0.01 * len(prompts)
