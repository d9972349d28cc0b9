import base64
import io
import math

import pytest
from PIL import Image

from onesense import Case, JudgeChoice, Model, Reading, Runtime, load_benchmark
from onesense.core.pictures import read_picture
from onesense.judges import default_judge, load_judge, resolve_judge
from onesense.models.generators import generator_module
from onesense.models.model_options import resolve_model
from support.servers import completion

WORDS = {case.id: case for case in load_benchmark("homonyms").cases}


def asking(*questions):
    readings = tuple(Reading(str(n), "stated", "g", q, q, q) for n, q in enumerate(questions))
    return Case("c", "c", "question", readings)


def senses_shown(judge, word, picture):
    (found,) = judge.assess(WORDS[word], [picture])
    return {sense for sense, score in found.scores.items() if score >= 0.5}


@pytest.fixture(scope="module")
def control():
    spec = resolve_model(Model("pictograms"), None, Runtime())
    return generator_module("pictograms").load(spec, Runtime())


@pytest.fixture(scope="module")
def yes_judge():
    return load_judge(resolve_judge(JudgeChoice("yes-probability"), None), Runtime())


def test_most_real_duplicates_are_found(similarity_judge, data):
    files = sorted((data / "duplicates").glob("*/*/0.png"))
    shown = [senses_shown(similarity_judge, f.parent.name, read_picture(f)) for f in files]
    assert len(shown) == 6
    assert sum(len(senses) > 1 for senses in shown) >= 4


def test_the_control_raises_few_false_alarms(similarity_judge, control):
    """Every eighth word; docs/judges.md has the figure for all 171."""
    words = list(WORDS)[::8]
    shown = [senses_shown(similarity_judge, w, control.render(w, [0])[0].picture) for w in words]
    assert sum(len(senses) > 1 for senses in shown) <= 0.1 * len(words)
    assert sum(len(senses) == 1 for senses in shown) >= 0.3 * len(words)


def test_the_control_follows_the_prompt_and_varies_with_the_seed(similarity_judge, control):
    first, second = (made.picture for made in control.render("palm, a palm tree", [0, 1]))
    assert first != second
    assert senses_shown(similarity_judge, "palm", first) == {"tree"}
    (hand,) = control.render("palm, an open human hand", [0])
    assert senses_shown(similarity_judge, "palm", hand.picture) == {"hand"}


def test_a_real_vision_model_answers_and_batches_change_nothing(yes_judge, control):
    (made,) = control.render("elephant", [0])
    questions = (
        "Is there an elephant in the image?",
        "Is this a car?",
        "Is there a tall <image> building with many windows beside a wide river in the picture?",
    )
    (together,) = yes_judge.assess(asking(*questions), [made.picture])
    assert together.scores["0"] > 0.5 > together.scores["1"]
    for number, question in enumerate(questions):
        (alone,) = yes_judge.assess(asking(question), [made.picture])
        assert alone.scores["0"] == pytest.approx(together.scores[str(number)], abs=1e-4)


def served_answer(serve, top, size=(64, 64)):
    def respond(request):
        ending = "length" if request.json["max_tokens"] == 1 else "stop"
        return completion("x", ending, {token: math.log(chance) for token, chance in top.items()})

    server = serve(respond)
    spec = resolve_judge(JudgeChoice("yes-probability:seer", url=server.url), None)
    (found,) = load_judge(spec, Runtime()).assess(asking("Is it?"), [Image.new("RGB", size)])
    return found, server.requests[0].json


def test_spellings_of_yes_are_summed_and_a_large_image_is_resized(serve):
    top = {"Yes": 0.2, " yes": 0.2, "YES": 0.2, "No": 0.2, "yesterday": 0.2}
    found, request = served_answer(serve, top, (4096, 2048))
    assert found.scores["0"] == pytest.approx(0.75)
    assert request["top_logprobs"] <= 20
    sent = request["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2]
    assert Image.open(io.BytesIO(base64.b64decode(sent))).size == (512, 256)


def test_neither_yes_nor_no_is_unscored(serve):
    found, _ = served_answer(serve, {"The": 0.9, "Maybe": 0.1})
    assert found.scores == {}
    assert "neither yes nor no" in found.error


def test_tab_defaults_to_a_judge_that_reads_questions(tab):
    assert default_judge(load_benchmark("tab").cases) == "combined"
    assert default_judge(WORDS.values()) == "similarity"
