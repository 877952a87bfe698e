"""The `bisect` command that finds the commit behind an alert."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from axsweep.analysis.causes import Difference
from axsweep.analysis.labels import spelt
from axsweep.records.point import PATH_KEYS
from axsweep.records.run import RunRecord
from axsweep.records.typed import flatten
from axsweep.records.user_metrics import short_name

_LEFT_OUT = ("budget.", "launcher.", "counters.")
_PLAIN = re.compile(r"[\w./:@+~ -]*")


def bisect_advice(changed: Sequence[Difference], run: RunRecord, metric: str) -> list[str]:
    """A line if the commit changed with this run. Its command is for the folder from which the sweep was started."""
    good, bad = next(((each.before, each.after) for each in changed if each.name == "git.commit"), (None, None))
    if not (good and bad and run.spec):
        return []
    words = [good[:12], bad[:12], *_overrides(run), "--metric", short_name(metric)]
    return [f"To find the commit: axsweep bisect {shlex.join(words)}"]


def _overrides(run: RunRecord) -> Iterator[str]:
    """They spell the point out, so that it needs none of the sweep's config files."""
    spec = flatten(run.spec or {})
    paths = {key: _typed_path(path, spec) for key in PATH_KEYS if (path := spec.get(f"point.{key}"))}
    yield _word("model", paths.pop("model.recipe", None) or paths.pop("model.path"))
    yield _word("video", paths.pop("video.path"))
    yield from [_word("backend", run.settings["backend.kind"])] if "backend.kind" in run.settings else []
    yield _word("cores", run.cores)
    for key, value in (paths | run.settings).items():
        if key == "build":  # which is taken as it is typed
            yield f"build={value}"
        elif key not in ("git", "model.recipe", "backend.kind", "video.paced_fps") and not key.startswith(_LEFT_OUT):
            yield _word(key, value)


def _typed_path(path: str, spec: Mapping[str, Any]) -> str:
    """From the launch directory, if it lies in that or in the run's checkout."""
    within = spec.get("checkout.folder") or spec["directory"]
    return os.path.relpath(path, spec["directory"]) if Path(path).is_relative_to(within) else path


def _word(key: str, value: Any) -> str:
    needs_quotes = isinstance(value, str) and not _PLAIN.fullmatch(value)
    return f"{key}={json.dumps(value, ensure_ascii=False) if needs_quotes else spelt(value)}"
