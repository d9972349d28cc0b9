import pytest

from onesense import OnesenseError, Rewriting, expand
from support.servers import completion

REPLY = 'A red crane holds a sign, "HELLO", in the fog.'
BARE = REPLY.removesuffix(".")


@pytest.mark.parametrize(
    ("prompt", "shown", "expanded"),
    [
        ("a crane", "a crane", REPLY),
        ("a crane.", "a crane", REPLY),
        ("a crane, 35mm,  by Monet --ar 16:9", "a crane", f"{BARE}, 35mm,  by Monet --ar 16:9"),
        ("8k, <lora:a:1> a crane BREAK a bat", "a crane", f"8k, <lora:a:1> {BARE} BREAK a bat"),
        ("a crane\r\nNegative prompt: bat", "a crane", f"{BARE}\r\nNegative prompt: bat"),
        ("a (red crane:1.2)", "a red crane", REPLY.replace("red crane", "(red crane:1.2)")),
        (
            "a ((Crane)) in [fog]",
            "a Crane in fog",
            'A red ((Crane)) holds a sign, "HELLO", in the [fog].',
        ),
        ('a crane with a sign "HELLO", 8k', 'a crane with a sign "HELLO"', f"{BARE}, 8k"),
        ('a crane sign "HI", 8k', 'a crane sign "HI"', f'a crane sign "HI". {BARE}, 8k'),
        ("a {red|tan} crane, 8k", "a crane", f"a {{red|tan}} crane. {BARE}, 8k"),
    ],
)
def test_only_the_scene_is_rewritten(serve, prompt, shown, expanded):
    server = serve(lambda request: completion(REPLY))
    assert expand(prompt, 0, Rewriting(lm="w", lm_url=server.url)) == expanded
    assert server.requests[0].json["messages"][-1]["content"] == shown


def test_a_reply_cannot_add_flags(serve):
    server = serve(lambda request: completion("A crane in fog --v 5"))
    with pytest.raises(OnesenseError, match="added '--v 5'"):
        expand("a crane", 0, Rewriting(lm="w", lm_url=server.url))


def test_a_template_without_a_placeholder_is_the_system_message(cli, serve):
    server = serve(lambda request: completion(REPLY))
    cli("expand", "crane", "--template", "Be gloomy.", "--lm", "w", "--lm-url", server.url)
    assert [m["content"] for m in server.requests[0].json["messages"]] == ["Be gloomy.", "crane"]
