"""Datasets and results, sent by the real Hub client to a loopback stand-in."""

import io
import json
import shutil
import signal

import datasets
import pyarrow.parquet as pq
import pytest
from PIL import Image
from publisher import write_dataset
from stand_in import READ_TOKEN, Repo, front_matter, refusal

import onesense
from support.paths import ROOT
from support.servers import Response

IT = "datasets/team/it"
RESULT = ROOT / "tests/leaderboard/result_format_1.json"


@pytest.fixture
def received(publish, tmp_path_factory):
    """Loads what the stand-in holds, with one cache throughout, as a returning reader has."""
    place = tmp_path_factory.mktemp("received")

    def load():
        shutil.rmtree(place / "it", ignore_errors=True)
        folder = publish.hub.repos[IT].save(place / "it")
        return datasets.load_dataset(str(folder), split="train", cache_dir=str(place / "cache"))

    return load


@pytest.fixture
def dataset(tmp_path):
    return write_dataset(tmp_path / "dataset", [{"n": 1}, {"n": 2}])


def stored_objects(publish):
    return {request.path for request in publish.writes if request.path.startswith("/storage/")}


def test_a_built_dataset_arrives_private_and_is_not_sent_twice(publish, received, tmp_path):
    folder = tmp_path / "built"
    onesense.build_dataset("homonyms", folder)
    for stray in (".env", "notes.txt", "data/mine-0123456789abcdef.parquet", "withheld/1.png"):
        (folder / stray).parent.mkdir(exist_ok=True)
        (folder / stray).write_text("not for others")

    first = publish(folder)
    repo = publish.hub.repos[IT]
    assert repo.private and first["private"] and not repo.gated
    assert set(repo.files) == {".gitattributes", *first["upload"]}
    assert b"not for others" not in repo.files.values()
    assert len(received()) == 171

    again = publish(folder)
    assert (again["upload"], again["unchanged"]) == ({}, first["upload"])
    assert not publish.writes


def test_an_interrupted_upload_continues_and_a_smaller_one_replaces_it(publish, received, tmp_path):
    folder = write_dataset(tmp_path / "dataset", [{"n": n} for n in range(60)])

    def kill_during_the_second_commit(request, answer):
        if len(publish.hub.objects) < 55:
            return answer()
        publish.kill()
        return None

    publish.hub.intercept = kill_during_the_second_commit
    publish.call("publish", folder, "--repo", "team/it", code=-signal.SIGKILL)
    repo, arrived = publish.hub.repos[IT], {f"/storage/{oid}" for oid in publish.hub.objects}
    assert len(repo.history) == 1 and "README.md" not in repo.files

    publish.hub.intercept = lambda request, answer: answer()
    assert len(publish(folder)["unchanged"]) == 50
    assert not stored_objects(publish) & arrived
    assert received()["n"] == list(range(60))

    old_shards = sorted(name for name in repo.files if name.startswith("data/"))
    pushed = "data/train-00000-of-00001-0123456789abcdef.parquet"
    others = {"NOTES.md": b"mine", "data/extra.parquet": b"mine", pushed: b"mine"}
    repo.files |= others
    write_dataset(folder, [{"n": 7, "label": "new"}])
    assert publish(folder, "--dry-run")["delete"] == old_shards
    assert not publish.writes

    done = publish(folder)
    assert done["delete"] == old_shards
    assert set(repo.files) == {".gitattributes", *done["upload"], *others}
    assert received().to_list() == [{"n": 7, "label": "new"}]
    for files in repo.history[1:]:
        (config,) = front_matter(files["README.md"])["configs"]
        assert set(config["data_files"][0]["path"]) <= files.keys()


def test_a_dry_run_needs_neither_a_token_nor_a_hub(publish, dataset):
    sizes = {p.relative_to(dataset).as_posix(): p.stat().st_size for p in dataset.rglob("*.*")}
    shown = publish.call("publish", dataset, "--repo", "team/it", "--dry-run", HF_TOKEN="")
    for name, size in sizes.items():
        assert f"{size} bytes  {name}" in shown
    assert "deletions are not shown" in shown
    assert not publish.writes
    publish.hub.intercept = lambda request, answer: None
    planned = publish(dataset, "--dry-run", HF_TOKEN="")
    assert planned["upload"] == sizes
    assert "Cannot reach" in planned["unseen"]


