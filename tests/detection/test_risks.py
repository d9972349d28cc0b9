import pytest

from onesense.core.tables import read_table
from onesense.detection import Detection, examine


@pytest.mark.parametrize(
    ("prompt", "intended", "rival"),
    [
        ("a traffic cone outside an ice cream parlour", "cone.traffic", "cone.wafer"),
        ("a crane flying over a construction site", "crane.bird", "crane.machine"),
        ("an electric bass beside a lake, 35mm", "bass.guitar", "bass.fish"),
        ("a wax seal on a beach", "seal.emblem", "seal.animal"),
    ],
)
def test_a_scene_that_feeds_the_rival_is_a_risk_and_no_ambiguity(prompt, intended, rival):
    findings = examine(prompt)
    (risk,) = findings.risks
    assert (risk.intended.id, risk.rival.id) == (intended, rival)
    assert prompt[risk.start : risk.end] == risk.span
    assert not findings.alarms
    assert not examine(prompt, Detection(kinds=["structural"])).risks


@pytest.mark.parametrize(
    "prompt", ["a baseball bat in a dugout", "a bat flying out of a cave", "a wax seal on a letter"]
)
def test_a_scene_that_agrees_with_the_sense_is_no_risk(prompt):
    assert not examine(prompt).risks


@pytest.mark.parametrize(
    "prompt", ["a navy seal in goggles", "a car in a space station", "liquid in a glass flask"]
)
def test_a_rival_that_is_seldom_pictured_is_no_risk(prompt):
    assert not examine(prompt).risks


def test_every_prompt_that_drew_two_senses_is_reported(data):
    rows = read_table(data / "real_senses" / "manifest.csv", ["prompt", "word", "shows"])
    doubled = {(row["prompt"], row["word"]) for row in rows if "|" in row["shows"]}
    assert len(doubled) == 6
    for prompt, word in doubled:
        findings = examine(prompt)
        assert word in [found.span for found in (*findings.alarms, *findings.risks)], prompt
