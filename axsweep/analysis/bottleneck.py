"""What limits a run's throughput, and the evidence."""

from typing import Literal, NamedTuple

from axsweep.analysis.stages import SOURCE_PULL, StageTime, batch_use, stage_times
from axsweep.records.run import RunRecord
from axsweep.records.schema import finite, metrics_of
from axsweep.records.typed import flatten

Kind = Literal["decode", "host", "device", "cpu", "window", "busy"]

SATURATED = 0.85  # of the usable cores, or of the device's own rate
DOMINANT = 0.7  # of a frame's time in the pipeline
QUEUED = 1.3  # a frame's time under load, over its serial latency
HAND_OVER_MS = 0.2
STARVED = 0.25  # of the decode queue's capacity, and of the time spent waiting for it


class Bottleneck(NamedTuple):
    kind: Kind
    label: str  # a few words, for a table
    facts: tuple[str, ...]  # sentences on what was measured
    stage: str | None = None  # the host stage, if that is the kind
    window_advice: str | None = None  # a sentence that guesses, from this one run, that a wider window would help

    @property
    def evidence(self) -> tuple[str, ...]:
        return (*self.facts, self.window_advice) if self.window_advice else self.facts


class _Load:
    """The figures of one run that bear on its limit. Times are per frame."""

    def __init__(
        self, run: RunRecord, metrics: dict[str, float], window: float, device_ms: float, host_ms: float
    ) -> None:
        self.metrics, self.fps, self.window = metrics, metrics["fps"], window
        self.device_ms, self.host_ms, self.frame_ms = device_ms, host_ms, device_ms + host_ms
        self.profiled_fps = metrics.get("profiled_fps", self.fps)
        self.cores_used = metrics.get("host_cores_used", metrics.get("cpu_cores", 0.0))
        self.cores = metrics.get("host_cores_available") or metrics.get("cpu_count")
        # The share of the device's own rate that the pipeline reaches.
        self.device_share = self.fps / metrics["device_fps"] if metrics.get("device_fps") else 0.0

        times = stage_times(run)
        self.pull_ms = next((time.wall_ms for time in times if time.name == SOURCE_PULL), None)
        self.stages = [time for time in times if time.name != SOURCE_PULL]
        self.host_stages = [stage for stage in self.stages if stage.kind != "device"]
        self.device_on_cpu = any(
            each.kind == "device" and (each.cpu_ms or 0) >= each.wall_ms / 2 for each in self.stages
        )
        self.batches = batch_use(run, self.stages[0].name) if self.stages else None  # those of the slowest stage
        # The serial time of frames from all over the clip, if the first frame's is unlike it.
        self.typical_ms = finite(flatten(run.result or {}).get("latency.typical_ms"))

    @property
    def slowdown(self) -> float:
        """A frame's time under load over its serial latency: above 1, frames wait for something."""
        # Frames that are quicker under load than typical ones are alone came from a light start, like the first.
        if self.typical_ms and self.frame_ms * QUEUED >= self.typical_ms:
            return self.frame_ms / self.typical_ms
        return self.frame_ms / (self.metrics.get("latency_p50_ms") or self.frame_ms)

    @property
    def unfilled(self) -> bool:
        """Much of the window is in no step: its frames wait between steps, where no stage counts the time."""
        depth = self.metrics.get("in_flight_depth")
        return self.window > 1 and depth is not None and depth < DOMINANT * self.window

    @property
    def batches_need_more_frames(self) -> bool:
        """Saturated CPUs gain from fuller batches only where they now compute padding."""
        if not self.batches:
            return False
        items, padding, limit = self.batches
        if self.saturated:
            return items < DOMINANT * (items + padding) and self.window < ((self.cores or 1) + 1) * limit
        return items < DOMINANT * limit and self.window < 2 * limit

    @property
    def starved(self) -> bool:
        waits = None if self.pull_ms is None else self.pull_ms * self.profiled_fps / 1000
        capacity = self.metrics.get("queue_capacity")
        filled = self.metrics["queue_mean"] / capacity if capacity and "queue_mean" in self.metrics else None
        if waits is None:
            return filled is not None and filled < STARVED
        return waits > STARVED and (filled is None or filled < STARVED)

    @property
    def saturated(self) -> bool:
        if not self.cores:
            return False
        # Other processes count only if this one computes, and has a frame ready for every core.
        computes = sum(stage.cpu_ms or 0 for stage in self.stages) >= DOMINANT * self.frame_ms / self.slowdown
        competes = computes and self.window >= self.cores and self.slowdown >= QUEUED and self.cores_used >= 0.5
        others = min(self.metrics.get("other_cpu_cores", 0.0), self.cores / 2) if competes else 0.0
        return self.cores_used + others >= SATURATED * self.cores


