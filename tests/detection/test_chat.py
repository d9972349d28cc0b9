import json

import pytest

from onesense.core.errors import OnesenseError
from onesense.detection import Detection, examine
from support.servers import completion

BANK = {
    "kind": "lexical",
    "span": "bank",
    "question": "Welche Bank meinen Sie?",
    "readings": ["eine Sitzbank", "ein Geldinstitut"],
    "confidence": 0.9,
}


def reply(*ambiguities, risks=()):
    return json.dumps({"ambiguities": list(ambiguities), "risks": list(risks)})


@pytest.fixture
def chat_server(serve):
    def start(*replies):
        queue = list(replies)
        return serve(lambda _: completion(queue.pop(0) if queue[1:] else queue[0]))

    return start


def ask(server, prompt):
    return examine(prompt, Detection(detector="lm", lm="any", lm_url=server.url))


def test_the_command_reads_another_language_through_a_server(chat_server, cli):
    risk = {"span": "Schloss", "intended": "ein Palast", "rival": "ein Türschloss"}
    server = chat_server(reply(BANK, risks=[risk]))
    prompt = "eine Bank vor einem Schloss"
    found = cli("detect", prompt, "--detector", "lm", "--lm", "m", "--lm-url", server.url, "--json")
    assert found.json == {
        "prompt": prompt,
        "ambiguities": [BANK | {"span": "Bank", "start": 5, "end": 9}],
        "risks": [risk | {"start": 20, "end": 27}],
        "senses": [],
        "unwanted": [],
        "notes": [],
    }
    (request,) = server.requests
    assert request.json["messages"][-1] == {"role": "user", "content": prompt}
    assert request.json["response_format"]["type"] == "json_schema"


@pytest.mark.parametrize(
    ("prompt", "span", "start"),
    [("Datenbank und Bank", "Bank", 14), ("河边的一只鹤", "鹤", 5), ("старый замок", "Замок", 7)],
)
def test_a_span_is_whole_words_where_the_script_has_them(chat_server, prompt, span, start):
    (found,) = ask(chat_server(reply(BANK | {"span": span})), prompt).ambiguities
    assert (found.start, found.likeliest) == (start, found.readings[0])


def test_a_bad_reply_is_asked_for_again_and_a_fenced_one_read(chat_server):
    server = chat_server("Sure!", f"Here it is:\n```json\n{reply(BANK)}\n```")
    assert [found.span for found in ask(server, "eine Bank").ambiguities] == ["Bank"]
    assert len(server.requests) == 2


def test_an_invented_finding_is_dropped_from_among_real_ones(chat_server):
    server = chat_server(reply(BANK | {"span": "Kran"}, BANK, BANK))
    assert [found.span for found in ask(server, "eine Bank").ambiguities] == ["Bank"]


@pytest.mark.parametrize(
    "text",
    [
        "I see no problem.",
        "{}",
        reply(BANK | {"span": "Kran"}),
        reply(BANK | {"span": "Schloss"}),
        reply(BANK | {"span": " "}),
        reply(BANK | {"readings": ["eine Bank", "Eine Bank"]}),
        reply(BANK | {"question": "Bank"}),
        reply(BANK | {"confidence": 90}),
    ],
)
def test_a_reply_that_does_not_hold_is_an_error_and_never_clear(chat_server, text):
    with pytest.raises(OnesenseError, match="no usable findings in 3 attempts"):
        ask(chat_server(text), "eine Bank --no Schloss")


def test_a_language_model_is_not_silently_ignored(cli):
    assert "--detector lm" in cli("detect", "a bat", "--lm", "m", code=2).err
