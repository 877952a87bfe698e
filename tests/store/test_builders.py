from axsweep.records.spec import RunSpec
from axsweep.records.typed import build, flatten, plain
from axsweep.store import Filters, locate, open_history
from tests.store.builders import make_run

# What only some hosts, or only a git checkout, can give.
OPTIONAL = {"git.commit", "git.dirty", "host.governor", "clock_mhz", "steal_pct", "throttled_pct", "temperature_c"}
OPTIONAL |= {"handoff_us", "energy.missing"}


def test_an_example_run_has_the_keys_of_a_real_one(axsweep):
    axsweep("cores=2", "budget.seconds=0.5", "budget.device_seconds=0.3", "tags.sdk=1.10")
    with open_history(locate(None)) as history:
        (real,) = history.records(Filters())
    example = make_run()

    def keys(run):
        rows = run.result["per_operator"].values()
        return {
            "result": set(flatten(run.result | {"per_operator": None})),
            "stage rows": {(row["kind"], *sorted(row)) for row in rows},
            "readings": run.readings.keys() - OPTIONAL,
            "provenance": run.provenance.keys() - OPTIONAL,
            "settings": {key for key in run.settings if not key.startswith("model.")},  # the demo model has its own
            "spec": set(flatten(run.spec)),
        }

    assert keys(example) == keys(real)


def test_an_example_run_agrees_with_its_own_spec():
    run = make_run(model="other", cores=None, tags={"a": "b"})
    spec = build(RunSpec, run.spec)
    assert (spec.point_fields, spec.tags, plain(spec)) == (run.point_fields, run.tags, run.spec)
