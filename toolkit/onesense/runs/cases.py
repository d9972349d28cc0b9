"""The cases that a request adds to a run."""

from collections.abc import Sequence
from pathlib import Path

from onesense.benchmarks import BENCHMARKS, load_benchmark, select_cases
from onesense.core.errors import OnesenseError
from onesense.core.inventory import INVENTORY_FILES
from onesense.runs.spec import KEEP_STORED_CASES, Spec, refuse_changes


def with_benchmark(
    spec: Spec | None, name: str | Path | None, senses: str | Path | None, only: Sequence[str]
) -> Spec:
    if spec and not (name or senses):
        try:
            select_cases(spec.cases, only)
            return spec
        except OnesenseError as error:
            if spec.benchmark not in BENCHMARKS:
                raise OnesenseError(f"{error} To add prompts, give --benchmark FILE.") from error
    name = name or (spec.benchmark if spec else "homonyms")
    benchmark = load_benchmark(name, senses or (None if name == "tab" else stored_version(spec)))
    asked = Spec(benchmark=benchmark.name, benchmark_version=benchmark.version)
    spec = spec or asked
    refuse_changes(
        "benchmark",
        {"name": spec.benchmark, "version (set by --senses)": spec.benchmark_version},
        {"name": asked.benchmark, "version (set by --senses)": asked.benchmark_version},
        KEEP_STORED_CASES,
    )
    cases = select_cases(benchmark.cases, only) if only else benchmark.cases
    return spec.with_cases(cases)


def stored_version(spec: Spec | None) -> str | None:
    """The version of our inventory that a run began with, and so grows on."""
    return spec.benchmark_version if spec and spec.benchmark_version in INVENTORY_FILES else None
