"""Build a dataclass from plain data, as its type hints say, and list every fault."""

import dataclasses
import math
import re
import reprlib
from collections.abc import Callable, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from axsweep.errors import Faults, UserError, suggestion
from axsweep.records.plugins import PlugIn

T = TypeVar("T")
Converter = Callable[[Any, str, list[str]], Any]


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
    built: T = _converter(cast(Any, kind))(data, where, faults)
    if faults:
        raise Faults(faults)
    return built


def plain(value: Any) -> Any:
    """The inverse of `build`: data that is valid JSON, in which a non-finite number is None."""
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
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


@cache
def hints(kind: type) -> dict[str, Any]:
    """The type of each field of a dataclass."""
    found = get_type_hints(kind, include_extras=True)
    return {field.name: found[field.name] for field in dataclasses.fields(kind)}


def _integer(value: Any) -> int:
    if isinstance(value, str) and re.fullmatch(r"\s*[-+]?\d+\s*", value):
        return int(value)
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        return int(value)
    raise ValueError


def _number(value: Any) -> float:
    if isinstance(value, bool) or not math.isfinite(number := float(value)):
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


def _fault(where: str, value: Any, wanted: str) -> str:
    shown = str(value).lower() if isinstance(value, bool) else "null" if value is None else reprlib.repr(value)
    return f"{where or 'the input'} must be {wanted}, not {shown}"


def _scalar(wanted: str, parse: Callable[[Any], Any], holds: Callable[[Any], object] | None = None) -> Converter:
    def convert(value: Any, where: str, faults: list[str]) -> Any:
        try:
            parsed = parse(value)
            if holds is None or holds(parsed):
                return parsed
        except (ValueError, TypeError, KeyError, OverflowError):
            pass
        faults.append(_fault(where, value, wanted))
        return None

    return convert


def _mapping(item: Converter) -> Converter:
    def convert(value: Any, where: str, faults: list[str]) -> Any:
        if not isinstance(value, dict):
            faults.append(_fault(where, value, "a mapping of names to values"))
            return None
        return {str(key): item(entry, f"{where}.{key}", faults) for key, entry in value.items()}

    return convert


def _plug_in(interface: type[PlugIn]) -> Converter:
    def convert(value: Any, where: str, faults: list[str]) -> Any:
        if not isinstance(value, dict):
            return _fields(cast(Any, interface))(value, where, faults)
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
        return _fields(own_class)(given, where, faults)

    return convert


@cache
def _fields(kind: Any) -> Converter:
    converters = {name: _converter(hint) for name, hint in hints(kind).items()}
    missing = dataclasses.MISSING
    required = [f.name for f in dataclasses.fields(kind) if f.default is missing and f.default_factory is missing]

    def convert(value: Any, where: str, faults: list[str]) -> Any:
        if not isinstance(value, dict):
            faults.append(_fault(where, value, f"a mapping with keys among {', '.join(converters)}"))
            return None
        prefix, before, given = f"{where}." if where else "", len(faults), {}
        for key, entry in value.items():
            if key in converters:
                given[key] = converters[key](entry, prefix + key, faults)
            else:
                faults.append(f"unknown key {prefix}{key}; {suggestion(str(key), converters)}")
        faults.extend(f"{prefix}{name} is missing" for name in required if name not in given)
        return kind(**given) if len(faults) == before else None

    return convert


@cache
def _converter(hint: Any) -> Converter:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return lambda value, where, faults: value
    if hint in _SCALARS:
        return _scalar(*_SCALARS[hint])
    if origin is Annotated:
        return _scalar(arguments[1].wanted, _SCALARS[arguments[0]][1], arguments[1].holds)
    if origin is Literal:
        return _scalar(f"one of {', '.join(arguments)}", lambda value: _text(value).lower(), arguments.__contains__)
    if origin in (Union, UnionType):
        (inner,) = (_converter(argument) for argument in arguments if argument is not NoneType)
        return lambda value, where, faults: None if value is None else inner(value, where, faults)
    if origin is list:
        item = _converter(arguments[0])
        return lambda value, where, faults: [
            item(entry, where, faults) for entry in (value if isinstance(value, list) else [value])
        ]
    if origin is dict:
        return _mapping(_converter(arguments[1]))
    return _plug_in(hint) if issubclass(hint, PlugIn) else _fields(hint)
