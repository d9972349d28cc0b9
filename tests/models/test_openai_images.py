"""`--model openai:NAME` through the real client. Every server here is on loopback."""

import base64
import itertools
import json
import signal
import threading
import time

import pytest
from PIL import Image
from pyarrow.parquet import read_table

import onesense
from onesense import Model, OnesenseError, Request, Runtime
from onesense.core.pictures import encode
from onesense.models.generators import generator_module
from onesense.models.model_options import resolve_model
from onesense.models.servers import remote
from onesense.models.servers.openai_api import key_for
from onesense.reports.methods import generator_method
from onesense.runs.store import open_run
from support.servers import Response, failure, trickle

PICTURE = encode(Image.radial_gradient("L").resize((32, 32)))
ENCODED = base64.b64encode(PICTURE).decode()
KEY = "a-private-key"
FILTERED = failure(400, "Your request was rejected by the safety system.", "moderation_blocked")


def images(**image):
    return Response({"created": 1, "data": [image or {"b64_json": ENCODED}]})


def in_turn(*responses):
    waiting = iter(responses)
    return lambda request: next(waiting, images())


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setenv("ONESENSE_API_KEY", KEY)
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-openai-only")


@pytest.fixture
def draw(cli, tmp_path):
    def run(server, *more, code=0, command="run", concurrency=1):
        model = ("--model", "openai:painter", "--model-url", f"{server.url}/v1")
        work = ("--only", "palm", "--judge", "none", "--concurrency", concurrency)
        return cli(command, *model, *work, "--out", tmp_path / "run", *more, code=code)

    return run


@pytest.fixture
def records(tmp_path):
    return lambda: [row.image for row in open_run(tmp_path / "run").rows()]


def generator(server, settings=None, **runtime):
    model = Model("openai:painter", url=f"{server.url}/v1", **settings or {})
    spec = resolve_model(model, None, Runtime())
    return generator_module(spec.source).load(spec, Runtime(**runtime))


def test_a_run_survives_a_refusal_and_never_pays_twice(draw, serve, records, cli, tmp_path):
    revised = images(b64_json=ENCODED, revised_prompt="A palm tree \ud83c")
    server = serve(in_turn(revised, FILTERED))
    assert "3 requests" in draw(server, "--seeds", "0-2", "--size", 1024).err
    first, refused, third = records()
    assert (first.revised_prompt, third.revised_prompt) == ("A palm tree ?", None)
    assert "safety system" in refused.error and first.path and third.path
    assert server.requests[0].path == "/v1/images/generations"
    assert server.requests[0].json == {"model": "painter", "prompt": "palm", "size": "1024x1024"}
    assert "up to 1 request," in draw(server, "--seeds", "0-3", command="plan").err
    cli("run", "--out", tmp_path / "run", "--judge", "none")
    done = draw(server)
    assert len(server.requests) == 4
    assert "openai:painter ignores seeds" in done.out + done.err


def test_a_failure_keeps_the_requests_that_were_in_flight(draw, serve, records):
    order, all_sent = itertools.count(), threading.Barrier(4)

    def respond(request):
        if (number := next(order)) < 4:
            all_sent.wait(30)
            time.sleep(0.2 * bool(number))
        return images() if number else failure(429, "No more.", "insufficient_quota")

    server = serve(respond)
    stopped = draw(server, "--seeds", "0-3", "--retries", 0, concurrency=4, code=2)
    assert "quota or credit is used up" in stopped.err
    assert sum(map(bool, records())) == 3
    draw(server)
    assert all(image.path for image in records()) and len(server.requests) == 5


@pytest.mark.parametrize(("presses", "kept"), [(1, 3), (2, 0)])
def test_ctrl_c_waits_for_what_is_paid_for_unless_repeated(draw, serve, records, presses, kept):
    ended, main = threading.Event(), threading.main_thread().ident

    def press():
        for _ in range(presses):
            if not ended.is_set():
                signal.pthread_kill(main, signal.SIGINT)
            # Two presses that come before the first is handled would count as one.
            while signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
                if ended.wait(0.01):
                    return
        ended.wait(30 * (presses - 1))

    all_sent = threading.Barrier(3, press)
    server = serve(lambda request: [ended.is_set() or all_sent.wait(60), images()][1])
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert "Waiting" in draw(server, "--seeds", "0-9", concurrency=3, code=130).err
    finally:
        signal.signal(signal.SIGINT, inherited)
        ended.set()
    assert (sum(map(bool, records())), len(server.requests)) == (kept, 3)
    draw(server)
    assert len(server.requests) == 3 + 10 - kept


