"""Read JSON Lines, a JSON list or indented JSON one document at a time, in memory that doesn't grow with the file."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from axsweep.errors import UserError

MAX_CHARACTERS = 16_000_000
MAX_DEPTH = 32
MAX_VALUES = 100_000
MAX_KEY_CHARACTERS = 1000  # of a whole dotted key, such as result.latency.p50
_CHUNK_CHARACTERS = 256_000
_SPACE = re.compile(r"[ \t\n\ufeff]*")  # joining files with `cat` leaves their byte order marks inside
_UNDECODED = re.compile("[\udc80-\udcff]")
_TOO_DEEP = f"it is nested over {MAX_DEPTH} levels deep"
_TOO_LONG = f"one run takes over {MAX_CHARACTERS:,} characters"


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    built = dict(pairs)
    if len(built) < len(pairs):
        raise UserError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]} is given twice")
    return built


_decode = json.JSONDecoder(object_pairs_hook=_object).raw_decode


def _check_size(document: Any) -> None:
    level, values = [(document, 0)], 0
    for _ in range(MAX_DEPTH):
        deeper = []
        for container, length in level:
            named = isinstance(container, dict)
            if named and length + max(map(len, container), default=0) > MAX_KEY_CHARACTERS:
                raise UserError(f"it has a key of over {MAX_KEY_CHARACTERS:,} characters")
            if (values := values + len(container)) > MAX_VALUES:
                raise UserError(f"one run holds over {MAX_VALUES:,} values")
            items = container.items() if named else (("", item) for item in container)
            deeper += [(item, length + len(key) + 1) for key, item in items if type(item) in (dict, list)]
        if not (level := deeper):
            return
    raise UserError(_TOO_DEEP)


class Documents:
    """Yields each JSON object of a stream. After a UserError, as after an object, `line` is where that one began."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), "surrogateescape")
        self._text, self._at = "", 0
        self.line = 1

    def __iter__(self) -> Iterator[dict[str, Any]]:
        while first := self._peek():
            if first != "[":
                yield from self._one()
                continue
            self._at += 1
            while self._peek() not in ("]", ""):
                yield from self._one()
                if self._peek() == ",":
                    self._at += 1
            if not self._peek():
                raise UserError("the list has no closing ]; was the file cut short?")
            self._at += 1

    def _read_more(self) -> bool:
        rest = self._text[self._at :]
        try:
            more = self._stream.read(max(_CHUNK_CHARACTERS, len(rest)))
        except UnicodeDecodeError:
            raise UserError("this is not text; save it as UTF-8") from None
        self._text, self._at = rest + more, 0
        return bool(more)

    def _move_to(self, end: int) -> None:
        self.line += self._text.count("\n", self._at, end)
        self._at = end

    def _peek(self) -> str:
        """The next character that isn't space; none at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._move_to(space.end() if space else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _one(self) -> Iterator[dict[str, Any]]:
        if self._peek() != "{":
            start = self._text[self._at : self._at + 30].partition("\n")[0]
            raise UserError(f"expected a JSON object, {{...}}, but found {start!a}")
        document, end = self._parse()
        if end - self._at > MAX_CHARACTERS:
            raise UserError(_TOO_LONG)
        if not self._text.isascii() and _UNDECODED.search(self._text, self._at, end):
            raise UserError("it has bytes that aren't UTF-8; save the file as UTF-8")
        _check_size(document)
        yield document
        self._move_to(end)

    def _parse(self) -> tuple[dict[str, Any], int]:
        while True:
            try:
                return _decode(self._text, self._at)
            except RecursionError:
                raise UserError(_TOO_DEEP) from None
            except json.JSONDecodeError as error:
                line = self.line + self._text.count("\n", self._at, error.pos)
                # No token spans lines, so a fault with a line's end after it isn't just the end of what was read.
                if self._text.find("\n", error.pos) < 0:
                    if len(self._text) - self._at > MAX_CHARACTERS:
                        raise UserError(f"it isn't valid JSON ({error.msg}), or {_TOO_LONG}") from None
                    if self._read_more():
                        continue
                place = f"column {error.colno}" if line == self.line else f"line {line}"
                raise UserError(f"it isn't valid JSON ({error.msg.removesuffix(' at')} at {place})") from None
            except ValueError:
                raise UserError("it has a number of thousands of digits") from None
