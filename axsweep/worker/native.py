"""Measure and check points on our own runtime. Each run pays for its imports, so it makes only those that it needs."""

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from axsweep import bench
from axsweep.bench.result import TooManyCameras
from axsweep.bench.text import doubts
from axsweep.errors import UserError
from axsweep.records.agreement import AGREEMENT, REFERENCE_ANSWERS
from axsweep.records.outcome import Layer, Outcome
from axsweep.records.point import FIT_IN_MEMORY, Backend, Point, setting_at, with_setting
from axsweep.records.schema import CURRENT_VERSION
from axsweep.runtime import engines
from axsweep.runtime.engines.model_file import model_files
from axsweep.worker.evaluate import evaluated
from axsweep.worker.importing import importing
from axsweep.worker.recipe import load_recipe

if TYPE_CHECKING:
    from axsweep.runtime.answers import Answers


def measure(point: Point, on_pass: Callable[[str], None]) -> Outcome:
    with importing():
        from axsweep.runtime.video.clip import Clip
        from axsweep.worker.outputs import fingerprint_after, fingerprint_before

        if not point.model.recipe:  # which may want to set the engine's variables first
            engines.import_engine(point.backend)
    assert point.video.path
    arguments = {name: value for name, value in asdict(point.budget).items() if name != "name"}
    arguments.update(cameras=point.cameras, rate=point.video.rate, decode_threads=point.video.decode_threads)
    # The scope stays open while measuring, since a step may load its model on its first frame.
    with (
        engines.using(point.backend, point.cores) as scope,
        contextlib.closing(Clip(point.video.path, point.video.decode_threads)) as clip,
    ):
        scope.keep_cold = not point.budget.warmup
        inputs = None
        if point.model.recipe:
            from axsweep.worker.recipe_inputs import RecipeInputs

            inputs = RecipeInputs(point.model)
        pipeline, load_ms = _load(point)
        # The runs that `ab` and `capacity` make many of are only timed. They get the rest from a run with all passes.
        has_all_passes = not (point.budget.turns or point.budget.live_only)
        sketch = fingerprint_before(point, pipeline) if has_all_passes else None
        try:
            result = bench.benchmark_pipeline(pipeline, clip, cores=point.cores, on_pass=on_pass, **arguments)
        except TooManyCameras as refusal:
            return Outcome("refused", str(refusal), provenance={FIT_IN_MEMORY: str(refusal.most)})
        except bench.BenchmarkRefused as refusal:
            return Outcome("refused", str(refusal))
        if has_all_passes:
            sketch = sketch or fingerprint_after(point, pipeline, clip, lambda: _load(point)[0])
        provenance = {
            **({"output.fingerprint": sketch} if sketch else {}),
            **(inputs.provenance(scope.loaded) if inputs else {}),
            **{f"engine.{name}": value for name, value in scope.settings().items()},
        }
        layers, layer_notes = list[Layer](), list[str]()
        if point.layers and has_all_passes:
            from axsweep.worker.layers import profile_layers

            layers, layer_notes = profile_layers(pipeline, scope.in_use, clip)
        own_metrics = evaluated(pipeline, point.video.path) if point.model.recipe and has_all_passes else {}
    damage = result.source.get("damage") or result.live.get("damage")
    return Outcome(
        "partial" if damage else "ok",
        damage,
        CURRENT_VERSION,
        vars(result),
        {"load_ms": load_ms} if has_all_passes else {},
        provenance,
        [*doubts(result), *dict.fromkeys(scope.notes), *_drift_notes(result.throughput), *layer_notes],
        user_metrics=own_metrics,
        layers=layers,
    )


def preview(point: Point) -> Outcome:
    from axsweep.worker.preview import preview_frames

    assert point.video.path
    with engines.using(point.backend, 1):
        return Outcome(result={"frames": preview_frames(_load(point)[0], point.video.path)})


