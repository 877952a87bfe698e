"""From the words of a command line to a checked plan."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import yaml

from axsweep.config.compose import Composer
from axsweep.config.keys import Config
from axsweep.config.matrix import expand_matrix
from axsweep.config.resolve import Resolver
from axsweep.errors import Faults, UserError
from axsweep.host.machine import host_name
from axsweep.launchers.passwords import VARIABLE, reveal
from axsweep.records.redact import redact
from axsweep.records.run import RunRecord, SweepRecord, timestamp
from axsweep.records.schema import CURRENT_VERSION
from axsweep.records.typed import flatten, plain
from axsweep.sweep.checks import check_inputs
from axsweep.sweep.naming import Identity, identify
from axsweep.sweep.plan import Plan, PlannedPoint, default_timeout, new_sweep_id

MAX_RUNS = 1_000_000
_WHOLE_SWEEP = ("track", "machine", "db", "launcher")


class Planned(NamedTuple):
    plan: Plan
    db: str | None
    typed_urls: dict[str, str]  # masked URL -> the URL with its password
    faults: list[str]


def resolve_configs(words: Sequence[str], config_folders: Sequence[Path], faults: list[str]) -> list[Config]:
    composer = Composer(config_folders)
    resolver = Resolver(composer)
    configs = (resolver.config(assignment, faults) for assignment in expand_matrix(words, composer, faults))
    return [config for config in configs if config]


def describe_configs(words: Sequence[str], config_folders: Sequence[Path]) -> str:
    """Each point's config, as one YAML document."""
    faults: list[str] = []
    configs = resolve_configs(words, config_folders, faults)
    if faults:
        raise Faults(faults)
    return redact(yaml.safe_dump_all(map(plain, configs), sort_keys=False, allow_unicode=True))


def plan_sweep(words: Sequence[str], config_folders: Sequence[Path], say: Callable[[str], None]) -> Planned:
    """The plan may be run only if there are no faults."""
    faults: list[str] = []
    configs = resolve_configs(words, config_folders, faults)
    if not configs:
        raise Faults(faults)
    first = configs[0]
    for key in () if faults else _WHOLE_SWEEP:
        if any(getattr(config, key) != getattr(first, key) for config in configs):
            faults.append(f"{key} must be the same for every point of a sweep")
    typed_urls = _typed_urls(configs, faults)
    points = _points([_masked(config) for config in configs], faults)
    runs = sum(planned.repeats for planned in points)
    if runs > MAX_RUNS:
        raise UserError(f"the sweep has {runs:,} runs, and the limit is {MAX_RUNS:,}; lower repeats=")
    machine = first.machine
    if first.launcher.kind == "slurm":
        from axsweep.launchers.slurm import check_cluster

        try:
            pool = check_cluster(first.launcher)
            machine = machine or pool
        except UserError as error:
            faults.append(str(error))
    files = check_inputs([planned.point for planned in points], faults, say, here=first.launcher.kind == "local")
    sweep = SweepRecord(new_sweep_id(), first.track or "default", machine or host_name(), timestamp(), runs)
    plan = Plan(sweep, points, files, os.getcwd(), host_name(), machine, first.launcher)
    return Planned(plan, first.db, typed_urls, list(dict.fromkeys(faults)))


def _masked(config: Config) -> Config:
    path = config.video.path
    if not path or "://" not in path:
        return config
    return replace(config, video=replace(config.video, path=redact(path)))


def _typed_urls(configs: Sequence[Config], faults: list[str]) -> dict[str, str]:
    paths = {config.video.path or "" for config in configs if config.backend.kind == "voyager"}
    typed = {redact(path): path for path in paths if "://" in path and redact(path) != path}
    if typed and configs[0].launcher.kind == "slurm":
        faults += [f"{url}: for Slurm, write it just so, and export the password as {VARIABLE}" for url in typed]
    for path in paths:
        try:
            reveal(path, typed)
        except UserError as error:
            faults.append(str(error))
    return typed


def _points(configs: Sequence[Config], faults: list[str]) -> list[PlannedPoint]:
    """A point that is named twice is measured once."""
    points: dict[str, PlannedPoint] = {}
    for config, identity in zip(configs, identify([config.point for config in configs]), strict=True):
        point = config.point
        planned = PlannedPoint(
            point, _blank(config, identity), config.timeout or default_timeout(point), config.repeats
        )
        earlier = points.get(identity.key(), planned).point.backend
        if (earlier.schema_version, earlier.keys) != (point.backend.schema_version, point.backend.keys):
            faults.append("backend.schema_version and backend.keys only say how to read a result; neither can be swept")
        points[identity.key()] = planned
    return list(points.values())


def _blank(config: Config, identity: Identity) -> RunRecord:
    voyager = config.backend.kind == "voyager"
    return RunRecord(
        id="unplanned",
        sweep="unplanned",
        started_at=timestamp(),
        machine=host_name(),
        model=identity.model,
        video=identity.video,
        backend=identity.backend,
        cores=identity.cores,
        budget=config.budget.name,
        settings=identity.settings | ({"launcher.gres": config.launcher.gres} if config.launcher.gres else {}),
        producer="voyager" if voyager else "axsweep",
        schema_version=None if voyager else CURRENT_VERSION,
        key_spellings=flatten(plain(config.backend.keys)),
        tags={name: redact(text) for name, text in config.tags.items()},
    )
