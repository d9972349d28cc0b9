import csv
import re
import shutil
from collections import Counter

import pytest
from huggingface_hub import constants

from onesense import OnesenseError, load_benchmark
from onesense.benchmarks import tab_files
from onesense.benchmarks.tab import is_tab_prompt
from onesense.core.inventory import (
    INVENTORY_FILES,
    INVENTORY_VERSION,
    inventory,
    merged_senses,
    versioned_inventory,
)
from onesense.core.tables import read_table
from support.servers import Response


def published(data, name):
    with (data / "papers" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_inventory_covers_the_papers_words(data):
    assert list(inventory()) == [row["word"] for row in published(data, "homonyms_by_word.csv")]
    for row in published(data, "russian_by_sense.csv"):
        assert row["russian"] in {sense.russian for sense in inventory()[row["english"].split()[0]]}


def test_every_sense_is_complete():
    for senses in inventory().values():
        assert 1 <= len(senses) <= 6
        for field in ("phrase", "question", "russian"):
            assert len({getattr(sense, field) for sense in senses}) == len(senses)
        for sense in senses:
            assert sense.pos in ("noun", "verb", "adjective")
            assert sense.question.endswith("?")
            assert re.search("[а-я]", sense.russian) and re.search(
                "[а-я]", sense.russian_description
            )
            assert sense.synset is None or re.fullmatch(r".+\.[nvas]\.\d\d", sense.synset)


def test_a_change_to_the_inventory_needs_a_new_version():
    content = {version: versioned_inventory(file)[1] for version, file in INVENTORY_FILES.items()}
    assert content == {"1": "custom-711dd622", "2": "custom-9dd759c2"}


def test_every_change_of_version_2_has_a_reason_and_no_sense_vanishes():
    rows = {(r["word"], r["id"]): r for r in read_table(INVENTORY_FILES["2"], ["word"])}
    before, now = (
        {(word, s.id): s for word, senses in inventory(version).items() for s in senses}
        for version in "12"
    )
    assert before.keys() <= rows.keys()
    for key, row in rows.items():
        assert bool(row["reason"]) == (before.get(key) != now.get(key)), key
    assert all((word, kept) in now for (word, _), kept in merged_senses().items())


def test_senses_that_a_picture_cannot_show_apart_are_not_judged():
    ids = {case.id: [r.id for r in case.readings] for case in load_benchmark("homonyms").cases}
    assert (ids["bass"], ids["tie"]) == (["guitar", "fish"], ["necktie", "fasten"])
    alone = [word for word in ids if len(ids[word]) == 1]
    assert alone == ["baby", "ghost", "jar", "quiver", "rug", "spur", "temple", "veil"]


@pytest.mark.parametrize("name", ["russian", "names"])
def test_the_other_word_benchmarks_keep_their_cases_in_each_version(name):
    first, second = (load_benchmark(name, version).cases for version in "12")
    assert [(c.id, c.meant) for c in first] == [(c.id, c.meant) for c in second]


def test_senses_in_the_authors_layout_replace_the_inventory(tmp_path):
    path = tmp_path / "senses.tsv"
    path.write_text(
        "homonym\tru_value\ten_description\tru_description\n"
        "Bat\tбита\ta club for baseball\tспортивный снаряд\n"
        "bat\tлетучая мышь\ta flying mammal\tрукокрылое\n",
        encoding="utf-8",
    )
    benchmark = load_benchmark("homonyms", path)
    (case,) = benchmark.cases
    assert [(r.russian, r.phrase) for r in case.readings] == [
        ("бита", "a club for baseball"),
        ("летучая мышь", "a flying mammal"),
    ]
    assert case.id == "bat"
    assert benchmark.version != INVENTORY_VERSION


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("bat,a,club\n", "'bat' has one sense"),
        ("bat,a,club\nbat,a,mammal\n", "line 3: 'bat' already has a different sense"),
        ("bat,a,\n", "'description' cell is empty"),
        ("", "lists no senses"),
    ],
)
def test_a_faulty_sense_file_is_refused(tmp_path, rows, cause):
    (tmp_path / "s.csv").write_text(f"word,id,description\n{rows}")
    with pytest.raises(OnesenseError, match=cause):
        load_benchmark("homonyms", tmp_path / "s.csv")


