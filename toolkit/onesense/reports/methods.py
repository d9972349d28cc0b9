"""From a run's spec to the public description of its image source, strategy and judge."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic_core import to_jsonable_python

from onesense.core.files import digest
from onesense.core.nouns import Case
from onesense.core.privacy import NAME_CHARACTERS, public_text
from onesense.judges import JudgeSpec
from onesense.models.generators import ModelSpec
from onesense.models.weights import Weights
from onesense.prompts.rewriting_options import needed_parts
from onesense.runs.spec import Spec

_PLAIN_WORD = re.compile(r"[\w-]{1,30}")
TEXT_CHARACTERS = 600


def _printable(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ValueError("it must be one line of printable text")
    return text


Name = Annotated[str, Field(max_length=NAME_CHARACTERS), AfterValidator(_printable)]
Text = Annotated[str, Field(max_length=TEXT_CHARACTERS), AfterValidator(_printable)]
Setting = bool | int | float | Text


class Record(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)


class ModelIdentity(Record):
    name: Name
    revision: Name | None = None
    quantize: Name | None = None


class Method(Record):
    """An image source, a strategy or a judge, with all that decides its output."""

    name: Name
    models: dict[Name, ModelIdentity] = Field(default={}, max_length=20)
    settings: dict[Name, Setting] = Field(default={}, max_length=100)


def generator_method(model: ModelSpec) -> Method:
    """Its settings are shown and never compared, so their text stays readable."""
    parts = {name: value for name, value in _parts(model).items() if name != "source"}
    texts = {
        n: public_text(v, TEXT_CHARACTERS) for n, v in parts.items() if isinstance(v, str) and v
    }
    method = _method(model.source, {n: v for n, v in parts.items() if not isinstance(v, str)})
    return method.model_copy(update={"settings": method.settings | texts})


def judge_method(judge: JudgeSpec) -> Method:
    return _method(judge.kind, {**judge.settings, "weights": judge.weights})


def strategy_method(name: str, spec: Spec, cases: Sequence[Case]) -> Method:
    """Only the parts that this strategy uses: a run's other strategies must not set it apart."""
    strategy = spec.strategy(name)
    used = needed_parts(strategy.needs, spec.rewriting.clarifier, cases)
    parts = {part: value for part, value in _parts(spec.rewriting).items() if part in used}
    return _method(name, parts | {"code": strategy.code})


def _method(name: str, parts: Mapping[str, Any]) -> Method:
    leaves = dict(_leaves(parts))
    leaves |= {
        f"{part}.{detail}": value
        for part, weights in leaves.items()
        if isinstance(weights, Weights)
        for detail, value in weights.identity().items()
        if detail not in ModelIdentity.model_fields
    }
    return Method(
        name=name,
        models={n: _identity(value) for n, value in leaves.items() if isinstance(value, Weights)},
        settings={n: _setting(v) for n, v in leaves.items() if not isinstance(v, Weights)},
    )


def _parts(value: Any) -> dict[str, Any]:
    return {part.name: getattr(value, part.name) for part in fields(value)}


def _leaves(parts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Unset parts are left out, so that a new optional setting splits no existing group."""
    for name, value in parts.items():
        if is_dataclass(value) and not isinstance(value, Weights):
            yield from _leaves(_parts(value), f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, value


def _identity(weights: Weights) -> ModelIdentity:
    identity = weights.identity()
    return ModelIdentity.model_validate(identity | {"name": public_text(str(identity["name"]))})


def _setting(value: Any) -> Setting:
    """Instructions and examples are long and may be private. Their hash is enough to compare."""
    if isinstance(value, bool | int | float):
        return value
    if isinstance(value, str) and _PLAIN_WORD.fullmatch(value):
        return public_text(value)
    return f"hash {digest(to_jsonable_python(value), length=12)}"
