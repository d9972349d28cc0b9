"""A local model's precision is stored with a run, and does not follow the device."""

from dataclasses import replace

import pytest
import torch
from transformers import AutoModel, AutoProcessor

from onesense import JudgeChoice, OnesenseError, Rewriting, Runtime
from onesense.judges import judge_options, resolve_judge
from onesense.models.local.pretrained import load_pretrained
from onesense.prompts.rewriter import RewriteSpec
from onesense.prompts.rewriting_options import resolve_parts
from onesense.reports.methods import judge_method
from support.tiny_encoders import tiny_dual_encoder

CPU, ELSEWHERE = Runtime(device="cpu"), Runtime(device="meta")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Published in bfloat16."""
    folder = tmp_path_factory.mktemp("model")
    tiny_dual_encoder("Siglip", folder)
    AutoModel.from_pretrained(folder, dtype="bfloat16").save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("first", "later", "dtype"), [(CPU, ELSEWHERE, "float32"), (ELSEWHERE, CPU, "bfloat16")]
)
def test_a_model_keeps_the_precision_of_its_first_device(model, first, later, dtype):
    choice, rewriting = JudgeChoice(f"similarity:{model}"), Rewriting(lm=str(model))
    judge = resolve_judge(choice, None, first)
    assert judge.weights.precision == dtype
    assert resolve_judge(choice, judge, later) == judge
    assert resolve_judge(replace(choice, options=judge_options(judge)), None, later) == judge
    loaded, _ = load_pretrained(AutoModel, AutoProcessor, judge.weights, CPU)
    assert loaded.dtype == getattr(torch, dtype)

    parts = resolve_parts(rewriting, RewriteSpec(), {"lm"}, first)
    assert parts.lm.precision == dtype
    assert resolve_parts(rewriting, parts, {"lm"}, later) == parts


def test_a_judge_stored_without_one_grows_and_compares_as_float32(model):
    choice = JudgeChoice(f"similarity:{model}")
    released, new, half = (resolve_judge(choice, None, on) for on in (None, CPU, ELSEWHERE))
    assert resolve_judge(choice, released, ELSEWHERE) == released
    assert judge_method(released) == judge_method(new) != judge_method(half)
    assert released.weights.identity() == new.weights.identity() != half.weights.identity()


def test_a_precision_that_cannot_be_had_is_refused(model):
    def spec(precision, url=None):
        choice = JudgeChoice(f"similarity:{model}", url=url, options={"precision": precision})
        return resolve_judge(choice, None)

    with pytest.raises(OnesenseError, match="Unknown precision 'half'"):
        spec("half")
    with pytest.raises(OnesenseError, match="on its server"):
        spec("float16", "http://127.0.0.1:1/v1")
    with pytest.raises(OnesenseError, match="--device cpu"):
        load_pretrained(AutoModel, AutoProcessor, spec("int8").weights, ELSEWHERE)
