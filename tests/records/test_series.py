from dataclasses import replace

import pytest

from axsweep.records.series import Series, series_of
from tests.store.builders import make_run, night


def test_series_ids_never_change():
    """Histories hold these. With another recipe, every series would lose its baseline."""
    settings = {"budget.seconds": 2.0, "cpus": [0, 1], "budget.settle_pct": 0.5}
    full = Series(
        "nightly", "bench-1", "Example CPU 9000", 8, "axsweep", "straße", "traffic", "onnxruntime", 4, settings
    )
    assert (full.id, full.point_id) == ("13c58c7b3bb555f9", "e2fa6fd01fe9e93b")
    assert (
        Series("default", "board", None, None, "axsweep", "yunet", "traffic", None, None, {}).id == "066c19e2af766efd"
    )


@pytest.mark.parametrize(
    "change", [{"track": "other"}, {"machine": "other"}, {"cpu_model": "other"}, {"cpu_count": 2}], ids=str
)
def test_another_track_or_machine_is_another_series_of_the_same_point(change):
    before, after = series_of(make_run()), series_of(make_run(**change))
    assert (before.id != after.id, before.point_id) == (True, after.point_id)


@pytest.mark.parametrize(
    "change",
    [
        {"model": "x"},
        {"video": "x"},
        {"backend": "x"},
        {"cores": None},
        {"producer": "voyager"},
        {"settings": {"a": 1}},
    ],
    ids=str,
)
def test_what_can_move_a_number_starts_a_series(change):
    assert series_of(make_run(**change)).id != series_of(make_run()).id


def test_provenance_and_the_schema_version_start_no_series():
    later = make_run(sweep="later", started_at=night(9), provenance={"model.sha256": "00"}, tags={}, schema_version=1)
    assert series_of(later).id == series_of(make_run()).id


def test_the_nodes_of_a_pool_share_a_series_unless_their_hardware_differs():
    first = make_run(machine="node-1", pool="rack")
    assert series_of(replace(first, machine="node-2")).id == series_of(first).id
    assert series_of(replace(first, machine="node-2", cpu_count=64)).id != series_of(first).id


def test_the_spelling_of_settings_starts_no_series():
    one, other = ({"a": 2.0, "b": [1.0]}, {"b": [1], "a": 2})
    assert series_of(make_run(settings=one)).id == series_of(make_run(settings=other)).id
