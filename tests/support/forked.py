"""onesense commands as real processes that start at once, forked with the libraries loaded."""

import multiprocessing
import os
import resource
import signal
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "onesense.reports.rendering.page",
        "onesense.models.generators.diffusers",
        "onesense.models.servers.served",
        "onesense.runs.commands",
        "diffusers.pipelines.stable_diffusion.pipeline_stable_diffusion",
        "openai.resources.chat",
    ]
)


def start(*arguments, rank=0, count=1, log=os.devnull, largest_file=None):
    process = _CONTEXT.Process(
        target=_command, args=(list(map(str, arguments)), rank, count, log, largest_file)
    )
    process.start()
    return process


def finish(process):
    process.join(600)
    process.kill()
    return process.exitcode


def _command(arguments, rank, count, log, largest_file):
    import torch

    from onesense.cli import main

    torch.set_num_threads(1)  # Sums over more threads differ in the last bit.
    # A background job starts with SIGINT ignored, and its children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(count))
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sys.exit(main(arguments))
