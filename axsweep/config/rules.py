"""Faults that a config shows by itself: settings that conflict, would be ignored, or must not be stored."""

import os
import re
from collections.abc import Iterator

from axsweep.backends import EngineBackend
from axsweep.config.keys import Config
from axsweep.cpus import allowed_cpus
from axsweep.records.redact import Redactor
from axsweep.records.typed import flatten, plain

# These may hold a secret: the history's URL is never stored, and the others are stored masked.
_MASKED_KEYS = ("db", "tags")


def faults_in(config: Config) -> Iterator[str]:
    model, video = config.model, config.video
    if not (model.path or model.recipe):
        yield f"model {model.name or ''} has no file; give model.path or model.recipe".replace("  ", " ")
    if not video.path:
        yield f"video {video.name or ''} has no file; give video.path".replace("  ", " ")
    # A setting that had no effect would put one measurement under two names.
    for key in model.pipeline_keys() if model.recipe else ():
        yield f"{key} has no effect on a recipe, which builds its own pipeline; set it there"
    if config.budget.turns or config.budget.turns_from is not None:
        yield "budget.turns is set by `axsweep ab`, which measures two sides in turns; leave it out"
    for name in () if model.recipe else model.params:
        yield f"model.params.{name} is an argument for a recipe, and this model has none; remove it"
    if model.for_each and not model.for_each.path:
        yield "model.for_each has no file; give it a model config's name, a model file, or model.for_each.path"
    if model.for_each and not (model.postprocess.gives_boxes or model.recipe):
        yield "model.for_each runs on each box that the model finds, so it needs model.postprocess.kind=boxes"
    for key in ("reference", "layers"):
        if getattr(config, key) and not isinstance(config.backend, EngineBackend):
            yield f"{key} needs axsweep's own pipeline, and backend={config.backend.kind} runs its vendor's"
    yield from config.backend.faults(config)
    yield from _environment(config)


def secret_faults(config: Config, masks: Redactor) -> Iterator[str]:
    """A masked setting could neither name a series nor be used again, so one that holds a secret is refused."""
    for key, value in flatten({key: item for key, item in plain(config).items() if key not in _MASKED_KEYS}).items():
        if not value or masks.data(value, key) == value or (key == "video.path" and config.video.is_live):
            continue
        if key.startswith("env."):
            yield f"{key} looks like a secret, and env values are stored; export it as {key[4:]}, and runs inherit it"
        else:
            yield f"{key} holds what looks like a secret, and would be stored; have a recipe read it from os.environ"


def _environment(config: Config) -> Iterator[str]:
    for name, value in config.env.items():
        if not re.fullmatch(r"[^=\0]+", name) or "\0" in value:
            yield f"env.{name} cannot be an environment variable"
    if config.cpus is not None and not hasattr(os, "sched_setaffinity"):
        yield "cpus= needs Linux"
    elif config.cpus == []:
        yield "cpus must name at least one CPU"
    elif config.cpus and config.launcher.MEASURES_HERE and not set(config.cpus) <= set(allowed_cpus()):
        yield f"cpus={config.cpus}: this process may use only the CPUs {allowed_cpus()}"
