"""What else differed between two sets of runs: their provenance, and the state of the host."""

import re
from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

from axsweep.records.run import TAG_PREFIX, RunRecord
from axsweep.records.schema import finite

FINGERPRINT = "output.fingerprint"
# For `History.provenance`. The config is left out: what in it can move a number starts a new series.
FACT_NAMES = ("git.", "model.", "recipe.", "video.", "output.", "version.", "engine.", "host.", "counters.", TAG_PREFIX)
_NOT_FACTS = ("config", "directory", "timeout", "launcher", "slurm.job")  # revision 0001 stored the first four
_HASH = re.compile(r"[0-9a-f]{32,}")
# Each reading, the least rise that counts, and its words.
_LOADS = (
    ("other_cpu_cores", 0.2, "other processes took {:.2f} cores, against {:.2f}"),
    ("steal_pct", 2.0, "the hypervisor withheld {:.1f}% of the CPU, against {:.1f}%"),
    ("throttled_pct", 10.0, "the CPU quota throttled {:.0f}% of periods, against {:.0f}%"),
)
LEAST_CALIBRATION_RISE = 0.05
# The hand-off time has a few distinct levels, far apart. What a slow one costs depends on the pipeline.
LEAST_HANDOFF_RISE = 0.4
HANDOFF_SLOWDOWN = 0.1


class Difference(NamedTuple):
    name: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        if self.name == FINGERPRINT:
            return "the model's output changed (output.fingerprint)"
        return f"{self.name} {_short(self.before)} -> {_short(self.after)}"


class HostState(NamedTuple):
    slowdown: float | None  # the share of speed that the host is measured to have lost; None with no readings
    signs: tuple[str, ...] = ()  # empty if it was as usual
    load: float = 0.0  # the share of its CPU time that went elsewhere, beyond the usual
    disturbed: bool = False  # too busy for the runs to be trusted
    every_stage_slower: float = 0.0  # the share by which even the least affected stage took more CPU time


def _short(value: str | None) -> str:
    if value is None:
        return "(none)"
    return value[:10] if _HASH.fullmatch(value) else value if len(value) <= 60 else value[:57] + "..."


def facts_of(run: RunRecord) -> dict[str, str]:
    facts = {**run.provenance, **{TAG_PREFIX + name: value for name, value in run.tags.items()}}
    return {name: value for name, value in facts.items() if name not in _NOT_FACTS}


def differences(before: Mapping[str, str], after: Mapping[str, str]) -> list[Difference]:
    """Between two runs' facts. Outputs that differ only by rounding are the same.

    An imported run has few facts, and one that it lacks is unknown rather than changed.
    """
    names = sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
    if not ("version.python" in before and "version.python" in after):
        names = [name for name in names if (name in before and name in after) or name.startswith(TAG_PREFIX)]
    found = (Difference(name, before.get(name), after.get(name)) for name in names)
    return [each for each in found if each.name != FINGERPRINT or _output_changed(each)]


def _output_changed(difference: Difference) -> bool:
    from axsweep.records.fingerprint import same_output

    _, before, after = difference
    return before is not None and after is not None and not same_output(before, after)


def host_state(usual: Sequence[RunRecord], runs: Sequence[RunRecord]) -> HostState:
    """Whether the host was slower during `runs` than during the `usual` ones, by the readings taken around them."""
    losses, signs, load = [], [], 0.0
    if calibration := _readings(usual, runs, "calibration_ms"):
        now, then, spread = calibration
        losses.append(0.0)
        if then > 0 and now - then > max(LEAST_CALIBRATION_RISE * then, 2 * spread):
            losses.append(1 - then / now)
            signs.append(f"its calibration load took {now / then - 1:.0%} longer")
    if handoff := _readings(usual, runs, "handoff_us"):
        now, then, _ = handoff
        losses.append(0.0)
        if then > 0 and now > (1 + LEAST_HANDOFF_RISE) * then:
            losses.append(HANDOFF_SLOWDOWN)
            signs.append(f"data took {now / then:.1f} times as long to pass between its CPUs")
    for name, least, words in _LOADS:
        if reading := _readings(usual, runs, name):
            now, then, spread = reading
            losses.append(0.0)
            if now - then > max(least, 2 * spread):
                load += (now - then) / ((runs[0].cpu_count or 1) if name == "other_cpu_cores" else 100)
                signs.append(words.format(now, then))
    disturbances = [run.disturbance for run in runs if run.disturbance]
    disturbed = 2 * len(disturbances) >= len(runs)
    return HostState(max(losses, default=None), tuple(signs or disturbances[:disturbed]), load, disturbed)


def _readings(usual: Sequence[RunRecord], runs: Sequence[RunRecord], name: str) -> tuple[float, float, float] | None:
    """The median now, the usual median, and the usual deviation from it."""
    then, now = (
        [value for run in side if (value := finite(run.readings.get(name))) is not None] for side in (usual, runs)
    )
    if not (then and now):
        return None
    level = median(then)
    return median(now), level, median(abs(value - level) for value in then)
