"""Language and vision models on servers that differ from OpenAI's, through the real client."""

import json
import math
import threading
from contextlib import nullcontext, suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydantic import TypeAdapter, ValidationError

from onesense import OnesenseError, Runtime
from onesense.core.errors import ItemError
from onesense.core.fallbacks import collecting_fallbacks
from onesense.core.pictures import encode
from onesense.judges import JudgeSpec
from onesense.models.messages import SYSTEM_AS_USER, Reply, Sampling
from onesense.models.servers.completions import Choice
from onesense.models.servers.served import BY_CHAT, MAY_CUT, SAMPLED, ServedModel
from onesense.models.weights import Weights, pin
from onesense.reports.methods import judge_method
from onesense.runs.store import open_run
from support.servers import Response, completion, failure, scene_writer, trickle

HELLO = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "A garden."}]
SHORT = Sampling(temperature=0.5, top_p=0.9, max_tokens=8)
PICTURE = Image.radial_gradient("L").resize((32, 32)).convert("RGB")
LIKELY = {"Yes": math.log(0.75), "No": math.log(0.25)}
AZURE = failure(400, "Filtered by the content management policy.", "content_filter", param="prompt")


def choice(**parts):
    return Response({"choices": [{"finish_reason": "stop", **parts}]})


@pytest.fixture
def served(serve):
    def start(respond, fields=None, **runtime):
        server = serve(respond)
        model = ServedModel(pin("writer", url=server.url, fields=fields), Runtime(**runtime))
        return model, server.requests

    return start


@pytest.fixture
def run(cli, serve, tmp_path, monkeypatch):
    """A run of one word, with a stand-in that draws."""
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    painter = serve(lambda request: Response(encode(PICTURE)))

    def start(*flags, code=0):
        model = ("--model", painter.url, "--provider", "hf-inference", "--concurrency", 1)
        done = cli("run", *model, "--only", "palm", "--out", tmp_path, *flags, code=code)
        return done.err if code else list(open_run(tmp_path).rows())

    return start


BAD_REPLIES = [
    (AZURE, "content management policy"),
    (failure(400, "Verboten."), "Verboten."),
    (failure(403, "Your input was flagged."), "flagged"),
    (failure(400, "'max_tokens' is too large for the context length."), "context length"),
    (completion("A palm tree by DUPLICATE: TRUE", "content_filter"), "content_filter"),
    (choice(message={"content": "A palm tree. No.", "refusal": "Not this."}), "Not this."),
    (choice(message={"content": [{"type": "refusal", "refusal": "Not this."}]}), "Not this."),
    (choice(finish_reason="overloaded"), "no whole message (finish_reason overloaded)"),
    (choice(message=None, error={"message": "Upstream died."}), "Upstream died."),
    (completion("A palm tree by \ud83c"), "surrogate"),
    (Response({"error": {"message": "Upstream died \ud83c.", "code": 502}}), "Upstream died"),
    (Response({"error": "Upstream died."}), "Upstream died."),
    (Response({"choices": [], "detail": "Upstream died."}), "Upstream died."),
    (choice(message="A palm tree."), "malformed at choices.0.message"),
]


