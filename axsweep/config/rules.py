"""Faults that a config shows by itself: settings that conflict, would be ignored, or must not be stored."""

import os
import re
from collections.abc import Iterator

from axsweep.config.keys import Config
from axsweep.cpus import allowed_cpus
from axsweep.records.redact import redact

_SECRET_NAME = re.compile(r"(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|API_?KEY|ACCESS_KEY)($|_)|^PGPASSWORD$", re.IGNORECASE)


def faults_in(config: Config) -> Iterator[str]:
    model, video = config.model, config.video
    if not (model.path or model.recipe):
        yield f"model {model.name or ''} has no file; give model.path or model.recipe".replace("  ", " ")
    if not video.path:
        yield f"video {video.name or ''} has no file; give video.path".replace("  ", " ")
    # A setting that had no effect would put one measurement under two names.
    for key in model.pipeline_keys() if model.recipe else ():
        yield f"{key} has no effect on a recipe, which builds its own pipeline; set it there"
    yield from config.backend.faults(config)
    yield from _environment(config)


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
    elif config.cpus and config.launcher.MEASURES_HERE and not set(config.cpus) <= set(allowed_cpus()):
        yield f"cpus={config.cpus}: this process may use only the CPUs {allowed_cpus()}"
