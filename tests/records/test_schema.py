import math
from pathlib import Path

import pytest

from axsweep.errors import UserError
from axsweep.records.metrics import CATALOGUE
from axsweep.records.schema import (
    CURRENT_VERSION,
    HEADLINE_METRICS,
    SCHEMAS,
    UNITS_CHANGES,
    metrics_of,
    schema_of,
    stages_of,
)
from tests.store.builders import make_result, make_run

RELEASED = Path(__file__).parent / "released"


def released(name):
    return (RELEASED / f"{name}.tsv").read_text().splitlines()


def spelt(*values):
    return "\t".join(map(str, values))


def test_no_released_schema_version_is_edited():
    """Histories hold numbers under these meanings. To change one, add a version: see docs/history.md."""
    assert {f"{producer}-{version}" for producer, version in SCHEMAS} == {f.stem for f in RELEASED.glob("*-*.tsv")}
    for (producer, version), schema in SCHEMAS.items():
        mapping = [spelt(key, *CATALOGUE[name]) for key, name in sorted(schema.metrics.items())]
        assert [spelt("per_operator", schema.stage_table), *mapping] == released(f"{producer}-{version}")


def test_no_released_reading_is_edited():
    mapped = {name for schema in SCHEMAS.values() for name in schema.metrics.values()}
    assert [spelt(*metric) for metric in CATALOGUE.values() if metric.name not in mapped] == released("readings")


def test_a_schema_gives_each_metric_one_key_and_every_headline_metric_is_in_one():
    for schema in SCHEMAS.values():
        assert len(set(schema.metrics.values())) == len(schema.metrics)
    assert set(HEADLINE_METRICS) <= {name for schema in SCHEMAS.values() for name in schema.metrics.values()}
    assert max(version for _, version in SCHEMAS) == CURRENT_VERSION


def test_across_the_change_of_units_only_the_split_gets_other_names():
    old, new = (metrics_of(make_run(schema_version=version, host_ms=27.34)) for version in (1, 2))
    changes = {change.old_metric: change.new_metric for change in UNITS_CHANGES if change.producer == "axsweep"}
    for unmapped in ("decode_threads", "rate"):
        changes[f"axsweep.v1.source.{unmapped}"] = f"axsweep.v2.source.{unmapped}"
    assert {changes.get(name, name): value for name, value in old.items()} == new
    assert (old["serial_host_ms"], "host_ms" in old, "fps" in changes) == (27.34, False, False)


def test_the_vendors_occupancy_is_not_ours():
    metrics = metrics_of(make_run(producer="voyager"))
    assert metrics["voyager_occupancy_pct"] == make_result()["occupancy"]["device_pct"]
    assert "device_occupancy_pct" not in metrics


@pytest.mark.parametrize(
    ("producer", "version", "message"),
    [("axsweep", None, "--schema-version"), ("axsweep", 99, "upgrade axsweep"), ("other", 2, "unknown producer")],
)
def test_a_version_is_never_guessed(producer, version, message):
    with pytest.raises(UserError, match=message):
        schema_of(producer, version)


@pytest.mark.parametrize("value", [math.nan, -math.inf, None, "250", True, 10**400])
def test_what_is_not_a_finite_number_is_none_and_never_zero(value):
    assert metrics_of(make_run(result={"throughput": {"fps": value}}, readings={})) == {"fps": None}


def test_a_number_that_no_mapping_names_is_kept_under_its_source():
    result = {"power": {"watts": [1, 2.5], "rail": "core"}, "per_operator": {"nms": {"count": 3, "boxes": 7}}}
    assert metrics_of(make_run(result=result, readings={})) == {
        "axsweep.v2.power.watts.0": 1,
        "axsweep.v2.power.watts.1": 2.5,
        "axsweep.v2.per_operator.nms.boxes": 7,
    }


def test_another_spelling_of_a_key_keeps_its_meaning():
    run = make_run(result={"rate": 30}, key_spellings={"throughput.fps": "rate"}, readings={})
    assert metrics_of(run) == {"fps": 30}


def test_a_run_that_is_not_ok_gives_only_its_readings():
    run = make_run(status="partial")
    assert (metrics_of(run), stages_of(run)) == (run.readings, [])


def test_a_stage_lacks_what_its_row_lacks():
    (stage,) = stages_of(make_run(result={"per_operator": {"nms": {"mean_ms": 0.5}, "note": "not a row"}}))
    assert (stage.name, stage.kind, stage.mean_ms, stage.faults_mean) == ("nms", None, 0.5, None)
