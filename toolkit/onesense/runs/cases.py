"""The cases that a request adds to a run."""

import logging
from collections.abc import Sequence
from pathlib import Path

from onesense.benchmarks import BENCHMARKS, Benchmark, file_benchmark, load_benchmark, select_cases
from onesense.core.errors import OnesenseError
from onesense.core.inventory import INVENTORY_FILES
from onesense.core.nouns import Case
from onesense.core.user_code import Function
from onesense.core.vocabulary import BUILT_IN, Vocabulary, VocabularySource, load_vocabulary
from onesense.detection import detect_if_readable
from onesense.runs.spec import KEEP_STORED_CASES, Spec, refuse_changes
from onesense.runs.strategies import with_strategies

logger = logging.getLogger(__name__)


def with_benchmark(
    spec: Spec | None,
    name: str | Path | Benchmark | None,
    *,
    senses: str | Path | None,
    only: Sequence[str],
    strategies: Sequence[str | Function],
    words: VocabularySource,
) -> Spec:
    before = spec or Spec(benchmark="", benchmark_version="")
    vocabulary = vocabulary_for(spec, words)
    to_clarify = _asks_user(with_strategies(before, strategies))
    if to_clarify and before.benchmark == "prompts" and not _asks_user(before):
        _warn_of_unasked(before.cases)
    if spec and not (name or senses):
        stored = {case.id.casefold() for case in spec.cases}
        only = [case for case in only if case.casefold() not in stored]
        if not only:
            return spec
    if spec and not name and spec.benchmark not in BENCHMARKS:
        return _with_stored_prompts(spec, senses, only)
    name = name or (spec.benchmark if spec else "homonyms")
    senses = senses or (None if name == "tab" else stored_version(spec))
    if isinstance(name, Benchmark) or name in BENCHMARKS:
        benchmark = load_benchmark(name, senses, vocabulary)
    else:
        kept = spec.cases if spec else ()
        benchmark = file_benchmark(
            Path(name), senses, kept, to_clarify=to_clarify, vocabulary=vocabulary
        )
    asked = Spec(
        benchmark=benchmark.name,
        benchmark_version=benchmark.version,
        vocabulary=dict(vocabulary.own),
    )
    spec = spec or asked
    refuse_changes(
        "benchmark",
        {"name": spec.benchmark, "version (set by --senses)": spec.benchmark_version},
        {"name": asked.benchmark, "version (set by --senses)": asked.benchmark_version},
        KEEP_STORED_CASES,
    )
    return spec.with_cases(benchmark.select(only))


def vocabulary_for(spec: Spec | None, given: VocabularySource) -> Vocabulary:
    """A run keeps the vocabulary that it began with, and needs no file to grow."""
    stored = Vocabulary(spec.vocabulary) if spec and spec.vocabulary else BUILT_IN
    vocabulary = stored if given is None else load_vocabulary(given)
    if spec:
        advice = "Leave out --vocabulary to go on with the stored one, or use another folder."
        refuse_changes("vocabulary", dict(stored.own), dict(vocabulary.own), advice)
    return vocabulary


def stored_version(spec: Spec | None) -> str | None:
    """The version of our inventory that a run began with, and so grows on."""
    version = spec.benchmark_version.partition("+")[0] if spec else None
    return version if version in INVENTORY_FILES else None


def _asks_user(spec: Spec) -> bool:
    return any(spec.strategy(name).asks_user for name in spec.strategies)


def _warn_of_unasked(cases: Sequence[Case]) -> None:
    if unasked := [c.text for c in cases if c.type == "prompt" and detect_if_readable(c.text)]:
        logger.warning(
            "%r is stored to be judged as a whole, so nothing is asked about it"
            " (prompts like it: %d). To clarify it, start a new run with this strategy.",
            *(unasked[0], len(unasked)),
        )


def _with_stored_prompts(spec: Spec, senses: str | Path | None, only: Sequence[str]) -> Spec:
    """A run does not keep its prompt file, so without it there is nothing to add."""
    if senses:
        raise OnesenseError("This run's prompts keep their senses. Give --benchmark FILE too.")
    try:
        select_cases(spec.cases, only)
    except OnesenseError as error:
        raise OnesenseError(f"{error} To add prompts, give --benchmark FILE.") from error
    return spec
