"""The energy metrics. Each figure covers one set of sensors, and compares only with others of that set."""

ENERGY_METRICS = ("power_w", "energy_j_per_frame")
ENERGY_SENSORS = "energy.sensors"  # in provenance: their names, sorted, with commas between
