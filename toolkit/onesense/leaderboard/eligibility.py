"""Why a result may not rank. Decided from the facts in its file each time the board is built."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from onesense.benchmarks import load_benchmark
from onesense.core.inventory import INVENTORY_FILES
from onesense.core.nouns import Case
from onesense.leaderboard.entries import METRIC_NAMES, TABLES
from onesense.leaderboard.results import ImageResult, QuestionsResult
from onesense.models.generators import CONTROL

SMALLEST_SIDE = 256
LEAST_SCORED_SHARE = 0.9
# TAB is a download, which the board does without.
TAB_PROMPTS = 1200
TAB_UNFLAGGED_PROMPTS = 1110
_TEST_NAME = re.compile(r"tiny[-_ ]?random|internal-testing/", re.IGNORECASE)


def reasons_not_to_rank(result: ImageResult | QuestionsResult) -> tuple[str, ...]:
    if isinstance(result, QuestionsResult):
        reasons = list(_test_model(result.test, [result.clarifier]))
        if result.prompts != TAB_PROMPTS:
            reasons.append(f"partial: {result.prompts:,} of {TAB_PROMPTS:,} prompts")
        return tuple(reasons)
    reasons = [*_not_a_real_model(result), *_partial(result)]
    metric = next(table.metrics[0] for table in TABLES if table.id == result.benchmark)
    if metric not in result.rates:
        reasons.append(f"its judge does not measure {METRIC_NAMES[metric].lower()}")
    return tuple(reasons)


def _test_model(declared: bool, names: Iterable[str]) -> Iterator[str]:
    if declared:
        yield "test model: marked by its submitter"
    elif named := next(filter(_TEST_NAME.search, names), None):
        yield f"test model: {named}"


def _not_a_real_model(result: ImageResult) -> Iterator[str]:
    if CONTROL in (result.generator.name, result.generator.settings.get("original_source")):
        yield "control: it retrieves pictograms and is not an image model"
    methods = (result.generator, result.strategy, result.judge)
    names = [model.name for method in methods for model in method.models.values()]
    yield from _test_model(result.test, [result.model, *names])
    if result.resolution is None:
        yield "the images' resolution is unknown"
    elif min(result.resolution) < SMALLEST_SIDE:
        yield f"test model: images under {SMALLEST_SIDE} px"


def _partial(result: ImageResult) -> Iterator[str]:
    if result.benchmark == "tab":
        covered, whole = result.cases - result.flagged_cases, TAB_UNFLAGGED_PROMPTS
    else:
        cases = _cases(result.benchmark, result.benchmark_version)
        # A word with one sense cannot duplicate, so it has no rate to look for.
        rated = sum(case.id in result.breakdown or len(case.readings) < 2 for case in cases)
        covered, whole = min(rated, result.cases), len(cases)
        if result.cases > whole or result.breakdown.keys() - {case.id for case in cases}:
            yield "it has words outside the benchmark"
    if covered < whole:
        yield f"partial: {covered:,} of {whole:,} cases"
    counts = result.counts
    # Imported images have no plan, so a gap shows only against the grid of cases and seeds.
    requested = max(counts.requested, result.cases * len(result.seeds))
    if waiting := requested - counts.images - counts.failed + counts.unjudged:
        yield f"partial: {waiting:,} of {requested:,} images are not made or not judged"
    elif counts.scored < LEAST_SCORED_SHARE * requested:
        yield f"partial: only {counts.scored:,} of {requested:,} images could be scored"


@cache
def _cases(benchmark: str, version: str) -> tuple[Case, ...]:
    return load_benchmark(benchmark, version if version in INVENTORY_FILES else None).cases
