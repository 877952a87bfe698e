"""Read the lines to import from a source: JSON, a table, a folder of JSON files, or another history."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from axsweep.errors import UserError
from axsweep.formatting import counted
from axsweep.records.run import Refusal, SweepRecord
from axsweep.records.schema import implausible_numbers
from axsweep.store.dates import date_in_path, read_dates
from axsweep.store.documents import Documents
from axsweep.store.filters import Filters
from axsweep.store.history import open_history
from axsweep.store.lines import REFUSALS, Line, is_bare, lines_of, read_line, take_refusals
from axsweep.store.location import is_url, locate
from axsweep.store.sqlite import SQLITE_HEADER
from axsweep.store.table_rows import Spelling, table_lines

STANDARD_INPUT = "-"
MOST_NOTES = 10
_JSON_SUFFIXES = (".json", ".jsonl")
_TABLE_SUFFIXES = (".csv", ".tsv")
_DATE_KEYS = ("started_at", "timestamp", "date")
_BEFORE_JSON = b" \t\r\n\0\xef\xbb\xbf\xff\xfe"  # spaces and byte order marks

Placed = tuple[str, Line]  # with where it is, for messages


def nothing_imported(place: str, cause: object) -> UserError:
    return UserError(f"nothing was imported: {place}: {cause}")


class SourceReader:
    """`given` fills in what a line lacks. Reading raises UserError."""

    def __init__(self, given: dict[str, Any], spelling: Spelling) -> None:
        self._given, self._spelling = given, spelling
        self.sweeps: list[SweepRecord] = []  # of the histories that were read; a sweep may have no run
        self.refusals: list[Refusal] = []
        self.notes: list[str] = []  # what was left out

    def read(self, source: str) -> Iterator[Placed]:
        try:
            if source == STANDARD_INPUT:
                yield from self._stream(None, cast(io.BufferedReader, sys.stdin.buffer))
            elif is_url(source):
                yield from self._history(source)
            elif Path(source).is_dir():
                yield from self._folder(Path(source))
            else:
                with open(source, "rb") as stream:
                    is_history = stream.peek().startswith(SQLITE_HEADER)
                    yield from self._history(source) if is_history else self._stream(Path(source), stream)
        except OSError as error:
            raise UserError(f"can't read {error.filename or source}: {error.strerror}") from None

    def _stream(self, path: Path | None, stream: io.BufferedReader) -> Iterator[Placed]:
        name, suffix = (str(path), path.suffix.lower()) if path else ("standard input", "")
        starts_as_json = stream.peek().lstrip(_BEFORE_JSON)[:1] in (b"", b"{", b"[")
        if suffix in _JSON_SUFFIXES or (starts_as_json and suffix not in _TABLE_SUFFIXES):
            for place, document in self._runs_among(_documents(name, stream)):
                yield self._line(place, document, self._dated(place, document, path, self._given))
            return
        for place, fields in self._rows(name, stream.read()):
            yield self._line(place, fields, self._given, from_table=True)

    def _rows(self, name: str, data: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
        try:
            for line, fields in table_lines(data, self._given, self._spelling, lambda text: self._note(name, text)):
                yield f"{name}, {line}", fields
        except UserError as error:
            raise UserError(f"nothing was imported: {name}, {error}") from None

    def _folder(self, folder: Path) -> Iterator[Placed]:
        """Its JSON files at any depth. Each has its own date, so a `started_at` word serves only those with none."""
        files = sorted(_files_in(folder))
        if others := [path for path in files if path.suffix.lower() not in _JSON_SUFFIXES]:
            self._note(str(folder), f"left out {counted(len(others), 'file')} with no .json, such as {others[0]}")
        undated = {key: value for key, value in self._given.items() if key != "started_at"}
        bare_by_time: dict[str, Path] = {}
        for path in (path for path in files if path.suffix.lower() in _JSON_SUFFIXES):
            with path.open("rb") as stream:
                for place, document in self._runs_among(_documents(str(path), stream)):
                    dated = self._dated(place, document, path, undated)
                    _, line = self._line(place, document, dated if "started_at" in document else self._given | dated)
                    if is_bare(document) and (other := bare_by_time.setdefault(line.run.started_at, path)) != path:
                        fix = "import each point's files by name, with its own words; name repeats together"
                        raise nothing_imported(
                            place, f"{other} has the same date, so they may be different points; {fix}"
                        )
                    yield place, line

    def _history(self, source: str) -> Iterator[Placed]:
        location = locate(source)
        with open_history(location, read_only=True) as history:
            self.sweeps += history.sweeps()
            documents = ((f"{location.shown}, run {each.get('id')}", each) for each in lines_of(history, Filters()))
            for place, document in self._runs_among(documents):
                yield self._line(place, document, self._given)

    def _runs_among(self, documents: Iterator[tuple[str, dict[str, Any]]]) -> Iterator[tuple[str, dict[str, Any]]]:
        """Sets aside the refused sweeps that they list."""
        for place, document in documents:
            has_run = document.keys() != {REFUSALS}
            try:
                self.refusals += take_refusals(document)
            except UserError as error:
                raise nothing_imported(place, error) from None
            if has_run:
                yield place, document

    def _dated(self, place: str, document: dict[str, Any], path: Path | None, given: dict[str, Any]) -> dict[str, Any]:
        """`given`, with the date that the result or its path holds, if nothing else gives one."""
        if "started_at" in given or (document.get("started_at") and not is_bare(document)):
            return given
        stated = [str(document[key]) for key in _DATE_KEYS if document.get(key)] if is_bare(document) else []
        try:
            if (text := stated[0] if stated else date_in_path(path) if path else None) is None:
                return given
            dates = read_dates({text: "its date"}, self._spelling.date_order, self._spelling.zone)
        except UserError as error:
            raise nothing_imported(place, error) from None
        return given | {"started_at": dates[text]}

    def _line(self, place: str, document: dict[str, Any], given: dict[str, Any], *, from_table: bool = False) -> Placed:
        try:
            line = read_line(document, given)
        except UserError as error:
            raise nothing_imported(place, error) from None
        for name, value in implausible_numbers(line.run).items():
            fault = f"{name} is {value:g}, which no run can measure"
            if from_table or "settings" not in document:
                raise nothing_imported(place, f"{fault}; correct it, or leave it out")
            # An export must come back whole, whatever its history took in.
            self._note(place, f"{fault}, so it counts as missing")
        return place, line

    def _note(self, place: str, text: str) -> None:
        if len(self.notes) < MOST_NOTES:
            self.notes.append(f"{place}: {text}.")


def _documents(name: str, stream: io.BufferedReader) -> Iterator[tuple[str, dict[str, Any]]]:
    documents = Documents(stream)
    try:
        for document in documents:
            yield f"{name}, {documents.place}", document
    except UserError as error:
        raise nothing_imported(f"{name}, {documents.place}", error) from None


def _files_in(folder: Path) -> Iterator[Path]:
    """Hidden files and links to folders aside. Unlike `rglob`, it raises OSError for a folder that it can't read."""
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _files_in(path)
