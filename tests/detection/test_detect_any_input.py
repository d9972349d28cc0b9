import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onesense.core.errors import OnesenseError
from onesense.detection import Detection, detect, examine

KINDS = ["structural", "lexical", "identity"]
PIECES = (
    "a|the|his|her|its|bat|Cranes|doctor|girl|dog|table|hat|old|red|glass|bird|cage|sees|holding|"
    "is|it|she|they|with|in|of|next to|and|or|also|too|so does|more than|'s|,|.|;|(|:1.2)|<lora:x>|"
    '--ar 3:2|no|not|without|{"a": "|"}|İ|ß|🐘|\n|a boy watches a man|a cat and a dog'
)
prompts = st.lists(st.sampled_from(PIECES.split("|")), max_size=16).map(" ".join)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(prompts | st.text(max_size=40), st.sampled_from(["rules"] * 9 + ["model"]))
def test_any_text_gets_a_well_formed_answer(text, detector):
    prompt = f"a {text}"  # so that there is always a Latin word to read
    try:
        findings = examine(prompt, Detection(detector=detector, min_confidence=0))
    except OnesenseError as error:
        assert "another language" in str(error)
        return
    for word in findings.senses:
        assert word.span == prompt[word.start : word.end]
        assert list(word.chances) == [reading.id for reading in word.readings]
        assert min(word.chances.values()) >= 0
        assert sum(word.chances.values()) <= 1 + 1e-9
    assert all(thing.span == prompt[thing.start : thing.end] for thing in findings.unwanted)
    found = list(findings.ambiguities)
    ids = [reading.id for ambiguity in found for reading in ambiguity.readings]
    groups = [group for each in found for group in {reading.group for reading in each.readings}]
    assert len(ids) == len(set(ids))
    assert len(groups) == len(set(groups))
    assert found == sorted(found, key=lambda ambiguity: -ambiguity.confidence)
    for ambiguity in found:
        assert ambiguity.span == prompt[ambiguity.start : ambiguity.end] != ""
        assert len(ambiguity.readings) > 1
        assert 0 <= ambiguity.confidence <= 1
        assert (ambiguity.likeliest in ambiguity.readings) == (ambiguity.kind == "lexical")
        assert all(reading.question.endswith("?") for reading in ambiguity.readings)


def test_the_rules_put_the_kinds_in_the_order_worth_asking():
    found = detect("a girl watches a clown with a bass", detector="rules")
    assert [ambiguity.kind for ambiguity in found] == [*KINDS, "identity"]


@pytest.mark.parametrize("prompt", ["", "  \n"])
def test_empty_text_has_no_ambiguity(prompt):
    assert detect(prompt) == []


def test_english_beside_emoji_is_read():
    assert [ambiguity.span for ambiguity in detect("🌅 a crane 🌅")] == ["crane"]


def test_the_longest_prompt_is_read_and_a_longer_one_refused():
    longest = ("a man sees a boy with a hat, " * 200)[:5000]
    assert detect(longest, min_confidence=0)
    with pytest.raises(OnesenseError, match="5,000"):
        detect(longest + "s")


def test_findings_can_be_copied_and_sent_to_another_process():
    found = examine("a nurse greets a pilot with a map, " * 100, Detection(detector="rules"))
    sent = pickle.loads(pickle.dumps(found))
    assert sent == found
    assert sent.parsed.nouns[0].next.text == "greets"
    assert asdict(found)["ambiguities"][0]["span"] == "with a map"


def test_threads_get_the_same_answers():
    texts = ["a bass", "a nurse greets a pilot with a map", "old cars and trucks"] * 8
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(detect, texts)) == [detect(text) for text in texts]


def test_importing_loads_no_dictionary_and_only_a_homonym_loads_the_model():
    script = (
        "import sys, onesense.detection as detection\n"
        "assert 'lemminflect' not in sys.modules\n"
        "detection.detect_if_readable('a bat')\n"
        "detection.detect('a nurse on a beach')\n"
        "assert not {'torch', 'transformers', 'nltk', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
