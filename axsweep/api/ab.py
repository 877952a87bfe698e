"""`ab` and `bisect`: is this change slower, and which commit made it so."""

import math
from collections.abc import Sequence
from typing import Any

from axsweep.analysis.paired import PairedComparison
from axsweep.api.arguments import File, Names, Word, location_of, metric_names, min_change_pct
from axsweep.api.calls import public, say_unless
from axsweep.api.interrupts import pointing_to_show
from axsweep.api.junit import JunitTable, junit_destination
from axsweep.api.planning import Folders, sources_of
from axsweep.api.table import Table
from axsweep.config.reading import resolve_configs
from axsweep.config.sides import resolve_sides
from axsweep.errors import Faults, UserError
from axsweep.gate.gated import OUTPUT
from axsweep.records.pairing import Question
from axsweep.records.run import AB_TRACK, BISECT_TRACK
from axsweep.records.spec import RunSpec
from axsweep.records.user_metrics import USER_PREFIX
from axsweep.report import ab_table
from axsweep.report.junit import ab_junit_xml
from axsweep.report.progress import QuietRounds
from axsweep.studies.ab import MAX_SECONDS
from axsweep.studies.bisection import Bisection
from axsweep.studies.judging import gated_metric
from axsweep.studies.sides import compare_points, draft_study
from axsweep.sweep.loop import RunLoop
from axsweep.sweep.planner import CheckedPlan


@public
def ab(
    *overrides: Word,
    metrics: Names = (),
    min_change: float | str | None = None,
    max_seconds: float = MAX_SECONDS,
    whole_runs: bool = False,
    junit: File | None = None,
    config_dir: Folders = (),
    config_name: str | None = None,
    config_path: File | None = None,
    db: File | None = None,
    quiet: bool = False,
    **keys: Any,
) -> Table:
    """Measure two sides in turns, until it is decided whether the second is worse. Gives a row for each metric.

    The first key with several values gives the sides, A then B, and the other overrides are any matrix. A loss is no
    error: look at `exit_code`.
    """
    question = _question(metrics, min_change, max_seconds)
    sides = resolve_sides([*overrides, keys], sources_of(config_dir, config_name, config_path))
    draft = draft_study(sides.configs, AB_TRACK)
    loop, found = _loop(draft, db, quiet), []
    junit_path = junit_destination(junit, loop.location)
    loop.listener.say(f"Sweep {draft.plan.sweep.id}, in track {AB_TRACK}: {' against '.join(reversed(sides.names))}")
    with pointing_to_show(draft.plan.sweep.id, loop.location, loop.listener.say):
        for comparison in compare_points(loop, draft.plan, sides, question, max_seconds, whole_runs):
            found.append(comparison)
            loop.listener.say(ab_table.progress_line(comparison))
    loop.listener.say("")
    table = JunitTable(
        lambda format: [ab_table.ab_table(found, format)], ab_table.exit_code_of(found), lambda: ab_junit_xml(found)
    )
    table.save_junit(junit_path)
    return table


@public
def bisect(
    good: str,
    bad: str,
    *overrides: Word,
    metrics: Names = (),
    min_change: float | str | None = None,
    max_seconds: float = MAX_SECONDS,
    whole_runs: bool = False,
    config_dir: Folders = (),
    config_name: str | None = None,
    config_path: File | None = None,
    db: File | None = None,
    quiet: bool = False,
    **keys: Any,
) -> Table:
    """Find the commits between two revisions at which a point got worse. Gives a row for each step.

    If `bad` isn't shown to be worse than `good`, the table is their comparison, and `exit_code` isn't 0.
    """
    question, faults = _question(metrics, min_change, max_seconds), list[str]()
    if misplaced := [word for word in (good, bad) if "=" in word or word == "."]:
        raise UserError(
            f"bisect takes two commits first, as in: axsweep bisect v1.9 HEAD model=a.py; not {misplaced[0]}"
        )
    sources = sources_of(config_dir, config_name, config_path)
    configs = resolve_configs([*overrides, keys], sources, faults)
    if faults or any(config.git for config in configs):
        raise Faults(faults or ["bisect chooses the revisions itself; leave out git="])
    draft = draft_study(configs, BISECT_TRACK)
    loop, found = _loop(draft, db, quiet), list[PairedComparison]()

    def points_at(commit: str) -> Sequence[RunSpec]:
        own = resolve_configs([*overrides, keys, f"git={commit[:12]}"], sources, faults)
        return draft_study(own, BISECT_TRACK).plan.specs

    def tell(comparison: PairedComparison) -> None:
        found.append(comparison)
        loop.listener.say(ab_table.progress_line(comparison))

    loop.listener.say(f"Sweep {draft.plan.sweep.id}, in track {BISECT_TRACK}: from {good} to {bad}")
    with pointing_to_show(draft.plan.sweep.id, loop.location, loop.listener.say):
        Bisection(loop, draft.plan, points_at, question, tell, max_seconds, whole_runs).run(good, bad)
    loop.listener.say("")
    return Table(lambda format: [ab_table.bisect_table(found, format)], ab_table.bisect_exit_code(found))


def _question(metrics: Names, min_change: float | str | None, max_seconds: float) -> Question:
    if not 0 < max_seconds < math.inf:
        raise UserError(f"--max-seconds must be a positive number, not {max_seconds:g}")
    question = Question(metrics=metric_names(metrics), min_change_pct=min_change_pct(min_change))
    for name in question.metrics:
        if name != OUTPUT and not name.startswith(USER_PREFIX):
            gated_metric(name, question)
    return question


def _loop(draft: CheckedPlan, db: File | None, quiet: bool) -> RunLoop:
    return RunLoop(location_of(db, draft.db), QuietRounds(say_unless(quiet)), draft.typed_urls)
