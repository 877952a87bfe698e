"""Whatever a history holds, it gives a page, whose lines hold exactly its good sweeps."""

import base64
import json
import random
import re
import zlib
from dataclasses import replace

import pytest

from axsweep.api.page import page_of
from axsweep.records.run import Mark
from axsweep.records.series import series_of
from axsweep.report.page.over_time import METRICS
from axsweep.store import Filters, locate, open_history
from tests.page.builders import nightly, store


def random_series(rng, nights):
    point = {"cores": rng.choice([None, 1, 4]), "track": rng.choice(["nightly", "default"]), "model": rng.choice("ab")}
    runs = []
    for run in nightly([rng.choice([None, 100, 100, 100, 0.001, 3e6]) for _ in range(nights)], **point):
        if run.result:
            result = {name: section for name, section in run.result.items() if rng.random() < 0.9}
            status = rng.choice(["ok"] * 5 + ["partial"])
            run = replace(run, result=result, status=status, schema_version=rng.choice([1, 2, 2]))
        marks = [Mark(kind, "why", run.started_at) for kind in ("accept", "exclude") if rng.random() < 0.1]
        runs.append(replace(run, marks=marks))
    return runs


@pytest.mark.parametrize("seed", range(20))
def test_a_line_has_every_good_sweep_of_one_meaning_and_no_other(seed):
    rng = random.Random(seed)
    nights = rng.randint(1, 12)
    made = (random_series(rng, nights) for _ in range(4))
    by_series = {series_of(runs[0]).id: runs for runs in made}
    store(*by_series.values())
    with open_history(locate(None)) as history:
        page = "".join(page_of(history, Filters()))

    entries = dict(re.findall(r'<button type="button" value="(\w+)"[^>]* data-packed="([^"]+)"', page))
    assert entries.keys() == by_series.keys()
    for series, runs in by_series.items():
        host_ms = json.loads(zlib.decompress(base64.b64decode(entries[series])))["charts"][METRICS.index("host_ms")]
        assert {at: line["metric"] for line in host_ms["lines"] for at in line["at"]} == {
            night: "host_ms" if run.schema_version == 2 else "serial_host_ms"
            for night, run in enumerate(runs)
            if run.status == "ok" and "host_device" in run.result and "exclude" not in [mark.kind for mark in run.marks]
        }
        breaks = [event["at"] for event in host_ms["events"] if event["kind"] == "units change"]
        assert breaks == [line["at"][0] for line in host_ms["lines"][1:]]
