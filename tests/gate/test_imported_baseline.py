from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.gate.builders import nightly, noisy, store, verdicts


@pytest.mark.parametrize(("tonight", "exit_code", "verdict"), [(100, 0, "unchanged"), (60, 1, "regressed")])
def test_a_table_that_is_imported_and_linked_is_tonights_baseline(axsweep, tonight, exit_code, verdict):
    first = datetime.now(UTC) - timedelta(days=21)
    rows = [f"{first + timedelta(n):%Y-%m-%d},yunet,4,{fps:.1f},1.9" for n, fps in enumerate(noisy(100, 20))]
    Path("table.csv").write_text("\n".join(["Date,Model,Cores,FPS,SDK", *rows]))
    columns = ["--column", "Date=started_at", "--column", "SDK=tags.sdk"]
    axsweep("import", "table.csv", "--schema-version", 2, *columns, "track=table", "machine=bench-1", "video=traffic")
    store(nightly([tonight]))
    axsweep("link", "track=table", "track=nightly", "--reason", "the old table")
    assert verdicts(axsweep, "--metric", "fps", expect=exit_code)["fps"]["verdict"] == verdict