def test_a_rate_limit_is_waited_out_while_other_requests_get_through(draw, serve, records):
    limited = Response({"error": {"message": "Slow down."}}, 429, {"retry-after-ms": "50"})
    order = itertools.count()
    server = serve(lambda request: limited if next(order) in (0, 2, 3) else images())
    draw(server, "--seeds", "0-1")
    assert all(image.path for image in records())
    moved = serve(lambda request: limited)
    assert "Lower --concurrency" in draw(moved, "--seeds", 2, "--same-model", code=2).err


def test_a_request_that_keeps_losing_to_our_others_is_not_given_up(serve):
    limited = Response({"error": {"message": "Slow down."}}, 429, {"retry-after-ms": "1"})
    losses = iter(range(5))

    def respond(request):
        if request.json["prompt"] == "unlucky" and next(losses, None) is not None:
            painter.render("lucky", [0])
            return limited
        return images()

    painter = generator(serve(respond), retries=1)
    assert painter.render("unlucky", [0])[0].picture


def test_an_image_is_fetched_without_the_key_and_never_drawn_again(serve):
    files = serve(in_turn(Response(status=503, headers={"retry-after": "0"}), Response(PICTURE)))
    server = serve(lambda request: images(url=f"{files.url}/a.png?signature=s"))
    assert generator(server).render("palm", [0])[0].picture.size == (32, 32)
    assert [request.headers["authorization"] for request in server.requests] == [f"Bearer {KEY}"]
    assert not any("authorization" in request.headers for request in files.requests)
    assert "for-openai-only" not in str(server.requests + files.requests)


@pytest.mark.parametrize("url", ["/v1/images/1/content", f"data:image/png;base64,{ENCODED}"])
def test_relative_and_inline_addresses_are_read(serve, url):
    server = serve(lambda request: images(url=url) if request.body else Response(PICTURE))
    assert generator(server).render("palm", [0])[0].picture.size == (32, 32)
    assert not any("authorization" in request.headers for request in server.requests[1:])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (images(url="/large"), "past the limit"),
        (images(url="/slow"), "--timeout"),
        (images(url="/gone"), "404"),
        (images(url="/page"), "not an image"),
        (images(b64_json="abcde"), "base64"),
        (images(revised_prompt="palm"), "neither b64_json nor url"),
        (images(b64_json=base64.b64encode(encode(Image.new("L", (8, 8)))).decode()), "blank"),
        (Response({"data": []}), "malformed at data"),
        (Response({"error": {"message": "The worker died."}}), "The worker died."),
        (failure(400, "We would rather not."), "We would rather not."),
    ],
)
def test_a_reply_without_an_image_is_one_failure(serve, monkeypatch, reply, cause):
    monkeypatch.setattr(remote, "LARGEST_REPLY", 5000)
    files = {"/large": Response(bytes(6000)), "/slow": trickle(), "/page": Response(b"<html>")}
    server = serve(lambda r: reply if r.body else files.get(r.path, Response(status=404)))
    timeout = 1 if cause == "--timeout" else 60
    (made,) = generator(server, retries=0, timeout=timeout).render("palm", [0])
    assert made.picture is None and cause in made.error and "127.0.0.1" not in made.error


def test_a_local_file_is_not_read_for_a_server(serve, tmp_path):
    (tmp_path / "mine.png").write_bytes(PICTURE)
    server = serve(lambda request: images(url=f"file://localhost{tmp_path}/mine.png"))
    assert "not http or https" in generator(server).render("palm", [0])[0].error


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (trickle(), "(--timeout); it may be billed"),
        (None, "may be billed"),
        (Response(b"<html>", 504), "(status 504); it may be billed"),
        (failure(500, "Oops."), "Oops."),
        (Response(b'{"data": [', headers={"content-length": 99}), "may be billed"),
        (Response(b'{"data": ['), "cut off"),
    ],
)
def test_an_image_that_may_be_billed_is_not_repeated(serve, reply, cause):
    server = serve(lambda request: reply)
    assert cause in generator(server, timeout=1).render("palm", [0])[0].error
    assert len(server.requests) == 1


def test_an_image_that_was_turned_away_is_asked_for_again(serve):
    server = serve(in_turn(Response(status=503, headers={"retry-after": "0"})))
    assert generator(server).render("palm", [0])[0].picture


def test_ten_failures_in_a_row_stop_the_paying_but_refusals_do_not(serve):
    server = serve(lambda request: images(url="/gone") if request.body else Response(status=404))
    with pytest.raises(OnesenseError, match="10 requests in a row"):
        generator(server).render("palm", range(50))
    assert sum(request.method == "POST" for request in server.requests) == 10
    assert all(made.error for made in generator(serve(lambda r: FILTERED)).render("a", range(12)))


def test_a_wrong_setting_stops_the_run_and_can_be_put_right(draw, serve, records):
    wrong = failure(400, "Invalid value: '100x100'.", "invalid_value", param="size")
    server = serve(lambda request: wrong if request.json["size"] == "100x100" else images())
    assert "100x100" in draw(server, "--size", 100, "--seeds", "0-1", code=2).err
    draw(server, "--size", 1024)
    assert all(image.path for image in records()) and len(server.requests) == 3


