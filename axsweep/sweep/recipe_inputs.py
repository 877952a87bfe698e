"""Notice that a file which a recipe uses has changed. Only a run tells which files those are."""

import os
from collections.abc import Iterator
from dataclasses import replace

from axsweep.errors import UserError
from axsweep.inputs.files import InputFile, changed, shown_path
from axsweep.records.recipe_inputs import WRITTEN, used_files
from axsweep.records.run import RunRecord
from axsweep.records.typed import flatten
from axsweep.store import Filters, Location
from axsweep.store.pending import stored_runs


def used_file_changes(run: RunRecord) -> Iterator[str]:
    """What has become of those files since the run."""
    for path, before in _used_files(run).items():
        try:
            if before != WRITTEN and (now := InputFile([path]).hashed().sha256) != before:
                yield changed(path, before, now)
        except UserError:
            yield f"{shown_path(path)} can no longer be read"


class OneVersionOfEachFile:
    """Keeps a sweep to the version of each such file that its first run used."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._hashes: dict[str, dict[str, str]] = {}  # by sweep, then by path

    def checked(self, run: RunRecord) -> RunRecord:
        """The run, refused if it used another version."""
        if run.status != "ok" or not (used := _used_files(run)):
            return run
        if run.sweep not in self._hashes:  # the sweep may be a resumed one
            earlier = stored_runs(self._location, Filters().where(sweep=run.sweep, status="ok"))
            self._hashes[run.sweep] = {path: sha256 for each in earlier for path, sha256 in _used_files(each).items()}
        first = self._hashes[run.sweep]
        changes = [_change(path, first[path], now) for path, now in used.items() if first.setdefault(path, now) != now]
        if not changes:
            return run
        error = f"{'; '.join(changes)} since an earlier run of this sweep, and one sweep never mixes two files"
        return replace(run, status="refused", error=error)


def _change(path: str, before: str, now: str) -> str:
    return f"{shown_path(path)} has changed" if WRITTEN in (before, now) else changed(path, before, now)


def _used_files(run: RunRecord) -> dict[str, str]:
    spec = flatten(run.spec or {})
    recipe = spec.get("point.model.recipe")
    return used_files(run.provenance, os.path.join(spec.get("directory", ""), recipe)) if recipe else {}
