"""What every public function shares: checked argument types, masked errors, and messages on standard error."""

import contextlib
import errno
import functools
import inspect
import io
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
        except OSError as error:
            if (fault := _fault_of_machine(error)) is None:
                raise
            raise UserError(masked(fault)) from None
        except RuntimeError as error:
            if "home directory" not in str(error):  # from Path.home(), for a user whom the system doesn't know
                raise
            raise UserError("this user has no home folder; set HOME to a folder that you can write to") from None

    return call


def _fault_of_machine(error: OSError) -> str | None:
    """What to say of a missing folder, a permission or a full disk. Any other OSError is a bug."""
    try:
        os.getcwd()
    except OSError as cause:
        return f"the working folder is gone or out of reach ({cause.strerror}); change to another folder"
    if error.errno in (errno.ENOSPC, errno.EDQUOT) or "No usable temporary directory" in str(error):
        return f"{error}; free some space, or point TMPDIR at a disk that has some"
    if error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.ELOOP, errno.ESTALE) and error.filename:
        advice = "check that folder, or point HOME, XDG_CACHE_HOME or --db at one that you can use"
        return f"cannot use {error.filename}: {error.strerror}; {advice}"
    return None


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
    with contextlib.suppress(OSError):  # a sweep goes on when nobody is listening
        print(masked(message), file=sys.stderr or io.StringIO(), flush=True)


def say_unless(quiet: bool) -> Callable[[str], None]:
    return (lambda message: None) if quiet else say
