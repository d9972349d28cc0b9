import copy
import threading
from dataclasses import replace

import pytest

from onesense import OnesenseError, Request, Rewriting, Runtime, plan, rewrite
from onesense.core.errors import ItemError
from onesense.core.fallbacks import collecting_fallbacks
from onesense.models.language import load_language_model
from onesense.models.messages import SYSTEM_AS_USER, Sampling
from onesense.models.weights import pin
from onesense.prompts.rewording.expansion import Expansion, expand
from support.servers import Response, completion

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HELLO = [{"role": "user", "content": "Describe a garden."}]
SHORT = Sampling(temperature=1.0, top_p=1.0, max_tokens=8)


def served(server, **runtime):
    return load_language_model(pin("writer", url=server.url), Runtime(**runtime))


@pytest.fixture(scope="module")
def small_model(tmp_path_factory):
    """A real model that ships top_k=1, which would make every seed agree."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    folder = tmp_path_factory.mktemp("greedy")
    model = AutoModelForCausalLM.from_pretrained(SMALL)
    model.generation_config.update(do_sample=True, top_k=1)
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(SMALL).save_pretrained(folder)
    return load_language_model(pin(str(folder)), Runtime())


def test_a_real_model_expands_by_seed_and_keeps_the_word(small_model):
    first, second, again = (expand("crane", seed, small_model, Expansion()) for seed in (0, 1, 0))
    assert first == again != second
    assert "crane" in first.lower()
    assert "crane" in second.lower()


def test_reading_the_examples_once_changes_no_reply(small_model, monkeypatch):
    def replies():
        tasks = [("bolt", Expansion().english), ("nail", Expansion().other_languages)] * 2
        brief = [(word, replace(task, sampling=SHORT)) for word, task in tasks]
        return [next(task.replies(w, n, small_model)) for n, (w, task) in enumerate(brief)]

    shared = replies()
    assert len(small_model._opening[0]) > 100
    monkeypatch.setattr("onesense.models.local.causal._SHARES_OPENING", ())
    assert replies() == shared


def test_a_batch_of_seeds_is_written_at_once_and_as_singly(small_model, monkeypatch, tmp_path):
    monkeypatch.setattr("onesense.prompts.rewriter.load_language_model", lambda *_: small_model)
    rows, generate = [], small_model._model.generate

    def counted(**given):
        rows.append(len(given["input_ids"]))
        return generate(**given)

    def prompts(batch_size):
        work = {"only": ["crane"], "seeds": "0-2", "strategies": ["expanded"], "judges": []}
        request = Request(models=["pictograms"], rewriting=Rewriting(lm=SMALL), **work)
        plan(folder := tmp_path / str(batch_size), request)
        return rewrite(folder, Runtime(batch_size=batch_size)).prompts.read()

    monkeypatch.setattr(small_model._model, "generate", counted)
    together = prompts(3)
    assert rows[0] == 3 and set(rows[1:]) <= {1}  # Only a rejected reply is asked for again.
    assert together == prompts(1)
    assert len({prompt.text for prompt in together.values()}) == 3


def test_a_reply_cut_off_by_length_is_no_answer(small_model):
    with pytest.raises(ItemError, match="cut off"):
        small_model.chat(HELLO, SHORT, 0).answer()


@pytest.mark.parametrize("on_system", ["{{ raise_exception('System role not supported') }}", ""])
def test_a_template_without_a_system_role_still_gets_the_instruction(
    small_model, monkeypatch, on_system
):
    template = (
        "{% for m in messages %}{% if m.role == 'system' %}" + on_system + "{% else %}"
        "<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endif %}{% endfor %}"
        "<|im_start|>assistant\n"
    )
    model = copy.copy(small_model)
    vars(model).pop("_has_system_role", None)
    monkeypatch.setattr(model._tokenizer, "chat_template", template)
    messages = [{"role": "system", "content": "What is the capital of France?"}]
    with collecting_fallbacks() as noted:
        reply = model.chat(
            [*messages, {"role": "user", "content": "Tell me."}], Sampling(0, 1, 10), 0
        )
    assert "Paris" in reply.text and noted == {SYSTEM_AS_USER}


@pytest.mark.parametrize("quantize", ["4bit", "8bit"])
def test_a_quantized_model_still_answers(quantize):
    model = load_language_model(pin(SMALL, quantize=quantize), Runtime())
    question = [{"role": "user", "content": "What is the capital of France?"}]
    assert "Paris" in model.chat(question, Sampling(0, 1, 10), 0).text
    assert any("bitsandbytes" in type(module).__module__ for module in model._model.modules())


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion(" "), "empty"),
        (completion("A palm tree that", "length"), "cut off"),
        (completion("<think>The palm could be"), "<think>"),
        (completion("A palmtop computer on a desk."), "lost the word 'palm'"),
        (completion("<think>palm</think>A hand waves."), "lost the word 'palm'"),
        (completion("Palm."), "added nothing"),
    ],
)
def test_a_bad_expansion_is_retried_with_new_seeds_then_fails(serve, reply, cause):
    server = serve(lambda request: reply)
    with pytest.raises(ItemError, match=cause):
        expand("palm", 5, served(server), Expansion())
    seeds = [request.json["seed"] for request in server.requests]
    assert (seeds[0], len(set(seeds))) == (5, Expansion().english.attempts)


def test_a_good_retry_is_cleaned_and_used(serve):
    replies = iter([completion(""), completion('<think>hm</think>\n"Two palms\nby the sea."')])
    server = serve(lambda request: next(replies))
    assert expand("palm", 0, served(server), Expansion()) == "Two palms by the sea."


def test_a_server_gets_every_sampling_setting_and_no_other_services_key(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-only")
    server = serve(lambda request: completion("ok"))
    served(server).chat(HELLO, SHORT, 3)
    (request,) = server.requests
    sent = {"temperature": 1, "top_p": 1, "top_k": 0, "max_tokens": 8, "seed": 3, "model": "writer"}
    assert sent.items() <= request.json.items()
    assert "for-openai-only" not in str(request.headers)


def test_a_strict_server_is_asked_again_with_standard_settings_only(serve):
    refusal = Response({"error": {"message": "Unrecognized request argument: top_k"}}, 400)
    server = serve(lambda request: refusal if "top_k" in request.json else completion("ok"))
    assert served(server).chat(HELLO, SHORT, 0).text == "ok"


def test_limits_and_dropped_connections_are_retried(serve):
    answers = iter([Response(status=429, headers={"retry-after-ms": "1"}), None, completion("ok")])
    assert served(serve(lambda request: next(answers))).chat(HELLO, SHORT, 0).text == "ok"


def test_a_stalled_server_is_given_up_on(serve):
    release = threading.Event()
    server = serve(lambda request: release.wait(30) and None)
    with pytest.raises(OnesenseError, match="did not answer in 2 tries"):
        served(server, timeout=0.3, retries=1).chat(HELLO, SHORT, 0)
    release.set()
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Response({"error": "who"}, 401), "ONESENSE_API_KEY"),
        (Response({"error": "no such model"}, 404), "no such model"),
        (Response(b"<html>"), "no completion"),
    ],
)
def test_a_servers_refusal_is_explained(serve, response, cause):
    with pytest.raises(OnesenseError, match=cause):
        served(serve(lambda request: response)).chat(HELLO, SHORT, 0)


def test_a_key_in_an_address_is_refused_and_not_repeated():
    with pytest.raises(OnesenseError, match="ONESENSE_API_KEY") as refusal:
        pin("writer", url="http://me:hunter2@127.0.0.1/v1")
    assert "hunter2" not in str(refusal.value)
