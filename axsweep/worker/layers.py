"""The layers pass: each engine's own profiler, on the inputs that its model gets from frames all over the clip."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from time import perf_counter
from typing import Any

import numpy as np

from axsweep.records.outcome import Layer
from axsweep.runtime.engines import Engine, Feed
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.video.clip import Clip
from axsweep.runtime.video.sampling import sample
from axsweep.runtime.video.source import Footage

SECONDS = 0.5  # for each model
INFERENCES = range(3, 51)
WARM_UP = 2


def profile_layers(pipeline: Operator, engines: list[Engine], clip: Clip) -> tuple[list[Layer], list[str]]:
    """Time per frame, in the order of execution, and a note for each model that gave none."""
    frames = list(sample(clip, Footage(clip, pipeline.takes_frames), pipeline.takes_frames))
    with ExitStack() as stack:
        feeds = {engine: stack.enter_context(_recording(engine)) for engine in engines}
        started = perf_counter()
        for frame in frames:
            pipeline(frame)
        spent_s = perf_counter() - started
    times_ms: dict[tuple[str, str], float] = defaultdict(float)
    notes = [] if engines else ["no layers: the recipe loads no model with op.load, so no engine can profile it"]
    paths, reached = dict.fromkeys(engine.path for engine in engines), [engine for engine in engines if feeds[engine]]
    for engine in reached:
        given = feeds[engine]
        count = max(INFERENCES[0], min(int(SECONDS * len(given) / spent_s), INFERENCES[-1]))
        if not (layers := engine.profile_layers(list(islice(cycle(given), WARM_UP + count)), WARM_UP)):
            notes.append(f"no layers for {engine.path.name}: backend={engine.backend.kind} has no profiler")
        prefix = f"{engine.path.stem}: " if len(paths) > 1 else ""
        for layer in layers:
            times_ms[prefix + layer.name, layer.type] += layer.mean_ms * len(given) / len(frames)
    unused = [path for path in paths if all(engine.path != path for engine in reached)]
    notes += [f"no layers for {path.name}: no sampled frame reached it" for path in unused]
    return [Layer(*named, mean_ms) for named, mean_ms in times_ms.items()], notes


@contextmanager
def _recording(engine: Engine) -> Iterator[list[Feed]]:
    """Note what the engine is given, in a way that costs the timed passes nothing."""
    feeds: list[Feed] = []
    run = engine.run

    def recorded(feed: Feed) -> list[Any]:
        # A cascade may call a model thousands of times, and only so many of its inputs are profiled.
        is_needed = len(feeds) < INFERENCES[-1]
        feeds.append({name: np.array(value) for name, value in feed.items()} if is_needed else feeds[0])
        return run(feed)

    vars(engine)["run"] = recorded
    try:
        yield feeds
    finally:
        del vars(engine)["run"]
