"""Faults that a config shows by itself: settings that conflict, would be ignored, or must not be stored."""

import os
import re
from collections.abc import Iterator

from axsweep.config.keys import DEFAULTS, Config
from axsweep.cpus import allowed_cpus
from axsweep.records.redact import redact
from axsweep.records.typed import plain

_NATIVE_ONLY = ("threads", "device", "precision", "options")
_VOYAGER_ONLY = ("policy", "devices", "workers", "board", "schema_version", "keys")
_SECRET_NAME = re.compile(r"(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|API_?KEY|ACCESS_KEY)($|_)|^PGPASSWORD$", re.IGNORECASE)


def is_live(video_path: str) -> bool:
    return video_path.startswith("/dev/video") or ("://" in video_path and not video_path.startswith("demo://"))


def faults_in(config: Config) -> Iterator[str]:
    yield from _inputs(config)
    yield from _ignored(config)
    yield from _environment(config)


def _inputs(config: Config) -> Iterator[str]:
    model, video, voyager = config.model, config.video, config.backend.kind == "voyager"
    if not (model.path or model.recipe):
        yield f"model {model.name or ''} has no file; give model.path or model.recipe".replace("  ", " ")
    elif voyager and not (model.recipe or (model.path or "").lower().endswith(".axe")):
        yield f"{model.path}: backend=voyager needs an .axe, or a vendor recipe in model.recipe with its .axm"
    if not video.path:
        yield f"video {video.name or ''} has no file; give video.path".replace("  ", " ")
    elif is_live(video.path) and not voyager:
        yield f"{video.path}: only backend=voyager takes a live source; record a clip of it, and give the file"
    elif is_live(video.path) and not (config.budget.seconds or config.budget.frames):
        yield f"{video.path}: a live source never ends; give budget.seconds or budget.frames"


def _ignored(config: Config) -> Iterator[str]:
    """A setting that had no effect would put one measurement under two names."""

    def changed(section: str, names: tuple[str, ...]) -> list[str]:
        values = getattr(config, section)
        return [f"{section}.{name}" for name in names if plain(getattr(values, name)) != DEFAULTS[section][name]]

    voyager = config.backend.kind == "voyager"
    for key in changed("backend", _NATIVE_ONLY if voyager else _VOYAGER_ONLY):
        yield f"{key} means nothing to backend={config.backend.kind}; set it in a config for the back end that takes it"
    if config.model.recipe or voyager:
        for key in changed("model", tuple(DEFAULTS["model"].keys() - {"name", "path", "recipe"})):
            yield f"{key} has no effect on a recipe or an .axe, which builds its own pipeline; set it there"
    if config.launcher.kind == "local":
        for key in changed("launcher", tuple(DEFAULTS["launcher"])):
            yield f"{key} needs launcher=slurm"


def _environment(config: Config) -> Iterator[str]:
    for name, value in config.env.items():
        if not re.fullmatch(r"[^=\0]+", name) or "\0" in value:
            yield f"env.{name} cannot be an environment variable"
        elif _SECRET_NAME.search(name) or redact(value) != value:
            yield f"env.{name} looks like a secret, and env values are stored; export it, and the run inherits it"
    if config.cpus is not None and not hasattr(os, "sched_setaffinity"):
        yield "cpus= needs Linux"
    elif config.cpus == []:
        yield "cpus must name at least one CPU"
    elif config.cpus and config.launcher.kind == "local" and not set(config.cpus) <= set(allowed_cpus()):
        yield f"cpus={config.cpus}: this process may use only the CPUs {allowed_cpus()}"
