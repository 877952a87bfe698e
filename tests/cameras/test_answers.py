"""The live metrics in the commands that read a history."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import axsweep as api
from axsweep.records.run import timestamp
from tests.cameras.builders import capacity_sweep, live_run
from tests.gate.builders import noisy, store
from tests.store.builders import make_run
from tests.sweep.builders import rows


def store_nights(figures):
    """Each night is a p99 and a share of drops."""
    first = datetime.now(UTC) - timedelta(days=len(figures) - 1, hours=1)
    store(
        live_run(4, *night, sweep=f"n{age:02}", track="nightly", started_at=timestamp(first + timedelta(days=age)))
        for age, night in enumerate(figures)
    )


def test_the_gate_compare_and_history_see_a_camera_series_get_worse():
    store_nights([*((p99_ms, 0.0) for p99_ms in noisy(20, 12)), *[(120.0, 9.0)] * 3])
    found = api.check()
    assert ({row["metric"] for row in found if row["verdict"] == "regressed"}, found.exit_code) == ({"live_p99_ms"}, 1)
    assert api.check(metrics="dropped_pct").exit_code == 1
    assert api.check(metrics="fps", max={"dropped_pct": 1}).exit_code == 1
    assert api.check(metrics="fps", max={"dropped_pct": 10, "live_p99_ms": 150}).exit_code == 0
    compared = {row["name"]: (row["a"], row["b"]) for row in api.compare("n00", "n14")}
    assert (compared["dropped_pct"], compared["live_p99_ms"][1]) == ((0, 9), 120)
    assert [row["value"] for row in api.history("dropped_pct", cameras=4)][-4:] == [0, 9, 9, 9]
    assert 'data-metric="live_p99_ms"' in Path(api.write_report().path).read_text()


def test_best_holds_a_camera_point_to_its_live_p99_and_can_aim_at_cameras():
    figures = {2: (20.0, 0.0), 4: (60.0, 0.0), 6: (90.0, 3.0), 8: (150.0, 30.0)}
    store([live_run(count, *each, id=f"r{count}") for count, each in figures.items()])
    store([live_run(16, live={"frames": 50}, id="brief")])
    assert {row["live_p99_ms"] for row in api.best(max_p99_ms=50)} == {20}
    assert api.best(max_p99_ms=19).exit_code == 4
    assert [row["cameras"] for row in api.best(aim="cameras")] == [4]
    assert [row["cameras"] for row in api.best(aim="cameras", max_dropped_pct=5)] == [6]
    assert "most cameras" in api.best(aim="cameras").text()
    assert api.best(aim="cameras", max_p99_ms=10).exit_code == 4


def test_best_gives_the_count_that_capacity_found_though_more_held_before():
    store(capacity_sweep([(12, 300.0), (10, 60.0), (11, 200.0)]))
    assert [(row["cameras"], row["label"]) for row in api.best(aim="cameras")] == [(10, "yunet on traffic cores=4")]
    store(capacity_sweep([(8, 300.0), (7, 60.0), (7, 60.0), (7, 150.0), (6, 40.0)], day=1))
    for found in (api.best(aim="cameras"), api.best(aim="cameras", track="study-capacity"), api.show()):
        assert [row["cameras"] for row in found] == [6]
    assert api.best().exit_code == 4


def test_best_holds_capacitys_trials_to_the_agreement_of_their_survey():
    store(capacity_sweep([(5, 300.0), (4, 60.0)], readings={"agreement_pct": 60.0}))
    assert [(row["agreement_pct"], row["output_differs"]) for row in api.best(aim="cameras")] == [(60, True)]
    assert [api.best(aim="cameras", min_agreement_pct=least).exit_code for least in (60, 61)] == [0, 4]


def test_best_says_why_no_count_of_cameras_is_picked():
    def reason():
        found = api.best(aim="cameras")
        (note,) = found.notes
        assert found.exit_code == 4
        return note

    store([make_run(id="plain", disturbance="other processes took 60%")])
    assert reason().startswith("No ok run with cameras matches.")
    store([live_run(4, 150.0, id="late")])
    assert "cameras=4 at 150.0 ms and 0% dropped" in reason()
    store([live_run(2, live={"frames": 15}, id="brief")])
    assert "from too few frames: yunet on traffic cores=4 cameras=2. Raise budget.live_seconds" in reason()


def test_show_gives_what_a_stored_capacity_found_within_its_own_limits():
    store(capacity_sweep([(6, 90.0), (4, 30.0), (5, 70.0)], max_p99_ms=50.0))
    (row,) = found = api.show()
    assert (row["cameras"], row["next_live_p99_ms"], row["run"]) == (4, 70, "cap0.2")
    assert ("at most 50 ms" in str(found), "cap0.1" in str(found), "Raise budget" in str(found)) == (True, True, False)
    assert [row["cameras"] for row in api.show(budget="trial")] == [6, 4, 5]
    store(capacity_sweep([(8, 300.0), (4, 30.0)], day=1))
    assert [(row["cameras"], row["status"]) for row in api.show()] == [(None, "unfinished")]


def test_a_table_of_camera_runs_is_imported_with_a_series_for_each_count():
    Path("old.csv").write_text("started_at,cameras,live_p99_ms,dropped_pct\n2026-03-01,2,20,0\n2026-03-01,8,150,30\n")
    api.import_("old.csv", machine="box", model="m", video="v", cores=4, schema_version=2, quiet=True)
    assert rows("select cameras, live_p99_ms, dropped_pct from runs order by 1") == [(2, 20, 0), (8, 150, 30)]
    assert rows("select count(distinct series) from runs") == [(2,)]