def _load(point: Point) -> tuple[Any, float]:
    """The optimized pipeline, and the time in ms that building it took, less importing the engine and any trial run."""
    from axsweep.runtime import assemble, op

    build_pipeline = load_recipe(point.model.recipe, point.model.params) if point.model.recipe else None
    if point.model.path:
        engines.import_engine(point.backend)
    started = time.perf_counter()
    built = build_pipeline(point.model.path) if build_pipeline else assemble.pipeline_for(point.model)
    if not callable(built):
        raise UserError(
            f"{point.model.recipe}: build_pipeline must return a pipeline, such as op.seq(...), not {built!r}"
        )
    pipeline = op.seq(built).optimized()
    return pipeline, 1000 * (time.perf_counter() - started) - engines.current().trial_ms


def _drift_notes(throughput: dict[str, Any]) -> list[str]:
    if not throughput.get("drifting"):
        return []
    drift = f"{throughput['fps_drift_pct']:+.0f}% from the first half of the pass to the second"
    return [f"throughput was still drifting: {drift}; raise budget.warmup or budget.seconds"]


def save_answers(point: Point, file: str) -> None:
    _answers(point).save(Path(file))


def compare_answers(point: Point, reference_file: str) -> Outcome:
    from axsweep.runtime.answers import Answers, agreement

    reference = Answers.load(Path(reference_file))
    pct, why_not = agreement(_answers(point), reference)
    return Outcome(
        readings={AGREEMENT: pct},
        provenance={REFERENCE_ANSWERS: reference.summary},
        notes=[f"no {AGREEMENT}: {why_not}"] if why_not else [],
    )


def _answers(point: Point) -> "Answers":
    from axsweep.runtime.answers import answers_of
    from axsweep.runtime.video.clip import Clip
    from axsweep.runtime.video.sampling import dense_sample

    assert point.video.path
    with engines.using(point.backend, point.cores), contextlib.closing(Clip(point.video.path)) as clip:
        pipeline, _ = _load(point)
        return answers_of(pipeline, dense_sample(clip, pipeline.takes_frames), point.cores)


def check(point: Point) -> Outcome:
    """Try the model on the video. A recipe's model may be of any kind, so only its file is looked at."""
    if point.backend != Backend(point.backend.kind):
        engines.import_engine(point.backend).check_settings(point.backend)
    if not (path := point.model.path):
        return Outcome()
    outcome = check_model_file(point)
    if point.backend.builds_engine():  # which would take minutes, so the model is tried on the default device
        point = replace(
            point, backend=with_setting(Backend(point.backend.kind), "batch", setting_at(point, "backend.batch"))
        )
    if not point.model.recipe:
        from axsweep.worker.model_check import try_on_frames

        try:
            with engines.using(point.backend, 1) as scope:
                pipeline, _ = _load(point)
                try_on_frames(pipeline, point)
                outcome.provenance.update({f"engine.{name}": value for name, value in scope.settings().items()})
        except UserError:
            raise
        except Exception as error:  # each engine has its own kinds
            raise UserError(f"{path}: cannot run it on a frame: {error}") from None
    return outcome


def check_model_file(point: Point) -> Outcome:
    assert point.model.path
    return Outcome(provenance={"side_files": "\n".join(map(str, model_files(point.model.path)[1:]))})


def check_video(point: Point) -> Outcome:
    from axsweep.runtime.video.clip import probe

    assert point.video.path
    return Outcome(provenance={f"video.{name}": value for name, value in probe(point.video.path).items()})


def check_cameras(point: Point) -> None:
    from axsweep.bench.live import plan_live
    from axsweep.runtime.video.source import Footage

    assert point.video.path
    assert point.cameras
    with contextlib.closing(Footage(point.video.path, takes_frames=True)) as footage:
        try:
            plan_live(footage, point.cameras, point.video.rate, point.video.decode_threads, None, None)
        except TooManyCameras as refusal:
            raise UserError(refusal) from None


def make_demo(point: Point) -> Outcome:
    from axsweep.runtime import demo

    for write, place in ((demo.write_demo_model, point.model.path), (demo.write_demo_clip, point.video.path)):
        assert place
        path = Path(place)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{os.getpid()}{path.suffix}")
        write(partial)
        partial.replace(path)
    return Outcome()
