"""The gate and the queries use energy, and never compare figures from different sensors."""

from tests.gate.builders import nightly, noisy, rows, store, verdicts

ENERGY = "energy_j_per_frame"


def using(sensors, joules):
    return [
        {"readings": {ENERGY: each, "power_w": 250 * each}, "provenance": {"energy.sensors": sensors}}
        for each in joules
    ]


def test_the_gate_judges_energy_against_earlier_nights_and_a_limit(axsweep):
    store(nightly(using("package-0", [*noisy(0.1, 12), 0.15])))
    assert verdicts(axsweep, "--metric", ENERGY, expect=1)[ENERGY]["verdict"] == "regressed"
    axsweep("check", "--max", f"{ENERGY}=0.12", expect=1)
    axsweep("check", "--max", f"{ENERGY}=0.2")


def test_the_gate_takes_its_baseline_from_tonights_sensors_only(axsweep):
    store(nightly(using("a,b", noisy(0.3, 8)) + using("a", noisy(0.1, 12)) + using("a,b", [0.3])))
    assert verdicts(axsweep, "--metric", ENERGY)[ENERGY]["verdict"] == "unchanged"


def test_history_and_compare_mark_a_change_of_sensors_and_give_no_change(axsweep):
    store(nightly(using("a", noisy(0.1, 10)) + using("a,b", noisy(0.3, 10))))
    nights = rows(axsweep("history", ENERGY, "--format", "json"))
    assert [night["units_change"] for night in nights if night["units_change"]] == [
        "The sensors differ: a against a,b."
    ]
    assert not any(night["change_pct"] for night in nights)

    def line(*sweeps):
        return next(row for row in rows(axsweep("compare", *sweeps, "--format", "json")) if row["name"] == ENERGY)

    assert (line("n015", "n000")["verdict"], line("n015", "n000")["change_pct"]) == ("units change", None)
    assert abs(line("n001", "n000")["change_pct"]) < 3


def test_best_aims_at_the_least_energy_of_each_set_of_sensors(axsweep):
    points = {1: ("a", 0.3), 2: ("a", 0.2), 4: ("a", 0.25), 8: ("a,b", 0.5)}
    store(*(nightly(using(sensors, [j]), cores=cores, slot=cores) for cores, (sensors, j) in points.items()))
    store(nightly([250], cores=16, slot=16))
    picks = rows(axsweep("best", "--aim", "energy", "--format", "json"))
    assert [(pick["cores"], pick["energy_sensors"], pick[ENERGY]) for pick in picks] == [(2, "a", 0.2), (8, "a,b", 0.5)]
    assert "for want of an energy figure" in axsweep("best", "--aim", "energy").stdout
    axsweep("best", "--aim", "energy", "--max-p99-ms", "0.001", expect=4)