def bottleneck(run: RunRecord) -> Bottleneck | None:
    """None for a run that isn't `ok`, or whose result lacks fps, the window or the host and device split."""
    if run.disturbance and run.status == "ok":
        advice = "Its figures say more about the host than about the pipeline. Measure it again on a quiet host."
        return Bottleneck("busy", "busy host", (f"The run was disturbed: {run.disturbance}.", advice))
    load = _load(run)
    if load is None:
        return None
    if load.starved and not (load.saturated and _pipeline_cpu_share(load) >= 0.5):
        label = "the source's rate" if "video.paced_fps" in run.settings else "decode"
        return Bottleneck("decode", label, _decode_evidence(load))
    if load.batches_need_more_frames and load.device_ms >= DOMINANT * load.frame_ms:
        advice = f"A batch fills only from frames in flight: try cores={2 * load.window:g}."
        return Bottleneck("window", "window too small", (*_batch_line(load), *_cores_line(load)), window_advice=advice)
    if load.saturated:
        return Bottleneck("cpu", "saturated CPUs", _cpu_evidence(load))
    queued = load.slowdown >= QUEUED
    # If a frame is mostly in the device step, the window bounds the device pass too, so matching it shows no limit.
    # Voyager's window is its chip's cores, which cannot grow.
    bound_by_window = load.device_on_cpu or (run.producer == "axsweep" and load.device_ms >= DOMINANT * load.frame_ms)
    if load.window > 1 and load.device_share >= SATURATED and (queued or not bound_by_window):
        return _device_limit(load)
    # A step that takes one frame at a time is its pipeline's limit once it is never idle.
    for stage in load.host_stages if load.unfilled else ():
        if SATURATED <= stage.wall_ms * load.profiled_fps / 1000 <= 1.02:
            return Bottleneck("host", f"host stage {stage.name}", _serial_evidence(load, stage), stage.name)
    for stage in load.host_stages[:1]:
        if stage.wall_ms >= DOMINANT * load.frame_ms or (queued and load.host_ms > load.device_ms):
            return _host_limit(load, stage)
    if queued and load.window > 1 and load.device_ms >= load.host_ms:
        return _device_limit(load)
    if load.unfilled and load.frame_ms < HAND_OVER_MS:
        short = f"A frame's steps take only {load.frame_ms:.3f} ms, so handing frames between threads costs as much."
        return Bottleneck("host", "host stream loop", (short, _depth_line(load), *_cores_line(load)))
    advice = f"Nothing else is at its limit: try cores={2 * load.window:g}."
    return Bottleneck("window", "window too small", _window_evidence(load), window_advice=advice)


def _load(run: RunRecord) -> _Load | None:
    metrics = {name: value for name, value in metrics_of(run).items() if value is not None}
    device_ms, host_ms = (metrics.get(name, metrics.get(f"serial_{name}")) for name in ("device_ms", "host_ms"))
    window = metrics.get("in_flight") or run.cores
    if not metrics.get("fps") or not window or device_ms is None or host_ms is None or device_ms + host_ms <= 0:
        return None
    return _Load(run, metrics, window, device_ms, host_ms)


def _pipeline_cpu_share(load: _Load) -> float:
    """The share of the CPU time that isn't the decoder's.

    An engine may compute on threads of its own, which no stage sees; its share of its own rate shows those.
    """
    cores = sum(stage.cpu_ms or 0 for stage in load.stages) * load.profiled_fps / 1000
    return max(cores / (load.cores_used or 1), load.device_share)


def _cores_line(load: _Load) -> tuple[str, ...]:
    known = load.cores and load.cores_used
    return (f"The run kept {load.cores_used:.2f} of {load.cores:g} usable cores busy.",) if known else ()


def _device_line(load: _Load) -> tuple[str, ...]:
    if not load.device_share:
        return ()
    return (f"The pipeline reaches {load.device_share:.0%} of the device's own {load.metrics['device_fps']:.1f} fps.",)


