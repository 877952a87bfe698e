"""Turn what a user typed for a key into the values that it stands for."""

import glob
import math
import os
import re
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, QuotedString, RangeSweep
from hydra.errors import HydraException

from axsweep.config.keys import FILE_KEYS, GROUPS, HYDRA_PLUG_INS, MAX_POINTS, hydra_refusal
from axsweep.config.search_path import ConfigSearchPath
from axsweep.errors import UserError
from axsweep.records.typed import with_leaves

DELETE = object()  # the value of `~key`
_MAX_BRACKETS = 20
_AS_TYPED = ("db", "machine", "track", "build")
_GRAMMAR = re.compile(r"""^\s*(['"\[{]|(choice|range|glob|sort|shuffle|interval|tag|int|float|str|bool)\()|\$\{|\\,""")
# What Hydra would only have logged. None of it reaches a worker.
_HARMLESS = ("hydra.verbose", "hydra.mode", "hydra/job_logging", "hydra/hydra_logging")


def too_many(count: int) -> UserError:
    return UserError(f"the matrix has {count:,} points, and the limit is {MAX_POINTS:,}; split it into several sweeps")


def as_typed(text: str) -> str:
    """Text in which `${` is not an interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def split_word(word: str) -> tuple[str, Any]:
    """`+key=text` as the key and the text; `~key` has DELETE."""
    key, equals, text = word.partition("=")
    if key.startswith("~"):
        return key[1:], DELETE
    if not (key and equals):
        raise UserError(f"{word}: expected key=value; separate several values with commas and no spaces")
    return key.strip().lstrip("+"), text


def own_key(key: str, text: Any) -> str | None:
    """The key in our terms, or None for one of Hydra's that changes nothing. Refuses its others."""
    if key.startswith("hydra.job.env_set."):
        return key.replace("hydra.job.env_set", "env", 1)
    if key in _HARMLESS or (key in HYDRA_PLUG_INS and text == "basic"):
        return None
    if key.startswith(("hydra.", "hydra/")):
        raise hydra_refusal(key)
    return key


def is_group(key: str, search_path: ConfigSearchPath) -> bool:
    return key in GROUPS or (key != "sweep" and search_path.has_group(key.partition("@")[0]))


def parse_values(key: str, text: str, search_path: ConfigSearchPath) -> list[Any]:
    """The values of `key=text`. Simple ones stay text, for the key's type to read."""
    if key in _AS_TYPED or key.startswith("tags."):
        return [text if text.startswith("${") else as_typed(text)]
    if key in FILE_KEYS and (_exists(text) or _matches(text)):
        return expand(key, text)
    if _GRAMMAR.search(text):
        values = _by_hydra(key, text, search_path)
    else:
        # A comma in a URL's password must not cut it in two.
        parts = re.split(r",(?=\w+://)" if re.search(r"://.*:.*@", text) else ",", text)
        values = [None if part.strip().lower() == "null" else part.strip() for part in parts]
    return [found for value in values for found in expand(key, value)]


def expand(key: str, value: Any) -> list[Any]:
    """One value, or the files that it matches. A file that exists is taken literally."""
    if key not in FILE_KEYS or not isinstance(value, str) or "://" in value:
        return [value]
    if _exists(value):
        return [as_typed(value)]
    return [as_typed(path) for path in _matches(value)] or [value]


def _exists(text: str) -> bool:
    return os.path.isfile(os.path.expanduser(text))


def _matches(text: str) -> list[str]:
    # Brackets alone make no pattern: a missing a[1].mp4 must not turn into a1.mp4.
    if "*" not in text and "?" not in text and not re.search(r"\[\w-\w\]", text):
        return []
    return sorted(filter(_exists, glob.iglob(os.path.expanduser(text), recursive=True)))


def _by_hydra(key: str, text: str, search_path: ConfigSearchPath) -> Any:
    if re.search(rf"([\[({{][^\])}}]*){{{_MAX_BRACKETS}}}", re.sub(r"[^\[\](){}]", "", text)):
        raise UserError(f"{key}: brackets are nested more than {_MAX_BRACKETS} deep")
    try:
        override = OverridesParser.create().parse_overrides([f"key={text}"])[0]
    except (HydraException, RecursionError) as error:
        cause = next((line for line in str(error).splitlines() if not line.startswith("Error parsing")), "")
        raise UserError(f"{key}={text}: not Hydra's grammar: {cause}") from None
    value = override.value()
    if isinstance(value, Glob):
        if not (names := value.filter(search_path.options(key.partition("@")[0]))):
            raise UserError(f"{key}={text} matches no config; for files, write {key}='folder/*.ending'")
        return names
    if isinstance(value, RangeSweep):
        assert value.start is not None
        assert value.stop is not None
        if not value.step:
            raise UserError(f"{key}={text}: the step of a range cannot be 0")
        if (count := math.ceil((value.stop - value.start) / value.step)) > MAX_POINTS:
            raise too_many(count)
    if override.is_interval_sweep():
        raise UserError(f"{key}={text}: an interval has no list of values; use range()")
    values = list(override.sweep_iterator()) if override.is_sweep_override() else [value]
    if any(isinstance(each, Glob | RangeSweep) for each in values):
        raise UserError(f"{key}={text}: glob() and range() must stand alone; list the values instead")
    return with_leaves(values, lambda each: each.text if isinstance(each, QuotedString) else each)
