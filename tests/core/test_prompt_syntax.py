import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onesense.core.prompt_syntax import Edit, Syntax, split_prompt


@pytest.mark.parametrize(
    ("prompt", "syntax"),
    [
        ("a (crane:1.2), ((fog))", {"weight": ["(", ":1.2)", "(", "(", ")", ")"]}),
        ("crane::2 fog ::-0.5", {"weight": ["::2", " ::-0.5"]}),
        ("a (red crane)1.3 in fog++", {"weight": ["(", ")1.3", "++"]}),
        ("a crane <lora:bat_v2:0.8>", {"network": ["<lora:bat_v2:0.8>"]}),
        ("a crane --ar 16:9 --style raw at dawn", {"flag": ["--ar 16:9", "--style raw"]}),
        ("a crane --no bat, seal --v 5.1", {"flag": ["--no bat, seal ", "--v 5.1"]}),
        ("a crane —ar 2:3", {"flag": ["—ar 2:3"]}),
        ("a crane BREAK a bat AND a seal", {"keyword": ["BREAK", "AND"]}),
        ("a {red|{tan|grey}} __birds/big__", {"wildcard": ["{red|{tan|grey}}", "__birds/big__"]}),
        ("[bat|seal] [bat:seal:0.5]", {"wildcard": ["[bat|seal]", "[bat:seal:0.5]"]}),
        ('a sign, "BASS (live)" or “bat”', {"lettering": ['"BASS (live)"', "“bat”"]}),
        ("a cat's sign says 'it's a bat'", {"lettering": ["'it's a bat'"]}),
        ("a\nNegative prompt: (bat)\nSteps: 9", {"negative": ["Negative prompt: (bat)\nSteps: 9"]}),
        ("a crane. Negative: bat", {"negative": ["Negative: bat"]}),
        ("https://example.com/bat.png a crane", {"link": ["https://example.com/bat.png"]}),
        ('"a crane\'s nest at dawn"', {}),
        ("a crane—tall —white -- at 5:30, 16:9, C++, a film negative: grainy", {}),
        ("A CAT AND A DOG on a break, the dogs' '80s 12\" and 7\" records", {}),
        ("a crane- in fog--, a sea-green hat", {"weight": ["-", "--"]}),
        ('{"subject": "a crane", "size": 2}', {"structure": ['{"subject": "', '", "size": 2}']}),
        (
            '{"sign": {"text": "BAT"}, "avoid": ["cars"]} at dawn',
            {
                "structure": ['{"sign": {"text": "', '"}, "avoid": ["', '"]}'],
                "lettering": ["BAT"],
                "negative": ["cars"],
            },
        ),
        (r"saber \(fate\)", {}),
    ],
)
def test_syntax_is_told_from_prose(prompt, syntax):
    found = {}
    for part in split_prompt(prompt):
        if part.kind != "prose":
            found.setdefault(part.kind, []).append(part.text)
    assert found == syntax


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"()[]{}<>|:\"'“”_ \n\\é1.", "--no", "bat", '{"a": "', "Negative prompt:"])
    )
)
def test_the_parts_add_up_to_the_prompt(pieces):
    prompt = "".join(pieces)
    parts = split_prompt(prompt)
    assert "".join(part.text for part in parts) == prompt
    assert all(prompt[part.start : part.end] == part.text for part in parts)
    assert len(Syntax.of(prompt).prose) == len(prompt)


def test_an_edit_may_change_only_prose():
    prompt = "a (bat:1.2) --no bat"
    assert (
        Syntax.of(prompt).edited([Edit(3, 6, "club"), Edit(0, 1, "one")])
        == "one (club:1.2) --no bat"
    )
    with pytest.raises(ValueError, match="syntax"):
        Syntax.of(prompt).edited([Edit(17, 20, "club")])
    with pytest.raises(ValueError, match="overlaps"):
        Syntax.of(prompt).edited([Edit(3, 6, "club"), Edit(4, 5, "u")])