def _batch_line(load: _Load) -> tuple[str, ...]:
    if not load.batches:
        return ()
    items, padding, limit = load.batches
    padded = f", and padded with {padding:.1f}" if padding >= 0.05 else ""
    return (f"On average a batch of {load.stages[0].name} is filled to {items:.1f} of {limit:g}{padded}.",)


def _with_queueing(limit: Bottleneck, load: _Load, what: str) -> Bottleneck:
    if load.slowdown < QUEUED:
        return limit._replace(window_advice=f"Frames don't queue for {what} yet, so a wider window may also raise fps.")
    queueing = f"Under load a frame takes {load.slowdown:.1f} times its serial latency, so frames queue for {what}."
    return limit._replace(facts=(*limit.facts, queueing))


def _decode_evidence(load: _Load) -> tuple[str, ...]:
    lines = []
    if load.pull_ms is not None:
        share = min(1.0, load.pull_ms * load.profiled_fps / 1000)
        lines.append(f"The stream waits {load.pull_ms:.2f} ms for each decoded frame, {share:.0%} of its time.")
    if "queue_mean" in load.metrics:
        lines.append(f"The decode queue holds {load.metrics['queue_mean']:.1f} frames on average.")
    return (*lines, *_device_line(load), *_cores_line(load))


def _cpu_evidence(load: _Load) -> tuple[str, ...]:
    lines = list(_cores_line(load))
    if load.cores and load.cores_used < SATURATED * load.cores:
        lines.append(f"Other processes took {load.metrics['other_cpu_cores']:.2f} cores.")
    if (top := max(load.stages, key=lambda stage: stage.cpu_ms or 0, default=None)) and top.cpu_ms:
        lines.append(f"The stage that computes most is {top.name}, at {top.cpu_ms:.2f} ms of CPU a frame.")
    if load.cores and load.window > load.cores:
        lines.append(f"A window of {load.window:g} oversubscribes the host, so wall times include waiting for a CPU.")
    return (*lines, *_batch_line(load), *_device_line(load))


def _device_limit(load: _Load) -> Bottleneck:
    share = f"The device step takes {load.device_ms:.2f} ms, {load.device_ms / load.frame_ms:.0%} of a frame's time."
    if len(models := [stage for stage in load.stages if stage.kind == "device"]) > 1:
        share = (
            f"The {len(models)} device steps take {load.device_ms:.2f} ms, {load.device_ms / load.frame_ms:.0%} of a "
            f"frame's time; the slowest is {models[0].name}, at {models[0].wall_ms:.2f} ms."
        )
    facts = (*_device_line(load), share, *_batch_line(load), *_cores_line(load))
    return _with_queueing(Bottleneck("device", "device", facts), load, "the device")


def _host_limit(load: _Load, stage: StageTime) -> Bottleneck:
    computing = "" if stage.cpu_ms is None else f", {stage.cpu_ms:.2f} ms of it on a CPU"
    share = f"{stage.name} takes {stage.wall_ms:.2f} ms, {stage.wall_ms / load.frame_ms:.0%} of a frame's time"
    facts = (f"{share}{computing}.", *_device_line(load), *_cores_line(load))
    return _with_queueing(Bottleneck("host", f"host stage {stage.name}", facts, stage.name), load, stage.name)


def _serial_evidence(load: _Load, stage: StageTime) -> tuple[str, ...]:
    return (
        f"{stage.name} takes {stage.wall_ms:.2f} ms a frame, which keeps it busy "
        f"{min(1.0, stage.wall_ms * load.profiled_fps / 1000):.0%} of the time.",
        _depth_line(load),
        *_device_line(load),
        *_cores_line(load),
    )


def _depth_line(load: _Load) -> str:
    depth = load.metrics["in_flight_depth"]
    return f"Of a window of {load.window:g}, only {depth:.1f} frames are in a step; the rest wait between steps."


def _window_evidence(load: _Load) -> tuple[str, ...]:
    return (
        f"A frame takes {load.frame_ms:.2f} ms ({load.device_ms:.2f} in the device step), so a window of "
        f"{load.window:g} allows at most {1000 * load.window / load.frame_ms:.1f} fps; the run reached {load.fps:.1f}.",
        *_cores_line(load),
    )