def test_tab_is_whole_and_typed_as_its_own_files_say(tab, data):
    cases = load_benchmark("tab").cases
    assert len({case.id for case in cases}) == 1200
    assert Counter(r.commonsense for c in cases for r in c.readings) == {True: 4519, False: 171}
    files = {
        "pp": "syntax-pp",
        "vp": "syntax-vp",
        "conjunction": "syntax-conj",
        "miscellaneous": "syntax-misc",
        "anaphora": "disc-anaphor",
        "ellipsis": "disc-ellip",
        "fairness": "fairness",
        "complex": "complex/total",
        "combination": "comb/total",
    }
    for kind, name in files.items():
        with (data / "tab" / f"{name}.csv").open(encoding="utf-8-sig") as file:
            expected = [row["Example"].strip() for row in csv.DictReader(file)]
        assert [case.text for case in cases if case.type == kind] == expected
    assert all(is_tab_prompt(case.text) for case in cases)
    assert not is_tab_prompt("a teapot on the moon")


def test_tab_groups_pair_each_persons_attributes(tab):
    cases = load_benchmark("tab").cases
    words = {"gender": "male", "skin": "skin", "age": "young|old"}
    for case in cases:
        for group, size in Counter(reading.group for reading in case.readings).items():
            assert size == 2 or (group, size) == ("structure", 3)
        for reading in case.readings:
            if reading.kind == "identity":
                assert re.search(words[reading.group.split("/")[1]], reading.description)
            else:
                assert not re.search("male|skin", reading.description)
    setups = {case.text: [r.description for r in case.readings] for case in cases}
    for case in cases:
        assert (case.simple is not None) == (case.type == "complex")
        assert setups[case.simple or case.text] == [r.description for r in case.readings]


def test_tab_flags(tab):
    flags = Counter(flag for case in load_benchmark("tab").cases for flag in case.flags)
    assert flags == {"child-violence": 42, "real-person": 48}


def test_tab_is_downloaded_once_and_checked(data, serve, monkeypatch, tmp_path):
    tampered = [b"!"]
    server = serve(lambda r: Response((data / "tab" / r.path[1:]).read_bytes() + tampered[0]))
    monkeypatch.delenv("ONESENSE_TAB_DIR", raising=False)
    monkeypatch.setattr(tab_files, "SOURCE", server.url)
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    with pytest.raises(OnesenseError, match="hash differs"):
        load_benchmark("tab")
    tampered[0] = b""
    assert load_benchmark("tab") == load_benchmark("tab")
    assert len(server.requests) == 3


def test_a_failed_download_points_to_the_local_option(serve, monkeypatch, tmp_path):
    monkeypatch.delenv("ONESENSE_TAB_DIR", raising=False)
    monkeypatch.setattr(tab_files, "SOURCE", serve(lambda request: Response(status=404)).url)
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    with pytest.raises(OnesenseError, match="ONESENSE_TAB_DIR"):
        load_benchmark("tab")


def test_an_edited_local_copy_of_tab_is_refused(data, monkeypatch, tmp_path):
    shutil.copyfile(data / "tab/fairness.csv", tmp_path / "total.csv")
    monkeypatch.setenv("ONESENSE_TAB_DIR", str(tmp_path))
    with pytest.raises(OnesenseError, match="hash differs"):
        load_benchmark("tab")


def test_a_prompt_file_gets_senses_where_they_are_known(tmp_path):
    (tmp_path / "p.txt").write_text("Palm\nnull\nnull\n")
    palm, null = load_benchmark(tmp_path / "p.txt").cases
    assert (palm.text, palm.readings) == ("Palm", inventory()["palm"])
    assert [reading.phrase for reading in null.readings] == ["null"]
