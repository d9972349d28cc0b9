import shutil
from pathlib import Path

import pytest
from PIL import Image

import onesense
from onesense import OnesenseError, Request
from onesense.core.inventory import inventory
from onesense.core.tables import read_table
from onesense.stats.metrics import NO_DUPLICATE, outcomes

RELEASED_RUN = Path(__file__).parents[1] / "data" / "run-format-1"


def draw(prompt, seed):
    return Image.new("RGB", (8, 8), "red")


def planned(folder, **request):
    return onesense.plan(folder, Request(models=[draw], judges=[], **request)).spec


def senses_of(spec, word):
    return next(case.readings for case in spec.cases if case.id == word)


def test_a_released_run_grows_on_its_own_inventory(tmp_path):
    run = shutil.copytree(RELEASED_RUN, tmp_path / "run")
    assert senses_of(planned(run, only=["bass"]), "bass") == inventory("1")["bass"]
    (tmp_path / "in/m/jar").mkdir(parents=True)
    draw("", 0).save(tmp_path / "in/m/jar/0.png")
    imported = onesense.import_images(tmp_path / "in", run).spec
    assert senses_of(imported, "jar") == inventory("1")["jar"]
    whole = planned(run, benchmark="homonyms")
    assert (whole.benchmark_version, sum(len(c.readings) for c in whole.cases)) == ("1", 473)
    with pytest.raises(OnesenseError, match="is '1', not '2'"):
        planned(run, senses="2")


@pytest.mark.parametrize(("senses", "version", "count"), [(None, "2", 2), ("1", "1", 3)])
def test_a_new_run_may_start_on_either_version(tmp_path, senses, version, count):
    spec = planned(tmp_path, only=["bass"], senses=senses)
    assert (spec.benchmark_version, len(senses_of(spec, "bass"))) == (version, count)


def test_only_works_on_a_run_made_from_a_prompt_file(tmp_path):
    (tmp_path / "p.txt").write_text("palm\na red kettle, 4k\n")
    cases = planned(tmp_path / "run", benchmark=tmp_path / "p.txt").cases
    (tmp_path / "p.txt").unlink()
    for only in (["Palm"], ["a red kettle", "4k"]):
        assert planned(tmp_path / "run", only=only, seeds="1").cases == cases
    with pytest.raises(OnesenseError, match="--benchmark FILE"):
        planned(tmp_path / "run", only=["crane"])


def both_ways(folder, table, **request):
    """The cases that `import` and `run` make of one table, whose rows need no `file`."""
    header, *lines = table.strip().split("\n")
    for number in range(len(lines)):
        Image.new("RGB", (8, 8), (255, number, 0)).save(folder / f"{number}.png")
    rows = [f"{number}.png,{line}" for number, line in enumerate(lines)]
    (folder / "m.csv").write_text("\n".join([f"file,{header}", *rows]))
    imported = onesense.import_images(folder / "m.csv", folder / "imported", **request)
    assert planned(folder / "drawn", benchmark=folder / "m.csv", **request).cases == (
        imported.spec.cases
    )
    return imported


def ids(case):
    return [reading.id for reading in case.readings]


@pytest.mark.parametrize(
    ("row", "readings", "meant"),
    [
        ("bat,,,,", ["animal", "club"], []),
        ("a man holding a bass,,,,", ["guitar", "fish"], []),
        ("a bass guitar on a stand,Bass,,,", ["guitar", "fish"], []),
        ("a bat and a ball,bat|ball,,,", ["bat.animal", "bat.club", "ball.toy", "ball.dance"], []),
        ("a man holding a bass,,,Fish,", ["guitar", "fish"], ["fish"]),
        ("a man holding a bass,,,double-bass,", ["guitar", "fish"], ["guitar"]),
        ("a baseball bat,,,baseball bat,", ["animal", "club"], ["club"]),
        ("a date,,fruit|calendar,fruit,", ["fruit", "calendar"], ["fruit"]),
        ("a zonda,,a car | a wind,a car,", ["a car", "a wind"], ["a car"]),
        ("a zonda,,\"['a car', 'a wind']\",,", ["a car", "a wind"], []),
        ("palm,,,,Is it tall?", ["stated", "tree", "hand"], ["stated"]),
        ("a steel crane lifting a girder on a building site,crane,,,", ["machine", "bird"], []),
        (
            "a crane lifting girders on a building site,,,,",
            ["stated", "machine", "bird"],
            ["stated"],
        ),
        ("a big rock,,,,", ["stated", "stone", "music"], ["stated"]),
        ("a doctor with a kind face,,,,", ["stated"], ["stated"]),
    ],
)
def test_import_and_run_make_the_same_case_of_a_row(tmp_path, row, readings, meant):
    run = both_ways(tmp_path, f"prompt,word,readings,intended,question\n{row}")
    (case,) = run.spec.cases
    assert (ids(case), list(case.meant)) == (readings, meant)
    assert [list(row.meant) for row in run.rows()] == [meant]


def test_each_image_keeps_its_own_intended_sense(tmp_path):
    run = both_ways(tmp_path, "prompt,seed,intended\na bass,0,fish\na bass,0,guitar")
    assert [row.meant for row in run.rows()] == [("fish",), ("guitar",)]


