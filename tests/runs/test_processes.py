"""Real processes that share a run, are killed, are interrupted or run out of disk."""

import itertools
import os
import random
import signal
import subprocess
import threading
import time
from collections import Counter

import pytest

import onesense
from support.forked import finish, start
from support.paths import PROGRAMS, ROOT
from support.servers import LoopbackServer, completion, free_port, scene_writer

KILLS = int(os.environ.get("ONESENSE_KILLS", 6))
STAGES = ("prompts", "images", "verdicts")


def respond(request):
    time.sleep(0.03)  # Long enough for a kill to land within every stage.
    if not request.json.get("logprobs"):
        return scene_writer(request)
    likely = -len(str(request.json["messages"])) % 7 / 10  # Varies with the image and question.
    return completion("Yes", top_logprobs={"Yes": -likely, "No": -1})


@pytest.fixture(scope="module")
def command(tiny):
    server = LoopbackServer(respond)

    def for_folder(folder, url=server.url):
        return [
            *("run", "--only", "palm,crane", "--strategy", "raw,expanded,clarified"),
            *("--seeds", "0-4", "--model", tiny("sd"), "--steps", "2", "--concurrency", "2"),
            *("--lm", "writer", "--lm-url", url, "--judge", "yes-probability:seer"),
            *("--judge-url", url, "--out", folder),
        ]

    yield for_folder
    server.stop()


@pytest.fixture(scope="module")
def expected(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    assert finish(start(*command(folder))) == 0
    return contents(folder)


def contents(folder):
    return [
        row | {"rank": None, "file": (folder / row["path"]).read_bytes()}
        for row in onesense.export(folder)
    ]


def logged(folder, kind):
    return sum(log.read_bytes().count(b"\n") for log in folder.glob(f"records/{kind}/*"))


def wait_for(folder, kind, count, processes):
    while logged(folder, kind) < count and any(process.is_alive() for process in processes):
        time.sleep(0.002)


def test_two_processes_under_accelerate_make_each_image_once(command, expected, tmp_path):
    options = ("--multi_gpu", "--num_processes", "2", "--main_process_port", str(free_port()))
    launch = [PROGRAMS / "accelerate", "launch", *options, ROOT / "scripts/run.py"]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run([*launch, *command(tmp_path)[1:]], env=one_thread, check=True, timeout=600)
    assert contents(tmp_path) == expected
    assert logged(tmp_path, "images") == logged(tmp_path, "verdicts") == len(expected)
    assert Counter(row["rank"] for row in onesense.export(tmp_path)) == {0: 20, 1: 20}
    assert (tmp_path / "report.html").exists()


def test_one_prompt_and_two_processes_make_one_image(cli, tiny, serve, tmp_path):
    work = ("--only", "palm", "--model", tiny("sd"), "--steps", 2, "--judge", "none")
    cli("plan", *work, "--out", tmp_path)
    cli("rewrite", tmp_path)
    judge = ("--judge", "yes-probability:v", "--judge-url", serve(respond).url)
    for stage in (("generate", tmp_path), ("judge", tmp_path, *judge)):
        processes = [start(*stage, rank=rank, count=2) for rank in range(2)]
        assert list(map(finish, processes)) == [0, 0]
    assert (logged(tmp_path, "images"), logged(tmp_path, "verdicts")) == (1, 1)


def test_kills_at_random_moments_change_nothing(command, expected, tmp_path):
    chance, kills = random.Random(0), 0
    for number in itertools.count():
        folder = tmp_path / str(number)
        for stage in sorted(STAGES * 2, key=STAGES.index):
            count, moment = chance.randint(1, 3), logged(folder, stage) + chance.randint(0, 8)
            processes = [start(*command(folder), rank=rank, count=count) for rank in range(count)]
            wait_for(folder, stage, moment, processes)
            time.sleep(chance.uniform(0, 0.05))
            for process in processes:
                process.kill()
            codes = set(map(finish, processes))
            assert codes <= {0, -signal.SIGKILL}
            kills += -signal.SIGKILL in codes
        processes = [start(*command(folder), rank=rank, count=2) for rank in range(2)]
        assert list(map(finish, processes)) == [0, 0]
        assert contents(folder) == expected
        assert onesense.verify(folder)["damage"] == []
        if kills >= KILLS:
            break


def test_the_same_command_twice_at_once_gives_one_result(command, expected, tmp_path):
    assert [finish(process) for process in [start(*command(tmp_path)) for _ in "ab"]] == [0, 0]
    assert contents(tmp_path) == expected


def test_ctrl_c_ends_a_stalled_run_and_keeps_its_work(command, expected, serve, tmp_path):
    folder, log = tmp_path / "run", tmp_path / "log"
    stalled, released = threading.Event(), threading.Event()

    def stall(request):
        if logged(folder, "verdicts") >= 3:
            stalled.set()
            released.wait(600)
        return respond(request)

    process = start(*command(folder, serve(stall).url), "--timeout", 3600, log=log)
    assert stalled.wait(600)
    os.kill(process.pid, signal.SIGINT)
    assert finish(process) == 130
    released.set()
    assert "Interrupted" in log.read_text() and "Traceback" not in log.read_text()
    assert finish(start(*command(folder))) == 0
    assert contents(folder) == expected
    assert logged(folder, "images") == logged(folder, "verdicts") == len(expected)


def test_a_full_disk_is_named_and_loses_nothing(command, expected, tmp_path):
    folder, log = tmp_path / "run", tmp_path / "log"
    assert finish(start("plan", *command(folder)[1:])) == 0
    assert finish(start("rewrite", folder)) == 0
    # Room for each image, until the log of them has grown too large.
    room = max(len(row["file"]) for row in expected)
    assert finish(start("generate", folder, log=log, largest_file=room)) == 2
    assert "make room" in log.read_text()
    assert 0 < logged(folder, "images") < len(expected)
    assert finish(start("run", "--out", folder)) == 0
    assert contents(folder) == expected
    assert logged(folder, "images") == len(expected)
