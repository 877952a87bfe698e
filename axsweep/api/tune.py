"""`tune`: the fastest settings that still give the right answers."""

import shlex
from typing import Any

from axsweep.api.arguments import File, Word, location_of
from axsweep.api.best import checked_limits
from axsweep.api.calls import public, say_unless
from axsweep.api.interrupts import pointing_to_show
from axsweep.api.output import check_destination, write_file
from axsweep.api.planning import Folders, sources_of
from axsweep.api.table import Table
from axsweep.config.search_path import ENDINGS
from axsweep.config.sweep_file import sweep_file_text
from axsweep.errors import Exit, UserError
from axsweep.records.agreement import GOOD_AGREEMENT_PCT
from axsweep.report.tune_table import tune_table
from axsweep.studies.tune import Tuning
from axsweep.studies.tune_space import Space


@public
def tune(
    *overrides: Word,
    max_p99_ms: float | None = None,
    min_agreement_pct: float = GOOD_AGREEMENT_PCT,
    output: File | None = None,
    config_dir: Folders = (),
    config_name: str | None = None,
    config_path: File | None = None,
    db: File | None = None,
    quiet: bool = False,
    **keys: Any,
) -> Table:
    """Search the back ends, precisions, threads, windows and batches. Gives a row for each point, the winner first.

    Overrides are those of `run`: a key with one value is fixed, and a list bounds the search. `output` names a sweep
    file to write the winner to.
    """
    limits, say = checked_limits(max_p99_ms, min_agreement_pct), say_unless(quiet)
    space = Space([*overrides, keys], sources_of(config_dir, config_name, config_path))
    location = location_of(db, space.defaults[0].config.db)
    path = None if output is None else check_destination(output, location, "fast.yaml")
    if path and path.suffix.lower() not in ENDINGS:
        raise UserError(f"-o {output}: a sweep file's name must end in .yaml")
    tuning = Tuning(space, max_p99_ms, min_agreement_pct, say)
    with pointing_to_show(tuning.sweep_id, location, say):
        tuned = tuning.run(location)
    say("")
    broke = not tuned.default_run or (tuned.confirmation and tuned.confirmation.broken)
    exit_code = Exit.RUN_FAILED if broke else Exit.FINE if tuned.winner else Exit.NOTHING_TO_JUDGE
    table = Table(lambda _: [tune_table(tuned, limits)], exit_code)
    if path and tuned.winner:
        comment = f"The winner of `axsweep tune` in sweep {tuning.sweep_id}."
        try:
            write_file(path, [sweep_file_text(tuning.options[tuned.winner].assignment, comment)])
        except UserError as error:
            raise UserError(error, table=table) from None
        say(f"To measure the winner: axsweep sweep={shlex.quote(str(path))}")
    return table
