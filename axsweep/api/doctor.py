"""`doctor`: is this host fit to measure on?"""

import time

from axsweep.api.calls import public, say_unless
from axsweep.api.table import Table
from axsweep.backends import ort_packages
from axsweep.host.lock import machine_lock
from axsweep.probes.energy import energy_findings
from axsweep.probes.fitness import Finding, findings, machine_findings
from axsweep.probes.host import HostMonitor
from axsweep.probes.level_zero.collector import describe_devices
from axsweep.report import table as layout

_WATCH_S = 1.0


@public
def doctor(*, quiet: bool = False) -> Table:
    """Watch the host for a second, and report what each run records of it, with remedies, and its devices."""
    with machine_lock(say_unless(quiet)), HostMonitor() as monitor:
        time.sleep(_WATCH_S)
        found = [
            *machine_findings(),
            *findings(monitor.evidence()),
            *([Finding("ONNX Runtime", clash, ort_packages.repair())] if (clash := ort_packages.clash()) else []),
            *(Finding("Level Zero", line) for line in describe_devices()),
        ]
    found += energy_findings(_WATCH_S)
    faults = sum(finding.remedy is not None for finding in found)
    columns = [
        layout.Column("subject"),
        layout.Column("found", show=lambda row: row["found"] or "not given by this host"),
        layout.Column("remedy", show=lambda row: row["remedy"] or "", for_people=faults > 0),
    ]
    verdict = f"{faults} of these will add noise to measurements." if faults else "This host is fit to measure on."
    return Table(lambda _: [layout.Table(columns, [finding._asdict() for finding in found], notes=[verdict])])
