"""Measure a point with the Voyager SDK's own benchmark. Runs in the SDK's interpreter: standard library only."""

import inspect
import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from typing import Any, NamedTuple, cast

from axsweep.backends.voyager import Voyager
from axsweep.errors import UserError, suggestion
from axsweep.records.outcome import Outcome
from axsweep.records.point import Point
from axsweep.records.schema import HEADLINE_METRICS, finite, schema_of
from axsweep.records.typed import flatten, plain
from axsweep.worker.recipe import load_recipe

_BOARD_VARIABLE = "AXELERA_CONFIGURE_BOARD"
_FIRST_RELEASE_OF_SCHEMA_2 = (1, 9)
_NUMBERED_BY_RELEASE = ("axelera-runtime", "axelera-rt")  # axelera-runtime2 has numbers of its own


class _Sdk(NamedTuple):
    runtime: Any
    bench: Any
    version: str
    schema_version: int


def check(point: Point) -> None:
    """Raises UserError if the point cannot be measured. Runs no recipe and claims no card."""
    _open_sdk(point)


def measure(point: Point, on_pass: Callable[[str], None] | None = None) -> Outcome:
    """The SDK doesn't tell of its passes, so `on_pass` is never called."""
    backend = _backend(point)
    if backend.board:
        os.environ[_BOARD_VARIABLE] = backend.board
    sdk = _open_sdk(point)
    provenance = {"version.voyager": sdk.version, "engine.policy": backend.policy}
    if board := os.environ.get(_BOARD_VARIABLE):
        provenance["engine.board"] = board
    try:
        result, load_ms = _benchmark(sdk, point)
    except getattr(sdk.bench, "BenchmarkRefused", ()) as refusal:
        return Outcome(status="refused", error=str(refusal), provenance=provenance)
    if not isinstance(result, dict):
        raise UserError(f"Voyager {sdk.version} gave a result without sections: {result!r:.200}")
    return Outcome(
        schema_version=sdk.schema_version,
        result=result,
        readings={"load_ms": load_ms},
        provenance=provenance,
        notes=_unmapped(result, sdk.schema_version, backend),
    )


def _benchmark(sdk: _Sdk, point: Point) -> tuple[Any, float]:
    """The vendor's result as plain data, and the time in ms that building the pipeline took."""
    model, backend = point.model, _backend(point)
    build_pipeline = load_recipe(model.recipe, model.params) if model.recipe else sdk.runtime.op.load
    scheduling = _given({"devices": ",".join(backend.devices or ()) or None, "num_workers": backend.workers})
    # The default scheduler would release the card only at interpreter exit, which a worker skips.
    with sdk.runtime.scheduler.create(**scheduling):
        started = time.perf_counter()
        pipeline = build_pipeline(model.path).optimized(backend.policy)
        load_ms = (time.perf_counter() - started) * 1000
        return plain(sdk.bench.benchmark_pipeline(pipeline, point.video.path, **_arguments(point))), load_ms


def _backend(point: Point) -> Voyager:
    return cast(Voyager, point.backend)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _arguments(point: Point) -> dict[str, Any]:
    budget = asdict(point.backend.honoured(point.budget))
    bounds = {name: value for name, value in budget.items() if name != "name" and not name.startswith("live_")}
    return _given({**bounds, "cores": point.cores})


def _open_sdk(point: Point) -> _Sdk:
    _check_board(point)
    runtime, bench = _import_sdk()
    version = _version(runtime)
    sdk = _Sdk(runtime, bench, version, _schema_version(version, _backend(point).schema_version))
    known = schema_of(Voyager.PRODUCER, sdk.schema_version).metrics
    for key in point.backend.key_spellings():
        if key not in known:
            raise UserError(f"unknown key backend.keys.{key}; {suggestion(key, known)}")
    try:
        inspect.signature(bench.benchmark_pipeline).bind(None, None, **_arguments(point))
    except TypeError as error:
        # Leaving the argument out would store a number under a setting that it wasn't measured at.
        raise UserError(
            f"benchmark_pipeline of Voyager {version} {error}; set that key to null, or use a later SDK"
        ) from None
    return sdk


def _import_sdk() -> tuple[Any, Any]:
    try:
        from axelera import runtime
        from axelera.runtime import op, scheduler  # noqa: F401

        # `bench` is an attribute of the package, and cannot be imported by a dotted name.
        if hasattr(runtime, "bench"):
            return runtime, runtime.bench
        from axelera.zoo import bench  # its place in release 1.8
    except ImportError as error:
        raise UserError(
            f"{sys.executable} cannot import the Voyager SDK's benchmark ({error}); "
            "set backend.python to the python of the SDK's virtual environment"
        ) from None
    return runtime, bench


def _check_board(point: Point) -> None:
    backend = _backend(point)
    if backend.board and not re.fullmatch(r"\d*(,\d*)?", backend.board):
        raise UserError(f"backend.board must be [CLOCK],[MVM], such as \"'800,90'\", not {backend.board}")
    if backend.board and point.env.get(_BOARD_VARIABLE, backend.board) != backend.board:
        raise UserError(f"backend.board and env.{_BOARD_VARIABLE} disagree; give only one of them")


def _version(runtime: Any) -> str:
    for distribution in _NUMBERED_BY_RELEASE:
        with suppress(metadata.PackageNotFoundError):
            return metadata.version(distribution)
    return str(getattr(runtime, "__version__", "unknown"))


def _schema_version(version: str, stated: int | None) -> int:
    """What is stated holds only for older releases, so that one sweep can cover an old and a new one."""
    release = re.match(r"v?(\d+)\.(\d+)", version)
    if release and (int(release[1]), int(release[2])) >= _FIRST_RELEASE_OF_SCHEMA_2:
        return 2
    if stated is None:
        raise UserError(
            f"the Voyager SDK of {sys.executable} has version {version}, and before 1.9 that doesn't tell what "
            "host_ms and device_ms mean; give backend.schema_version=1 if they add up to one frame's serial latency, "
            "or 2 if they grow with the window"
        )
    return stated


def _unmapped(result: dict[str, Any], schema_version: int, backend: Voyager) -> list[str]:
    """A note for each headline metric that the result doesn't hold where the config says."""
    found, spellings = flatten(result), backend.key_spellings()
    numbers = [key for key, value in found.items() if finite(value) is not None and not key.startswith("per_operator.")]
    notes = []
    for key, metric in schema_of(Voyager.PRODUCER, schema_version).metrics.items():
        spelling, section = spellings.get(key, key), key.partition(".")[0]
        if metric.removeprefix("serial_") in (*HEADLINE_METRICS, "voyager_occupancy_pct") and spelling not in numbers:
            nearby = [name for name in numbers if name.startswith(f"{section}.")] or numbers
            notes.append(
                f"{metric} is NULL: Voyager's result has no number at {spelling}. "
                f"Keys found: {', '.join(nearby) or 'none'}. Set backend.keys.{key} to the right one."
            )
    return notes
