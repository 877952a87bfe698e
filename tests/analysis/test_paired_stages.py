"""Which stages `ab` names."""

from axsweep.analysis.paired_stages import paired_stage_moves
from benchmarks.example_runs import make_result, make_run

USUAL = {"resize": (0.4, 0.3), "device": (5.0, 0.1), "track": (0.1, 0.1)}  # wall and CPU time in ms


def named(**changed):
    def run(times, jitter_ms):
        rows = {
            name: {"kind": "host", "count": 10, "mean_ms": wall + jitter_ms, "cpu_mean_ms": cpu + jitter_ms}
            for name, (wall, cpu) in times.items()
        }
        return make_run(result=make_result() | {"per_operator": rows})

    pairs = [(run(USUAL, 0), run(USUAL | changed, (-1) ** number / 100)) for number in range(6)]
    return [(move.name, clock) for move, clock in paired_stage_moves(pairs)]


def test_a_stage_that_only_waits_longer_for_a_cpu_is_not_blamed_beside_the_one_that_slowed():
    assert named() == []
    assert named(track=(3.1, 3.1), resize=(1.1, 0.3)) == [("track", "CPU")]


def test_a_new_sleep_and_a_slower_device_are_named_by_their_wall_time():
    assert named(track=(2.1, 0.1), resize=(0.6, 0.3)) == [("track", "wall")]
    assert named(track=(3.1, 3.1), device=(6.0, 0.1)) == [("track", "CPU"), ("device", "wall")]
    assert named(device=(9.0, 0.4)) == [("device", "wall")]
