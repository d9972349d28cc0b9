import csv
import io
import json
import os
import unicodedata
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onesense import OnesenseError, load_benchmark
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


def test_a_list_has_no_header_below_its_first_line(tmp_path):
    lines = ["a bat", "a palm", "prompt\ta crane", "prompt", "a seal"]
    (tmp_path / "f.txt").write_text("\n".join(lines))
    assert prompts_in(tmp_path / "f.txt") == lines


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


def prompts_in(path):
    return [row["prompt"] for row in read_list(path, "prompt")]


FRAME = pd.DataFrame({"id": range(len(PROMPTS)), "Prompt": PROMPTS, "seed": [1, None, 2, 3]})
WRITERS = {
    "list.json": lambda path: path.write_text(json.dumps(PROMPTS, indent=1)),
    "list.txt": lambda path: path.write_text(json.dumps(PROMPTS)),
    "named.json": lambda path: path.write_text(json.dumps({"prompts": PROMPTS, "version": 1})),
    "texts.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, PROMPTS))),
    "rows.ndjson": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "book.xlsx": lambda path: FRAME.to_excel(path, startrow=2),
    "frame.parquet": lambda path: FRAME.assign(image=b"\xff").to_parquet(path),
    "plural.csv": lambda path: path.write_text(saved(header=("id", "Prompts"))),
    "table.txt": lambda path: path.write_text(saved()),
    **{
        f"{orient}.json": partial(FRAME.to_json, orient=orient)
        for orient in ("columns", "records", "index", "split", "table")
    },
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_prompts(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert prompts_in(tmp_path / name) == PROMPTS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("p.yaml", "- a bat\n", r"\.yaml files are not read"),
        ("p.RTF", "{\\rtf1 a bat}", r"\.rtf files are not read"),
        ("p.md", "* a bat\n", r"\.md files are not read"),
        ("p.txt", "{\\rtf1 a bat}", "rich text"),
        ("p.xlsx", "prompt\na bat\n", "not an Excel workbook"),
        ("p.parquet", "prompt\na bat\n", "not Parquet"),
        ("p.json", '[\n"a bat",\n]', "this is not valid JSON .* line [23]"),
        ("p.json", '[{"text": "a bat"}]', "no row with the columns it needs: 'prompt'"),
        ("p.jsonl", '{"prompt": ["a"]}\n{"prompt": ["b"]}', "line 1: 'prompt' holds a list"),
    ],
)
def test_a_format_that_is_not_read_is_refused_by_name(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(OnesenseError, match=cause):
        prompts_in(tmp_path / name)


@pytest.mark.parametrize("header", ["id\tprompt", "prompt"])
def test_quotation_marks_in_an_unquoted_file_are_text(tmp_path, header):
    prompts = ['"Open" on a sign', 'a 12" record', '"a cat', "a dog", '"Stop" in red']
    prompts += ['"a fox', 'a ruler of 12"'] if "\t" in header else []
    cells = [f"1\t{prompt}" if "\t" in header else prompt for prompt in prompts]
    (tmp_path / "f.tsv").write_text("\n".join([header, *cells]))
    assert prompts_in(tmp_path / "f.tsv") == prompts


def test_a_quoted_tab_separated_cell_may_hold_lines(tmp_path):
    (tmp_path / "f.tsv").write_text('id\tprompt\n1\t"a cat\nin a 7"" hat"\n2\ta dog\n')
    assert prompts_in(tmp_path / "f.tsv") == ['a cat\nin a 7" hat', "a dog"]


@pytest.mark.parametrize(
    "first", ["a cat, prompt, 4k", "prompt, a neon sign", "[cat|dog] asleep", '{"subject": "cat"}']
)
def test_a_lists_first_line_is_a_prompt_like_the_rest(tmp_path, first):
    (tmp_path / "f.txt").write_text(f"{first}\na dog, sharp, 4k\n")
    assert prompts_in(tmp_path / "f.txt") == [first, "a dog, sharp, 4k"]


def test_endless_input_is_refused_at_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "TABLE_BYTES", 1000)
    with pytest.raises(OnesenseError, match="past the limit of 1,000 bytes"):
        prompts_in(Path("/dev/zero"))


def test_a_translation_benchmark_may_be_json_lines_through_a_pipe():
    rows = [{"language": "de", "prompt": "Palme", "word": "palm", "sense": "tree"}] * 2
    reader, writer = os.pipe()
    with os.fdopen(writer, "w") as pipe:
        pipe.write("\n".join(map(json.dumps, rows)))
    with os.fdopen(reader):
        (case,) = load_benchmark(f"/dev/fd/{reader}").cases
    assert (case.language, case.translation, case.meant) == ("de", "palm", ("tree",))
