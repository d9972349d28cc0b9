"""`onesense demo --api-only` as a real process, called with plain HTTP."""

import base64
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx2
import pytest

from onesense.apps.compare.events import AT_ONCE, QUEUE_LENGTH
from support.browser import served_app
from support.demo_services import SECRET, language_model
from support.servers import LoopbackServer

PROMPT = "a  crane, (35mm:1.2) <lora:film:0.8> --ar 16:9\nNegative prompt: blurry "
released = threading.Event()


def slow_writer(request):
    if b"unhurried" in request.body:
        released.wait(120)
    return language_model(request)


@pytest.fixture(scope="module")
def http():
    writer = LoopbackServer(slow_writer)
    flags = ("--lm", "writer", "--lm-url", writer.url, "--retries", 0, "--detector", "rules")
    with (
        served_app("demo", "--api-only", *flags) as url,
        httpx2.Client(base_url=url, trust_env=False, timeout=120) as client,
    ):
        yield client
    writer.stop()


@pytest.mark.parametrize("command", ["detect", "fix"])
def test_a_route_returns_what_its_command_prints(http, cli, command):
    reply = http.post(f"/v1/{command}", json={"prompt": PROMPT}).json()
    assert reply == cli(command, PROMPT, "--detector", "rules", "--json").json
    assert reply.get("changes") or reply["ambiguities"]


def test_score_takes_a_real_image(http, data):
    content = base64.b64encode((data / "duplicates/figure1/palm/0.png").read_bytes()).decode()
    assert len(content) > 64 * 1024
    for image in (content, f"data:image/png;base64,{content}"):
        reply = http.post("/v1/score", json={"image": image, "prompt": "a palm"}).json()
        assert (reply["ok"], reply["shows"]) == (False, ["tree", "hand"])


def test_clarify_and_expand(http):
    clarified = http.post("/v1/clarify", json={"prompt": PROMPT, "answers": ["a heron"]}).json()
    assert clarified["prompt"] == PROMPT.replace("crane", "heron")
    expanded = http.post("/v1/expand", json={"prompt": "bat", "seed": 3}).json()
    assert expanded == {"prompt": "A bat stands in scene number 3."}


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("detect", {}, 422, "prompt: Field required"),
        ("detect", {"prompt": 3}, 422, "valid string"),
        ("detect", {"prompt": "кран у реки"}, 422, "Not read"),
        ("fix", {"prompt": "a" * 5001}, 422, "limit is 5,000"),
        ("fix", {"prompt": "a bat", "sead": 1}, 422, "sead"),
        ("fix", {"prompt": "a" * 70_000}, 413, "too large"),
        ("clarify", {"prompt": "a bat", "answers": ["a"] * 13}, 422, "at most 12"),
        ("clarify", {"prompt": "a bat", "answers": ["no"]}, 422, "names no reading"),
        ("detect", ["a bat"], 422, "Send a JSON object"),
        ("score", {"prompt": "a bat", "image": __file__}, 422, "base64"),
        ("score", {"prompt": "a bat", "image": "bm90aGluZw=="}, 422, "damaged"),
        ("score", {"prompt": "a bat", "image": "A" * 12 * 2**20}, 413, "too large"),
        ("expand", {"prompt": "bat", "seed": -1}, 422, "seed must be"),
        ("expand", {"prompt": "unwritable"}, 502, "its server failed"),
    ],
)
def test_a_refusal_names_its_cause_and_no_secret(http, route, body, status, cause):
    reply = http.post(f"/v1/{route}", json=body)
    assert (reply.status_code, SECRET in reply.text) == (status, False)
    assert cause in reply.json()["detail"]


def test_broken_json_and_lone_surrogates_cause_no_server_error(http):
    headers = {"Content-Type": "application/json"}
    for content, status in (
        (b"{", 422),
        (b'{"prompt": "a bat \\ud800"}', 200),
        (b'{"\\ud800": 1}', 422),
    ):
        assert http.post("/v1/detect", content=content, headers=headers).status_code == status


def test_the_routes_are_described(http):
    schema = http.get("/openapi.json").json()
    assert set(schema["paths"]) == {
        "/v1/detect",
        "/v1/fix",
        "/v1/clarify",
        "/v1/expand",
        "/v1/score",
    }
    assert "negative_prompt" in schema["components"]["schemas"]["Fix"]["properties"]
    page = http.get("/docs").text
    assert "POST /v1/clarify" in page and str(http.base_url.join("/v1/fix")) in page


def test_a_full_queue_refuses_at_once_and_detection_still_answers(http):
    with ThreadPoolExecutor(count := QUEUE_LENGTH + AT_ONCE + 1) as pool:
        body = {"prompt": "unhurried"}
        sent = [pool.submit(http.post, "/v1/expand", json=body) for _ in range(count)]
        try:
            refused = next(as_completed(sent, 100)).result()
            assert (refused.status_code, "retry-after" in refused.headers) == (503, True)
            assert http.post("/v1/detect", json={"prompt": "a bat"}).status_code == 200
        finally:
            released.set()
    assert [reply.result().status_code for reply in sent].count(200) == count - 1