def test_a_users_senses_are_found_in_sentences(tmp_path):
    (tmp_path / "s.csv").write_text("word,id,description\nzonda,car,a car\nzonda,wind,a wind\n")
    run = both_ways(tmp_path, "prompt\ntwo Zondas at dusk", senses=tmp_path / "s.csv")
    assert ids(run.spec.cases[0]) == ["car", "wind"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a bass,,,trout", "line 2: the intended 'trout'.*one of: guitar, fish"),
        ("a red kettle,,,steel", "Give its 'word' or 'readings'"),
        ("a zonda,,a car or a wind,", "is one reading"),
        ("a bat and a ball,bat,,\na bat and a ball,ball,,", "line 3: an earlier row"),
    ],
)
def test_cells_that_cannot_be_honoured_are_named(tmp_path, rows, cause):
    with pytest.raises(OnesenseError, match=cause):
        both_ways(tmp_path, f"prompt,word,readings,intended\n{rows}")


def test_a_word_with_no_known_senses_is_said(tmp_path, caplog):
    both_ways(tmp_path, "prompt,word\na zonda,zonda")
    for word in ("bat", "giraffe"):
        (tmp_path / "in/m" / word).mkdir(parents=True)
        draw("", 0).save(tmp_path / "in/m" / word / "0.png")
    bat, _ = onesense.import_images(tmp_path / "in", tmp_path / "run").spec.cases
    assert ids(bat) == ["animal", "club"]
    said = [text.split(",")[0] for text in caplog.messages if "No senses" in text]
    assert said == [f"No senses are known for {word!r}" for word in ("zonda", "zonda", "giraffe")]


def test_a_clarifying_run_takes_what_a_sentence_leaves_open(tmp_path):
    (tmp_path / "p.txt").write_text("a doctor\na big rock\n")
    spec = planned(tmp_path / "run", benchmark=tmp_path / "p.txt", strategies=["clarified"])
    assert [{r.kind for r in case.readings} for case in spec.cases] == [{"identity"}, {"lexical"}]


def test_stored_prompts_keep_their_readings_and_their_images(tmp_path, caplog):
    run = both_ways(tmp_path, "prompt,readings\na bass,low|deep")
    stored = run.spec.cases
    (tmp_path / "m.csv").write_text("file,prompt,word\n0.png,a bass,bass\n0.png,a crane,crane\n")
    grown = onesense.import_images(tmp_path / "m.csv", run.folder)
    assert (grown.spec.cases[:1], len(list(grown.rows()))) == (stored, 2)
    assert planned(tmp_path / "drawn", benchmark=tmp_path / "m.csv").cases == grown.spec.cases
    assert "line 2: 'a bass' keeps the readings" in caplog.text


def test_every_real_image_gets_the_senses_of_its_word(data):
    manifest = data / "real_senses/manifest.csv"
    cases = {case.text: case for case in onesense.load_benchmark(manifest).cases}
    for row in read_table(manifest, ["shows"]):
        shown = {sense.split("/")[0] for sense in row["shows"].split("|") if sense}
        assert shown <= set(ids(cases[row["prompt"]]))
        assert {reading.group for reading in cases[row["prompt"]].readings} == {row["word"]}


def test_ordinary_prompts_are_still_judged_as_a_whole(data, tmp_path):
    cases = planned(tmp_path, benchmark=data / "agiqa/manifest.csv").cases
    assert [case.meant for case in cases] == [("stated",)] * 40


def test_a_word_with_one_sense_counts_in_no_rate_of_duplication():
    ghost = next(case for case in onesense.load_benchmark("homonyms").cases if case.id == "ghost")
    for shown in ({"phantom"}, set(), {NO_DUPLICATE}):
        assert not list(outcomes(ghost, shown, ()))
    assert [o.metric for o in outcomes(ghost, {"phantom"}, ("phantom",))] == ["faithfulness"]


def test_a_run_offers_looks_only_for_a_word_that_names_a_person_there(tmp_path):
    (tmp_path / "p.txt").write_text(
        "a white pawn attacking a black bishop\na bishop praying in a cathedral\n"
    )
    chess, cleric = onesense.load_benchmark(tmp_path / "p.txt").cases
    assert "identity" not in {reading.kind for reading in chess.readings}
    assert "identity" in {reading.kind for reading in cleric.readings}


def test_a_sense_at_risk_is_judged_and_never_clarified_into_its_rival(tmp_path):
    (tmp_path / "own.txt").write_text(prompt := "a baseball bat inside a spooky cave")
    request = onesense.Request(
        benchmark=str(tmp_path / "own.txt"),
        models=["pictograms"],
        strategies=["clarified", "replaced"],
        judges=[],
    )
    onesense.run(tmp_path / "run", request)
    drawn = [row["prompt"] for row in onesense.export(tmp_path / "run")]
    assert drawn == [prompt, "a wooden baseball bat inside a spooky cave"]
    (case,) = onesense.load_benchmark(tmp_path / "own.txt").cases
    assert [reading.id for reading in case.readings] == ["stated", "animal", "club"]
