"""Runs each command read from stdin in a fork, which saves a second of imports every time.

The Hub client reads HF_ENDPOINT once, at import, so the tests' own process cannot serve.
"""

import json
import multiprocessing
import os
import sys
from pathlib import Path

from onesense.cli import main


def run(arguments, settings):
    os.environ.update(settings)
    for stream, name in ((1, "out"), (2, "messages")):
        os.dup2(os.open(Path(sys.argv[1], name), os.O_WRONLY | os.O_CREAT | os.O_TRUNC), stream)
    sys.exit(main(arguments))


if __name__ == "__main__":
    for line in sys.stdin:
        command = multiprocessing.get_context("fork").Process(target=run, args=json.loads(line))
        command.start()
        print(command.pid, flush=True)
        command.join()
        print(command.exitcode, flush=True)
