import csv
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onesense import OnesenseError
from onesense.core import limits
from onesense.core.files import slug
from onesense.core.tables import read_list, read_table, to_csv

PROMPTS = ["a café, at night", "null", 'a sign that says "NA"', "пальма"]


def saved(separator=",", header=("id", "prompt")):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows([header, *enumerate(PROMPTS)])
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", saved().encode()),
        ("pasted.csv", unicodedata.normalize("NFD", saved().replace("at n", "at\xa0n")).encode()),
        ("bom.csv", saved().encode("utf-8-sig")),
        ("semicolons.CSV", saved(";").encode()),
        ("excel-unicode.txt", saved("\t").encode("utf-16")),
        ("capitals.tsv", saved("\t", ("ID", " Prompt ")).encode()),
        ("title.csv", f"My prompts;\n;\n{saved(';')};\n\n".encode()),
        ("joined.csv", saved().replace("2,", "id,prompt\r\n2,").encode()),
        ("old-mac.csv", saved().replace("\r\n", "\r").encode()),
        ("one-column.csv", "\n".join(["PROMPT", *PROMPTS]).encode()),
        ("lines.txt", "\r\n\r\n".join(PROMPTS).encode()),
        (
            "rows.jsonl",
            "\n".join(f'{{"Prompt": "{p}"}}'.replace('"NA"', r"\"NA\"") for p in PROMPTS).encode(),
        ),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert [row["prompt"] for row in read_list(tmp_path / name, "prompt")] == PROMPTS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"text,id\na,1\n", "no header row"),
        (b"id,prompt\n1,a cat, a dog\n", "line 2: more cells than columns"),
        (b'id,prompt\n1,"a cat\n2,a dog\n', "quoted cell"),
        (b"prompt,Prompt\na,b\n", "two columns named 'prompt'"),
        ("prompt\ncafé\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_an_ambiguous_file_names_its_fault(tmp_path, content, cause):
    (tmp_path / "f.csv").write_bytes(content)
    with pytest.raises(OnesenseError, match=cause):
        read_list(tmp_path / "f.csv", "prompt")


def test_a_list_may_mention_the_word_prompt(tmp_path):
    (tmp_path / "f.txt").write_text("a cat\na dog, prompt, 4k\n")
    assert len(read_list(tmp_path / "f.txt", "prompt")) == 2


def test_too_many_rows_are_refused(tmp_path):
    (tmp_path / "f.txt").write_text("a\n" * (limits.TABLE_ROWS + 1))
    with pytest.raises(OnesenseError, match="too many lines"):
        read_list(tmp_path / "f.txt", "prompt")


cell_text = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).filter(str.strip)


@given(st.lists(cell_text, min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_quoted_text_survives(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("n", "prompt"), *enumerate(texts)])
    assert [row.cells["prompt"] for row in read_table(path, ["prompt"])] == [
        t.strip() for t in texts
    ]


def test_formulas_stay_text_and_numbers_stay_numbers():
    rows = [{"a": "=HYPERLINK(1)"}, {"a": " @x"}, {"a": -1.5}]
    assert to_csv(["a"], rows).split("\r\n")[1:4] == ["'=HYPERLINK(1)", "' @x", "-1.5"]


@given(st.text(st.characters(exclude_categories=["Cs"])) | st.sampled_from(["..", "CON", "a/../b"]))
def test_any_text_makes_a_safe_file_name(text):
    name = slug(text)
    assert 0 < len(name.encode()) < 200
    assert not set(name) & set('/\\:*?"<>|. \0')
    assert name != "con"
