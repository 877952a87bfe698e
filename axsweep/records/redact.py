"""Keep secrets out of records and messages: by their shape, and by the values that the environment holds."""

import base64
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from axsweep.formatting import shortened
from axsweep.records.run import RunRecord
from axsweep.records.secret_shapes import MASK, mask_shapes, secrets_in
from axsweep.records.secret_values import (
    has_secret_name,
    is_distinctive,
    is_harmless,
    is_hex,
    is_named_hash,
    random_parts,
)

_LONGEST_OUTPUT = 1_000_000  # so that an error from an earlier release still fits on a line of an export
_SHORTEST_WORD = 4
_LONGEST_REMEMBERED = 10_000
_MOST_REMEMBERED = 20_000
_USERS_OWN = ("env.", "tags.")  # below these keys, users choose the names
_MASKED_FIELDS = ("model", "video", "settings", "result", "provenance", "tags", "notes", "spec")


def _secrets_of_variable(name: str, value: str) -> set[str]:
    if has_secret_name(name, value):
        # A URL keeps its scheme, by which it is known to be one.
        return {re.sub(r"^\w+://", "", value), *secrets_in(value), *filter(is_distinctive, value.splitlines())}
    if is_harmless(name, value):
        return set()
    found = secrets_in(value) | set(random_parts(value))
    is_token = is_hex(value, 32) or (found and re.fullmatch(r"[\w+/=.~-]+", value))
    return found | {value} if is_token else found


def _spellings(secrets: Iterable[str]) -> list[str]:
    """Each as it is, and as URLs, JSON, `repr` and Base64 write it. The longest comes first."""
    found = set()
    for secret in filter(None, map(str.strip, secrets)):
        data = secret.encode(errors="replace")
        found |= {secret, unquote(secret), quote(data), quote(data, safe=""), quote_plus(data)}
        found |= {json.dumps(secret)[1:-1], repr(secret)[1:-1], repr(data)[2:-1], base64.b64encode(data).decode()}
    return sorted(found, key=len, reverse=True)


def _mask_words(text: str, words: Iterable[str]) -> str:
    for word in words:
        if word in text:
            before, after = ("", "") if is_distinctive(word) else (r"(?<![\w.])", r"(?!\.?\w)")
            text = re.sub(before + re.escape(word) + after, MASK, text)
    return text