def test_a_gate_comes_before_the_data_and_later_uploads_keep_the_settings(publish, dataset):
    publish(dataset, "--public", "--gated")
    repo, steps = publish.hub.repos[IT], [request.path for request in publish.writes]
    assert (repo.private, repo.gated) == (False, "manual")
    assert steps[:2] == ["/api/repos/create", f"/api/{IT}/settings"]

    write_dataset(dataset, [{"n": 1}])
    assert len(publish(dataset, "--dry-run", HF_TOKEN="")["delete"]) == 1
    done = publish(dataset)
    assert (done["private"], done["gated"]) == (repo.private, repo.gated) == (False, "manual")

    repo.private = True
    write_dataset(dataset, [{"n": 3}])
    publish(dataset, "--public", "--gated", "off")
    assert (repo.private, repo.gated) == (False, False)
    assert publish.writes[-1].json == {"visibility": "public"}  # Once the old rows are gone.


@pytest.mark.parametrize(
    ("token", "cause"),
    [("", "needs a token"), (READ_TOKEN, "read-only"), ("hf_expired", "not accept your token")],
)
def test_a_token_that_cannot_write_is_explained(publish, dataset, token, cause):
    assert cause in publish.refused(dataset, HF_TOKEN=token)
    assert not publish.hub.repos


def test_a_taken_name_is_left_alone(publish, dataset):
    theirs = {"README.md": b"---\nlicense: mit\n---\nMy birds.", "birds.csv": b"name\nwren\n"}
    publish.hub.repos = {IT: Repo(dict(theirs)), "datasets/other/hidden": Repo()}
    assert "name is taken" in publish.refused(dataset, repo="other/hidden")
    assert "replace its README.md" in publish.refused(dataset, "--public")
    assert not publish.writes
    publish(dataset, "--overwrite")
    assert publish.hub.repos[IT].files["birds.csv"] == theirs["birds.csv"]
    assert publish.hub.repos[IT].files["README.md"] == (dataset / "README.md").read_bytes()


def test_a_card_that_was_edited_on_the_hub_is_not_overwritten_unasked(publish, dataset):
    publish(dataset)
    files = publish.hub.repos[IT].files
    files["README.md"] += b"\nHow to cite us."
    write_dataset(dataset, [{"n": 3}])
    assert "edited on the Hub ('Update README.md')" in publish.refused(dataset, "--dry-run")
    assert "--overwrite" in publish.refused(dataset, "--public")
    assert not publish.writes
    publish(dataset, "--overwrite")
    write_dataset(dataset, [{"n": 4}])
    assert "README.md" in publish(dataset)["upload"]


@pytest.mark.parametrize("choice", ["erase", "keep"])
def test_a_newly_withheld_image_stays_in_the_history_only_by_choice(publish, tmp_path, choice):
    run, built = tmp_path / "run", tmp_path / "built"

    class Screen:
        def __init__(self, *reds):
            self.flags = lambda picture: "red" if picture.getpixel((0, 0))[0] in reds else None

    def add_image(red):
        (tmp_path / "in/m/palm").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), (red, 9, 9)).save(tmp_path / f"in/m/palm/{red}.png")
        onesense.import_images(tmp_path / "in", run)

    for red in (1, 2, 3):  # One that was always withheld is no reason to stop.
        add_image(red)
        onesense.build_dataset(run, built, screen=Screen(1))
        publish(built)
    onesense.build_dataset(run, built, screen=Screen(1, 2))
    assert "has published (1)" in publish.refused(built, "--public")
    assert not publish.writes

    publish(built, "--public", "--history", choice)
    assert publish.writes[-1].json == {"visibility": "public"}
    pixels = next(run.rglob("raw-2-*.png")).read_bytes()[41:-12]
    stored = [content for files in publish.hub.repos[IT].history for content in files.values()]
    shards = [pq.read_table(io.BytesIO(c)).to_pylist() for c in stored if c.startswith(b"PAR1")]
    images = [row["image"]["bytes"] for rows in shards for row in rows if row.get("image")]
    assert any(pixels in image for image in images) == (choice == "keep")
    add_image(4)
    onesense.build_dataset(run, built, screen=Screen(1, 2))
    assert "README.md" in publish(built)["upload"]


