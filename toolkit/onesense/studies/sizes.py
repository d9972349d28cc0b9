"""How large a run would be, worked out without looking up any model."""

from dataclasses import dataclass

from onesense.benchmarks import load_benchmark
from onesense.models.model_options import Model
from onesense.models.presets import DEFAULT_MODEL, PRESETS
from onesense.runs.plan import Slot, parse_seeds, slots
from onesense.runs.request import Request, with_strategies
from onesense.runs.spec import Spec

_PNG_BYTES_PER_PIXEL = 1.1  # Measured on generated images; see docs/studies.md.
ASSUMED_SIDE = 1024


@dataclass(frozen=True, kw_only=True)
class RunSize:
    """A report counts `rows`. Equal requests share a file, so at most `images` are drawn."""

    models: list[str]
    strategies: list[str]
    cases: int
    flagged_cases_left_out: int
    seeds: int
    rows: int
    images: int
    image_bytes: int
    # These are counted at `ASSUMED_SIDE`.
    models_of_unknown_size: list[str]
    # Of `images`, those that are each one request to a server, which may bill for it.
    requests: int = 0


def estimate(request: Request) -> RunSize:
    """How large a new run would be. No model is looked up.

    Args:
        request: See `Request`, or take one from `study`.
    """
    benchmark = load_benchmark(request.benchmark or "homonyms", request.senses, request.vocabulary)
    spec = Spec(
        benchmark=benchmark.name,
        benchmark_version=benchmark.version,
        cases=benchmark.select(request.only),
        seeds=(0,),  # Every seed is the same work.
        include_flagged=request.include_flagged,
    )
    spec = with_strategies(spec, request.strategies)
    seeds = 1 if request.seeds is None else len(parse_seeds(request.seeds))
    prompts = list(slots(spec))
    images_of_a_model = len(set(map(_text_of, prompts))) * seeds
    sides = {m.shown_as: _side(m) for m in request.model_choices or [Model(DEFAULT_MODEL)]}
    pixels = images_of_a_model * sum((side or ASSUMED_SIDE) ** 2 for side in sides.values())
    remote = {m.shown_as for m in request.model_choices if m.provider or m.is_openai}
    return RunSize(
        models=list(sides),
        strategies=list(spec.strategies),
        cases=len(spec.drawn_cases),
        flagged_cases_left_out=len(spec.cases) - len(spec.drawn_cases),
        seeds=seeds,
        rows=len(prompts) * seeds * len(sides),
        images=images_of_a_model * len(sides),
        image_bytes=round(pixels * _PNG_BYTES_PER_PIXEL),
        models_of_unknown_size=[label for label, side in sides.items() if not side],
        requests=images_of_a_model * len(remote),
    )


def _text_of(slot: Slot) -> object:
    """Only raw prompts are known beforehand. The others are taken to differ."""
    return (slot.case.translation or slot.case.text) if slot.strategy == "raw" else slot.key


def _side(model: Model) -> int | None:
    return model.size or (PRESETS[model.name].size if model.name in PRESETS else None)
