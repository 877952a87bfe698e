"""Shell completion of commands, keys, config names and files."""

import glob
import os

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
    from axsweep.config.keys import FILE_KEYS, known_keys
    from axsweep.config.search_path import ConfigSearchPath
    from axsweep.config.sources import ConfigSources

    key, equals, values = typed.partition("=")
    if not equals:
        keys = (name.removesuffix("NAME") if name.endswith(".NAME") else f"{name}=" for name in known_keys())
        return [name for name in keys if name.startswith(typed) and ("." in typed or "." not in name[:-1])]
    last = values.rpartition(",")[2]
    sources = ConfigSources(tuple(ctx.params.get("config_dirs") or ()), config_path=ctx.params.get("config_path"))
    found = [name for name in ConfigSearchPath.of(sources).options(key) if name.startswith(last)]
    if key in FILE_KEYS:
        found += [path + "/" * os.path.isdir(path) for path in sorted(glob.glob(glob.escape(last) + "*"))]
    return [typed.removesuffix(last) + name for name in found]
