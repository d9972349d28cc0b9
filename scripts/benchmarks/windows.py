"""The default judge as shipped, beside version 0.1.0's and beside other runtimes."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from transformers import AutoModel, AutoProcessor

import onesense
from benchmarks.judging import RUNTIME, WORDS, pictograms
from benchmarks.timing import Options, race
from onesense.core.progress import batches
from onesense.judges import Judge, load_judge, resolve_judge
from onesense.judges.similarity import DEFAULT_MODEL
from onesense.models.local import cpu_kernels
from onesense.models.local.dual_encoder import DualEncoder
from onesense.models.weights import pin

Encoder = Callable[[np.ndarray], np.ndarray]
_CASES = [case for case in WORDS if case.id in ("palm", "ring", "train")]
_ROUNDS, _IMAGES = 3, 8


def default_judge(options: Options) -> dict[str, Any]:
    with patch.object(cpu_kernels, "pack_weights"):  # Version 0.1.0 had oneDNN, but not this.
        crops = _judge(method="crops")
    return _between(_judge(), crops, "version 0.1.0's default: the whole image and four crops")


def judge_int8(options: Options) -> dict[str, Any]:
    released = _judge(method="windows")
    return _between(_judge(precision="int8"), released, "the windows method, in float32")


def _between(ours: Judge, theirs: Judge, baseline: str) -> dict[str, Any]:
    """Their scores differ by design, so they agree where they name the same sense.

    Texts are encoded before the timing starts: a run does that once for all of a word's seeds.
    """
    pictures = {case: pictograms([case.readings[0].phrase] * _IMAGES) for case in _CASES}
    for case in _CASES:
        ours.assess(case, pictures[case][:1]), theirs.assess(case, pictures[case][:1])

    def best_senses(judge: Judge, case: onesense.Case) -> dict[tuple[str, int], str]:
        found = _scores(judge, case, pictures[case])
        return {(case.id, n): max(scores, key=scores.__getitem__) for n, scores in enumerate(found)}

    sides = (partial(best_senses, judge) for judge in (ours, theirs))
    return race(_CASES * _ROUNDS, next(sides), next(sides), baseline)


def judge_openvino(options: Options) -> dict[str, Any]:
    def load(path: str) -> Encoder:
        os.environ["CI"] = "true"  # Its way to turn telemetry off.
        import openvino

        hints = {
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        }
        model = openvino.Core().compile_model(path, "CPU", hints)
        return lambda pixels: model(pixels)[0]

    return _against_bare_encoder("OpenVINO", load)


def judge_onnxruntime(options: Options) -> dict[str, Any]:
    return _against_bare_encoder("ONNX Runtime", _in_onnxruntime)


def judge_onnxruntime_int8(options: Options) -> dict[str, Any]:
    def load(path: str) -> Encoder:
        import onnx
        from onnxruntime.quantization import quantize_dynamic

        model = onnx.load(path)
        del model.graph.value_info[:]  # The quantizer transposes weights, and leaves these stale.
        settings = {"per_channel": True, "reduce_range": True, "op_types_to_quantize": ["MatMul"]}
        quantize_dynamic(model, f"{path}.int8", **settings)
        return _in_onnxruntime(f"{path}.int8")

    return _against_bare_encoder("ONNX Runtime", load, "int8")


def _in_onnxruntime(path: str) -> Encoder:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, settings)
    return lambda pixels: session.run(None, {"pixels": pixels})[0]


class _ImageTower(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tower = AutoModel.from_pretrained(DEFAULT_MODEL).vision_model

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.normalize(self.tower(pixels).pooler_output)


def _against_bare_encoder(
    name: str, load: Callable[[str], Encoder], precision: str = "float32"
) -> dict[str, Any]:
    """The judge goes from a picture to a verdict, and the peer from ready pixels to one vector.

    Both take the same batches. They agree where that vector is the judge's own for the whole image.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    case, judge = _CASES[0], _judge(precision=precision)
    pictures = pictograms([case.readings[0].phrase] * _IMAGES)
    prepare = AutoProcessor.from_pretrained(DEFAULT_MODEL)
    pixels = prepare(images=pictures, return_tensors="pt").pixel_values.split(judge.least_batch)
    wholes = DualEncoder(pin(DEFAULT_MODEL), RUNTIME).images(pictures).numpy()
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "siglip.onnx"))
        torch.onnx.export(_ImageTower().eval(), (pixels[0],), path, verbose=False)
        encode = load(path)
        _scores(judge, case, pictures), encode(pixels[0].numpy())
        return race(
            range(3 * _ROUNDS),
            lambda _: {n: wholes[n] for n, _ in enumerate(_scores(judge, case, pictures))},
            lambda _: dict(enumerate(np.concatenate([encode(ready.numpy()) for ready in pixels]))),
            f"SigLIP's bare image encoder in {name}, {precision}",
            partial(np.allclose, atol=1e-4) if precision == "float32" else lambda a, b: a @ b > 0.9,
        )


def _scores(judge: Any, case: onesense.Case, pictures: list[Any]) -> list[dict[str, float]]:
    """In the batches that a run makes by default."""
    work = batches(pictures, lambda _: case, judge.least_batch)
    return [found.scores for batch in work for found in judge.assess(case, batch)]


def _judge(**options: object) -> Any:
    choice = onesense.JudgeChoice("similarity", options=options)
    return load_judge(resolve_judge(choice, None), RUNTIME)
