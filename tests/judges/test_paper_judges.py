import subprocess
import threading
import time
import urllib.request

import pytest
import torch
import transformers
from PIL import Image

from onesense import JudgeChoice, OnesenseError, Runtime, load_benchmark
from onesense.core.pictures import read_picture
from onesense.judges import load_judge, resolve_judge
from onesense.judges._vote_prompts import read_vote
from onesense.models.language import load_vision_model
from onesense.models.local.pretrained import is_looping
from onesense.models.messages import Conversation, Reply, Sampling
from onesense.models.weights import pin
from support.paths import PROGRAMS
from support.servers import Response, completion, free_port
from support.tiny_encoders import tiny_dual_encoder
from support.tiny_pipelines import tokenizer

WORDS = {case.id: case for case in load_benchmark("homonyms").cases}
PALM = WORDS["palm"]
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
BLANK = Image.new("RGB", (64, 64))
TRUE, FALSE = completion("Both are there.\n**DUPLICATE: TRUE**"), completion("DUPLICATE: FALSE")
CUT = completion("DUPLICATE: FALSE", "length")


def assess(name, picture=BLANK, url=None, case=PALM, **options):
    spec = resolve_judge(JudgeChoice(name, url=url, options=options), None)
    return load_judge(spec, Runtime()).assess(case, [picture])[0]


@pytest.mark.parametrize(
    ("text", "vote"),
    [
        ("I see both.\nDUPLICATE: TRUE", True),
        ("**Duplicate:** false.\n", False),
        ("At first DUPLICATE: TRUE seemed right.\n`DUPLICATE: FALSE`", False),
        ("<think>DUPLICATE: FALSE</think>DUPLICATE: TRUE", True),
        ("<think>DUPLICATE: FALSE", None),
        ('I should write "DUPLICATE: TRUE" or "DUPLICATE: FALSE".', None),
        ("There is no duplicate.", None),
        ("", None),
    ],
)
def test_only_a_final_verdict_is_a_vote(text, vote):
    assert read_vote(Reply(text)) is vote


@pytest.mark.parametrize(
    ("replies", "share"),
    [
        ([TRUE] * 4, 1),
        ([TRUE, TRUE, TRUE, FALSE], 0.75),
        ([TRUE, FALSE, CUT, CUT], 0.5),
        ([TRUE, TRUE, TRUE, CUT], None),
        ([CUT] * 4, None),
    ],
)
def test_an_unreadable_reply_is_never_a_no(serve, replies, share):
    server = serve(lambda request: replies[request.json["seed"]])
    assert assess("votes:v", url=server.url, samples=4).scores.get("duplicate") == share
    assert len(server.requests) == 4


def test_a_sample_without_a_verdict_is_asked_for_one(serve):
    server = serve(
        lambda r: completion("Yes." if len(r.json["messages"]) > 1 else "A tree on a hand.")
    )
    assert assess("votes:v", url=server.url, samples=2).scores == {"duplicate": 1}
    assert server.requests[-1].json["messages"][1]["content"][0]["text"] == "A tree on a hand."


@pytest.mark.parametrize(
    ("senses", "fields"),
    [
        ("p1", {"russian", "russian_description"}),
        ("p2", {"russian", "description"}),
        ("p3", {"description"}),
    ],
)
@pytest.mark.parametrize("prompt", ["one-stage", "multi-stage"])
def test_each_prompt_and_sense_representation(serve, prompt, senses, fields):
    server = serve(lambda request: TRUE)
    assess("votes:v", url=server.url, samples=1, prompt=prompt, senses=senses)
    text = server.requests[0].json["messages"][0]["content"][1]["text"]
    every = ("russian", "russian_description", "description")
    assert {field for field in every if getattr(PALM.readings[1], field) in text} == fields
    assert ("Step 2" in text) == (prompt == "multi-stage")


def test_votes_are_bounded_in_flight_survive_a_fault_and_rescore_offline(
    cli, serve, tiny, tmp_path
):
    lock, in_flight, broken = threading.Lock(), [0], [True]

    def respond(request):
        with lock:
            in_flight.append(in_flight[-1] + 1)
        time.sleep(0.02)
        with lock:
            in_flight.append(in_flight[-1] - 1)
        if broken[0] and len(in_flight) > 30:
            return Response(status=503)
        return FALSE if request.json["seed"] == 0 else TRUE

    server = serve(respond)
    command = ("run", "--only", "palm", "--seeds", "0-5", "--model", tiny("sd"), "--steps", 2)
    command += ("--judge", "votes:v", "--judge-url", server.url, "--judge-option", "samples=4")
    command += ("--concurrency", 2, "--retries", 0, "--out", tmp_path)
    assert "503" in cli(*command, code=2).err
    assert 0 < cli("report", tmp_path, "--json").json["results"][0]["unscored"] < 6
    broken[0] = False
    cli(*command)
    assert max(in_flight) == 2

    asked = len(server.requests)
    cli("rescore", tmp_path, "votes:v", "--threshold", 0.7)
    cli("judge", tmp_path)
    unanimous, lenient = cli("report", tmp_path, "--json").json["results"]
    assert (unanimous["hdr"]["value"], lenient["hdr"]["value"]) == (0, 100)
    assert unanimous["pffr"] is unanimous["single_sense"] is None
    assert len(server.requests) == asked
    cli("report", tmp_path)
    assert "votes:v@0.7" in (tmp_path / "report.html").read_text()


