"""Each path's speed as a ratio to its baseline, interleaved and repeated in one run."""

import argparse
import importlib
import json
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

from benchmarks import timing
from benchmarks.timing import Options
from onesense.core.errors import OnesenseError

MODULES = {
    "gate": "gating",
    "default_judge": "windows",
    "judge_openvino": "windows",
    "judge_int8": "windows",
    "judge_onnxruntime_int8": "windows",
    "score_single": "scoring",
    "score_overhead": "scoring",
    "score_int8": "scoring",
    "judge_onnxruntime": "windows",
    "fix_one": "text",
    "detect_file": "text",
    "votes": "voting",
    "yes_probability": "judging",
    "similarity": "judging",
    "few_shot": "text",
    "generate": "drawing",
    "two_processes": "drawing",
}
BY_NAME_ONLY = {"scale": "scale", "dataset_memory": "dataset", "import_memory": "dataset"}
# These need llama.cpp's llama-server on the PATH.
BY_NAME_ONLY |= dict.fromkeys(("expansion_llama_cpp", "votes_llama_cpp"), "llama_cpp")


def measure(name: str, options: Options) -> dict[str, Any]:
    os.dup2(2, 1)  # Whatever a library prints must stay out of the JSON.
    if options.stock_kernels:
        from onesense.models.local import cpu_kernels

        cpu_kernels.onednn_is_faster = lambda: False
    if options.cpu_time:
        timing.clock = time.process_time
    module = (MODULES | BY_NAME_ONLY)[name]
    try:
        return getattr(importlib.import_module(f"benchmarks.{module}"), name)(options)
    except OnesenseError as error:
        return {"ratio": None, "baseline": None, "same_result": None, "error": str(error)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    names = f"by default {', '.join(MODULES)}; also {', '.join(BY_NAME_ONLY)}"
    add("names", nargs="*", metavar="NAME", help=names)
    add("--model", help="the image model to draw with (default: a tiny random SDXL)")
    add("--stock-kernels", action="store_true", help="leave out oneDNN on both sides")
    add("--cpu-time", action="store_true", help="for a busy machine, with OMP_NUM_THREADS=1")
    add("--json", action="store_true")
    given = parser.parse_args()
    if unknown := set(given.names) - MODULES.keys() - BY_NAME_ONLY.keys():
        parser.error(f"unknown benchmark {unknown.pop()!r}")
    for library in ("TRANSFORMERS", "DIFFUSERS"):
        os.environ.setdefault(f"{library}_VERBOSITY", "error")
    results, options = {}, Options(given.model, given.stock_kernels, given.cpu_time)
    for name in given.names or MODULES:
        # A process each, so that one benchmark's models are not in the next one's memory.
        with ProcessPoolExecutor(1, get_context("fork")) as process:
            results[name] = process.submit(measure, name, options).result()
        print(f"{name}: {json.dumps(results[name])}", file=sys.stderr)
    print(json.dumps(results, indent=None if given.json else 2))
    return int(any("error" in r or r["same_result"] is False for r in results.values()))


if __name__ == "__main__":
    sys.exit(main())
