"""The cases that a request adds to a run."""

from collections.abc import Sequence
from pathlib import Path

from onesense.benchmarks import load_benchmark, select_cases
from onesense.runs.spec import KEEP_STORED_CASES, Spec, refuse_changes


def with_benchmark(
    spec: Spec | None, name: str | Path | None, senses: str | Path | None, only: Sequence[str]
) -> Spec:
    if spec and not (name or senses or only):
        return spec
    benchmark = load_benchmark(name or (spec.benchmark if spec else "homonyms"), senses)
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
