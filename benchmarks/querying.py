"""Time questions to large histories as whole processes, imports included, with their peak memory.

    python -m benchmarks.make_history year.db
    python -m benchmarks.make_history tenfold.db --series 3000
    python -m benchmarks.querying year.db tenfold.db

A question about one series should take the same time in both.
"""

import argparse
import statistics
import sys
from functools import partial

from axsweep.store import locate, open_history
from benchmarks.commands import cost_of
from benchmarks.paired import interleave

POINT = "model = 'model-03' and video = 'lobby' and cores = 4"
CALL = """
import sys
from axsweep.store import Filters, locate, open_history
with open_history(locate(sys.argv[1])) as history:
    assert {}
"""


def questions(db):
    with open_history(locate(db)) as history:
        ((series,),) = history.query(f"select id from series where {POINT}")[1]
    sql = ["-m", "axsweep", "sql", "--db", db]
    joined = "select started_at, value from runs join metrics on run = id where name = 'queue_mean' and"
    calls = {
        "samples of one series": f"list(history.samples(Filters().where(series='{series}'), ['fps']))",
        "records of the last sweep": "list(history.records(Filters().where(sweep=history.sweep('last').id)))",
        "samples of everything": "sum(len(s) for _, s in history.samples(Filters(), ['fps', 'latency_p50_ms']))",
    }
    return {
        "sql, no table": [*sql, "select 1"],
        "sql, one series by id": [*sql, f"select started_at, fps from runs where series = '{series}' order by 1"],
        "sql, one point with metrics": [*sql, f"{joined} {POINT} order by 1"],
        **{name: ["-c", CALL.format(call), db] for name, call in calls.items()},
    }


def seconds(words, peaks_mb, key):
    taken, peaks_mb[key] = cost_of(sys.executable, *words)
    return taken


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dbs", nargs="+")
    parser.add_argument("--rounds", type=int, default=5)
    args, peaks_mb = parser.parse_args(), {}
    asked = {f"{name:30}{db}": words for db in args.dbs for name, words in questions(db).items()}
    figures = interleave({key: partial(seconds, words, peaks_mb, key) for key, words in asked.items()}, args.rounds)
    for key, values in sorted(figures.items()):
        print(f"{statistics.median(values):6.2f} s {peaks_mb[key]:5.0f} MB  {key}")


if __name__ == "__main__":
    main()
