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


def expanded(serve, prompt, *replies):
    """The first of `replies` that is accepted, as it is used."""
    waiting = iter(replies)
    server = serve(lambda request: completion(next(waiting, replies[-1])))
    return expand(prompt, 0, Rewriting(lm="w", lm_url=server.url))


@pytest.mark.parametrize(
    ("prompt", "wrong", "right"),
    [
        (
            "a burger without cheese",
            "A juicy burger with cheese and peppers.",
            "A juicy burger with no cheese, but with peppers.",
        ),
        (
            "a street with no cars or people",
            "A street with no cars, where people stroll.",
            "A wet street at night, without any people or cars.",
        ),
        (
            "a cat without a hat sits on a mat",
            "A fat cat in a hat sits on a mat without a care.",
            "A fat cat sits on a woven mat, not wearing a hat.",
        ),
        (
            "a wide wet city street with no cars",
            "A wide wet city street at night.",
            "A wide wet city street at night, with no cars.",
        ),
        ("a cake with candles", "A tall cake without candles.", "A tall cake with lit candles."),
        ("three owls", "Two owls perch on three branches.", "Three sleepy owls on one branch."),
        ("2 owls on a roof", "Some owls doze on a tiled roof.", "A pair of owls on a tiled roof."),
        ("an owl", "Two owls perch on a branch.", "The owl watches two mice."),
        (
            "a red cup and a gray plate",
            "A gray cup and a red plate on a table.",
            "A tall red cup beside a grey and white plate.",
        ),
        ("a blue lemon on a table", "A lemon lies on a table.", "A lemon on a table, all blue."),
    ],
)
def test_a_reply_that_changes_a_denial_count_or_colour_is_tried_again(serve, prompt, wrong, right):
    assert expanded(serve, prompt, wrong, right) == right


@pytest.mark.parametrize(
    "wrapped",
    [
        "Sure! Here is a scene:\n\n{}\n\nLet me know if you want changes.",
        'Here\'s your prompt: "{}" Would you like another?',
        "**Scene:** {}",
        "### A Crane\n> *{}*",
        "```text\n{}\n```",
        "- {}\n\n(Note: this keeps one meaning.)",
        "Certainly.\n“{}”\nI chose the bird.",
    ],
)
def test_chat_and_markdown_are_taken_off_the_scene(serve, wrapped):
    scene = "A crane wades past St. Mary's. Its wings are 1.5 m wide."
    assert expanded(serve, "a crane", wrapped.format(scene)) == scene


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("Which crane do you mean, the bird or the machine?", "speaks to the user"),
        ("A crane the bird, or a crane the machine?", "asks a question"),
        ("1. A crane wades in a lake.\n2. A crane lifts a beam.", "a list"),
        ("Un crane vuela sobre el río mientras cae la noche.", "another language"),
        ("Высокий crane стоит на стройке.", "another language"),
    ],
)
def test_a_reply_that_is_no_scene_is_rejected(serve, reply, cause):
    with pytest.raises(OnesenseError, match=cause):
        expanded(serve, "a crane", reply)


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("a crane looking at you", "A tall crane is looking at you from the reeds."),
        ("a crane", 'A crane holds a sign, "Are you there? No cars!", in the fog.'),
        ("una grulla en el río", "Una grulla blanca camina despacio en el río."),
    ],
)
def test_lettering_and_the_prompts_own_ways_are_no_chat(serve, prompt, reply):
    assert expanded(serve, prompt, reply) == reply


def test_a_reply_that_drops_the_homonym_is_tried_again(serve):
    kept = "A brass compass lies next to a ripe piece of fruit."
    lost = "A folded map lies next to a ripe piece of fruit."
    assert expanded(serve, "a compass next to a piece of fruit", lost, kept) == kept
