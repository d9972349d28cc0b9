import pytest
from PIL import Image

import onesense
from onesense.core import limits
from onesense.models.generators import BLANK
from support.paths import snapshot


def picture(path, colour="red", mode="RGB"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, (16, 8), colour).save(path)


def test_a_folder_imports_and_a_bare_judge_uses_the_default(cli, data, shared_siglip, tmp_path):
    cli("import", data / "duplicates", "--out", tmp_path)
    (before,) = cli("report", tmp_path, "--json").json["results"]
    assert (before["images"], before["unscored"], before["hdr"]) == (6, 6, None)
    cli("judge", tmp_path)
    (after,) = cli("report", tmp_path, "--json").json["results"]
    assert (after["model"], after["judge"], after["unscored"]) == ("figure1", "similarity", 0)


def test_a_real_manifest_imports_whole_and_only_once(cli, data, tmp_path):
    for _ in range(2):
        cli("import", data / "agiqa/manifest.csv", "--out", tmp_path)
    rows = cli("export", tmp_path).lines
    assert len({row["source"] for row in rows}) == len({row["path"] for row in rows}) == 400
    assert len(rows) == 400
    assert (len({row["model"] for row in rows}), len({row["case"] for row in rows})) == (10, 40)


def test_a_tables_prompts_get_the_readings_that_fit(cli, tab, tmp_path):
    known = onesense.load_benchmark("tab").cases[0]
    for number in range(5):
        picture(tmp_path / f"in/{number}.png", (number, 9, 0))
    (tmp_path / "in/m.csv").write_text(
        "File|PROMPT|Seed|question\n0.png|palm||\n1.png|palm|0|\n2.png|null|7.0|\n"
        f"3.png|null||Is it red?\n4.png|{known.text}||\n"
    )
    run = onesense.import_images(tmp_path / "in/m.csv", tmp_path / "run")
    rows = {row.image.origin.file: row for row in run.rows()}
    assert [rows[f"{number}.png"].prompt.seed for number in range(3)] == [1, 0, 7]
    assert [len(rows[f"{number}.png"].case.readings) for number in range(4)] == [2, 2, 1, 1]
    assert rows["2.png"].case.readings[0].phrase == "null"
    assert rows["3.png"].case.readings[0].question == "Is it red?"
    assert rows["4.png"].case == known


def test_a_word_in_two_letter_cases_is_two_prompts(cli, tmp_path):
    (tmp_path / "p.txt").write_text("Turkey\nturkey\n")
    request = onesense.Request(benchmark=tmp_path / "p.txt", models=["pictograms"], judges=[])
    drawn = onesense.plan(tmp_path / "drawn", request).spec.cases
    assert [case.text for case in drawn] == ["Turkey", "turkey"]
    picture(tmp_path / "a.png")
    (tmp_path / "m.csv").write_text("file,prompt\na.png,Turkey\na.png,turkey\n")
    for _ in range(2):
        run = onesense.import_images(tmp_path / "m.csv", tmp_path / "imported")
        assert (run.spec.cases, len(list(run.rows()))) == (drawn, 2)


def test_a_vocabularys_words_are_imported_as_a_run_has_them(cli, tmp_path):
    senses = {"insect": "the stinger of a bee", "missile": "a shoulder-launched missile"}
    (vocabulary := tmp_path / "v.yaml").write_text(f"words:\n  stinger: {senses}")
    picture(tmp_path / "in/m/Stinger/0.png")
    cli("import", tmp_path / "in", "--vocabulary", vocabulary, "--out", tmp_path / "run")
    picture(tmp_path / "in/m/Stinger/1.png", "blue")
    spec = onesense.import_images(tmp_path / "in", tmp_path / "run").spec
    benchmark = onesense.load_benchmark("homonyms", vocabulary=vocabulary)
    assert (spec.benchmark_version, spec.cases) == (
        benchmark.version,
        benchmark.select(["stinger"]),
    )
    with pytest.raises(onesense.OnesenseError, match="vocabulary has other settings"):
        onesense.import_images(tmp_path / "in", tmp_path / "run", vocabulary={"keep": ["Mustang"]})


def test_transparency_becomes_white(cli, tmp_path):
    picture(tmp_path / "in/m/palm/0.png", (0, 0, 0, 0), "RGBA")
    cli("import", tmp_path / "in", "--out", tmp_path / "run")
    (stored,) = (tmp_path / "run").rglob("*.png")
    assert Image.open(stored).getpixel((0, 0)) == (255, 255, 255)


def test_names_from_a_manifest_cannot_leave_the_run_or_collide(cli, tmp_path):
    picture(tmp_path / "a.png")
    (tmp_path / "m.csv").write_text(
        "file,prompt,model\na.png,../../Up,../..\na.png,../../up,../..\n"
    )
    cli("import", tmp_path / "m.csv", "--out", tmp_path / "deep/run")
    paths = [row["path"] for row in cli("export", tmp_path / "deep/run").lines]
    assert len({path.casefold() for path in paths}) == 2
    assert len(list((tmp_path / "deep/run/images").rglob("*.png"))) == 2


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("cut.png,crane,", "cut.png: it is damaged"),
        ("gone.png,crane,", "gone.png: No such file"),
        ("huge.png,crane,", "too many pixels"),
        ("b.png,palm,0", "already has another image"),
        ("b.png,palm,first", "line 3: the seed 'first'"),
        ("b.png,,1", "line 3: the 'prompt' cell is empty"),
        (f"b.png,{'x' * 6000},1", "too many characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_is_named_and_nothing_changes(cli, tmp_path, row, cause):
    picture(tmp_path / "a.png")
    picture(tmp_path / "b.png", "blue")
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:50])
    Image.new("1", (limits.IMAGE_SIDE + 1,) * 2).save(tmp_path / "huge.png")
    manifest, run = tmp_path / "m.csv", tmp_path / "run"
    manifest.write_text("file,prompt,seed\na.png,palm,0\n")
    cli("import", manifest, "--out", run)
    before = snapshot(run)
    manifest.write_text(f"file,prompt,seed\nb.png,mouse,0\n{row}\n")
    assert cause in cli("import", manifest, "--out", run, code=2).err
    assert snapshot(run) == before


def test_a_black_image_is_a_failure_until_another_replaces_it(tmp_path):
    picture(tmp_path / "in/m/palm/0.png", "black")
    picture(tmp_path / "in/m/palm/1.png", "white")
    for _ in range(2):
        black, white = onesense.import_images(tmp_path / "in", tmp_path / "run").rows()
        assert (black.path, black.error, white.error) == (None, BLANK, None)
    picture(tmp_path / "in/m/palm/0.png", "green")
    rows = onesense.import_images(tmp_path / "in", tmp_path / "run").rows()
    assert [(row.error, bool(row.path)) for row in rows] == [(None, True)] * 2


def test_models_that_differ_only_in_letter_case_are_named(cli, tmp_path):
    picture(tmp_path / "a.png")
    (tmp_path / "m.csv").write_text("file,prompt,model\na.png,palm,ALPHA\na.png,palm,alpha\n")
    error = cli("import", tmp_path / "m.csv", "--out", tmp_path / "run", code=2).err
    assert "'ALPHA' and 'alpha' differ only in letter case" in error
