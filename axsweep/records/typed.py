"""Build a dataclass from plain data, as its type hints say, and list every fault."""

import dataclasses
import re
import reprlib
from collections.abc import Callable, Mapping
from functools import cache
from math import isfinite
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

from axsweep.errors import Faults, UserError, suggestion
from axsweep.records.plugins import PlugIn

T = TypeVar("T")
_ALREADY_PLAIN = {str, int, bool, NoneType}


class Rule(NamedTuple):
    """Goes in `Annotated[...]`: what a value must be, in words and as a test."""

    wanted: str
    holds: Callable[[Any], object]


PositiveInt = Annotated[int, Rule("a positive integer", lambda value: 0 < value < 2**63)]
Count = Annotated[int, Rule("an integer of 0 or more", lambda value: 0 <= value < 2**63)]
PositiveFloat = Annotated[float, Rule("a positive number", lambda value: value > 0)]
Fraction = Annotated[float, Rule("a number from 0 to 1", lambda value: 0 <= value <= 1)]
Name = Annotated[str, Rule("text that isn't empty", str.strip)]


def build(kind: type[T], data: Any, where: str = "") -> T:
    """Numbers may come as text, and one item may stand for a list of it. Raises Faults."""
    faults: list[str] = []
    built: T = _convert(kind, data, where, faults)
    if faults:
        raise Faults(faults)
    return built


def plain(value: Any) -> Any:
    """The inverse of `build`: data that is valid JSON, in which a non-finite number is None."""
    if isinstance(value, float):
        return value if isfinite(value) else None
    if value is None or isinstance(value, (str, int)):  # a union would be built anew for each value
        return value
    if isinstance(value, (dict, Mapping)):
        return {
            str(key): item
            if (kind := type(item)) in _ALREADY_PLAIN or (kind is float and isfinite(item))
            else plain(item)
            for key, item in value.items()
        }
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        own_class: Any = type(value)
        return plain({name: getattr(value, name) for name in _declared(own_class)})
    return plain(value.tolist()) if hasattr(value, "tolist") else str(value)


def flatten(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, with dotted keys."""
    flat = {}
    for key, value in data.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def with_leaves(data: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of nested dicts and lists, with every other value passed through `change`."""
    if isinstance(data, dict):
        return {key: with_leaves(item, change) for key, item in data.items()}
    return [with_leaves(item, change) for item in data] if isinstance(data, list) else change(data)


@cache
def hints(kind: type) -> dict[str, Any]:
    """The type of each field of a dataclass."""
    found = get_type_hints(kind, include_extras=True)
    return {field.name: found[field.name] for field in dataclasses.fields(kind)}


@cache
def _declared(kind: Any) -> dict[str, bool]:
    """The name of each field of a dataclass, and whether it needs a value."""
    return {each.name: each.default is each.default_factory is dataclasses.MISSING for each in dataclasses.fields(kind)}


def _integer(value: Any) -> int:
    if isinstance(value, str) and re.fullmatch(r"\s*[-+]?\d+\s*", value):
        return int(value)
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        return int(value)
    raise ValueError


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isfinite(number := float(value)):
        raise ValueError
    return number


def _text(value: Any) -> str:
    # A float is refused because 1.10 has already become 1.1.
    if type(value) is int or isinstance(value, str):
        return str(value)
    raise ValueError


def _boolean(value: Any) -> bool:
    return {"true": True, "false": False}[str(value).lower()]


_SCALARS: dict[Any, tuple[str, Callable[[Any], Any]]] = {
    int: ("an integer", _integer),
    float: ("a number", _number),
    str: ("text (put it in quotes)", _text),
    bool: ("true or false", _boolean),
}


def _parsed(kind: type, value: Any) -> Any:
    try:
        return _SCALARS[kind][1](value)
    except (ValueError, TypeError, KeyError, OverflowError):
        return None


@cache
def _origin_and_arguments(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(hint), get_args(hint)


def _convert(hint: Any, value: Any, where: str, faults: list[str]) -> Any:
    """Adds what is wrong to `faults`, and then gives None."""
    if hint is Any or (hint is str and type(value) is str):
        return value
    origin, arguments = _origin_and_arguments(hint)
    if origin in (Union, UnionType):  # always `X | None`
        return None if value is None else _convert(arguments[0], value, where, faults)
    if origin is list:
        return [_convert(arguments[0], item, where, faults) for item in (value if isinstance(value, list) else [value])]
    if origin is dict:
        if isinstance(value, dict):
            if arguments[1] is Any or (arguments[1] is str and set(map(type, value.values())) <= {str}):
                return dict(zip(map(str, value), value.values(), strict=True))
            return {str(key): _convert(arguments[1], item, f"{where}.{key}", faults) for key, item in value.items()}
        wanted = "a mapping of names to values"
    elif origin is Literal:
        if (word := _parsed(str, value)) and word.lower() in arguments:
            return word.lower()
        wanted = f"one of {', '.join(arguments)}"
    elif origin is Annotated:
        if (parsed := _parsed(arguments[0], value)) is not None and arguments[1].holds(parsed):
            return parsed
        wanted = arguments[1].wanted
    elif hint in _SCALARS:
        if (parsed := _parsed(hint, value)) is not None:
            return parsed
        wanted = _SCALARS[hint][0]
    elif isinstance(value, dict):
        return (_plug_in if issubclass(hint, PlugIn) else _fields)(hint, value, where, faults)
    else:
        wanted = f"a mapping with keys among {', '.join(hints(hint))}"
    shown = str(value).lower() if isinstance(value, bool) else "null" if value is None else reprlib.repr(value)
    faults.append(f"{where or 'the input'} must be {wanted}, not {shown}")
    return None


def _plug_in(interface: type[PlugIn], value: dict[str, Any], where: str, faults: list[str]) -> Any:
    kind, key = str(value.get("kind", interface.kind)).lower(), interface.KEY
    try:
        own_class = interface.class_of(kind)
    except UserError as error:
        faults.append(str(error))
        return None
    given = value | {"kind": kind}
    for name in [name for name in value if name not in hints(own_class)]:
        if takers := [other for other in interface.BUILT_IN if name in hints(interface.class_of(other))]:
            faults.append(f"{key}.{name} means nothing to {key}={kind}; it needs {key}={' or '.join(takers)}")
            del given[name]
    return _fields(own_class, given, where, faults)


def _fields(kind: Any, value: dict[str, Any], where: str, faults: list[str]) -> Any:
    known, prefix, before, given = hints(kind), f"{where}." if where else "", len(faults), {}
    for key, entry in value.items():
        if key in known:
            given[key] = _convert(known[key], entry, prefix + key, faults)
        else:
            faults.append(f"unknown key {prefix}{key}; {suggestion(str(key), known)}")
    faults += [f"{prefix}{name} is missing" for name, needed in _declared(kind).items() if needed and name not in given]
    return kind(**given) if len(faults) == before else None
