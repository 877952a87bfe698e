"""The energy metrics. Each figure covers one set of sensors, and compares only with others of that set."""

from axsweep.records.run import RunRecord

ENERGY_METRICS = ("power_w", "energy_j_per_frame")
ENERGY_SENSORS = "energy.sensors"  # in provenance: their names, sorted, with commas between


def sensors_of(run: RunRecord) -> str | None:
    """None for a run with no energy figure. An imported figure may not say what it covers."""
    if run.status != "ok" or all(run.readings.get(name) is None for name in ENERGY_METRICS):
        return None
    return run.provenance.get(ENERGY_SENSORS) or "unknown"
