from pathlib import Path

import pytest

from onesense.core.errors import OnesenseError
from onesense.core.tables import read_table
from onesense.detection import Ambiguity, Findings, classifier, detect, examine, homonym_senses
from onesense.models.weights import Weights

TAGS = ", golden hour, 35mm, art by Jane Doe and John Roe, trending on artstation --ar 16:9"


@pytest.mark.parametrize("tags", ["", TAGS])
@pytest.mark.parametrize(
    "scene", ["a crane at dawn", "a man holding a bass", "a farmer chasing a thief on a bicycle"]
)
def test_a_real_doubt_is_reported_whatever_tags_follow(scene, tags):
    assert [found.confidence for found in examine(scene + tags).alarms] == [
        examine(scene).alarms[0].confidence
    ]


@pytest.mark.parametrize(
    "prompt",
    [
        "a sketch of a train",
        "anthropomorphic mice living in a tree",
        "a ruined abbey on a cliff with tall arches and pillars under a stormy sky above a village",
    ],
)
def test_a_proposal_that_nobody_needs_is_left_below_the_threshold(prompt):
    assert not examine(prompt).alarms
    assert any(found.is_alarm for found in detect(prompt, min_confidence=0))


def test_a_bare_word_is_always_reported():
    assert [found.span for found in detect("Train")] == ["Train"]


@pytest.mark.parametrize(
    ("prompt", "sense"),
    [
        ("a mouse", "mouse.rodent"),
        ("a mouse beside a webcam", "mouse.computer"),
        ("a crane beside a bulldozer", "crane.machine"),
        ("a crane beside a shoebill", "crane.bird"),
    ],
)
def test_the_likeliest_sense_follows_the_scene(prompt, sense):
    assert detect(prompt, min_confidence=0)[0].likeliest.id == sense


def test_without_the_model_the_rules_answer_and_say_so_once(monkeypatch, tmp_path, cli):
    monkeypatch.setattr(classifier, "ENCODER", Weights(str(tmp_path / "gone"), "fingerprint:0"))
    (tmp_path / "prompts.txt").write_text("a sketch of a train\na bat\n")
    command = "detect", "--file", tmp_path / "prompts.txt", "--json"
    result = cli(*command)
    assert result.err.count("with the rules alone") == 1
    assert result.lines == cli(*command, "--detector", "rules").lines


def test_the_flags_choose_what_is_reported(cli):
    def kinds(*flags):
        found = cli("detect", "a nurse holding a bat", "--json", *flags).json["ambiguities"]
        return [each["kind"] for each in found]

    assert kinds() == ["lexical", "identity"]
    assert kinds("--kinds", "identity,structural") == ["identity"]
    assert kinds("--min-confidence", "0.51") == ["lexical"]
    assert "lexical, structural" in cli("detect", "a bat", "--kinds", "words", code=2).err
    assert "from 0 to 1" in cli("detect", "a bat", "--min-confidence", "nan", code=2).err
    with pytest.raises(OnesenseError, match="Unknown detector"):
        detect("a bat", detector="neural")


def test_a_users_own_detector_is_filtered_and_ordered():
    class Own:
        def find(self, prompt):
            senses = homonym_senses("bat")
            found = (Ambiguity("lexical", "bat", 2, 5, "?", senses, c) for c in (0.2, 0.6, 0.9))
            return Findings(prompt, tuple(found))

    assert [found.confidence for found in detect("a bat", detector=Own())] == [0.9, 0.6]


@pytest.mark.parametrize("kind", ["lexical", "structural"])
def test_most_of_a_sample_of_written_ambiguities_pass(kind):
    lines = (Path(__file__).parent / "development_prompts.tsv").read_text("utf-8").splitlines()
    sample = [line.split("\t")[1] for line in lines if line.startswith(kind)][::8]
    found = sum(bool(detect(prompt, kinds=[kind])) for prompt in sample)
    assert found >= 0.85 * len(sample)


def test_few_of_a_sample_of_real_prompts_raise_an_alarm_or_a_risk(data):
    rows = read_table(data / "real_prompts" / "prompts.csv", ["prompt"])[::5]
    read = []
    for row in rows:
        try:
            read.append(examine(row["prompt"]))
        except OnesenseError:
            continue
    assert len(read) >= 0.98 * len(rows)
    assert sum(bool(found.alarms) for found in read) <= 0.04 * len(rows)
    assert sum(bool(found.risks) for found in read) < 0.02 * len(rows)
