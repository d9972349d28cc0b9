import shutil
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dataset_runs import RED, build, files_of, make_run, rows_of

from onesense import OnesenseError, export, import_images, judge, report
from onesense.datasets.layout import content_hash
from onesense.demo.collection import opener
from onesense.demo.visitors import VisitorError
from onesense.judges import Assessment, JudgeSpec
from onesense.models.generators import ModelSpec
from onesense.models.weights import Weights
from onesense.runs.store import open_run
from support.fabricated import homonym
from support.paths import snapshot


@pytest.fixture
def run(tmp_path):
    """Its first image is withheld."""
    models = {
        "icons": ModelSpec(source="pictograms"),
        "m": ModelSpec(source="diffusers", weights=Weights("owner/name", "abc"), steps=4),
    }
    made = make_run(tmp_path / "run", strategies=("raw", "clarified"), models=models)
    RED.save(files_of(made)[0])
    return made


def tamper(folder, configuration, change):
    """Edit the first row of a configuration, as the maker of a dataset could."""
    (shard,) = folder.glob(f"data/{configuration}/*")
    table = pq.read_table(shard)
    rows = table.to_pylist()
    rows[0] |= change
    pq.write_table(pa.Table.from_pylist(rows, table.schema), shard)
    renamed = shard.rename(shard.with_name(f"part-{content_hash(shard)}.parquet"))
    card = folder / "README.md"
    card.write_text(card.read_text().replace(shard.name, renamed.name))


def test_an_imported_dataset_reports_the_same_and_rebuilds(cli, run, tmp_path):
    folder, back = build(tmp_path / "out", run), tmp_path / "back"
    assert "1 images are withheld" in cli("import", folder, "--out", back).err

    def by_group(found, section):
        return {(r["model"], r["strategy"]): r | {"judge": None} for r in report(found)[section]}

    for section in ("results", "differences"):
        assert by_group(back, section) == by_group(run.folder, section)
    assert by_group(back, "results")["icons", "raw"]["control"]
    assert open_run(back).spec.cases == run.spec.cases
    for old, new in zip(rows_of(folder), rows_of(build(tmp_path / "again", back)), strict=True):
        assert (old.as_prompt(), old.settings) == (new.as_prompt(), new.settings)
        assert (old.control, bool(old.withheld)) == (new.control, bool(new.withheld))

    before = {content for content in snapshot(back).values() if content}
    cli("import", folder, "--out", back)
    assert sorted(filter(None, snapshot(back).values())) == sorted(before)


def test_an_imported_dataset_can_be_judged_again(run, tmp_path, monkeypatch):
    class SeesA:
        def assess(self, case, pictures):
            return [Assessment({"a": 1.0, "b": 0.0}) for _ in pictures]

    back = import_images(build(tmp_path / "out", run), tmp_path / "back")
    again = JudgeSpec("similarity", Weights("some/judge", "abc"), {"threshold": 0.5})
    back.save_spec(replace(back.spec, judges=back.spec.judges | {"j": again}))
    monkeypatch.setattr("onesense.judges.similarity.load", lambda *_: SeesA())
    judge(back.folder)
    scored = [sorted(row["scores"]) for row in export(back.folder)]
    assert (scored.count(["dataset-j", "j"]), scored.count(["dataset-j"])) == (23, 1)


def test_a_later_dataset_fills_gaps_and_a_different_one_is_refused(tmp_path):
    run, back = make_run(tmp_path / "run"), tmp_path / "back"
    import_images(build(tmp_path / "out", run, images=False), back)
    filled = import_images(build(tmp_path / "out", run), back)
    assert [f.read_bytes() for f in files_of(filled)] == [f.read_bytes() for f in files_of(run)]
    assert all(row.scores("dataset-j") for row in filled.rows())
    before = snapshot(back), snapshot(run.folder)
    other = build(tmp_path / "other", make_run(tmp_path / "second", salt="other"))
    with pytest.raises(OnesenseError, match="already has another image"):
        import_images(other, back)
    with pytest.raises(OnesenseError, match="model 'm' has other settings"):
        import_images(other, run.folder)
    assert (snapshot(back), snapshot(run.folder)) == before