def test_fields_are_sent_stored_and_bound_to_the_label(draw, serve, tmp_path):
    server = serve(in_turn())
    fields = ("--model-field", "quality=low", "--model-field", "seed={seed}")
    draw(server, *fields, "--model-field", 'extra={"a": [1]}', "--steps", 4, "--seeds", 7)
    draw(server, "--seeds", 8)
    sent = {"model": "painter", "prompt": "palm", "quality": "low", "extra": {"a": [1]}}
    sent["num_inference_steps"] = 4
    seeds = (7, 7, 8)  # The first is drawn again, to see that it is the same model.
    assert [request.json for request in server.requests] == [sent | {"seed": s} for s in seeds]
    assert "request_fields" in draw(server, "--model-field", "quality=high", code=2).err
    spec = open_run(tmp_path / "run").spec.models["openai:painter"]
    assert not spec.ignores_seeds
    assert generator_method(spec).settings["weights.request_fields"].startswith("hash ")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--model-field", f"api_key={KEY}"), "ONESENSE_API_KEY"),
        (("--model-field", "n=4"), "'n' is set by onesense"),
        (("--model-field", "seed=4"), "seed={seed}"),
        (("--model-field", "quality"), "NAME=VALUE"),
        (("--model-field", "extra={a:1}"), "not valid JSON"),
        (("--model-field", "scale=NaN"), "JSON values"),
        (("--model-url", "localhost:8000"), "not a server address"),
        (("--model-url", "http://127.0.0.1:port/v1"), "not a server address"),
        (("--dtype", "float16"), "--dtype does not apply"),
        (("--quantize", "4bit"), "cannot be quantized"),
    ],
)
def test_bad_settings_are_refused_before_any_request(draw, serve, tmp_path, flags, cause):
    server = serve(in_turn())
    error = draw(server, *flags, code=2).err
    assert cause in error and KEY not in error
    assert not server.requests and not (tmp_path / "run").exists()


def test_a_negative_prompt_is_sent_only_where_the_user_says_that_it_is_read(serve):
    server = serve(in_turn())
    assert not generator(server).uses_negative_prompt
    painter = generator(server, {"negative_prompt": "blur"})
    assert painter.uses_negative_prompt and painter.render_steered("palm", "hand", [0])[0].picture
    assert server.requests[0].json["negative_prompt"] == "blur, hand"


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.openai.com/v1", "for-openai-only"),
        ("http://api.openai.com/v1", KEY),
        ("https://api.openai.com.example/v1", KEY),
        ("https://api.openai.com:8443/v1", KEY),
        ("https://api.openai.com@example.test/v1", KEY),
    ],
)
def test_openais_key_is_chosen_for_its_own_address_alone(url, key):
    assert key_for(url) == key


def test_the_clients_own_address_variable_counts_as_another_server(serve, monkeypatch):
    server = serve(in_turn())
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert resolve_model(Model("openai:painter"), None, Runtime()).weights.url == server.url


def test_neither_the_key_nor_the_address_is_in_what_is_shared(draw, serve, cli, tmp_path):
    def respond(request):
        telling = f"Flagged at {server.url} for {request.headers['authorization']}"
        return failure(400, telling) if len(server.requests) == 2 else images()

    server, run = serve(respond), tmp_path / "run"
    draw(server, "--seeds", "0-1")
    (tmp_path / "judge.py").write_text(
        "def one(image, case): return {r.id: 0 for r in case.readings}"
    )
    cli("judge", run, "--judge", f"py:{tmp_path}/judge.py:one")
    cli("report", run, "--out", tmp_path)
    cli("dataset", "build", run, "--out", tmp_path / "dataset", "--no-images")
    spec = open_run(run).spec.models["openai:painter"]
    shared = [cli(*command).out for command in (("report", run, "--json"), ("export", run))]
    shared += [(tmp_path / "report.html").read_text(), generator_method(spec).model_dump_json()]
    shared += [file.read_text() for file in run.glob("records/*/*")]
    shared += [(tmp_path / "dataset/README.md").read_text()]
    shared += [read_table(file).to_pylist() for file in tmp_path.rglob("*.parquet")]
    assert "Flagged at [address] for Bearer [key]" in str(shared)
    assert "127.0.0.1" not in str(shared)
    assert KEY not in str(shared) + json.dumps((run / "spec.json").read_text())


def test_an_estimate_counts_the_requests_of_paid_models_alone(serve):
    url = serve(in_turn()).url
    models = [Model("openai:painter", url=url), Model(url, provider="hf-inference"), "pictograms"]
    size = onesense.estimate(Request(models=models, only=["palm", "crane"], seeds="0-4"))
    assert (size.images, size.requests) == (30, 20)
