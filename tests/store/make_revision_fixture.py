"""Write the newest revision's fixture, and its export: `python -m tests.store.make_revision_fixture`."""

from pathlib import Path

from axsweep.records.run import Counter, Mark, Refusal, SweepRecord
from axsweep.records.user_metrics import UserMetric
from axsweep.store import Filters, locate, open_history
from axsweep.store.lines import lines_of
from axsweep.store.migrate import revisions
from axsweep.store.writing import compact_json
from tests.store.builders import make_run, night

RUNS = [
    make_run(sweep="first", started_at=night(0), schema_version=1, host_ms=27.34, sweep_planned=1),
    make_run(
        sweep="second",
        started_at=night(1),
        host_ms=54.19,
        pool="rack",
        counters=[Counter("gpu0", 1, "throughput", "EuActive", 61.5, "%")],
        marks=[Mark("accept", "a new compiler", night(2))],
        undone_marks=[Mark("exclude", "a slip", night(2, 1), undone_at=night(2, 2))],
        user_metrics={"map": UserMetric(41.2, "%", "higher")},
        notes=["the host was busy"],
    ),
    make_run(sweep="second", id="second.1", started_at=night(1, 1), status="crashed", cores=None, log="ß\0\udcff"),
]

if __name__ == "__main__":
    path = Path(__file__).parent / "revisions" / f"{revisions()[-1]}.db"
    with open_history(locate(str(path)), create=True) as history:
        history.add_sweep(SweepRecord("third", "default", "bench-1", night(2), planned=2))
        history.add_refusals([Refusal("fourth", "nightly", None, "bench-1", night(3), "no such file")])
        history.add_runs(RUNS)
        path.with_suffix(".jsonl").write_text("".join(f"{compact_json(x)}\n" for x in lines_of(history, Filters())))
