import shutil
from pathlib import Path

import pytest
from PIL import Image

import onesense
from onesense import OnesenseError, Request
from onesense.core.inventory import inventory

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