def test_a_bad_reply_is_one_recorded_failure_with_the_servers_reason(run, serve):
    def respond(request):
        seed = request.json["seed"]
        return BAD_REPLIES[seed // 2][0] if seed % 2 else scene_writer(request)

    server, seeds = serve(respond), f"0-{2 * len(BAD_REPLIES) - 1}"
    flags = ("--strategy", "expanded", "--lm", "writer", "--lm-url", server.url, "--judge", "none")
    rows = run(*flags, "--seeds", seeds)
    assert all(row.path for row in rows[::2])
    for row, (_, cause) in zip(rows[1::2], BAD_REPLIES, strict=True):
        assert cause in row.error and row.prompt.text is None
    run(*flags)
    assert len(server.requests) == len(rows)


@pytest.mark.parametrize("judge", ["votes", "yes-probability"])
def test_a_bad_reply_leaves_its_image_unscored(run, serve, judge):
    replies = iter(reply for reply, _ in BAD_REPLIES)
    server = serve(lambda request: next(replies))
    seeds = f"1-{len(BAD_REPLIES)}"
    rows = run("--judge", f"{judge}:seer", "--judge-url", server.url, "--seeds", seeds)
    for row, (_, cause) in zip(rows, BAD_REPLIES, strict=True):
        (verdict,) = row.verdicts.values()
        assert cause in verdict.error and not verdict.scores


def test_a_refusal_in_words_is_no_prompt_and_no_vote(run, serve):
    def respond(request):
        is_follow_up = request.json["max_tokens"] == 8
        return completion("No" if is_follow_up else "I'm sorry, but I can't help with that palm.")

    url = serve(respond).url
    writer = ("--strategy", "raw,expanded", "--lm", "writer", "--lm-url", url)
    raw, expanded = run(*writer, "--judge", "votes:seer", "--judge-url", url)
    assert "the model refused" in expanded.error
    assert "10 of 10 votes are unreadable" in raw.verdicts["votes:seer"].error


@pytest.mark.parametrize(
    "text",
    ["I can't see a palm. DUPLICATE: FALSE", "I can't help falling in love", "Sorry, says a sign."],
)
def test_an_answer_that_resembles_a_refusal_is_kept(text):
    assert Reply(text).answer() == text


def test_content_in_parts_is_its_text_parts(served):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    parts = [thought, {"type": "text", "text": "A palm "}, {"type": "text", "text": "tree."}]
    model, _ = served(lambda request: choice(message={"content": parts}))
    assert model.chat(HELLO, SHORT, 0).answer() == "A palm tree."


_NAMES = "message content text type refusal logprobs token logprob top_logprobs finish_reason"
_ANY_JSON = st.recursive(
    st.none() | st.floats() | st.sampled_from(["", "Yes", "text", "length", "</think>", "\ud83c"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(_NAMES.split()), inner),
)
_TOKENS = st.lists(
    st.fixed_dictionaries(
        {"token": st.sampled_from(["Yes", "no", "", None]), "logprob": st.floats()}
    )
)


@given(_ANY_JSON, _TOKENS, _TOKENS)
def test_any_choice_is_malformed_or_gives_real_probabilities(message, tokens, rivals):
    logprobs = {"content": [token | {"top_logprobs": rivals} for token in tokens]}
    with suppress(ValidationError):
        read = Choice.model_validate({"message": message, "logprobs": logprobs})
        assert isinstance(read.reply.text + read.first_word + (read.refusal or ""), str)
        assert all(0 <= p <= len(rivals) for p in read.yes_and_no() or ())


def reasoning_model(request):
    """As OpenAI's: it names one refused field at a time, and thinks for 500 tokens."""
    for name in ("top_k", "temperature", "top_p", "logprobs", "stop"):
        if name in request.json:
            return failure(400, f"Unsupported parameter: '{name}'.", param=name)
    if "max_tokens" in request.json:
        return failure(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
    if request.json.get("reasoning_effort") == "none":
        return completion("Yes")
    if request.json["max_completion_tokens"] == 1:
        return failure(400, "Could not finish: max_tokens or model output limit was reached.")
    return (
        completion("Yes")
        if request.json["max_completion_tokens"] > 500
        else completion("", "length")
    )


def test_a_reasoning_model_is_learnt_once_and_what_it_refused_is_noted(served):
    model, requests = served(reasoning_model)
    assert model.chat(HELLO, SHORT, 0).answer() == "Yes"
    requests.clear()
    with collecting_fallbacks() as noted:
        assert model.chat(HELLO, SHORT, 1).answer() == "Yes"
    assert len(requests) == 1
    assert all(word in str(noted) for word in ("temperature", "top_p", "top_k", "thinks first"))
    assert served(reasoning_model)[0].yes_no(PICTURE, ["A palm?"]) == [(1, 0)]


@pytest.mark.parametrize("apart", [False, True])
def test_a_thinking_judge_is_read_at_its_answer(served, apart):
    def respond(request):
        words = ["<think>", "No", "?", "</think>", "\n", "Yes", "."][: request.json["max_tokens"]]
        tops = [LIKELY if word == "Yes" else {word: 0} for word in words]
        tokens = [
            {"token": word, "top_logprobs": [{"token": t, "logprob": p} for t, p in top.items()]}
            for word, top in zip(words, tops, strict=True)
        ]
        message = {"content": "".join(words[4:]) or None, "reasoning": "No?"}
        return choice(
            message=message if apart else {"content": "".join(words)},
            logprobs={"content": tokens},
            finish_reason="length" if len(words) < 7 else "stop",
        )

    assert served(respond)[0].yes_no(PICTURE, ["A palm?"]) == [pytest.approx((0.75, 0.25))]


def test_extra_fields_are_sent_kept_and_never_mixed(run, serve):
    def respond(request):
        return (
            scene_writer(request)
            if "logprobs" not in request.json
            else completion("Yes", "length", LIKELY)
        )

    server = serve(respond)
    lm = ("--strategy", "expanded", "--lm", "writer", "--lm-url", server.url)
    judge = ("--judge", "yes-probability:seer", "--judge-url", server.url)
    thinking = 'chat_template_kwargs={"enable_thinking": false}'
    run(*lm, "--lm-field", thinking, "--lm-field", "top_k=null", *judge, "--judge-field", "a=b")
    run(*lm, *judge, "--seeds", 1)
    for sent in (request.json for request in server.requests):
        if "logprobs" in sent:
            assert sent["a"] == "b" and "chat_template_kwargs" not in sent
        else:
            assert (
                sent["chat_template_kwargs"] == {"enable_thinking": False} and "top_k" not in sent
            )
    assert "request_fields" in run(*lm, "--lm-field", "a=c", code=2)
    assert "request_fields" in run(*judge, "--judge-field", "a=c", code=2)


def test_a_users_field_that_the_server_refuses_stops_the_command(served):
    model, _ = served(lambda request: failure(400, "Unknown field: thinkng"), {"thinkng": False})
    with pytest.raises(OnesenseError, match="thinkng") as stopped:
        model.chat(HELLO, SHORT, 0)
    assert not isinstance(stopped.value, ItemError)


def test_weights_without_fields_are_stored_and_hashed_as_released():
    released = {"name": "seer", "revision": None, "quantize": None, "url": "http://127.0.0.1/v1"}
    plain = Weights(**released)
    assert json.loads(TypeAdapter(Weights).dump_json(plain)) == released
    weights = (plain, *(replace(plain, request_fields=f'{{"a": {n}}}') for n in (1, 2)))
    settings = [judge_method(JudgeSpec("votes", w, {})).settings for w in weights]
    assert settings[0] == {} and settings[1] != settings[2]


def test_an_error_that_quotes_the_request_changes_no_later_request(served):
    def respond(request):
        return (
            completion("ok")
            if len(request.json["messages"]) > 1
            else failure(422, str(request.json))
        )

    model, requests = served(respond)
    model.chat(HELLO, SHORT, 0)
    with pytest.raises(OnesenseError):
        model.chat(HELLO[1:], SHORT, 0)
    model.chat(HELLO, SHORT, 0)
    assert requests[-1].json == requests[0].json


@pytest.mark.parametrize("refuses", [False, True])
def test_without_logprobs_answers_are_sampled_and_that_is_recorded(run, serve, refuses):
    def respond(request):
        if refuses and "logprobs" in request.json:
            return failure(403, "You are not allowed to request logprobs from this model")
        text = ["**Yes**, it is.", "no", "Nothing", "yes", "YES"][request.json["seed"] % 5]
        return choice(message={"content": text}, logprobs=None)

    (row,) = run("--judge", "yes-probability:seer", "--judge-url", serve(respond).url)
    (verdict,) = row.verdicts.values()
    assert set(verdict.scores.values()) == {0.75} and verdict.warnings == (SAMPLED,)


def test_logprobs_that_go_missing_once_fail_that_image(served):
    replies = iter([completion("Yes", "length", LIKELY), choice(message={"content": "Yes"})])
    model, _ = served(lambda request: next(replies))
    with pytest.raises(ItemError, match="no logprobs this time"):
        model.yes_no(PICTURE, ["A palm?", "A hand?"])


def test_a_server_that_gives_few_logprobs_is_asked_for_few(served):
    def respond(request):
        if request.json["top_logprobs"] > 5:
            return failure(400, "top_logprobs must be at most 5")
        return completion("Yes", "length", LIKELY)

    assert served(respond)[0].yes_no(PICTURE, ["A palm?"]) == [pytest.approx((0.75, 0.25))]


@pytest.mark.parametrize(
    "missing",
    [
        Response(b"Not Found", 404),
        failure(400, "This is a chat model.", param="model"),
        Response({"error": "Unexpected endpoint or method."}),
    ],
)
def test_without_text_completions_examples_are_continued_in_a_chat(served, missing):
    def respond(request):
        if "prompt" in request.json:
            return missing
        text = request.json["messages"][-1]["content"]
        return AZURE if "bad" in text else completion(f"\nQuestion: Which {text[:3]}?\nMore")

    model, requests = served(respond, concurrency=1)
    texts = [f"{word}\nQuestion:" for word in ("bat", "bad", "bow")]
    with collecting_fallbacks() as noted:
        replies = model.complete(texts, "\n", 40)
    assert replies == [Reply(" Which bat?"), Reply("", finished=False), Reply(" Which bow?")]
    assert noted == {BY_CHAT} and len(requests) == 4


def test_a_prompt_records_the_fallback_that_wrote_it(run, serve):
    def respond(request):
        if request.json["messages"][0]["role"] == "system":
            return failure(400, "System role not supported")
        return scene_writer(request)

    server = serve(respond)
    writer = ("--strategy", "raw,expanded", "--lm", "writer", "--lm-url", server.url)
    raw, expanded = run(*writer, "--judge", "none")
    assert (raw.prompt.warnings, expanded.prompt.warnings) == ((), (SYSTEM_AS_USER,))
    assert "image generator" in server.requests[-1].json["messages"][0]["content"]


def test_a_schema_is_sent_and_dropped_only_where_refused(served):
    refusal, schema = failure(400, "response_format is unavailable"), {"type": "object"}
    model, requests = served(lambda r: refusal if "response_format" in r.json else completion("{}"))
    assert model.chat(HELLO, SHORT, 0, schema).text == "{}"
    assert requests[0].json["response_format"]["json_schema"]["schema"] == schema


@pytest.mark.parametrize("part", ["headers", "body"])
def test_the_timeout_bounds_the_whole_request(served, part):
    model, requests = served(lambda request: trickle(part), timeout=0.6, retries=1)
    with pytest.raises(OnesenseError, match=r"in 2 tries: no whole reply came in 0\.6 seconds"):
        model.chat(HELLO, SHORT, 0)
    assert len(requests) == 2


def test_a_request_starts_no_thread(served):
    def respond(request):
        during.extend(set(threading.enumerate()) - before - {threading.current_thread()})
        return completion("ok")

    model, _ = served(respond)
    before, during = set(threading.enumerate()), []
    assert model.chat(HELLO, SHORT, 0).text == "ok" and not during


@pytest.mark.parametrize(("key", "status", "sent"), [("", 504, 2), ("k", 504, 1), ("k", 500, 2)])
def test_a_chat_is_repeated_only_where_nobody_pays(served, monkeypatch, key, status, sent):
    monkeypatch.setenv("ONESENSE_API_KEY", key)
    replies = iter([Response(status=status, headers={"retry-after": "0"}), completion("ok")])
    model, requests = served(lambda request: next(replies))
    with pytest.raises(ItemError, match="may be billed") if sent == 1 else nullcontext():
        model.chat(HELLO, SHORT, 0)
    assert len(requests) == sent


@pytest.mark.parametrize(
    "reply",
    [
        failure(400, "context deadline exceeded"),
        failure(400, "This model's maximum context length is 512 tokens. Lower max_tokens."),
        failure(413, "Too large."),
    ],
)
def test_errors_about_a_context_are_no_refusals_and_ten_stop_the_command(served, reply):
    model, requests = served(lambda request: reply)
    with pytest.raises(OnesenseError, match="10 requests in a row"):
        for seed in range(20):
            with suppress(ItemError):
                model.chat(HELLO, SHORT, seed)
    assert len(requests) == 10


def test_penalties_are_turned_off_by_each_servers_name_for_them(served):
    strict = failure(400, "Extra inputs are not permitted: repeat_penalty")
    model, requests = served(lambda r: strict if "repeat_penalty" in r.json else completion("ok"))
    with collecting_fallbacks() as noted:
        model.chat(HELLO, SHORT, 0)
    assert requests[0].json["repeat_penalty"] == requests[1].json["repetition_penalty"] == 1
    assert requests[1].json["presence_penalty"] == 0 and not noted


@pytest.mark.parametrize("gives_logprobs", [True, False])
def test_thinking_that_no_parser_marks_stops_the_judge_and_is_named(run, serve, gives_logprobs):
    def respond(request):
        if request.json["max_tokens"] > 100:
            return completion("Okay, I see a palm.</think>Yes")
        return completion("Okay", "length", {"Okay": 0} if gives_logprobs else None)

    judge = ("--judge", "yes-probability:seer", "--judge-url", serve(respond).url)
    assert "--reasoning-parser" in run(*judge, code=2)


def test_a_model_that_merely_fails_to_answer_is_asked_at_length_once(served):
    model, requests = served(lambda request: completion("Perhaps", "stop", {"Perhaps": 0}))
    assert model.yes_no(PICTURE, ["A palm?", "A hand?"]) == [(0, 0)] * 2 and len(requests) == 3


def ollama(request):
    """What Ollama 0.24 answers, with a context of 200 characters."""
    sent = request.json
    if not request.path.startswith("/api/"):
        return Response(completion("Templated or cut").body | {"system_fingerprint": "fp_ollama"})
    text = sent.get("prompt") or sent["messages"][-1]["content"]
    if len(text) > 200 and sent.get("truncate") is False:
        return Response({"error": "the input length exceeds the context length"}, 400)
    if request.path == "/api/generate":
        return Response({"response": "Raw" if sent.get("raw") else "No", "done_reason": "stop"})
    top = [{"token": token, "logprob": value} for token, value in LIKELY.items()]
    logprobs = [{"token": "Yes", "top_logprobs": top}]
    return Response({"message": {"content": "Yes"}, "done_reason": "stop", "logprobs": logprobs})


def test_ollama_continues_raw_text_and_cuts_no_prompt(serve):
    server = serve(ollama)
    fields = {"num_ctx": 200, "reasoning_effort": "none"}
    model = ServedModel(pin("writer", url=f"{server.url}/v1/", fields=fields), Runtime())
    with pytest.raises(ItemError, match="exceeds the context length"):
        model.chat([{"role": "user", "content": "palm " * 50}], SHORT, 0)
    assert model.complete(["Question:"], "\n", 40) == [Reply("Raw")]
    assert model.yes_no(PICTURE, ["A palm?"]) == [pytest.approx((0.75, 0.25))]
    sent = server.requests[-1].json
    assert sent["think"] is False and sent["messages"][0]["images"][0].startswith("iVBOR")
    wanted = {"num_ctx": 200, "num_predict": 1, "top_k": 0, "repeat_penalty": 1}
    assert wanted.items() <= sent["options"].items()
    assert sum("/v1/" in request.path for request in server.requests) == 1


def test_ollama_behind_a_gateway_chats_with_a_note_and_refuses_raw_text(served):
    model, _ = served(lambda r: Response(status=404) if "/api/" in r.path else ollama(r))
    with collecting_fallbacks() as noted:
        assert model.chat(HELLO, SHORT, 0).text and noted == {MAY_CUT}
    with pytest.raises(OnesenseError, match="chat template"):
        model.complete(["Question:"], "\n", 40)
