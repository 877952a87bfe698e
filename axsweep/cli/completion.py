"""Shell completion of commands, keys, config names and files."""

import click

from axsweep.errors import UserError

_VARIABLE = "_AXSWEEP_COMPLETE"
# Bash cuts words at "=", so its script hands over the line's own words, and drops the key from each answer.
_BASH = """\
_axsweep() {
    local line=${COMP_LINE:0:COMP_POINT} words kind value
    read -ra words <<< "$line"
    [[ $line == *" " ]] && words+=("")
    COMPREPLY=()
    while IFS=, read -r kind value; do
        [[ $kind == plain ]] || continue
        [[ ${words[-1]} == *=* && $COMP_WORDBREAKS == *=* ]] && value=${value#*=}
        [[ $value == *[=/.] ]] || value+=" "
        COMPREPLY+=("$value")
    done < <(COMP_WORDS="${words[*]}" COMP_CWORD=$((${#words[@]} - 1)) _AXSWEEP_COMPLETE=bash_complete "$1")
}
complete -o nospace -o default -F _axsweep axsweep
"""


def print_completion_script(ctx: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value is None or ctx.resilient_parsing:
        return
    from click.shell_completion import get_completion_class

    shell = value.removeprefix("install=")
    if shell not in ("bash", "zsh", "fish") or not (completer := get_completion_class(shell)):
        raise UserError(f"-sc {value}: expected install=bash, install=zsh or install=fish")
    click.echo(_BASH if shell == "bash" else completer(ctx.find_root().command, {}, "axsweep", _VARIABLE).source())
    ctx.exit()


def complete_override(ctx: click.Context, parameter: click.Parameter | None, typed: str) -> list[str]:
    from axsweep.api.completion import completions

    return completions(typed, ctx.params.get("config_dir") or (), ctx.params.get("config_path"))
