"""`plan` and `show_config`: what a sweep would measure."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from axsweep.api.arguments import File, Word, value_text
from axsweep.api.calls import public, say_unless
from axsweep.api.table import Table
from axsweep.config.sources import ConfigSources
from axsweep.errors import Faults, UserError
from axsweep.report.progress import plan_table

if TYPE_CHECKING:
    from axsweep.sweep.planner import CheckedPlan

Folders = File | Sequence[File]


@public
def plan(
    *overrides: Word,
    config_dir: Folders = (),
    config_name: str | None = None,
    config_path: File | None = None,
    quiet: bool = False,
    **keys: Any,
) -> Table:
    """Check a sweep as `run` would, and measure nothing. If there are faults, the UserError's `table` has the plan."""
    planned = checked_plan([*overrides, keys], sources_of(config_dir, config_name, config_path), quiet)
    table = Table(lambda _: [plan_table(planned.plan)])
    if planned.faults:
        raise UserError(str(Faults(planned.faults)), table=table)
    return table


@public
def show_config(
    *overrides: Word,
    package: str | None = None,
    defaults: bool = False,
    config_dir: Folders = (),
    config_name: str | None = None,
    config_path: File | None = None,
    **keys: Any,
) -> str:
    """Each point's resolved config as YAML (`--cfg job`), or with `defaults` the defaults list (`--info defaults`)."""
    from axsweep.config.reading import describe_configs, describe_defaults

    words, sources = [*overrides, keys], sources_of(config_dir, config_name, config_path)
    return describe_defaults(words, sources) if defaults else describe_configs(words, sources, package)


def sources_of(config_dir: Folders, config_name: str | None, config_path: File | None) -> ConfigSources:
    folders = [config_dir] if isinstance(config_dir, str | os.PathLike) else config_dir
    own = None if config_path is None else _folder(config_path, "--config-path")
    return ConfigSources(tuple(_folder(each, "--config-dir") for each in folders), config_name, own)


def _folder(given: File, option: str) -> Path:
    if not os.path.isdir(path := os.path.expanduser(value_text(option, given))):
        raise UserError(f"{option} {path}: there is no such folder")
    return Path(path).resolve()


def checked_plan(words: Sequence[Word], sources: ConfigSources, quiet: bool) -> "CheckedPlan":
    from axsweep.config.reading import resolve_configs
    from axsweep.sweep.planner import plan_sweep

    faults: list[str] = []
    return plan_sweep(resolve_configs(words, sources, faults), faults, say_unless(quiet))