def test_a_real_model_votes_and_its_samples_differ(data):
    found = assess(
        "votes",
        read_picture(data / "duplicates/figure1/palm/0.png"),
        samples=3,
        temperature=0.7,
        max_tokens=200,
    )
    assert found.error is None
    assert len(set(found.raw["replies"])) > 1


def test_sharing_the_image_changes_no_reply(data):
    model = load_vision_model(pin(SMOLVLM), Runtime(), 512)
    pictures = [read_picture(data / f"duplicates/figure1/{w}/0.png") for w in ("palm", "bark")]
    conversations = [
        Conversation(1, 0),
        Conversation(0, 1, ("A hand.", "And the tree?")),
        Conversation(0, 0),
    ]
    shared = model.discuss(pictures, "Name it.")(conversations, Sampling(0.5, 1, 6))
    assert shared[0] != shared[2]
    model._shares_prefix = False
    assert model.discuss(pictures, "Name it.")(conversations, Sampling(0.5, 1, 6)) == shared


@pytest.mark.parametrize(
    ("text", "loops"),
    [
        ("A hand. " + "".join(f"Step {n}. The dog is a dog. " for n in range(3)), True),
        ("very " * 12, True),
        ("1. A tree is absent. 2. A hand is absent. 3. A bird is absent.", False),
    ],
)
def test_only_exact_repetition_counts_as_a_loop(text, loops):
    assert is_looping(text) == loops


def test_a_real_server_with_a_real_model_votes(data, tmp_path):
    transformers.AutoModelForImageTextToText.from_pretrained(SMOLVLM).save_pretrained(tmp_path)
    untiled = transformers.AutoProcessor.from_pretrained(SMOLVLM, do_image_splitting=False)
    untiled.save_pretrained(tmp_path)
    port = free_port()
    command = [PROGRAMS / "transformers", "serve", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--device", "cpu", "--dtype", "float32"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.2)
            picture = read_picture(data / "duplicates/figure1/bark/0.png")
            url = f"http://127.0.0.1:{port}/v1"
            found = assess(
                f"votes:{tmp_path}", picture, url, WORDS["bark"], samples=2, max_tokens=40
            )
        finally:
            server.kill()
    samples = list(zip(*found.raw.values(), strict=True))
    votes = [read_vote(Reply(text, bool(ended)), follow_up) for text, ended, follow_up in samples]
    # This model sometimes rambles past any limit. Every reply that it ends gives a vote.
    assert [vote is not None for vote in votes] == [bool(ended) for _, ended, _ in samples]
    assert set(votes) != {None}


def test_a_ranker_gives_plain_cosines(data, shared_siglip):
    picture = read_picture(data / "duplicates/figure1/palm/0.png")
    found = assess("ranker:google/siglip-base-patch16-224", picture)
    assert 0 < found.scores["tree"] < 0.3
    assert found.scores["tree"] == found.raw["cosines"][0]


@pytest.mark.parametrize("family", ["CLIP", "Siglip", "Siglip2"])
def test_each_ranker_class_and_representation_runs_at_a_tiny_size(tmp_path, family):
    torch.manual_seed(0)
    tiny_dual_encoder(family, tmp_path)
    cosines = [assess(f"ranker:{tmp_path}", senses=g).raw["cosines"] for g in ("g1", "g2", "g3")]
    assert [len(row) for row in cosines] == [2, 2, 2]
    assert cosines[0] not in cosines[1:]  # This tokenizer knows no Cyrillic, so g2 may equal g3.


@pytest.mark.parametrize("favourite", ["yes", "no", "blue"])
def test_vilt_answers_tabs_questions_at_a_tiny_size(tab, tmp_path, favourite):
    answers = dict(enumerate(["blue", "no", "yes"]))
    config = transformers.ViltConfig(
        vocab_size=100,
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        id2label=answers,
    )
    model = transformers.ViltForQuestionAnswering(config)
    model.classifier[-1].bias.data = torch.tensor(
        [9.0 * (a == favourite) for a in answers.values()]
    )
    model.save_pretrained(tmp_path)
    transformers.ViltProcessor(transformers.ViltImageProcessorPil(), tokenizer(40)).save_pretrained(
        tmp_path
    )
    found = assess(f"vqa:{tmp_path}", case=load_benchmark("tab").cases[0])
    expected = {"yes": [1, 1], "no": [0, 0], "blue": []}[favourite]
    assert [round(score) for score in found.scores.values()] == expected


def test_a_bad_option_is_named():
    with pytest.raises(OnesenseError, match="senses"):
        assess("votes", senses="p4")