class Redactor:
    """Masks secrets, knowing one environment. `redactor()` gives this process's."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._private = {name: value for name, value in environment.items() if not is_harmless(name, value)}
        secrets = {secret for name, value in environment.items() for secret in _secrets_of_variable(name, value)}
        secrets -= {value for name, value in environment.items() if _is_only_a_hash(name, value)}
        self._secrets = _spellings(secret for secret in secrets if len(secret) >= _SHORTEST_WORD)
        # A password such as `postgres` is also a word, and masking it in a name or a path would break a run.
        self._distinctive = _spellings(filter(is_distinctive, secrets))
        self._remembered = lru_cache(_MOST_REMEMBERED)(self._value)
        self._harmless: set[tuple[str, Any, str]] = set()

    def text(self, text: str) -> str:
        for secret in self._distinctive:
            text = text.replace(secret, MASK)
        return mask_shapes(text)

    def value(self, key: str, value: str) -> str:
        """The text under a dotted key, such as `env.DB_PASS`."""
        return (self._remembered if len(value) <= _LONGEST_REMEMBERED else self._value)(key, value)

    def _value(self, key: str, value: str) -> str:
        if _is_only_a_hash(key, value):
            return value
        if not any(f".{start}" in f".{key}" for start in _USERS_OWN):
            return self.text(value)
        if has_secret_name(key, value):
            return MASK
        return _mask_words(self.text(value), [*self._secrets, *random_parts(value)])

    def data(self, data: Any, key: str = "") -> Any:
        """JSON data. What holds no secret comes back as the same object."""
        if isinstance(data, str):
            return self.value(key, data)
        if not isinstance(data, (dict, list)):
            return data
        masked, named = data, isinstance(data, dict)
        for name, item in data.items() if isinstance(data, dict) else enumerate(data):
            if (kind := type(item)) is str:
                if (key, name, item) in self._harmless:
                    continue
                new = self.value(f"{key}.{name}" if named else key, item)
                if new == item and len(self._harmless) < _MOST_REMEMBERED and len(item) <= _LONGEST_REMEMBERED:
                    self._harmless.add((key, name, item))
            elif item and (kind is dict or kind is list):
                new = self.data(item, f"{key}.{name}" if named else key)
            else:
                continue
            if new is not item and new != item:
                masked = masked.copy() if masked is data else masked
                masked[name] = new
        return masked

    def output(self, text: str, more_secrets: Iterable[str] = ()) -> str:
        """A run's log or error, in which even a secret that is a plain word is masked."""
        words = sorted([*self._secrets, *_spellings(more_secrets)], key=len, reverse=True)
        return mask_shapes(_mask_words(shortened(text, _LONGEST_OUTPUT), words), is_output=True)

    def inherited_values(self, text: str, public: str) -> str:
        """Masks what a worker inherited unless it is known to be harmless, or is in `public`: any may be a secret."""
        private = {name: value for name, value in self._private.items() if value not in public}
        text = _mask_words(text, _spellings(filter(is_distinctive, private.values())))
        for name, value in private.items():
            if name in text:  # a short value is known only by the name before it
                text = re.sub(rf"(\b{re.escape(name)}[^\w\n]{{1,6}}b?'?){re.escape(value)}", rf"\1{MASK}", text)
        return text

    def record(self, run: RunRecord) -> RunRecord:
        changes = {}
        for name in _MASKED_FIELDS:
            if (before := getattr(run, name)) and (after := self.data(before, name)) is not before and after != before:
                changes[name] = after
        # An older run may have printed a secret that was among its own settings.
        own = [
            value
            for name in ("settings", "tags")
            for key, value in (getattr(run, name).items() if name in changes else ())
            if changes[name][key] == MASK != value
        ]
        for secret in own:
            if "config" in (facts := changes.get("provenance", run.provenance)):
                config = facts["config"].replace(f": {json.dumps(secret)}", f': "{MASK}"')
                changes["provenance"] = facts | {"config": config}
        for name in ("error", "log"):
            if (before := getattr(run, name)) and (after := self.output(before, own)) != before:
                changes[name] = after
        for name in ("marks", "undone_marks"):
            if marks := getattr(run, name):
                changes[name] = [replace(mark, reason=self.text(mark.reason)) for mark in marks]
        return replace(run, **changes) if changes else run


def _is_only_a_hash(name: str, value: str) -> bool:
    return is_named_hash(name, value) and not has_secret_name(name, value)


@lru_cache(maxsize=1)
def _redactor_for(environment: tuple[tuple[str, str], ...]) -> Redactor:
    return Redactor(dict(environment))


def redactor() -> Redactor:
    """Reading the environment takes a moment, so call it once for a batch."""
    return _redactor_for(tuple(os.environ.items()))


def redact(text: str) -> str:
    return redactor().text(text)


def same_but_for_masks(one: Any, other: Any) -> bool:
    """Two copies of a run may have been masked in different environments, or by different releases."""
    if isinstance(one, str) and isinstance(other, str) and (MASK in one or MASK in other):
        starts = one.partition(MASK)[0], other.partition(MASK)[0]
        ends = one.rpartition(MASK)[2], other.rpartition(MASK)[2]
        return max(starts, key=len).startswith(min(starts, key=len)) and max(ends, key=len).endswith(min(ends, key=len))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same_but_for_masks(item, other[key]) for key, item in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same_but_for_masks, one, other))
    return bool(one == other)
