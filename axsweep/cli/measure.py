"""The commands that measure, or would: a sweep, `plan`, `resume` and `rerun`."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from axsweep.cli.completion import complete_override, print_completion_script
from axsweep.cli.options import db_option, format_option, print_table, say, take_db
from axsweep.config.sources import ConfigSources
from axsweep.errors import Exit, Faults, UserError, suggestion

if TYPE_CHECKING:
    from axsweep.records.run import RunRecord
    from axsweep.store import Location
    from axsweep.sweep.loop import RunLoop
    from axsweep.sweep.planner import CheckedPlan

_overrides = click.argument("overrides", nargs=-1, shell_complete=complete_override)
_multirun = click.option("-m", "--multirun", is_flag=True, expose_value=False, help="Optional: every call is a sweep.")
_config_dirs = click.option(
    "-cd",
    "--config-dir",
    "config_dirs",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A folder of configs, searched before ./conf and the packaged ones.",
)


@click.command(short_help="Run a sweep (the default command).")
@_overrides
@_multirun
@_config_dirs
@click.option("-c", "--cfg", type=click.Choice(["job"]), help="Print each point's config, and measure nothing.")
@click.option(
    "-sc",
    "--shell-completion",
    metavar="install=SHELL",
    expose_value=False,
    callback=print_completion_script,
    help='For bash, zsh or fish: eval "$(axsweep -sc install=bash)"',
)
@db_option
@format_option
def run(
    overrides: tuple[str, ...], config_dirs: tuple[Path, ...], cfg: str | None, db: str | None, format_name: str
) -> Exit:
    """Measure every point of a matrix, and store each run.

    OVERRIDES are key=value words in Hydra's grammar; key=a,b and key='range(1,5)' sweep.

    \b
      model      a config's name, a model file, a glob, hf://owner/repo/file, or a recipe .py
      video      a config's name, a video or image file, or a glob
      cores      the in-flight window; null lets the stream pick
      budget     quick, standard or auto; fields such as budget.seconds=5
      backend    onnxruntime, openvino or voyager; backend.threads, .device, .precision, .python
      counters   none or level_zero
      launcher   local or slurm
      sweep      a matrix file in conf/sweep/, such as nightly
      cpus       the worker's CPUs, such as 0-3 or '[0,2]'
      env.NAME   a variable in the worker's environment
      repeats, timeout, track, machine, db, tags.NAME
    """
    from axsweep.config.reading import describe_configs

    _refuse_unknown_command(overrides)
    if cfg:
        click.echo(describe_configs(overrides, ConfigSources(tuple(config_dirs))), nl=False)
        return Exit.FINE
    planned = _plan(overrides, config_dirs)
    if planned.faults:
        raise Faults(planned.faults)
    from axsweep.store import locate
    from axsweep.sweep.matrix import run_sweep

    if db and (typed := take_db(overrides, None)[1]) and typed != db:
        raise UserError("--db and db= name different histories; give one")
    location = locate(db or planned.db)
    return _report(lambda loop: run_sweep(planned.plan, loop), location, format_name, planned.typed_urls)


def _refuse_unknown_command(overrides: Sequence[str]) -> None:
    from axsweep.cli import COMMANDS

    if overrides and overrides[0].isalpha():
        hint = "a command comes first" if overrides[0] in COMMANDS else suggestion(overrides[0], COMMANDS)
        raise UserError(f"{overrides[0]} is not key=value, and no command here; {hint}")


def _plan(overrides: Sequence[str], config_dirs: Sequence[Path]) -> "CheckedPlan":
    from axsweep.config.reading import resolve_configs
    from axsweep.sweep.planner import plan_sweep

    faults: list[str] = []
    return plan_sweep(resolve_configs(overrides, ConfigSources(tuple(config_dirs)), faults), faults, say)


def _report(
    measure: Callable[["RunLoop"], Sequence["RunRecord"]],
    location: "Location",
    format_name: str,
    typed_urls: dict[str, str] | None = None,
) -> Exit:
    from axsweep.report.progress import Progress
    from axsweep.report.sweep_table import sweep_table
    from axsweep.store import locate
    from axsweep.sweep.loop import RunLoop
    from axsweep.sweep.matrix import Interrupted

    try:
        records = measure(RunLoop(location, Progress(say), typed_urls))
    except Interrupted as stop:
        db = "" if location.shown == locate(None).shown else f" --db {shlex.quote(location.shown)}"
        say(f"\nInterrupted. Finished runs are kept; for the rest:\n  axsweep resume {stop.sweep_id}{db}")
        return Exit.INTERRUPTED
    if not records:
        say(f"No sweep of {location.shown} is unfinished.")
        return Exit.FINE
    say("")
    print_table(sweep_table(records), format_name)
    say(f"\nHistory: {location.shown}. For one run in full: axsweep show {records[-1].id}")
    return Exit.FINE if all(record.status == "ok" for record in records) else Exit.RUN_FAILED


@click.command(short_help="List a sweep's points, faults and duration; measure nothing.")
@_overrides
@_multirun
@_config_dirs
@db_option
@format_option
def plan(overrides: tuple[str, ...], config_dirs: tuple[Path, ...], db: str | None, format_name: str) -> Exit:
    """Check a sweep as running it would, and list its points, every bad input, and the expected duration."""
    from axsweep.report.progress import plan_table

    planned = _plan(overrides, config_dirs)
    print_table(plan_table(planned.plan), format_name)
    if planned.faults:
        raise Faults(planned.faults)
    return Exit.FINE


@click.command()
@click.argument("words", nargs=-1, metavar="[SWEEP]")
@db_option
@format_option
def resume(words: tuple[str, ...], db: str | None, format_name: str) -> Exit:
    """Run what a sweep still lacks.

    By default, the newest unfinished sweep. Refuses if an input file has changed since the sweep began.
    """
    from axsweep.store import locate
    from axsweep.sweep.matrix import resume_sweep

    sweeps, db = take_db(words, db)
    if len(sweeps) > 1:
        raise UserError(f"resume takes one sweep, as it was planned, not {' '.join(sweeps)}")
    location = locate(db)
    return _report(lambda loop: resume_sweep(sweeps[0] if sweeps else None, loop), location, format_name)


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="RUN [repeats=N] [track=NAME]")
@db_option
@format_option
def rerun(words: tuple[str, ...], db: str | None, format_name: str) -> Exit:
    """Measure a stored point again, saying which inputs have changed.

    The new sweep goes in the track "default" unless track= names another, so it never stands in for a nightly one.
    """
    from axsweep.store import locate
    from axsweep.sweep.rerun import rerun_point

    others, db = take_db(words, db)
    runs = [word for word in others if "=" not in word]
    if len(runs) != 1:
        raise UserError("rerun takes one run's id")
    options = dict(word.split("=", 1) for word in others if "=" in word)
    location = locate(db)
    return _report(lambda loop: rerun_point(runs[0], options, loop), location, format_name)
