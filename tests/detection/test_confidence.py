import pytest

from onesense.core.errors import OnesenseError
from onesense.detection import Ambiguity, Findings, detect, examine, homonym_senses

TAGS = ", golden hour, 35mm, art by Jane Doe and John Roe, trending on artstation --ar 16:9"


@pytest.mark.parametrize("tags", ["", TAGS])
@pytest.mark.parametrize(
    "scene", ["a crane at dawn", "a man holding a bass", "a farmer chasing a thief on a bicycle"]
)
def test_a_real_doubt_is_reported_whatever_tags_follow(scene, tags):
    assert [found.span for found in examine(scene + tags).alarms] == [examine(scene).alarms[0].span]


@pytest.mark.parametrize(
    "prompt",
    [
        "a sketch of a train",
        "a ruined abbey on a cliff with tall arches and pillars under a stormy sky above a village",
    ],
)
def test_a_proposal_that_nobody_needs_is_left_below_the_threshold(prompt):
    assert not examine(prompt).alarms
    assert any(found.is_alarm for found in detect(prompt, min_confidence=0))


def test_a_bare_word_is_always_reported():
    assert [found.span for found in detect("Train")] == ["Train"]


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
