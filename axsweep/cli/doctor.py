"""`doctor`: is this host fit to measure on?"""

import time

import click

from axsweep.cli.options import format_option, print_table, say
from axsweep.errors import Exit

_WATCH_S = 1.0


@click.command(short_help="Say whether this host is fit to measure on.")
@format_option
def doctor(format_name: str) -> Exit:
    """Watch the host for a second, and report what each run records of it, with remedies, and its devices."""
    from axsweep.host.lock import machine_lock
    from axsweep.probes.fitness import Finding, findings, machine_findings
    from axsweep.probes.host import HostMonitor
    from axsweep.probes.level_zero import describe_devices
    from axsweep.report.table import Column, Table

    with machine_lock(say), HostMonitor() as monitor:
        time.sleep(_WATCH_S)
        found = [
            *machine_findings(),
            *findings(monitor.evidence()),
            *(Finding("Level Zero", line) for line in describe_devices()),
        ]
    faults = sum(finding.remedy is not None for finding in found)
    columns = [
        Column("subject"),
        Column("found", show=lambda row: row["found"] or "not given by this host"),
        Column("remedy", show=lambda row: row["remedy"] or "", for_people=faults > 0),
    ]
    verdict = f"{faults} of these will add noise to measurements." if faults else "This host is fit to measure on."
    print_table(Table(columns, [finding._asdict() for finding in found], notes=[verdict]), format_name)
    return Exit.FINE
