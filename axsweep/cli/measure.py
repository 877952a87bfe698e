"""The commands that measure, or would: a sweep, `plan`, `resume`, `rerun` and `doctor`."""

from collections.abc import Sequence
from typing import Any

import click

import axsweep
from axsweep.cli.completion import complete_override, print_completion_script
from axsweep.cli.options import answer, command, db_option, format_option, given, stacked
from axsweep.errors import Exit, UserError, suggestion

sweep_options = stacked(
    click.argument("overrides", nargs=-1, shell_complete=complete_override),
    click.option("-m", "--multirun", is_flag=True, expose_value=False, help="Optional: every call is a sweep."),
    click.option(
        "-cd",
        "--config-dir",
        multiple=True,
        type=click.Path(),
        help="A folder of configs, searched before ./conf and the packaged ones.",
    ),
    click.option("-cp", "--config-path", type=click.Path(), help="Your folder of configs, in place of ./conf."),
    click.option("-cn", "--config-name", metavar="NAME", help="The primary config, in place of axsweep.yaml."),
)


@click.command(short_help="Run a sweep (the default command).")
@sweep_options
@click.option("-c", "--cfg", type=click.Choice(["job"]), help="Print each point's config, and measure nothing.")
@click.option("-p", "--package", metavar="KEY", help="With --cfg, print only this part of each config.")
@click.option("--resolve", is_flag=True, expose_value=False, help="Optional: --cfg always resolves interpolations.")
@click.option("-i", "--info", type=click.Choice(["defaults"]), help="Print the defaults list, and measure nothing.")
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
    overrides: tuple[str, ...], cfg: str | None, info: str | None, db: str | None, format: str, **options: Any
) -> Exit:
    """Measure every point of a matrix, and store each run.

    OVERRIDES are key=value words in Hydra's grammar; key=a,b and key='range(1,5)' sweep.

    \b
      model      a config's name, a model file, a glob, hf://owner/repo/file, or a recipe .py
      video      a config's name, a video or image file, or a glob
      cores      the in-flight window; null lets the stream pick
      cameras    adds a live pass with so many cameras; video.rate, video.decode_threads
      budget     quick, standard or auto; fields such as budget.seconds=5
      backend    onnxruntime, openvino, litert or voyager; backend.threads, .batch, .device, .precision, .python
      counters   none or level_zero
      launcher   local or slurm
      sweep      a matrix file in conf/sweep/, such as nightly
      cpus       the worker's CPUs, such as 0-3 or '[0,2]'
      env.NAME   a variable in the worker's environment
      git        a revision of this repository, or . for the working tree; build=COMMAND runs in its checkout
      reference  a model, or self, to compare answers with; layers=true times each layer
      repeats, timeout, track, machine, db, tags.NAME
    """
    _refuse_unknown_command(overrides)
    if options["package"] and not cfg:
        raise UserError("--package chooses what --cfg job prints; add --cfg job")
    if cfg or info:
        click.echo(axsweep.show_config(*overrides, defaults=bool(info), **given(options)), nl=False)
        return Exit.FINE
    return answer(axsweep.run, overrides, format, db=db, **options)


def _refuse_unknown_command(overrides: Sequence[str]) -> None:
    from axsweep.cli import COMMANDS

    if overrides and overrides[0].isalpha():
        hint = "a command comes first" if overrides[0] in COMMANDS else suggestion(overrides[0], COMMANDS)
        raise UserError(f"{overrides[0]} is not key=value, and no command here; {hint}")


@click.command(short_help="List a sweep's points, faults and duration; measure nothing.")
@sweep_options
@db_option
@format_option
def plan(overrides: tuple[str, ...], db: str | None, **options: Any) -> Exit:
    """Check a sweep as running it would, and list its points, every bad input, and the expected duration."""
    return answer(axsweep.plan, overrides, **options)


@command("[SWEEP]", table=True)
def resume(words: tuple[str, ...], **options: Any) -> Exit:
    """Run what a sweep still lacks.

    By default, the newest unfinished sweep. Refuses if an input file has changed since the sweep began.
    """
    return answer(axsweep.resume, words, **options)


@command("RUN [repeats=N] [track=NAME]", table=True, required=True)
def rerun(words: tuple[str, ...], **options: Any) -> Exit:
    """Measure a stored point again, saying which inputs have changed.

    The new sweep goes in the track "default" unless track= names another, so it never stands in for a nightly one.
    """
    return answer(axsweep.rerun, words, **options)


@click.command(short_help="Say whether this host is fit to measure on.")
@format_option
def doctor(format: str) -> Exit:
    """Watch the host for a second, and report what each run records of it, with remedies, and its devices."""
    return answer(axsweep.doctor, (), format)