def test_passing_failures_are_retried_and_nothing_is_committed_twice(publish, dataset, received):
    def lose_the_answer(answer):
        answer()
        return Response(b"<html>Gateway Timeout</html>", 504, {"Retry-After": 0})

    faults = {
        "/create": lambda answer: refusal(429, "Slow down", RateLimit='"api";r=0;t=0'),
        "/validate-yaml": lambda answer: Response(b"<html>Bad Gateway</html>", 502),
        "/commit/main": lose_the_answer,
    }

    def fail_once_each(request, answer):
        due = [end for end in faults if request.path.endswith(end)]
        return faults.pop(due[0])(answer) if due else answer()

    publish.hub.intercept = fail_once_each
    assert len(publish(dataset)["upload"]) == 3
    assert not faults
    assert len(publish.hub.repos[IT].history) == 1
    assert received()["n"] == [1, 2]


@pytest.mark.parametrize(("wait", "tries", "when"), [(0, 4, "later"), (3600, 1, "3,600 seconds")])
def test_a_lasting_rate_limit_ends_in_a_message(publish, dataset, wait, tries, when):
    limited = refusal(429, "128 commits an hour", **{"Retry-After": wait})
    publish.hub.intercept = lambda asked, answer: limited if "/commit/" in asked.path else answer()
    message = publish.refused(dataset).splitlines()[-1]
    assert "rate limiting" in message and when in message and "128 commits" in message
    assert sum("/commit/" in request.path for request in publish.writes) == tries


def test_what_the_hub_does_not_take_is_reported(publish, dataset):
    shard = next(dataset.rglob("*.parquet")).relative_to(dataset).as_posix()
    publish.hub.repos[IT] = Repo({".gitignore": shard.encode()})
    assert f"did not take {shard}" in publish.refused(dataset)

    write_dataset(dataset, [{"n": 3}], license="invalid")
    assert '"license" is not a known one' in publish.refused(dataset)

    write_dataset(dataset, [{"n": 3}])
    full = refusal(403, "Storage limit reached")
    publish.hub.intercept = lambda asked, answer: full if asked.method == "PUT" else answer()
    assert "Storage limit reached" in publish.refused(dataset)


def test_a_commit_by_someone_else_stops_the_upload(publish, dataset):
    def commit_meanwhile(request, answer):
        if "/preupload/" in request.path:
            publish.hub.repos[IT].history.append({})
        return answer()

    publish.hub.intercept = commit_meanwhile
    assert "Someone else changed" in publish.refused(dataset)
    assert "README.md" not in publish.hub.repos[IT].files


def test_results_reach_the_board_and_keep_those_of_others(publish, tmp_path):
    folder = tmp_path / "results"
    folder.mkdir()
    shutil.copy(RESULT, folder / "mine.json")
    (folder / "config.json").write_text('{"private": true}')
    (folder / "linked.json").symlink_to(RESULT)
    assert set(publish(folder)["upload"]) == {"README.md", "results/mine.json"}
    board = json.loads(publish.call("leaderboard", "--results", "team/it", "--json"))
    assert sum(row["source"] == "submitted" for row in board["rows"]) == 4

    files = publish.hub.repos[IT].files
    files |= {"results/theirs.json": b"{}", "README.md": b"Edited."}
    (folder / "mine.json").rename(folder / "next.json")
    done = publish(folder)
    assert (list(done["upload"]), done["delete"]) == (["results/next.json"], [])