def test_benchmarks_that_share_a_word_stay_apart(cli, tmp_path):
    names = make_run(tmp_path / "names", benchmark="names", cases=(homonym("palm", "xy"),))
    folder, back = build(tmp_path / "out", make_run(tmp_path / "run"), names), tmp_path / "back"
    assert "homonyms, names" in cli("import", folder, "--out", back, code=2).err
    cli("import", folder, "--out", back, "--benchmark", "names")
    assert [row.case for row in open_run(back).rows()] == [*names.spec.cases] * 2
    browsed = {entry.case.id for entry in opener(str(folder))().entries}
    assert browsed == {"homonyms/palm", "homonyms/train", "names/palm"}
    assert "no images" in cli("import", build(folder, "names"), "--out", back, code=2).err


def test_browsing_a_dataset_shows_what_its_run_shows(run, tmp_path):
    def entries(folder):
        found = opener(str(folder))().entries
        return {(e.model, e.case.id, e.strategy, e.seed, e.meant): e for e in found}

    ours, theirs = entries(run.folder), entries(build(tmp_path / "out", run))
    assert ours.keys() == theirs.keys()
    with pytest.raises(VisitorError, match="Withheld from the dataset"):
        theirs.pop(("icons", "palm", "raw", 0, ())).read()
    for key, entry in theirs.items():
        assert vars(entry) | {"read": None} == vars(ours[key]) | {"read": None}
        assert entry.read() == ours[key].read()
    assert len(opener(str(build(tmp_path / "out", "names")))().cases) == 7


@pytest.mark.parametrize(
    ("configuration", "change", "message"),
    [
        ("images-m", {"image": {"bytes": None, "path": "../private.png"}}, "no embedded image"),
        ("images-m", {"image": {"bytes": b"text", "path": None}}, "not an image"),
        ("images-m", {"case": "other"}, "not in the dataset"),
        ("images-m", {"intended": "other"}, "not in the dataset"),
        ("images-m", {"unscored": ["other"]}, "judges is not in the dataset"),
        ("images-m", {"seed": -1}, "column seed"),
        ("images-m", {"seed": 1}, "twice"),
        ("images-m", {"prompt": None}, "column prompt"),
        ("cases", {"benchmark": "../private.txt"}, "benchmark is unknown"),
        ("cases", {"readings": []}, "lacks readings"),
    ],
)
def test_bad_rows_are_refused_before_anything_is_stored(tmp_path, configuration, change, message):
    RED.save(tmp_path / "private.png")
    folder = build(tmp_path / "out", make_run(tmp_path / "run"))
    tamper(folder, configuration, change)
    with pytest.raises(OnesenseError, match=message):
        import_images(folder, tmp_path / "back")
    assert not (tmp_path / "back").exists()


def test_names_in_a_dataset_cannot_place_files(tmp_path):
    folder = build(tmp_path / "out", make_run(tmp_path / "run"))
    tamper(folder, "images-m", {"model": "../../..", "strategy": f"{tmp_path}/x"})
    before = snapshot(tmp_path)
    back = import_images(folder, tmp_path / "back")
    assert snapshot(tmp_path) == before | snapshot(back.folder)
    assert [len(file.relative_to(back.folder).parts) for file in files_of(back)] == [4] * 4


def test_shards_must_be_whole_and_inside_the_folder(cli, tmp_path):
    folder = build(tmp_path / "out", make_run(tmp_path / "run"))
    (shard,) = folder.glob("data/images-m/*")
    card, outside = folder / "README.md", shutil.copy(shard, tmp_path)
    text, listed = card.read_text(), shard.relative_to(folder).as_posix()

    def refusal():
        return cli("import", folder, "--out", tmp_path / "back", code=2).err

    for path in (outside, f"data/../../{shard.name}"):
        card.write_text(text.replace(listed, str(path)))
        assert "not a shard under data/" in refusal()
    card.write_text(text.replace("configs:", "other:"))
    assert "does not list its shards" in refusal()
    card.write_text(text)
    shard.write_bytes(shard.read_bytes()[:-9])
    assert "does not match the hash" in refusal()
    shard.unlink()
    assert "is missing" in refusal()
    shard.symlink_to(outside)
    assert "is a link" in refusal()
