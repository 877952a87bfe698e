"""The command line. Commands import what they need when they run, so that `--help` stays instant."""

import gc
import pkgutil
import sys
from typing import NoReturn

import click
from click.shell_completion import CompletionItem

from axsweep import __version__
from axsweep.cli import streams
from axsweep.cli.completion import complete_override
from axsweep.cli.options import say
from axsweep.errors import Exit, UserError

# Each command's module and function, under the heading that --help gives it.
_BY_QUESTION = {
    "How fast is each setting, and what limits it?": {
        "run": "measure:run",
        "plan": "measure:plan",
        "preview": "preview:preview",
        "resume": "measure:resume",
        "rerun": "measure:rerun",
        "show": "answers:show",
        "best": "answers:best",
        "doctor": "measure:doctor",
    },
    "Did last night make it worse?": {
        "check": "gate:check",
        "history": "answers:history",
        "accept": "gate:accept",
        "exclude": "gate:exclude",
        "retire": "gate:retire",
        "link": "gate:link",
        "undo": "gate:undo",
        "marks": "gate:marks",
    },
    "Does this change make it worse, and which commit did?": {
        "ab": "ab:ab",
        "bisect": "ab:bisect",
        "compare": "answers:compare",
    },
    "How many cameras does this machine hold?": {
        "capacity": "capacity:capacity",
    },
    "What are the fastest settings that still give the right answers?": {
        "tune": "tune:tune",
    },
    "How do I query, share or move the results?": {
        "sql": "data:sql",
        "report": "answers:report",
        "export": "data:export",
        "import": "data:import_",
    },
}
COMMANDS = {name: place for commands in _BY_QUESTION.values() for name, place in commands.items()}
_LONGEST_SUMMARY = 120  # a summary wraps, where click would cut it at the screen's edge


def _load(name: str) -> click.Command:
    command: click.Command = pkgutil.resolve_name(f"{__name__}.{COMMANDS[name]}")
    return command


class _Commands(click.Group):
    """Loads a command when it is named, and runs a sweep when none is."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        longest = max(map(len, COMMANDS))
        for question, names in _BY_QUESTION.items():
            rows = [(name.ljust(longest), _load(name).get_short_help_str(_LONGEST_SUMMARY)) for name in names]
            formatter.write(f"\n{question}\n")
            with formatter.indentation():
                formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["--db"] and args[2:] and args[2] in COMMANDS:
            args = [args[2], *args[:2], *args[3:]]
        elif args[0] not in (*COMMANDS, "--help", "-h", "--version") if args else not ctx.resilient_parsing:
            args = ["run", *args]
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        overrides = map(CompletionItem, complete_override(ctx, None, incomplete))
        return [*super().shell_complete(ctx, incomplete), *overrides]


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="axsweep")
def cli() -> None:
    """Measure video inference over a matrix of settings, and keep every result.

    \b
      axsweep -m cores=1,4,16
      axsweep -m model=a.onnx,b.onnx video='clips/*.mp4' cores=1,4 budget=standard repeats=3
      axsweep -m sweep=nightly tags.sdk=1.10 && axsweep check

    With no command, axsweep runs a sweep: `axsweep run --help` lists its keys.

    Exit codes: 0 fine, 1 regression, 2 bad usage or input, 3 a run failed, 4 nothing to judge, 130 interrupted.
    """


def main() -> NoReturn:
    """Run one command, whose return value is the exit code."""
    streams.protect()
    gc.set_threshold(200_000)  # imports and a long history make many objects, and hardly any garbage with cycles
    try:
        code = cli.main(prog_name="axsweep", standalone_mode=False)
    except click.ClickException as error:
        say(f"axsweep: {error.format_message()}")
        code = Exit.BAD_INPUT
    except UserError as error:
        say(f"axsweep: {error}")
        code = Exit.BAD_INPUT
    except (click.Abort, KeyboardInterrupt):
        code = Exit.INTERRUPTED
    except streams.OutputLost:
        code = Exit.FINE
    except Exception:
        # Python's own exit code, 1, would read as a regression.
        import traceback

        say(traceback.format_exc())
        code = Exit.BUG
    gc.freeze()  # or Python would search them all once more as it ends
    sys.exit(int(streams.exit_code(code or Exit.FINE)))
