"""Read runs from JSON Lines, a line at a time, or from a JSON list or indented JSON, which are read whole."""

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
_SPACE = " \t\n\ufeff"  # joining files with `cat` leaves their byte order marks inside
_NOT_SPACE = re.compile(f"[^{_SPACE}]")
_UNDECODED = re.compile("[\udc80-\udcff]")
_NOT_AN_OBJECT = "expected a JSON object, {{...}}, but found {!a:.40}"
_TOO_DEEP = f"it is nested over {MAX_DEPTH} levels deep"
_TOO_LONG = f"one run takes over {MAX_CHARACTERS:,} characters"


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    built = dict(pairs)
    if len(built) < len(pairs):
        raise UserError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]} is given twice")
    return built


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _decode(text: str, start: int, line: int) -> tuple[Any, int]:
    """The object or list that begins at `start`, in that line of the file, and where it ends."""
    if text[start] not in "{[":
        raise UserError(_NOT_AN_OBJECT.format(text[start : start + 30].partition("\n")[0]))
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise UserError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        further = text.count("\n", start, error.pos)
        place = f"line {line + further}" if further else f"column {error.colno}"
        place = "its end; was it cut short?" if error.pos == len(text) else place
        raise UserError(f"it isn't valid JSON ({error.msg.removesuffix(' at')} at {place})") from None
    except ValueError:
        raise UserError("it has a number of thousands of digits") from None
    if not text.isascii() and _UNDECODED.search(text, start, end):
        raise UserError("it has bytes that aren't UTF-8; save the file as UTF-8")
    return value, end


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
    """Yields each JSON object of a stream. After a UserError, as after an object, `place` is where that one began."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), "surrogateescape")
        self.line, self._item = 1, 0

    @property
    def place(self) -> str:
        return f"line {self.line}" + (f", item {self._item} of the list" if self._item else "")

    def __iter__(self) -> Iterator[dict[str, Any]]:
        try:
            while text := self._stream.readline(MAX_CHARACTERS + 1):
                content = text.strip(_SPACE)
                if content.startswith("[") or (content.startswith("{") and content.endswith(("{", "[", ","))):
                    text += self._stream.read()  # a list or indented JSON, which may go on in further lines
                elif len(text.removesuffix("\n")) > MAX_CHARACTERS:
                    raise UserError(_TOO_LONG)
                yield from self._objects_in(text)
        except UnicodeDecodeError:
            raise UserError("this is not text; save it as UTF-8") from None

    def _objects_in(self, text: str) -> Iterator[dict[str, Any]]:
        start = end = 0
        while found := _NOT_SPACE.search(text, end):
            self.line += text.count("\n", start, found.start())
            start = found.start()
            value, end = _decode(text, start, self.line)
            for self._item, document in enumerate(value, 1) if isinstance(value, list) else [(0, value)]:
                if not isinstance(document, dict):
                    raise UserError(_NOT_AN_OBJECT.format(json.dumps(document)))
                _check_size(document)
                if end - start > MAX_CHARACTERS and len(json.dumps(document, ensure_ascii=False)) > MAX_CHARACTERS:
                    raise UserError(_TOO_LONG)
                yield document
            self._item = 0
        self.line += text.count("\n", start)
