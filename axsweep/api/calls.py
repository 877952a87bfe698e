"""What every public function shares: checked argument types, masked errors, and messages on standard error."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from numbers import Integral, Real
from types import UnionType
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin

from axsweep.errors import UserError
from axsweep.records.redact import redact
from axsweep.report.table import printable

P = ParamSpec("P")
R = TypeVar("R")


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Refuses arguments that don't fit the signature. Any fault of the user's comes out as a masked UserError."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            _check_arguments(function.__name__, signature, args, kwargs)
            return function(*args, **kwargs)
        except UserError as error:
            raise UserError(masked(str(error)), table=error.table) from None

    return call


def _check_arguments(name: str, signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    try:
        given = signature.bind(*args, **kwargs).arguments
    except TypeError as error:
        raise UserError(f"{name}(): {error}") from None
    for key, value in given.items():
        parameter = signature.parameters[key]
        hint = parameter.annotation
        options = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
        kinds = [get_origin(option) or option for option in options]
        for each in value if parameter.kind is parameter.VAR_POSITIONAL else [value]:
            if not any(_is_a(kind, each) for kind in kinds):
                wanted = " or ".join(kind.__name__ for kind in kinds).replace("NoneType", "None")
                raise UserError(f"{name}(): {key} must be {wanted}, not {type(each).__name__}")
            if isinstance(each, str | os.PathLike) and "\0" in str(each):
                raise UserError(f"{name}(): {key} holds a null character: {each}")


def _is_a(kind: Any, value: object) -> bool:
    if kind in (int, float):  # NumPy's numbers count, and True doesn't
        return isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    return kind in (Any, inspect.Parameter.empty) or isinstance(value, kind)


def masked(message: str) -> str:
    return printable(redact(message))


def say(message: str) -> None:
    """Tell the user something on standard error, with no password or control character in it."""
    print(masked(message), file=sys.stderr, flush=True)


def say_unless(quiet: bool) -> Callable[[str], None]:
    return (lambda message: None) if quiet else say
