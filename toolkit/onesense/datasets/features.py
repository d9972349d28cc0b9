"""The typed features of `datasets` for a class of rows."""

from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import pyarrow as pa
from datasets import Features, Image, List, Value

_VALUES = {str: "string", int: "int64", float: "float64", bool: "bool", bytes: "binary"}


@cache
def schema_of(kind: type, *, with_image: bool = False) -> pa.Schema:
    """It carries the features as metadata, from which `load_dataset` restores them."""
    return Features(({"image": Image()} if with_image else {}) | _feature(kind)).arrow_schema


def _feature(kind: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):  # Every column may be null.
        return _feature(next(choice for choice in arguments if choice is not NoneType))
    if origin is tuple:
        return List(_feature(arguments[0]))
    if is_dataclass(kind):
        return {name: _feature(part) for name, part in get_type_hints(kind).items()}
    return Value(_VALUES[str if origin is Literal else kind])
